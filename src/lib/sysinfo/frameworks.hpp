// The ML frameworks of a Python environment: what each was built for, and what it sees.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/sysinfo/python.hpp"

namespace gwatt::sysinfo {

/// What came of importing a framework.
struct Import {
  /// An exception's type, then its built-in bases; empty if the import succeeded.
  std::vector<std::string> error_types;
  std::string error;
  bool timed_out = false;
  /// Why its devices are not known, though it was imported.
  std::string device_error;
  std::vector<std::string> gpus;  ///< Those that it can use. For ONNX Runtime, their providers.
  std::vector<std::string> providers;  ///< All that are compiled in; OpenVINO's other devices.
  std::string output;

  [[nodiscard]] bool succeeded() const { return error_types.empty(); }
};

struct Framework {
  enum class Backend : std::uint8_t { unknown, cpu, cuda, rocm, xpu };

  std::string module, title;
  std::string distribution, version;  ///< Empty without metadata.
  std::string directory;              ///< Empty if only the metadata is left.
  Backend backend = Backend::unknown;
  std::string backend_version;  ///< Such as `12.8`, or only `12`; may be empty.
  std::vector<std::string> architectures;
  /// NVIDIA's libraries that it needs, apart from the driver's, and where it looks for them itself.
  std::vector<std::string> needed, own_search_path;
  std::optional<Import> import;

  /// Such as `CUDA 12.8`; empty if that is not known.
  [[nodiscard]] std::string built_for() const;
};

struct Environment {
  Python python;
  std::vector<Framework> frameworks;  ///< Those that are installed.

  [[nodiscard]] const Framework* find(std::string_view module) const;
};

/// `engines` are DeepSparse and ONNX Runtime.
enum class Imports : std::uint8_t { none, engines, all };

/// Throws Error as find_python does.
Environment read_environment(const PythonRequest& request, Imports imports);

/// All unpack into the same directory.
inline constexpr std::string_view onnxruntime_distributions =
    "onnxruntime-gpu onnxruntime-rocm onnxruntime-migraphx onnxruntime-openvino "
    "onnxruntime-training "
    "onnxruntime-gpu-nightly ort-nightly-gpu onnxruntime onnxruntime-nightly ort-nightly";

/// Of `deepsparse`, `ort_cpu` and `ort_gpu`. The last is only there if its provider has loaded.
std::vector<std::string> available_engines(const Environment& environment);

}  // namespace gwatt::sysinfo
