// A job's directory: the file `job`, and a file for each seat that a worker has taken.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>
#include <string>

#include "lib/metrics/format.hpp"
#include "lib/os/file.hpp"

namespace gwatt::metrics {

inline constexpr std::string_view job_directory_prefix = "gwatt-metrics-";

/// How long a job that GWATT_JOB names stays after its last process, so that a restart goes on
/// from its totals.
inline constexpr std::chrono::seconds grace_period{30};

/// GWATT_RUNTIME_DIR, or /dev/shm.
std::string runtime_path();

/// Each `gwatt run` of a named job keeps its counts apart, in the job's directory's name with `.1`,
/// `.2` and so on. This gives that number, or 0 for the job's own directory.
unsigned part_of_job(std::string_view directory_name);

/// Empty on failure, with errno set.
os::Descriptor open_runtime_directory(const std::string& path);

/// The bytes of the file `job` that are locked. All of a job's processes share the first lock, and
/// whoever tidies up holds it alone.
inline constexpr std::size_t membership_byte = 0;
/// The `gwatt run` whose part of a named job this is holds it alone.
inline constexpr std::size_t run_byte = 1;
constexpr std::size_t seat_byte(std::size_t seat) { return sizeof(JobHeader) + seat; }

enum class Lock : std::uint8_t { shared, alone };

/// The lock belongs to the open file, not to the process. Never waits.
bool try_lock(const os::Descriptor& file, std::size_t byte, Lock lock);
void unlock(const os::Descriptor& file, std::size_t byte);
bool is_locked(const os::Descriptor& file, std::size_t byte);

/// Absent while the job's first process has yet to write it. Throws BadFile.
std::optional<JobHeader> read_job_header(const os::Descriptor& job_file);

/// No link is followed, and no file is opened that the directory's owner could not have made.
class JobDirectory {
 public:
  /// Absent if it is gone, or closed to this user. Throws BadFile. `runtime` must outlive it.
  static std::optional<JobDirectory> open(const os::Descriptor& runtime, const std::string& name);

  [[nodiscard]] uid_t owner() const { return owner_; }
  [[nodiscard]] bool is_private() const { return is_private_; }
  [[nodiscard]] int descriptor() const { return directory_.get(); }

  /// Empty if it does not exist. Throws BadFile.
  [[nodiscard]] os::Descriptor open_file(const std::string& name, int flags) const;

  /// Removes the job if it is over, and tells whether it is still to be shown. Only its owner and
  /// root remove anything. `leaving` counts as ended.
  [[nodiscard]] bool settle(const ProcessId& leaving = {}) const;

  /// For a process that has joined the job.
  void clear_end_mark() const;

 private:
  JobDirectory(const os::Descriptor& runtime, std::string name, os::Descriptor directory)
      : runtime_(&runtime), name_(std::move(name)), directory_(std::move(directory)) {}

  [[nodiscard]] bool is_in_grace_period(bool may_mark) const;
  [[nodiscard]] bool is_part_of_living_job() const;
  void remove() const;

  const os::Descriptor* runtime_;
  std::string name_;
  os::Descriptor directory_;
  uid_t owner_ = 0;
  bool is_private_ = false;
};

/// Settles one job, if it is there and in order.
void tidy(const os::Descriptor& runtime, const std::string& name, const ProcessId& leaving = {});

}  // namespace gwatt::metrics
