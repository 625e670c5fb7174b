#include "lib/sources/nvml/library.hpp"

#include <dlfcn.h>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::nvml {
namespace {

// WSL2, GKE and other Kubernetes hosts, and NixOS leave these off the loader's path.
constexpr std::array other_places{"/usr/lib/wsl/lib", "/usr/local/nvidia/lib64",
                                  "/run/opengl-driver/lib"};

void* open_library(const std::string& path, bool needs_roots_path) {
  if (void* library = dlopen(path.empty() ? "libnvidia-ml.so.1" : path.c_str(), RTLD_LAZY))
    return library;
  const std::string explanation = dlerror();
  for (const std::string directory : other_places) {
    const auto file = path.empty() ? os::real_path(directory + "/libnvidia-ml.so.1") : std::nullopt;
    if (!file ||
        (needs_roots_path && !(os::belongs_to_root(*file) &&
                               os::belongs_to_root(os::real_path(directory).value_or(directory)))))
      continue;
    if (void* library = dlopen(file->c_str(), RTLD_LAZY)) return library;
  }
  throw Error(Failure::failed, explanation);
}

}  // namespace

NvmlLibrary::NvmlLibrary(const std::string& path, bool needs_roots_path) {
  void* const library = handle = open_library(path, needs_roots_path);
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

// A copy of the stub is known by the warning that it prints.
std::optional<std::string> NvmlLibrary::stub_path() const {
  constexpr std::size_t max_stub_bytes = 512 << 10;
  Dl_info info{};
  if (dladdr(dlsym(handle, "nvmlInit_v2"), &info) == 0) return std::nullopt;
  const std::string file = os::real_path(info.dli_fname).value_or(info.dli_fname);
  const std::string content = os::read_file(file, max_stub_bytes).text_or("");
  const bool is_stub = text::contains(file, "/stubs/") ||
                       (content.size() < max_stub_bytes &&
                        text::contains(content, "always run with libnvidia-ml.so"));
  return is_stub ? std::optional(file) : std::nullopt;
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
    // A cgroup that denies the device makes calls fail in either of these ways.
    case Status::operating_system:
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
