#include "lib/sysinfo/python.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "inspector.hpp"
#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

bool is_program(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) &&
         access(path.c_str(), X_OK) == 0;
}

std::string python_in(const std::string& directory) {
  for (const char* name : {"/python3", "/python"}) {
    if (is_program(directory + name)) return directory + name;
  }
  return "";
}

std::string named_python(const std::string& name) {
  std::string of_environment = name.empty() ? "" : python_in(name + "/bin");
  return of_environment.empty() ? name : of_environment;
}

std::string active_python() {
  const std::string path = os::get_env("PATH").value_or("");
  std::vector<std::string> directories;
  for (const std::string_view entry : text::split(path, ':')) {
    if (entry.starts_with('/')) directories.emplace_back(entry);
  }
  // conda's base is often active behind another environment, which then comes first on the PATH.
  const std::string conda = os::get_env("CONDA_PREFIX").value_or("") + "/bin";
  if (conda != "/bin" && !contains(directories, conda))
    directories.insert(directories.begin(), conda);
  const std::string own = os::get_env("VIRTUAL_ENV").value_or("") + "/bin";
  if (own != "/bin") directories.insert(directories.begin(), own);
  for (const std::string& directory : directories) {
    if (std::string program = python_in(directory); !program.empty()) return program;
  }
  return "";
}

std::vector<std::string> inspector_command(const std::string& program, const std::string& task,
                                           const std::string& modules,
                                           const std::vector<std::string>& search_path) {
  std::vector<std::string> words{program, "-u", "-c", inspector_script, task, modules};
  append_all(words, search_path);
  return words;
}

bool is_of_interest(std::string_view name) {
  const std::vector<std::string_view> starts = text::words(
      "cuda- cupy deepsparse jax numpy nvidia- onnx openvino ort-nightly pytorch rocm sparseml "
      "tensorflow tensorrt tf-nightly torch triton");
  return std::ranges::any_of(starts,
                             [&](std::string_view start) { return name.starts_with(start); });
}

// Parses an entry with a name such as onnxruntime_gpu-1.20.1.dist-info.
std::optional<Distribution> distribution_at(const std::string& directory,
                                            const std::string& entry) {
  const bool is_egg = entry.ends_with(".egg-info");
  if (!is_egg && !entry.ends_with(".dist-info")) return std::nullopt;
  const std::string stem = entry.substr(0, entry.rfind('.'));
  std::size_t end = stem.find('-');
  while (end != std::string::npos && (stem[end + 1] < '0' || stem[end + 1] > '9'))
    end = stem.find('-', end + 1);
  std::string name = text::lower(stem.substr(0, end));
  std::ranges::replace_if(name, [](char letter) { return letter == '_' || letter == '.'; }, '-');
  if (!is_of_interest(name)) return std::nullopt;
  const std::string path = directory + "/" + entry;
  Value metadata = os::read_file(path + (is_egg ? "/PKG-INFO" : "/METADATA"), 4096);
  fill_if_absent(metadata, os::read_file(path, 4096));
  const std::string lines = metadata.text_or("");
  const std::string named =
      end == std::string::npos ? "" : stem.substr(end + 1, stem.find('-', end + 1) - end - 1);
  return Distribution{name, std::string(text::line_after(lines, "Version:").value_or(named)),
                      directory};
}

}  // namespace

const Distribution* PythonInterpreter::installed(std::string_view names) const {
  for (const std::string_view name : text::words(names)) {
    if (const auto* const found = find_by(distributions, name, &Distribution::name)) return found;
  }
  return nullptr;
}

std::vector<std::string> PythonInterpreter::library_directories() const {
  std::vector<std::string> directories;
  for (const std::string& entry : search_path) {
    const std::string vendor = entry + "/nvidia/";
    for (const std::string& package : os::list_directory(vendor))
      directories.push_back(vendor + package + "/lib");
    for (const char* own : {"/tensorrt_libs", "/cusparselt/lib", "/torch/lib"}) {
      if (os::exists(entry + own)) directories.push_back(entry + own);
    }
  }
  if (os::exists(prefix + "/conda-meta")) directories.push_back(prefix + "/lib");
  return directories;
}

std::vector<ChildReport> PythonInterpreter::import(const std::vector<std::string>& modules,
                                                   os::Duration timeout) const {
  const auto commands = mapped(modules, [&](const std::string& name) {
    return inspector_command(executable, "import", name, search_path);
  });
  return run_children(commands, timeout);
}

PythonInterpreter find_python(const PythonRequest& request,
                              const std::vector<std::string>& modules) {
  PythonInterpreter python;
  python.executable = request.program ? named_python(*request.program) : active_python();
  if (!request.program && python.executable.empty()) return python;

  // A short timeout is meant for the imports, and not for starting the interpreter.
  const os::Duration timeout = std::max<os::Duration>(request.timeout, std::chrono::seconds(10));
  const ChildReport report =
      run_children({inspector_command(python.executable, "locate", text::join(modules, ","),
                                      request.search_path)},
                   timeout)
          .front();
  if (report.outcome != ChildOutcome::done) {
    const std::string last_line = report.output.substr(report.output.rfind('\n') + 1);
    python.problem = "it " + report.outcome_text + (last_line.empty() ? "" : ": " + last_line);
    if (!request.program) return python;
    throw Error(Failure::failed,
                "'" + *request.program + "' is no working Python: " + python.problem +
                    ". Name a Python of 3.6 or later, or an environment's directory");
  }
  if (!report.fact("executable").empty()) python.executable = report.fact("executable");
  python.version = report.fact("version");
  python.prefix = report.fact("prefix");
  python.search_path = report.all("path");
  for (const std::string& name : modules) {
    for (const std::string& directory : report.all("module " + name))
      python.module_directories[name] = directory;
  }
  for (const std::string& directory : python.search_path) {
    for (const std::string& entry : os::list_directory(directory)) {
      auto found = distribution_at(directory, entry);
      if (found && python.installed(found->name) == nullptr)
        python.distributions.push_back(std::move(*found));
    }
  }
  return python;
}

}  // namespace gwatt::sysinfo
