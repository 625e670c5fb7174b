// Limits how much of their file system the metrics files may take. Docker's /dev/shm has 64 MiB,
// and a job that finds it full dies of SIGBUS in its own shared memory.
#pragma once

#include <cstddef>
#include <string>

#include "lib/os/file.hpp"

namespace gwatt::metrics {

/// Returns a sixteenth of the size of the file system that holds `file`.
std::size_t allowed_bytes(const os::Descriptor& file);

/// Returns whether all the job files that this user can see beside `worker_file` take more than
/// `bytes`. It removes finished jobs before it returns true.
bool job_files_exceed(std::size_t bytes, const os::Descriptor& worker_file,
                      const std::string& path);

}  // namespace gwatt::metrics
