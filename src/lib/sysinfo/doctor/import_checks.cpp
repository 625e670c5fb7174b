// Checks what the interpreter and the frameworks reported when they were run.

#include "lib/sysinfo/doctor/checks.hpp"

#include "lib/os/file.hpp"
#include "lib/text/quantities.hpp"

namespace gwatt::doctor {
namespace {

using sysinfo::Framework;

std::string python_of(const CheckContext& context) {
  return text::shell_quote(context.environment.python.executable);
}

std::string sentence(std::string_view words) {
  words = text::trim(words);
  return std::string(words) + (words.ends_with('.') ? "" : ".");
}

CheckVerdict check_import(const CheckContext& context, const Framework& framework,
                          const sysinfo::ImportResult& import) {
  if (import.succeeded()) return ok(title_of(framework) + " imports.");
  const bool wants_driver =
      text::contains(import.error, "libcuda.so") || text::contains(import.error, "libnvidia-");
  if (wants_driver && !context.has_nvidia())
    return skip(title_of(framework) + " needs an NVIDIA GPU even to import.");
  const std::string last_output = import.output.substr(import.output.rfind('\n') + 1);
  std::string fix = pip(context, "check") + "\n";
  fix += context.is_jetson()
             ? "# If that finds nothing, install NVIDIA's build for this JetPack again"
             : pip(context, "install --force-reinstall " + same_build(framework));
  if (import.timed_out) {
    fix = python_of(context) + " -X importtime -c 'import " + framework.module +
          "'\n# If it is only slow, as on a network's disk: gwatt doctor --timeout 5m";
  }
  return {CheckStatus::fail, title_of(framework) + " cannot be imported.",
          sentence(import.error_types.front() + ": " + import.error) +
              (last_output.empty() ? "" : " Its last output: " + sentence(last_output)),
          fix};
}

CheckVerdict check_devices(const CheckContext& context, const Framework& framework,
                           const sysinfo::ImportResult& import) {
  if (!import.gpus.empty()) {
    const std::size_t count = import.gpus.size();
    return ok(title_of(framework) +
              (framework.module == "onnxruntime" ? " loads " + text::join(import.gpus, ", ")
                                                 : " sees " + text::counted(count, "GPU")) +
              ".");
  }
  const std::string said = import.device_error.empty() ? import.output : import.device_error;
  return {CheckStatus::fail,
          title_of(framework) + " is built for " + framework.built_for() + ", and sees no GPU.",
          said.empty() ? "It gives no reason." : "It says: " + sentence(said),
          "# Put this page into a report to its makers:\ngwatt info --markdown --python " +
              python_of(context)};
}

}  // namespace

std::string pip(const CheckContext& context, const std::string& arguments) {
  const std::string settings =
      os::read_file(context.environment.python.prefix + "/pyvenv.cfg").text_or("");
  if (!text::contains(settings, "\nuv =")) return python_of(context) + " -m pip " + arguments;
  return "uv pip " + arguments + " --python " + python_of(context);
}

// The version is pinned, since the newest one may need a newer driver.
std::string same_build(const Framework& framework) {
  if (framework.distribution.empty()) return framework.module;
  std::string arguments = text::shell_quote(framework.distribution + "==" + framework.version);
  const std::size_t plus = framework.version.find('+');
  if (framework.module != "torch" || plus == std::string::npos) return arguments;
  return arguments + " --index-url " +
         text::shell_quote("https://download.pytorch.org/whl/" +
                           framework.version.substr(plus + 1));
}

std::string title_of(const Framework& framework) {
  return framework.title + (framework.version.empty() ? "" : " " + framework.version);
}

CheckVerdict python_environment(const CheckContext& context) {
  const sysinfo::PythonInterpreter& python = context.environment.python;
  if (python.executable.empty()) return skip("No Python is on the PATH.");
  if (!python.works()) {
    return {CheckStatus::warn, "The active Python does not work, so no framework was checked.",
            python.executable + ": " + sentence(python.problem), "gwatt doctor --python PATH"};
  }
  std::vector<CheckVerdict> shadowing_files;
  for (const Framework& framework : context.environment.frameworks) {
    const std::string& name = framework.module;
    const std::string file = os::exists(name + "/__init__.py") ? name : name + ".py";
    if (!os::exists(file) || os::real_path(file) == os::real_path(framework.directory)) continue;
    shadowing_files.push_back(
        {CheckStatus::warn,
         "Scripts in this folder get its " + file + " in place of " + framework.title + ".",
         "Python looks beside a script first. gwatt did not run it.",
         text::join({"mv -i", file, "my_" + file}, " ")});
  }
  return merge_verdicts(shadowing_files, ok("Python " + python.version + ", " + python.executable));
}

CheckVerdict framework_import(const CheckContext& context) {
  const auto verdicts = mapped(context.environment.frameworks, [&](const Framework& framework) {
    return framework.import ? check_import(context, framework, *framework.import)
                            : skip("Nothing was imported.");
  });
  return merge_verdicts(verdicts, skip("No framework is installed."));
}

CheckVerdict framework_devices(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  if (machine.snapshot.simulated || !machine.root.is_real())
    return skip("A framework cannot see simulated GPUs, or a copied tree's.");
  std::vector<CheckVerdict> verdicts;
  for (const Framework& framework : context.environment.frameworks) {
    const bool should_see =
        framework.backend == sysinfo::FrameworkBackend::cuda
            ? context.has_nvidia()
            : framework.backend == sysinfo::FrameworkBackend::rocm && context.amd_card() != nullptr;
    if (framework.import && framework.import->succeeded() &&
        (should_see || !framework.import->gpus.empty())) {
      verdicts.push_back(check_devices(context, framework, *framework.import));
    }
  }
  return merge_verdicts(verdicts, skip("No framework was imported that could see a GPU here."));
}

}  // namespace gwatt::doctor
