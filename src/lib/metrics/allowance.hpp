// How much of their file system gwatt's files may take. Docker's /dev/shm has 64 MiB, and a job
// that finds it full dies of SIGBUS in its own shared memory.
#pragma once

#include <cstddef>
#include <string>

#include "lib/os/file.hpp"

namespace gwatt::metrics {

/// A sixteenth of the file system that the file is on.
std::size_t allowed_bytes(const os::Descriptor& file);

/// Whether the jobs' files beside this seat's, as far as this user can see them, take more than
/// that. Those of jobs that are over are removed first.
bool jobs_take_more_than(std::size_t bytes, const os::Descriptor& seat, const std::string& path);

}  // namespace gwatt::metrics
