// Identifies the operating system, and the GPU toolkits that are installed outside Python.
#pragma once

#include "lib/sysinfo/library_locator.hpp"

namespace gwatt::sysinfo {

struct SystemInfo {
  Value os, kernel, libc;
  Value container;  ///< Names the kind of container, such as `docker`. It is absent outside one.
  bool is_wsl = false;
  Value shm_size;  ///< The unit is MiB.
};

SystemInfo read_system(const SystemRoot& root);

/// Returns the IPv4 address of the host's name. It waits at most a quarter of a second for a name
/// server.
Value own_ip_address();

struct Toolkits {
  Value cuda, cudnn, nccl, tensorrt, rocm, jetpack;
  Value jetpack_cuda;  ///< This is the CUDA version that this Jetson's release comes with.
};

Toolkits read_toolkits(const SystemRoot& root, const LibraryLocator& locator,
                       const Value& l4t_release);

/// Returns the first two numbers of a version, for comparing. A missing number is 0.
std::pair<int, int> major_and_minor(std::string_view version);

/// Returns whether this process is part of a Slurm job, which may have only some of the GPUs.
bool is_in_job();

}  // namespace gwatt::sysinfo
