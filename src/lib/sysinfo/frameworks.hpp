// Finds the ML frameworks of a Python environment, what each was built for, and which GPUs it sees.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/model/generic.hpp"
#include "lib/sysinfo/python.hpp"

namespace gwatt::sysinfo {

/// The result of importing a framework.
struct ImportResult {
  /// Holds the exception's type and then its built-in bases. It is empty if the import succeeded.
  std::vector<std::string> error_types;
  std::string error;
  bool timed_out = false;
  /// Says why the devices are unknown, although the import succeeded.
  std::string device_error;
  /// Lists the GPUs that the framework can use, or for ONNX Runtime their providers.
  std::vector<std::string> gpus;
  /// Lists all providers that are compiled in, or OpenVINO's other devices.
  std::vector<std::string> providers;
  std::string output;

  [[nodiscard]] bool succeeded() const { return error_types.empty(); }
};

enum class FrameworkBackend : std::uint8_t { unknown, cpu, cuda, rocm, xpu };

struct Framework {
  std::string module, title;
  std::string distribution, version;  ///< Both are empty if the package has no metadata.
  std::string directory;              ///< The path is empty if only the metadata is left.
  FrameworkBackend backend = FrameworkBackend::unknown;
  std::string backend_version;  ///< The version looks like `12.8` or `12`, or is empty.
  std::vector<std::string> architectures;
  /// The NVIDIA libraries that the framework needs, apart from the driver's, and the directories in
  /// which it looks for them itself.
  std::vector<std::string> needed, own_search_path;
  std::optional<ImportResult> import;

  /// Returns a phrase such as `CUDA 12.8`, or an empty string if the backend is unknown.
  [[nodiscard]] std::string built_for() const;
};

struct PythonEnvironment {
  PythonInterpreter python;
  std::vector<Framework> frameworks;  ///< Only installed frameworks are listed.

  [[nodiscard]] const Framework* find(std::string_view module) const {
    return find_by(frameworks, module, &Framework::module);
  }
};

/// Says which frameworks to import. `engines` means DeepSparse and ONNX Runtime.
enum class ImportPolicy : std::uint8_t { none, engines, all };

/// Throws Error as find_python does.
PythonEnvironment read_environment(const PythonRequest& request, ImportPolicy imports);

/// All of these packages unpack into the same directory.
inline constexpr std::string_view onnxruntime_distributions =
    "onnxruntime-gpu onnxruntime-rocm onnxruntime-migraphx onnxruntime-openvino "
    "onnxruntime-training "
    "onnxruntime-gpu-nightly ort-nightly-gpu onnxruntime onnxruntime-nightly ort-nightly";

/// Returns which of `deepsparse`, `ort_cpu` and `ort_gpu` are available. `ort_gpu` is listed only
/// if its provider has loaded.
std::vector<std::string> available_engines(const PythonEnvironment& environment);

}  // namespace gwatt::sysinfo
