// The operating system, and the GPU software that is installed beside Python's.
#pragma once

#include "lib/sysinfo/loader.hpp"

namespace gwatt::sysinfo {

struct System {
  Value os, kernel, libc;
  Value container;  ///< Its kind, such as `docker`; absent outside one.
  bool is_wsl = false;
  Value shm_size;  ///< MiB.
};

System read_system(const SystemRoot& root);

/// The host name's IPv4 address. It waits for a name server no longer than a quarter of a second.
Value own_ip_address();

struct Toolkits {
  Value cuda, cudnn, nccl, tensorrt, rocm, jetpack;
  Value jetpack_cuda;  ///< The CUDA that this Jetson's release comes with.
};

Toolkits read_toolkits(const SystemRoot& root, const Loader& loader, const Value& l4t_release);

/// The first two numbers of a version, for comparing; 0 for those that it lacks.
std::pair<int, int> major_and_minor(std::string_view version);

}  // namespace gwatt::sysinfo
