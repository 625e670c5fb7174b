// How one job used one GPU over time, as sums that a window takes the difference of.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

namespace gwatt::energy {

enum class Use : std::uint8_t {
  // Joules by the power readings, which serve only as weights.
  all,
  others,   ///< The part that is not the job's.
  doubt,    ///< How far that part may be off.
  present,  ///< While the job had a process there, and its share could be told.
  own,      ///< The job's part of `present`.
  untold,   ///< While it had a process there, and its share could not be told.
  unsure,   ///< The part of `untold` in which no other process was known to compute.
  // Seconds.
  seen,          ///< The GPU answered.
  identified,    ///< It listed a process that is known to be the job's.
  computing,     ///< That process was there to compute, and not only to draw.
  unidentified,  ///< It listed a process that may be the job's.
  delegated,     ///< The same, while the job had a daemon start processes for it.
  unlistable,    ///< The job's processes would not have been listed.
  signs,         ///< Memory or work appeared that no listed process explains.
  neighbour,     ///< It listed another job's compute process.
  shared,        ///< Anything else held it or gave it work.
  count
};

class UseTally {
 public:
  double& operator[](Use use) { return sums_.at(static_cast<std::size_t>(use)); }
  double operator[](Use use) const { return sums_.at(static_cast<std::size_t>(use)); }

  [[nodiscard]] bool has(Use use) const { return (*this)[use] > 1e-7; }

  void add(const UseTally& other, double times = 1);

 private:
  std::array<double, static_cast<std::size_t>(Use::count)> sums_{};
};

/// Running sums over the recent readings. Each reading stands for the time that is nearest to it.
class UseTrace {
 public:
  /// `rates` is what one second at this reading adds. Times must not go back.
  void add(double time, const UseTally& rates);

  [[nodiscard]] bool is_empty() const { return points_.empty(); }

  /// The sums at that time. Absent if there has been no reading.
  [[nodiscard]] std::optional<UseTally> mark(double time) const;

  /// Marks stay right from `time` on, and before the first reading.
  void forget_before(double time);

 private:
  struct Point {
    double time = 0;
    UseTally rates, sums;
  };

  static UseTally between(const Point& before, const Point& after, double time);

  std::deque<Point> points_;
  Point first_;
};

}  // namespace gwatt::energy
