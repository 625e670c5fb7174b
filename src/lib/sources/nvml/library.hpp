// Loads NVML at run time, and resolves each of its functions separately.
#pragma once

#include <string>

#include "lib/model/value.hpp"
#include "lib/sources/nvml/abi.hpp"

namespace gwatt::nvml {

/// An entry point that the loaded library may lack.
template <class... Arguments>
class NvmlFunction {
 public:
  NvmlFunction() = default;
  explicit NvmlFunction(void* symbol) : call_(reinterpret_cast<Status (*)(Arguments...)>(symbol)) {}

  explicit operator bool() const { return call_ != nullptr; }

  Status operator()(Arguments... arguments) const {
    return call_ != nullptr ? call_(arguments...) : Status::function_not_found;
  }

 private:
  Status (*call_)(Arguments...) = nullptr;
};

/// A loaded NVML. It is never shut down or unloaded, since both can hang or crash.
struct NvmlLibrary {
  /// An empty path means the system's library. Where the loader does not find that, it is looked
  /// for in a few usual places. A program that runs as root for others takes it from there only if
  /// root owns the path.
  /// Throws Error with the loader's explanation.
  explicit NvmlLibrary(const std::string& path, bool needs_roots_path = false);

  /// Returns the library's path if it is the CUDA toolkit's stub, which is only for linking.
  [[nodiscard]] std::optional<std::string> stub_path() const;

  /// Initialises NVML and reads the versions.
  Status start();

  /// Finds a GPU even if another has fallen off the bus, which makes NVML's own look-up fail for
  /// all.
  Status find_by_uuid(const std::string& uuid, Handle* gpu) const;

#define GWATT_DECLARE(name, ...) NvmlFunction<__VA_ARGS__> name;
  GWATT_NVML_FUNCTIONS(GWATT_DECLARE)
  GWATT_SIMULATOR_FUNCTIONS(GWATT_DECLARE)
#undef GWATT_DECLARE

  void* handle = nullptr;  ///< This is the handle from dlopen.
  /// True if the `_v3` process calls write ProcessEarly535 entries.
  bool early_535 = false;
  Value driver_version;
  Value cuda_version;
};

/// Returns whether the call does not exist in this form, so that another variant is worth trying.
bool is_unavailable(Status status);

Reason reason_for(Status status);

/// Returns the text in a buffer that the driver may have left without a terminator.
template <std::size_t size>
std::string text_in(const std::array<char, size>& buffer) {
  const std::string_view whole(buffer.data(), size);
  return std::string(whole.substr(0, whole.find('\0')));
}

}  // namespace gwatt::nvml
