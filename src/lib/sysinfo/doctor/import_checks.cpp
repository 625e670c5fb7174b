// What the interpreter and the frameworks themselves have said.

#include <algorithm>

#include "lib/os/file.hpp"
#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::doctor {
namespace {

using sysinfo::Framework;

std::string python_of(const Patient& patient) {
  return text::shell_word(patient.environment.python.executable);
}

std::string sentence(std::string_view words) {
  words = text::trim(words);
  return std::string(words) + (words.ends_with('.') ? "" : ".");
}

Verdict judge_import(const Patient& patient, const Framework& framework,
                     const sysinfo::Import& import) {
  if (import.succeeded()) return ok(title_of(framework) + " imports.");
  const bool wants_driver =
      text::contains(import.error, "libcuda.so") || text::contains(import.error, "libnvidia-");
  if (wants_driver && !patient.has_nvidia())
    return skip(title_of(framework) + " needs an NVIDIA GPU even to import.");
  const std::string last_words = import.output.substr(import.output.rfind('\n') + 1);
  std::string fix = pip(patient, "check") + "\n";
  fix += patient.is_jetson()
             ? "# If that finds nothing, install NVIDIA's build for this JetPack again"
             : pip(patient, "install --force-reinstall " + same_build(framework));
  if (import.timed_out) {
    fix = python_of(patient) + " -X importtime -c 'import " + framework.module +
          "'\n# If it is only slow, as on a network's disk: gwatt doctor --timeout 5m";
  }
  return {Status::fail, title_of(framework) + " cannot be imported.",
          sentence(import.error_types.front() + ": " + import.error) +
              (last_words.empty() ? "" : " Its last output: " + sentence(last_words)),
          fix};
}

Verdict judge_devices(const Patient& patient, const Framework& framework,
                      const sysinfo::Import& import) {
  if (!import.gpus.empty()) {
    const std::size_t count = import.gpus.size();
    return ok(title_of(framework) +
              (framework.module == "onnxruntime" ? " loads " + text::join(import.gpus, ", ")
                                                 : " sees " + text::counted(count, "GPU")) +
              ".");
  }
  const std::string said = import.device_error.empty() ? import.output : import.device_error;
  return {Status::fail,
          title_of(framework) + " is built for " + framework.built_for() + ", and sees no GPU.",
          said.empty() ? "It gives no reason." : "It says: " + sentence(said),
          "# Put this page into a report to its makers:\ngwatt info --markdown --python " +
              python_of(patient)};
}

}  // namespace

std::string pip(const Patient& patient, const std::string& arguments) {
  const std::string settings =
      os::read_file(patient.environment.python.prefix + "/pyvenv.cfg").text_or("");
  if (!text::contains(settings, "\nuv =")) return python_of(patient) + " -m pip " + arguments;
  return "uv pip " + arguments + " --python " + python_of(patient);
}

// The newest may well need a newer driver.
std::string same_build(const Framework& framework) {
  if (framework.distribution.empty()) return framework.module;
  std::string arguments = text::shell_word(framework.distribution + "==" + framework.version);
  const std::size_t plus = framework.version.find('+');
  if (framework.module != "torch" || plus == std::string::npos) return arguments;
  return arguments + " --index-url " +
         text::shell_word("https://download.pytorch.org/whl/" + framework.version.substr(plus + 1));
}

std::string title_of(const Framework& framework) {
  return framework.title + (framework.version.empty() ? "" : " " + framework.version);
}

Verdict python_environment(const Patient& patient) {
  const sysinfo::Python& python = patient.environment.python;
  if (python.executable.empty()) return skip("No Python is on the PATH.");
  if (!python.works()) {
    return {Status::warn, "The active Python does not work, so no framework was checked.",
            python.executable + ": " + sentence(python.problem), "gwatt doctor --python PATH"};
  }
  std::vector<Verdict> strays;
  for (const Framework& framework : patient.environment.frameworks) {
    const std::string& name = framework.module;
    const std::string file = os::exists(name + "/__init__.py") ? name : name + ".py";
    if (!os::exists(file) || os::real_path(file) == os::real_path(framework.directory)) continue;
    strays.push_back(
        {Status::warn,
         "Scripts in this folder get its " + file + " in place of " + framework.title + ".",
         "Python looks beside a script first. gwatt did not run it.",
         text::join({"mv -i", file, "my_" + file}, " ")});
  }
  return merged(strays, ok("Python " + python.version + ", " + python.executable));
}

Verdict framework_import(const Patient& patient) {
  std::vector<Verdict> verdicts;
  verdicts.reserve(patient.environment.frameworks.size());
  for (const Framework& framework : patient.environment.frameworks) {
    verdicts.push_back(framework.import ? judge_import(patient, framework, *framework.import)
                                        : skip("Nothing was imported."));
  }
  return merged(verdicts, skip("No framework is installed."));
}

Verdict framework_devices(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  if (machine.snapshot.simulated || !machine.root.is_real())
    return skip("A framework cannot see simulated GPUs, or a copied tree's.");
  std::vector<Verdict> verdicts;
  for (const Framework& framework : patient.environment.frameworks) {
    const bool should_see =
        framework.backend == Framework::Backend::cuda
            ? patient.has_nvidia()
            : framework.backend == Framework::Backend::rocm && patient.amd_card() != nullptr;
    if (framework.import && framework.import->succeeded() &&
        (should_see || !framework.import->gpus.empty())) {
      verdicts.push_back(judge_devices(patient, framework, *framework.import));
    }
  }
  return merged(verdicts, skip("No framework was imported that could see a GPU here."));
}

}  // namespace gwatt::doctor
