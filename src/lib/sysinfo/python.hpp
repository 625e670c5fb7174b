// Finds a Python interpreter and its packages, without importing any of them.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/sysinfo/child_report.hpp"

namespace gwatt::sysinfo {

struct PythonRequest {
  /// Names an interpreter or an environment's directory. If it is absent, the active one is used.
  std::optional<std::string> program;
  std::vector<std::string> search_path;  ///< If this is empty, the interpreter's own path is used.
  os::Duration timeout = std::chrono::seconds(30);
};

struct Distribution {
  std::string name;  ///< The name is in lower case, with hyphens.
  std::string version;
  std::string directory;  ///< The package is installed in this directory.
};

struct PythonInterpreter {
  std::string executable;  ///< The path is empty if there is no interpreter.
  std::string problem;     ///< This says why the interpreter cannot be used.
  std::string version, prefix;
  std::vector<std::string> search_path;
  /// Holds the requested modules that exist.
  std::map<std::string, std::string> module_directories;
  /// Holds the packages that concern ML and GPUs, and only the first of each name.
  std::vector<Distribution> distributions;

  [[nodiscard]] bool works() const { return !executable.empty() && problem.empty(); }

  /// Returns the first installed package among the space-separated `names`, or null.
  [[nodiscard]] const Distribution* installed(std::string_view names) const;

  /// Returns the directories in which NVIDIA's wheels and conda keep their libraries.
  [[nodiscard]] std::vector<std::string> library_directories() const;

  /// Imports each module in a child process of its own.
  [[nodiscard]] std::vector<ChildReport> import(const std::vector<std::string>& modules,
                                                os::Duration timeout) const;
};

/// Throws Error if the request names something that is not a working Python.
PythonInterpreter find_python(const PythonRequest& request,
                              const std::vector<std::string>& modules);

}  // namespace gwatt::sysinfo
