// Records how one job used one GPU over time, as running sums. A window's usage is the difference
// of the sums at its edges.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

namespace gwatt::energy {

/// Names each of the sums in UsageSums.
enum class UsageTerm : std::uint8_t {
  // These terms are joules by the power readings, and serve only as weights.
  all,
  others,         ///< This part of `all` is not the job's.
  others_error,   ///< This is the possible error of `others`.
  present,        ///< The job had a process on the GPU, and its share was known.
  own,            ///< This part of `present` is the job's.
  unknown_share,  ///< The job had a process on the GPU, and its share was unknown.
  unknown_alone,  ///< In this part of `unknown_share`, no other process was known to compute.
  // These terms are the seconds for which a condition held.
  seen,                  ///< The GPU answered.
  identified,            ///< The GPU listed a process that is known to be the job's.
  computing,             ///< That process was there to compute, and not only to draw.
  unidentified,          ///< The GPU listed a process that may be the job's.
  via_daemon,            ///< `unidentified` held while a daemon started processes for the job.
  unlistable,            ///< The job's processes would not have been listed.
  unexplained_activity,  ///< Memory or work appeared that no listed process explains.
  other_job,             ///< The GPU listed another job's compute process.
  shared,                ///< Anything else held the GPU or gave it work.
  count
};

class UsageSums {
 public:
  double& operator[](UsageTerm use) { return sums_.at(static_cast<std::size_t>(use)); }
  double operator[](UsageTerm use) const { return sums_.at(static_cast<std::size_t>(use)); }

  [[nodiscard]] bool has(UsageTerm use) const { return (*this)[use] > 1e-7; }

  void add(const UsageSums& other, double times = 1);

 private:
  std::array<double, static_cast<std::size_t>(UsageTerm::count)> sums_{};
};

/// Keeps running sums over the recent readings. Each reading stands for the time that is nearest to
/// it.
class UsageTrace {
 public:
  /// `rates` is what one second at this reading adds. REQUIRES: `time` never decreases.
  void add(double time, const UsageSums& rates);

  [[nodiscard]] bool is_empty() const { return points_.empty(); }

  /// Returns the sums at `time`, or nothing if there has been no reading.
  [[nodiscard]] std::optional<UsageSums> checkpoint(double time) const;

  /// Drops old readings. Checkpoints stay correct from `time` on, and before the first reading.
  void forget_before(double time);

 private:
  struct UsagePoint {
    double time = 0;
    UsageSums rates, sums;
  };

  static UsageSums between(const UsagePoint& before, const UsagePoint& after, double time);

  std::deque<UsagePoint> points_;
  UsagePoint first_;
};

}  // namespace gwatt::energy
