#include "lib/sources/nvml/library.hpp"

#include <dlfcn.h>

#include "lib/model/error.hpp"

namespace gwatt::nvml {
namespace {

void* open_library(const std::string& path) {
  if (void* library = dlopen(path.empty() ? "libnvidia-ml.so.1" : path.c_str(), RTLD_LAZY)) {
    return library;
  }
  const std::string explanation = dlerror();
  // WSL2 mounts the library here, and some containers and distributions leave it off the path.
  void* library = path.empty() ? dlopen("/usr/lib/wsl/lib/libnvidia-ml.so.1", RTLD_LAZY) : nullptr;
  if (library == nullptr) throw Error(Failure::failed, explanation);
  return library;
}

}  // namespace

NvmlLibrary::NvmlLibrary(const std::string& path) {
  void* const library = handle = open_library(path);
#define GWATT_RESOLVE(name, ...) name = NvmlFunction<__VA_ARGS__>(dlsym(library, #name));
  GWATT_NVML_FUNCTIONS(GWATT_RESOLVE)
  GWATT_SIMULATOR_FUNCTIONS(GWATT_RESOLVE)
#undef GWATT_RESOLVE
  if (!nvmlInit_v2) throw Error(Failure::failed, "it is not NVML: it has no nvmlInit_v2");

  // The first symbol appeared together with the longer entries, and the second when they were
  // withdrawn.
  early_535 = dlsym(library, "nvmlDeviceGetConfComputeMemSizeInfo") != nullptr &&
              dlsym(library, "nvmlDeviceGetRunningProcessDetailList") == nullptr;
}

Status NvmlLibrary::start() {
  if (const Status status = nvmlInit_v2(); status != Status::success) return status;

  std::array<char, text_size> version{};
  Status status = nvmlSystemGetDriverVersion(version.data(), text_size);
  driver_version = status == Status::success ? Value(text_in(version)) : reason_for(status);

  int cuda = 0;
  status = nvmlSystemGetCudaDriverVersion(&cuda);
  cuda_version = status == Status::success
                     ? Value(std::to_string(cuda / 1000) + "." + std::to_string(cuda % 1000 / 10))
                     : reason_for(status);
  return Status::success;
}

Status NvmlLibrary::find_by_uuid(const std::string& uuid, Handle* gpu) const {
  const Status status = nvmlDeviceGetHandleByUUID(uuid.c_str(), gpu);
  if (status != Status::gpu_is_lost && status != Status::unknown) return status;
  unsigned count = 0;
  nvmlDeviceGetCount_v2(&count);
  for (unsigned index = 0; index < count; ++index) {
    std::array<char, 96> own{};
    if (nvmlDeviceGetHandleByIndex_v2(index, gpu) == Status::success &&
        nvmlDeviceGetUUID(*gpu, own.data(), static_cast<unsigned>(own.size())) == Status::success &&
        text_in(own) == uuid) {
      return Status::success;
    }
  }
  return status;
}

bool is_unavailable(Status status) {
  return status == Status::not_supported || status == Status::function_not_found ||
         status == Status::argument_version_mismatch || status == Status::deprecated;
}

Reason reason_for(Status status) {
  // Drivers answer "invalid argument" to a sensor, scope or field id that they do not know.
  if (is_unavailable(status) || status == Status::invalid_argument) return Reason::unsupported;
  switch (status) {
    case Status::no_permission: return Reason::no_permission;
    case Status::gpu_is_lost:
    case Status::gpu_not_found:
    case Status::reset_required:
    case Status::insufficient_power:
    case Status::irq_issue: return Reason::lost;
    case Status::no_data:
    case Status::not_ready: return Reason::pending;
    default: return Reason::error;
  }
}

}  // namespace gwatt::nvml
