// Opens, locks and removes a job's directory. The directory holds the file `job`, and one file for
// each worker slot that has been taken.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>

#include "lib/metrics/format.hpp"
#include "lib/os/file.hpp"

namespace gwatt::metrics {

inline constexpr std::string_view job_directory_prefix = "gwatt-metrics-";
inline constexpr std::size_t max_jobs_listed = 4096;

/// A job that GWATT_JOB names stays this long after its last process, so that a restart continues
/// from its totals.
inline constexpr std::chrono::seconds grace_period{30};

/// Returns GWATT_RUNTIME_DIR, or /dev/shm.
std::string runtime_path();

/// Each `gwatt run` of a named job keeps its counts in a directory of its own, whose name is the
/// job's with `.1`, `.2` and so on. Returns that number, or 0 for the job's own directory.
unsigned run_number_of(std::string_view directory_name);

/// On failure the result is empty and errno is set.
os::Descriptor open_runtime_directory(const std::string& path);

/// Locks are taken on single bytes of the file `job`. All of a job's processes share the membership
/// lock, and a process that removes the job holds it exclusively.
inline constexpr std::size_t membership_lock_offset = 0;
/// The `gwatt run` that uses this directory of a named job holds the run lock exclusively.
inline constexpr std::size_t run_lock_offset = 1;
constexpr std::size_t worker_lock_offset(std::size_t worker_slot) {
  return sizeof(JobHeader) + worker_slot;
}

enum class LockMode : std::uint8_t { shared, exclusive };

/// Takes a lock without waiting. The lock belongs to the open file, not to the process.
bool try_lock(const os::Descriptor& file, std::size_t byte, LockMode lock);
void unlock(const os::Descriptor& file, std::size_t byte);
bool is_locked(const os::Descriptor& file, std::size_t byte);

/// Returns nothing until the job's first process has written the header. Throws BadFile.
std::optional<JobHeader> read_job_header(const os::Descriptor& job_file);

/// An open job directory. It follows no link, and opens no file that the directory's owner could
/// not have made.
class JobDirectory {
 public:
  /// Returns nothing if the directory is gone or this user may not open it. Throws BadFile.
  /// REQUIRES: `runtime` outlives the result.
  static std::optional<JobDirectory> open(const os::Descriptor& runtime, const std::string& name);

  [[nodiscard]] uid_t owner() const { return owner_; }
  [[nodiscard]] bool is_private() const { return is_private_; }
  [[nodiscard]] int descriptor() const { return directory_.get(); }

  /// The result is empty if the file does not exist. Throws BadFile.
  [[nodiscard]] os::Descriptor open_file(const std::string& name, int flags) const;

  /// Removes the job if it has finished, and returns whether it should still be shown. Only its
  /// owner and root remove anything. The process `exiting` counts as ended.
  [[nodiscard]] bool keep_or_remove(const ProcessId& exiting = {}) const;

  /// A process calls this when it has joined the job, to cancel the grace period.
  void clear_end_marker() const;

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

/// Calls `keep_or_remove` on one job. A missing or damaged job is ignored.
void remove_job_if_finished(const os::Descriptor& runtime, const std::string& name,
                            const ProcessId& exiting = {});

/// Returns a sixteenth of the size of the file system that holds `file`, which is all that the
/// metrics files may take. Docker's /dev/shm has 64 MiB, and a job that finds it full dies of
/// SIGBUS in its own shared memory.
std::size_t allowed_bytes(const os::Descriptor& file);

/// Returns whether all the job files that this user can see beside `worker_file` take more than
/// `bytes`. It removes finished jobs before it returns true.
bool job_files_exceed(std::size_t bytes, const os::Descriptor& worker_file,
                      const std::string& path);

}  // namespace gwatt::metrics
