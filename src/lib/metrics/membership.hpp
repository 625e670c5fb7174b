// Joins a process to a job, and claims a worker slot in it. A worker slot is a numbered file that
// one living process writes to.
#pragma once

#include <optional>
#include <string>

#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/worker_file_writer.hpp"

namespace gwatt::metrics {

struct JobIdentity {
  std::string name;
  ProcessId launcher;  ///< A named job has no launcher, unless `gwatt run` generated the name.
  bool is_named = false;
  unsigned run_number = 0;  ///< See `run_number_of`.

  /// Returns the name of the job's directory for this user.
  [[nodiscard]] std::string directory_name() const;
};

/// Returns the identity of the job for a value of GWATT_JOB.
JobIdentity named_job(std::string name);

/// The value of GWATT_RUN, through which `gwatt run` tells its command which process it is and
/// where the counts go.
struct RunVariable {
  ProcessId process;
  std::string directory_name;
  /// The GPUs listed these PIDs before the command began.
  std::vector<unsigned> preexisting_pids = {};

  /// Returns nothing outside `gwatt run`.
  static std::optional<RunVariable> from_environment();
  /// Returns the variable as NAME=VALUE.
  [[nodiscard]] std::string assignment() const;
};

/// Keeps a job alive for as long as this object, or a forked copy of it, exists.
class JobMembership {
 public:
  /// Joins the job that GWATT_JOB names, or else that of `before`, or else that of this launch, and
  /// creates the job if needed. If `before` is null it also removes this user's finished jobs.
  /// Throws Error or BadFile.
  explicit JobMembership(const JobMembership* before);

  /// Joins or creates the given job, and removes this user's finished jobs. Throws Error or
  /// BadFile.
  explicit JobMembership(JobIdentity identity);

  [[nodiscard]] const std::string& job_name() const { return identity_.name; }
  [[nodiscard]] std::string job_path() const { return runtime_path_ + "/" + directory_name_; }

  struct WorkerSlot {
    os::FileMapping lock;  ///< Forks do not inherit this lock.
    WorkerFileWriter writer;
  };

  /// Takes the first slot that has no living worker, and inherits the totals of its last worker.
  /// Throws Error or BadFile.
  [[nodiscard]] WorkerSlot claim_worker_slot() const;

  /// Lets readers know that the job's totals lack some of this process's counts.
  void report_unshared() const;

  /// Removes the job if this process was its last member.
  void leave();

 private:
  void join(const os::Descriptor& runtime);
  bool try_to_join(const os::Descriptor& runtime);

  std::string given_path_;
  std::string runtime_path_;  ///< This is `given_path_` made absolute.
  JobIdentity identity_;
  std::string directory_name_;
  os::FileMapping job_file_;
};

}  // namespace gwatt::metrics
