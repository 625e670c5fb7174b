// A process's place in a job.
#pragma once

#include <optional>
#include <string>

#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/seat_writer.hpp"

namespace gwatt::metrics {

struct JobIdentity {
  std::string name;
  ProcessId launcher;  ///< For a named job none, unless `gwatt run` made up the name.
  bool is_named = false;
  unsigned part = 0;  ///< See `part_of_job`.

  /// For this user.
  [[nodiscard]] std::string directory_name() const;
};

/// The job of a value of GWATT_JOB.
JobIdentity named_job(std::string name);

/// GWATT_RUN, by which `gwatt run` tells its command who it is, and where its counts go.
struct RunVariable {
  ProcessId process;
  std::string directory_name;
  std::vector<unsigned> neighbours = {};  ///< What the GPUs listed before the command began.

  /// Absent outside a run.
  static std::optional<RunVariable> from_environment();
  /// NAME=VALUE.
  [[nodiscard]] std::string assignment() const;
};

/// Keeps a job running for as long as it, or a forked copy of it, exists.
class Membership {
 public:
  /// Joins the job that GWATT_JOB names, else that of `before`, else that of this launch; and
  /// starts it if need be. Without a `before` it also removes this user's finished jobs.
  /// Throws Error or BadFile.
  explicit Membership(const Membership* before);

  /// Joins or starts that job. It removes and throws as the other does.
  explicit Membership(JobIdentity identity);

  [[nodiscard]] const std::string& job_name() const { return identity_.name; }
  [[nodiscard]] std::string job_path() const { return runtime_path_ + "/" + directory_name_; }

  struct Seat {
    os::Mapping lock;  ///< Forks do not get it.
    SeatWriter writer;
  };

  /// Takes the first seat that has no living worker, with the totals of the last who had it.
  /// Throws Error or BadFile.
  [[nodiscard]] Seat take_seat() const;

  /// Lets readers know that the job's totals lack some of this process's counts.
  void report_unshared() const;

  /// Removes the job, if this process was all that kept it.
  void leave();

 private:
  void join(const os::Descriptor& runtime);
  bool try_to_join(const os::Descriptor& runtime);

  std::string given_path_;
  std::string runtime_path_;  ///< The same, but absolute.
  JobIdentity identity_;
  std::string directory_name_;
  os::Mapping job_file_;
};

}  // namespace gwatt::metrics
