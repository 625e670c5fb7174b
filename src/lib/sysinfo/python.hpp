// A Python environment, as far as it can be known without importing anything.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/sysinfo/children.hpp"

namespace gwatt::sysinfo {

struct PythonRequest {
  std::optional<std::string> program;  ///< Or an environment's directory. The active one if absent.
  std::vector<std::string> search_path;  ///< The interpreter's own if empty.
  os::Duration timeout = std::chrono::seconds(30);
};

struct Distribution {
  std::string name;  ///< In lower case, with hyphens.
  std::string version;
  std::string directory;  ///< The one that it is installed in.
};

struct Python {
  std::string executable;  ///< Empty if there is none.
  std::string problem;     ///< Why it cannot be used.
  std::string version, prefix;
  std::vector<std::string> search_path;
  std::map<std::string, std::string> module_directories;  ///< Of those asked for that are there.
  std::vector<Distribution>
      distributions;  ///< Those of ML and GPUs. The first of each name counts.

  [[nodiscard]] bool works() const { return !executable.empty() && problem.empty(); }

  /// The first of these names, with spaces between them, that is installed; else null.
  [[nodiscard]] const Distribution* installed(std::string_view names) const;

  /// Where NVIDIA's wheels and conda keep their libraries.
  [[nodiscard]] std::vector<std::string> library_directories() const;

  /// Imports each module in a child of its own.
  [[nodiscard]] std::vector<ChildReport> import(const std::vector<std::string>& modules,
                                                os::Duration timeout) const;
};

/// Throws Error if the request names something that is no working Python.
Python find_python(const PythonRequest& request, const std::vector<std::string>& modules);

}  // namespace gwatt::sysinfo
