// Checks whether the installed frameworks can run on these GPUs. No check here needs an import.

#include "lib/sysinfo/doctor/checks.hpp"

namespace gwatt::doctor {
namespace {

using sysinfo::Framework;
using sysinfo::FrameworkBackend;
using sysinfo::major_and_minor;

// `from` is a compute capability times ten. CUDA `first` to `last` can build for it.
struct GpuGeneration {
  int from;
  std::pair<int, int> first, last = {99, 0};
};
constexpr auto generations = std::to_array<GpuGeneration>({{121, {12, 9}},
                                                           {120, {12, 8}},
                                                           {110, {13, 0}},
                                                           {103, {12, 9}},
                                                           {100, {12, 8}},
                                                           {89, {11, 8}},
                                                           {87, {11, 4}},
                                                           {86, {11, 1}},
                                                           {80, {11, 0}},
                                                           {75, {10, 0}},
                                                           {72, {10, 0}, {12, 2}},
                                                           {50, {0, 0}, {12, 9}},
                                                           {35, {0, 0}, {11, 8}},
                                                           {0, {0, 0}, {10, 2}}});

const GpuGeneration& generation_of(int capability) {
  return *std::ranges::find_if(generations,
                               [&](const GpuGeneration& one) { return capability >= one.from; });
}

int capability_of(const Gpu& gpu) {
  const auto [major, minor] = major_and_minor(gpu[GpuField::compute_capability].text_or(""));
  return std::max(10 * major + minor, 0);
}

// Returns the newest major CUDA version that the driver and the GPUs support, or 0 if unknown.
int best_cuda(const CheckContext& context) {
  int major = major_and_minor(context.driver_cuda()).first;
  for (const Gpu& gpu : context.nvidia_gpus) {
    if (capability_of(gpu) > 0)
      major = std::min(major, generation_of(capability_of(gpu)).last.first);
  }
  return major;
}

std::string torch_for(const CheckContext& context, int major) {
  const bool has_blackwell = std::ranges::any_of(
      context.nvidia_gpus, [](const Gpu& gpu) { return capability_of(gpu) >= 100; });
  const std::string index = major >= 13     ? "cu130"
                            : major == 11   ? "cu118"
                            : has_blackwell ? "cu128"
                                            : "cu126";
  return pip(
      context,
      "install --force-reinstall torch --index-url https://download.pytorch.org/whl/" + index);
}

// Returns the command that installs a build that suits this machine.
std::string reinstall(const CheckContext& context, const Framework& framework) {
  const int major = best_cuda(context);
  const std::string number = std::to_string(major >= 13 ? 13 : 12);
  if (context.is_jetson()) {
    return pip(context, "uninstall " + (framework.distribution.empty()
                                            ? framework.module
                                            : text::shell_quote(framework.distribution))) +
           "\n# Then install NVIDIA's build for JetPack " +
           context.machine.toolkits.jetpack.text_or("of this release") +
           ": PyPI has none for Jetsons";
  }
  if (framework.module == "torch") return torch_for(context, major);
  if (framework.module == "jax") return pip(context, "install --upgrade 'jax[cuda" + number + "]'");
  if (framework.module == "tensorflow")
    return pip(context, "install --upgrade 'tensorflow[and-cuda]" +
                            std::string(major == 11 ? "<2.15'" : "'"));
  if (framework.module == "tensorrt") return pip(context, "install --upgrade tensorrt-cu" + number);
  const std::string wanted = major >= 13   ? "[cuda,cudnn]"
                             : major == 11 ? "<1.19"
                                           : "[cuda,cudnn]<1.27";
  return pip(context, "install --force-reinstall 'onnxruntime-gpu" + wanted + "'");
}

CheckVerdict check_cuda_builds(const CheckContext& context,
                               CheckVerdict (*judge)(const CheckContext&, const Framework&)) {
  if (!context.has_nvidia()) return skip("No NVIDIA GPU.");
  std::vector<CheckVerdict> verdicts;
  for (const Framework& framework : context.environment.frameworks) {
    if (framework.backend == FrameworkBackend::cuda) verdicts.push_back(judge(context, framework));
  }
  return merge_verdicts(verdicts, skip("No framework here is built for CUDA."));
}

CheckVerdict check_build(const CheckContext& context, const Framework& framework) {
  const std::string fact = title_of(framework) + " is built for " + framework.built_for() + ".";
  const bool suits = framework.backend == FrameworkBackend::cuda
                         ? context.has_nvidia()
                         : framework.backend != FrameworkBackend::cpu;
  // These CPU packages have names of their own, so somebody chose them deliberately.
  const bool is_chosen =
      framework.module == "onnxruntime" || framework.distribution.ends_with("-cpu");
  const bool is_torch = framework.module == "torch";
  if (!context.has_nvidia()) {
    if (suits || !is_torch) return ok(fact);
    return {CheckStatus::warn, title_of(framework) + " cannot use the AMD GPU.",
            "It is built for " + framework.built_for() + ", not for ROCm.",
            pip(context,
                "install --force-reinstall torch --index-url "
                "https://download.pytorch.org/whl/rocmX.Y") +
                "\n# pytorch.org names the current X.Y"};
  }
  if (framework.backend == FrameworkBackend::cuda ||
      (suits && context.machine.every_gpu.size() > context.nvidia_gpus.size()))
    return ok(fact);
  if (is_chosen)
    return ok(title_of(framework) + " is the CPU package; " +
              (framework.module == "tensorflow" ? "tensorflow" : "onnxruntime-gpu") +
              " would use the GPU.");
  return {is_torch ? CheckStatus::fail : CheckStatus::warn,
          title_of(framework) + " cannot use the NVIDIA GPU.",
          framework.module == "jax" ? "It has no CUDA plugin."
                                    : "It is built for " + framework.built_for() + ".",
          reinstall(context, framework)};
}

enum class KernelSupport : std::uint8_t { none, by_compiling, direct };

KernelSupport support_in(std::string_view architecture, int capability) {
  const bool is_ptx = architecture.starts_with("compute_");
  if (!is_ptx && !architecture.starts_with("sm_")) return KernelSupport::none;
  architecture.remove_prefix(architecture.find('_') + 1);
  const int number =
      text::parse_integer<int>(architecture.substr(0, architecture.find_first_not_of("0123456789")))
          .value_or(0);
  const bool is_of_family = number / 10 == capability / 10 && number <= capability;
  // A Tegra runs no binary that was built for another chip.
  const bool is_tegra = contains(std::array{32, 53, 62, 72, 87}, capability);
  bool runs = is_ptx && !architecture.ends_with('f') ? number <= capability : is_of_family;
  if (architecture.ends_with('a') || (is_tegra && !is_ptx)) runs = number == capability;
  if (!runs) return KernelSupport::none;
  return is_ptx ? KernelSupport::by_compiling : KernelSupport::direct;
}

// A build that lists no architectures is known to lack only those that its toolkit has dropped.
KernelSupport support_of(const Framework& framework, int capability) {
  if (framework.architectures.empty()) {
    return major_and_minor(framework.backend_version).first > generation_of(capability).last.first
               ? KernelSupport::none
               : KernelSupport::direct;
  }
  KernelSupport best = KernelSupport::none;
  for (const std::string& architecture : framework.architectures)
    best = std::max(best, support_in(architecture, capability));
  return best;
}

bool needs_ptx(const CheckContext& context, const Framework& framework) {
  return std::ranges::any_of(context.nvidia_gpus, [&](const Gpu& gpu) {
    return support_of(framework, capability_of(gpu)) == KernelSupport::by_compiling;
  });
}

CheckVerdict check_driver(const CheckContext& context, const Framework& framework) {
  const std::string supported = context.driver_cuda();
  if (framework.backend_version.empty())
    return skip(title_of(framework) + " does not tell its CUDA version.");
  const auto built = major_and_minor(framework.backend_version);
  const auto ceiling = major_and_minor(supported);
  const std::string driver = context.is_jetson()
                                 ? "This JetPack"
                                 : "Driver " + context.machine.driver_version().text_or("");
  const std::string evidence = "It is built for CUDA " + framework.backend_version + ". " + driver +
                               " supports up to CUDA " + supported +
                               (text::contains(supported, ".") ? "." : ".x.");
  // From CUDA 11 on, a newer minor version runs on any driver of its major one.
  if (built.first > ceiling.first || (built.first < 11 && built > ceiling)) {
    const std::string upgrade = built.first >= 13 ? "580" : built.first == 12 ? "525" : "450";
    return {
        CheckStatus::fail, "The driver is too old for " + title_of(framework) + ".", evidence,
        reinstall(context, framework) +
            (context.is_jetson() ? "" : "\n# Or upgrade the driver to " + upgrade + " or later")};
  }
  const bool is_seen_to_work =
      framework.import && !framework.import->gpus.empty() && !needs_ptx(context, framework);
  if (built > ceiling && text::contains(supported, ".") && !is_seen_to_work) {
    return {
        CheckStatus::warn,
        title_of(framework) +
            " runs on this driver, but without its newest features, and cannot compile its PTX.",
        evidence,
        "# If a kernel fails with \"unsupported toolchain\", upgrade the driver:\nsudo "
        "ubuntu-drivers install"};
  }
  return ok("The driver supports CUDA " + supported + ".");
}

CheckVerdict check_architecture(const CheckContext& context, const Framework& framework) {
  std::vector<Gpu> gpus = context.machine.snapshot.gpus;
  std::erase_if(gpus, std::not_fn(is_nvidia));
  // A laptop's GPU sleeps, until CUDA wakes it.
  if (context.nvidia_gpus.size() == 1 && !gpus.empty() && context.cuda) {
    fill_if_absent(gpus.front()[GpuField::compute_capability],
                   unless_empty(context.cuda->first_capability));
  }
  std::erase_if(gpus, [](const Gpu& gpu) { return capability_of(gpu) == 0; });
  if (gpus.empty()) return skip("No GPU tells its compute capability.");
  const auto support = [&](const Gpu& gpu) { return support_of(framework, capability_of(gpu)); };
  const Gpu& worst = *std::ranges::min_element(gpus, {}, support);
  const std::string list = text::join(framework.architectures, " ");
  const std::string evidence =
      title_of(worst) + " has compute capability " +
      worst[GpuField::compute_capability].text_or("") + ", and it is built for " +
      (list.empty() ? "CUDA " + framework.backend_version + ", which has dropped that" : list) +
      ".";
  if (support(worst) == KernelSupport::none) {
    const bool has_another = std::ranges::any_of(
        gpus, [&](const Gpu& gpu) { return support(gpu) != KernelSupport::none; });
    return {has_another ? CheckStatus::warn : CheckStatus::fail,
            title_of(framework) + " has no kernels for the " +
                worst[GpuField::name].text_or("GPU") + ".",
            evidence, reinstall(context, framework)};
  }
  if (list.empty())
    return skip(title_of(framework) + " does not list the GPUs that it is built for.");
  return ok(title_of(framework) +
            (support(worst) == KernelSupport::direct
                 ? " has kernels for these GPUs."
                 : " compiles its kernels for these GPUs at first use, which takes minutes."));
}

// Returns the name of NVIDIA's wheel that contains a library. From CUDA 13 on, only some wheels
// have a suffix.
std::string wheel_with(const std::string& library, int cuda) {
  std::string name = text::lower(library.substr(3, library.find(".so") - 3));
  if (name == "cudart") name = "cuda-runtime";
  if (name == "nvrtc" || name == "cupti") name = "cuda-" + name;
  name = name.substr(0, name.starts_with("cublas") ? 6 : name.find('_'));
  const bool has_suffix =
      cuda < 13 || name == "cudnn" || name == "nccl" || name == "cusparselt" || name == "nvshmem";
  const std::string wheel = "nvidia-" + name + (has_suffix ? "-cu" + std::to_string(cuda) : "");
  return text::shell_quote(
      name == "cudnn" ? wheel + "==" + library.substr(library.rfind('.') + 1) + ".*" : wheel);
}

CheckVerdict check_libraries(const CheckContext& context, const Framework& framework) {
  if (framework.needed.empty()) return skip(title_of(framework) + " does not list its libraries.");
  const sysinfo::LibraryLocator& locator = context.machine.locator;
  std::vector<std::string> places = context.environment.python.library_directories();
  places.insert(places.begin(), framework.own_search_path.begin(), framework.own_search_path.end());
  std::vector<std::string> missing, others;
  std::set<std::string> wheels;
  bool needs_preloading = false;
  for (const std::string& name : framework.needed) {
    if (locator.find(name, framework.own_search_path)) continue;
    needs_preloading = true;
    if (locator.find(name, places)) continue;
    missing.push_back(name);
    wheels.insert(wheel_with(name, major_and_minor(framework.backend_version).first));
    append_all(others, locator.versions_of(name.substr(0, name.find(".so") + 3) + ".", places));
  }
  if (missing.empty()) {
    const bool must_ask = needs_preloading && framework.module == "onnxruntime";
    return ok(title_of(framework) + " finds its libraries" +
              (must_ask ? ", after `onnxruntime.preload_dlls()` or `import torch`." : "."));
  }
  if (framework.import && !framework.import->gpus.empty())
    return ok(title_of(framework) + " finds its libraries by itself.");
  std::string wanted = text::join({wheels.begin(), wheels.end()}, " ");
  // TensorFlow and JAX need more libraries than are checked here.
  if (framework.module == "tensorflow")
    wanted = text::shell_quote("tensorflow[and-cuda]==" + framework.version);
  if (framework.module == "jax")
    wanted = text::shell_quote("jax[cuda" + framework.backend_version + "]==" + framework.version);
  const std::string fix = context.is_jetson() ? "sudo apt-get install nvidia-jetpack"
                                              : pip(context, "install " + wanted);
  return {
      CheckStatus::fail, title_of(framework) + " lacks libraries that it needs for the GPU.",
      "Neither the loader nor the environment has " + text::join(missing, ", ") + "." +
          (others.empty() ? ""
                          : " There is " + text::join(others, ", ") + ", which cannot stand in."),
      fix};
}

}  // namespace

CheckVerdict framework_build(const CheckContext& context) {
  if (!context.has_nvidia() && context.amd_card() == nullptr) return skip("No GPU to build for.");
  std::vector<CheckVerdict> verdicts;
  for (const Framework& framework : context.environment.frameworks) {
    if (framework.backend != FrameworkBackend::unknown)
      verdicts.push_back(check_build(context, framework));
  }
  return merge_verdicts(verdicts, skip("No framework for GPUs is installed."));
}

CheckVerdict driver_version(const CheckContext& context) {
  if (context.has_nvidia() && context.driver_cuda().empty())
    return skip("The driver's version is not known.");
  return check_cuda_builds(context, check_driver);
}

CheckVerdict gpu_architecture(const CheckContext& context) {
  return check_cuda_builds(context, check_architecture);
}

CheckVerdict cuda_libraries(const CheckContext& context) {
  return check_cuda_builds(context, check_libraries);
}

CheckVerdict onnxruntime_conflict(const CheckContext& context) {
  const Framework* const runtime = context.environment.find("onnxruntime");
  if (runtime == nullptr) return skip("ONNX Runtime is not installed.");
  // All of these packages unpack into the same directory.
  std::vector<std::string> names, described;
  const std::vector<std::string_view> flavours = text::words(sysinfo::onnxruntime_distributions);
  for (const sysinfo::Distribution& one : context.environment.python.distributions) {
    if (!contains(flavours, one.name)) continue;
    names.push_back(one.name);
    described.push_back(one.name + " " + one.version);
  }
  if (names.size() < 2) return ok("Only one of its packages is installed.");
  const bool has_gpu_build =
      runtime->backend == FrameworkBackend::cuda || runtime->backend == FrameworkBackend::rocm;
  const auto other =
      std::ranges::find_if(names, [](const std::string& name) { return name != "onnxruntime"; });
  const bool has_gpu = text::contains(*other, "gpu") ? context.has_nvidia() : context.has_amd();
  const sysinfo::Distribution& kept =
      *context.environment.python.installed(has_gpu ? *other : "onnxruntime " + *other);
  return {has_gpu && !has_gpu_build ? CheckStatus::fail : CheckStatus::warn,
          has_gpu_build ? "Two packages of ONNX Runtime share one directory. The GPU's is on top, "
                          "until the other is upgraded or removed."
                        : "onnxruntime has overwritten " + *other + ", so only the CPU is used.",
          text::join(described, " and ") + " are both installed.",
          pip(context, "uninstall " + text::join(names, " ")) + " && " +
              pip(context, "install " + text::shell_quote(kept.name + "==" + kept.version))};
}

}  // namespace gwatt::doctor
