#include "lib/sysinfo/frameworks.hpp"

#include <algorithm>

#include "lib/os/file.hpp"
#include "lib/sysinfo/elf.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

// Returns the quoted text or the word that a Python file assigns to a name, as in `cuda: str =
// '12.8'` or `('cuda_version', '12.5')`. None gives an empty string.
std::string value_in(std::string_view source, const std::string& name) {
  for (const std::string& start : {"\n" + name + " ", "\n" + name + ":", "\n" + name + "=",
                                   "'" + name + "'", '"' + name + '"'}) {
    const std::size_t at = source.find(start);
    // A name in quotes is a key only where a value follows, unlike in __all__.
    if (at == std::string_view::npos || (start[0] != '\n' && !text::contains(source, "build_info")))
      continue;
    std::string_view rest = source.substr(at + start.size() - 1);
    rest = rest.substr(0, rest.find('\n'));
    rest = text::trim(rest.substr(rest.find_first_of(start[0] == '\n' ? "=" : ",:") + 1));
    if (rest.starts_with('[')) return std::string(rest.substr(0, rest.find(']')));
    if (rest.starts_with('\'') || rest.starts_with('"'))
      return std::string(rest.substr(1, rest.find(rest[0], 1) - 1));
    const std::string_view word = rest.substr(0, rest.find_first_of("),} \r"));
    return word == "None" ? "" : std::string(word);
  }
  return "";
}

std::string source_of(const Framework& framework, const std::string& file) {
  const Value source = os::read_file(framework.directory + file);
  return source.present() ? "\n" + source.text_or("") : "";
}

std::string digits_after(std::string_view words, std::string_view mark) {
  const std::size_t at = words.find(mark);
  if (at == std::string_view::npos) return "";
  words.remove_prefix(at + mark.size());
  return std::string(words.substr(0, words.find_first_not_of("0123456789")));
}

void read_cuda_library(const std::string& file, Framework& framework) {
  const ElfFile library(framework.directory + file);
  for (const std::string& name : library.needed()) {
    const bool is_nvidias =
        name.starts_with("libcu") || name.starts_with("libnv") || name.starts_with("libnccl");
    const bool is_drivers = name.starts_with("libcuda.") || name.starts_with("libnvidia-");
    if (is_nvidias && !is_drivers && !name.starts_with("libcurl")) framework.needed.push_back(name);
    // The library is trusted over its metadata, which another package may have overwritten.
    const std::string major =
        digits_after(name, "libcudart.so.") + digits_after(name, "libcublas.so.");
    if (!major.empty() && !framework.backend_version.starts_with(major))
      framework.backend_version = major;
  }
  framework.own_search_path = library.search_path();
  framework.architectures = library.cuda_architectures();
}

// TensorFlow and JAX load these libraries on demand, so their files do not list them.
void need_usual_libraries(Framework& framework, const std::string& cudnn_major) {
  const std::string major = digits_after(framework.backend_version, "");
  if (text::parse_integer<int>(major) < 11) return;
  framework.needed = {"libcudart.so." + major + (major == "11" ? ".0" : ""),
                      "libcublas.so." + major};
  if (!cudnn_major.empty()) framework.needed.push_back("libcudnn.so." + cudnn_major);
}

constexpr std::array torch_backends{std::pair{"cuda", FrameworkBackend::cuda},
                                    std::pair{"hip", FrameworkBackend::rocm}};

void read_torch(const PythonInterpreter& /*python*/, Framework& torch) {
  const std::string source = source_of(torch, "/version.py");
  if (!source.empty() || torch.version.ends_with("+cpu")) torch.backend = FrameworkBackend::cpu;
  if (text::contains(torch.version, "+xpu")) torch.backend = FrameworkBackend::xpu;
  for (const auto& [name, backend] : torch_backends) {
    if (std::string version = value_in(source, name); !version.empty()) {
      torch.backend = backend;
      torch.backend_version = std::move(version);
    }
  }
  if (torch.backend == FrameworkBackend::cuda) read_cuda_library("/lib/libtorch_cuda.so", torch);
}

void read_tensorflow(const PythonInterpreter& /*python*/, Framework& tensorflow) {
  const std::string source = source_of(tensorflow, "/python/platform/build_info.py");
  if (!source.empty() || tensorflow.distribution.ends_with("-cpu"))
    tensorflow.backend = FrameworkBackend::cpu;
  if (value_in(source, "is_rocm_build") == "True") tensorflow.backend = FrameworkBackend::rocm;
  if (value_in(source, "is_cuda_build") != "True") return;
  tensorflow.backend = FrameworkBackend::cuda;
  // Newer wheels give the versions only in a header.
  const std::string header = source_of(tensorflow, "/include/third_party/gpus/cuda/cuda_config.h");
  const auto version_of = [&](const std::string& key, std::string_view macro) {
    std::string version = value_in(source, key);
    if (version.empty()) version = text::line_after(header, macro).value_or("");
    std::erase(version, '"');
    return version;
  };
  tensorflow.backend_version = version_of("cuda_version", "#define TF_CUDA_VERSION ");
  need_usual_libraries(tensorflow,
                       digits_after(version_of("cudnn_version", "#define TF_CUDNN_VERSION "), ""));
  std::string list = value_in(source, "cuda_compute_capabilities");
  std::ranges::replace_if(
      list, [](char mark) { return text::contains("[]'\",", {&mark, 1}); }, ' ');
  for (const std::string_view architecture : text::words(list)) {
    // In TensorFlow, `compute_` means the binary as well as PTX.
    if (architecture.starts_with("compute_"))
      tensorflow.architectures.push_back("sm_" + digits_after(architecture, "_"));
    tensorflow.architectures.emplace_back(architecture);
  }
}

void read_jax(const PythonInterpreter& python, Framework& jax) {
  if (python.installed("jaxlib") != nullptr) jax.backend = FrameworkBackend::cpu;
  for (const Distribution& plugin : python.distributions) {
    if (plugin.name.starts_with("jax-rocm")) jax.backend = FrameworkBackend::rocm;
    const std::string major =
        digits_after(plugin.name, "jax-cuda") +
        (plugin.name == "jaxlib" ? digits_after(plugin.version, "+cuda") : "");
    if (major.empty()) continue;
    jax.backend = FrameworkBackend::cuda;
    jax.backend_version = major;
    need_usual_libraries(jax, "");
  }
}

void read_onnxruntime(const PythonInterpreter& /*python*/, Framework& runtime) {
  const std::string source = source_of(runtime, "/capi/build_and_package_info.py");
  // When the CPU package overwrites the GPU package, it leaves the GPU provider's file behind.
  const bool is_cpu_package = value_in(source, "package_name") == "onnxruntime";
  const auto has = [&](const std::string& provider) {
    return !is_cpu_package &&
           os::exists(runtime.directory + "/capi/libonnxruntime_providers_" + provider + ".so");
  };
  if (is_cpu_package || runtime.distribution == "onnxruntime")
    runtime.backend = FrameworkBackend::cpu;
  if (has("rocm") || has("migraphx")) runtime.backend = FrameworkBackend::rocm;
  if (!has("cuda")) return;
  runtime.backend = FrameworkBackend::cuda;
  runtime.backend_version = value_in(source, "cuda_version");
  read_cuda_library("/capi/libonnxruntime_providers_cuda.so", runtime);
}

void read_tensorrt(const PythonInterpreter& python, Framework& tensorrt) {
  tensorrt.backend = FrameworkBackend::cuda;
  for (const Distribution& part : python.distributions) {
    if (part.name.starts_with("tensorrt-cu"))
      tensorrt.backend_version = digits_after(part.name, "-cu");
  }
}

struct FrameworkInfo {
  std::string_view module, title;
  std::string_view distributions;
  void (*read_files)(const PythonInterpreter&, Framework&);
  bool is_engine = false;
};

constexpr auto framework_table = std::to_array<FrameworkInfo>({
    {"torch", "PyTorch", "torch torch-nightly", read_torch},
    {"tensorflow", "TensorFlow",
     "tensorflow tensorflow-gpu tensorflow-rocm tensorflow-cpu tensorflow-aarch64 tf-nightly "
     "tf-nightly-cpu",
     read_tensorflow},
    {"jax", "JAX", "jax", read_jax},
    {"onnxruntime", "ONNX Runtime", onnxruntime_distributions, read_onnxruntime, true},
    {"tensorrt", "TensorRT", "tensorrt tensorrt-cu13 tensorrt-cu12 tensorrt-cu11", read_tensorrt},
    {"openvino", "OpenVINO", "openvino openvino-nightly", nullptr},
    {"deepsparse", "DeepSparse", "deepsparse deepsparse-nightly deepsparse-ent", nullptr, true},
});

void apply_import_report(const ChildReport& report, Framework& framework) {
  ImportResult& import = framework.import.emplace();
  import.output = report.output;
  import.timed_out = report.outcome == ChildOutcome::timed_out;
  if (report.all("imported").empty()) {
    import.error_types = report.all("error_base");
    import.error_types.insert(import.error_types.begin(), report.fact("error_type"));
    import.error = report.fact("error");
    if (report.outcome != ChildOutcome::done) {
      import.error_types = {"ImportError", "ImportError"};
      import.error = "`import " + framework.module + "` " + report.outcome_text;
    }
    return;
  }
  if (framework.version.empty()) framework.version = report.fact("imported");
  import.gpus = report.all("gpu");
  import.providers = report.all("provider");
  import.device_error = report.fact("device_error");
  if (report.outcome != ChildOutcome::done)
    import.device_error = "the search for devices " + report.outcome_text;
  if (!report.all("architecture").empty()) framework.architectures = report.all("architecture");
  for (const auto& [name, backend] : torch_backends) {
    if (report.fact(name).empty()) continue;
    framework.backend = backend;
    framework.backend_version = report.fact(name);
  }
}

// A package that overwrites another may leave the other's build information and metadata behind.
void resolve_onnxruntime_package(const PythonInterpreter& python, Framework& runtime) {
  const bool has_cuda =
      runtime.import && contains(runtime.import->providers, "CUDAExecutionProvider");
  if (has_cuda) runtime.backend = FrameworkBackend::cuda;
  if (runtime.backend == FrameworkBackend::cuda && runtime.import &&
      !runtime.import->providers.empty() && !has_cuda) {
    runtime.backend = FrameworkBackend::cpu;
  }
  const Distribution* const plain = python.installed("onnxruntime");
  if (runtime.backend != FrameworkBackend::cpu || plain == nullptr) return;
  runtime.distribution = plain->name;
  runtime.version = plain->version;
}

}  // namespace

std::string Framework::built_for() const {
  constexpr std::array<std::string_view, 5> names{"", "the CPU only", "CUDA", "ROCm", "Intel GPUs"};
  const bool has_version = !backend_version.empty() &&
                           (backend == FrameworkBackend::cuda || backend == FrameworkBackend::rocm);
  return std::string(names.at(static_cast<std::size_t>(backend))) +
         (has_version ? " " + backend_version : "");
}

PythonEnvironment read_environment(const PythonRequest& request, ImportPolicy imports) {
  const auto modules =
      mapped(framework_table, [](const auto& info) { return std::string(info.module); });
  PythonEnvironment environment{find_python(request, modules), {}};
  const PythonInterpreter& python = environment.python;
  std::vector<std::string> wanted;
  for (const FrameworkInfo& info : framework_table) {
    Framework framework;
    framework.module = info.module;
    framework.title = info.title;
    const Distribution* const distribution = python.installed(info.distributions);
    const auto directory = python.module_directories.find(framework.module);
    if (distribution == nullptr && directory == python.module_directories.end()) continue;
    if (distribution != nullptr) {
      framework.distribution = distribution->name;
      framework.version = distribution->version;
      framework.directory = distribution->directory + "/" + framework.module;
    }
    if (directory != python.module_directories.end()) framework.directory = directory->second;
    if (info.read_files != nullptr) info.read_files(python, framework);
    if (imports == ImportPolicy::all || (imports == ImportPolicy::engines && info.is_engine))
      wanted.push_back(framework.module);
    environment.frameworks.push_back(std::move(framework));
  }
  const std::vector<ChildReport> reports = python.import(wanted, request.timeout);
  for (Framework& framework : environment.frameworks) {
    const auto position =
        static_cast<std::size_t>(std::ranges::find(wanted, framework.module) - wanted.begin());
    if (position < reports.size()) apply_import_report(reports[position], framework);
    if (framework.module == "onnxruntime") resolve_onnxruntime_package(python, framework);
  }
  return environment;
}

std::vector<std::string> available_engines(const PythonEnvironment& environment) {
  const auto usable = [&](std::string_view module) {
    const Framework* const framework = environment.find(module);
    return framework != nullptr && (!framework->import || framework->import->succeeded())
               ? framework
               : nullptr;
  };
  std::vector<std::string> engines;
  if (usable("deepsparse") != nullptr) engines.emplace_back("deepsparse");
  if (const Framework* const runtime = usable("onnxruntime")) {
    engines.emplace_back("ort_cpu");
    if (runtime->import && !runtime->import->gpus.empty()) engines.emplace_back("ort_gpu");
  }
  return engines;
}

}  // namespace gwatt::sysinfo
