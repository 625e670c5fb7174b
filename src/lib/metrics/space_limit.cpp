#include "lib/metrics/space_limit.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>

#include "lib/metrics/job_directory.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t max_jobs_counted = 4096;

std::size_t bytes_of_jobs(const os::Descriptor& runtime, const std::vector<std::string>& jobs) {
  constexpr std::size_t bytes_per_block = 512;
  std::size_t bytes = 0;
  for (const std::string& job : jobs) {
    const os::Descriptor directory(
        openat(runtime.get(), job.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    for (const std::string& name : os::list_directory(directory, "", 2 * max_worker_slots)) {
      struct stat status{};
      if (fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
        bytes += static_cast<std::size_t>(status.st_blocks) * bytes_per_block;
    }
  }
  return bytes;
}

}  // namespace

// A tmpfs without a limit reports a size of 0.
std::size_t allowed_bytes(const os::Descriptor& file) {
  struct statvfs system{};
  if (fstatvfs(file.get(), &system) != 0 || system.f_blocks == 0) return SIZE_MAX;
  return system.f_blocks * system.f_frsize / 16;
}

bool job_files_exceed(std::size_t bytes, const os::Descriptor& worker_file,
                      const std::string& path) {
  struct statvfs system{};
  if (fstatvfs(worker_file.get(), &system) != 0 ||
      (system.f_blocks - system.f_bfree) * system.f_frsize <= bytes) {
    return false;
  }
  const os::Descriptor runtime = open_runtime_directory(path.substr(0, path.rfind('/')) + "/..");
  const std::vector<std::string> jobs =
      os::list_directory(runtime, job_directory_prefix, max_jobs_counted);
  if (bytes_of_jobs(runtime, jobs) <= bytes) return false;
  for (const std::string& job : jobs) remove_job_if_finished(runtime, job);
  return bytes_of_jobs(runtime, jobs) > bytes;
}

}  // namespace gwatt::metrics
