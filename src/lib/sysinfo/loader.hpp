#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::sysinfo {

struct FoundLibrary {
  std::string path;           ///< Without links.
  bool is_users_own = false;  ///< It is on LD_LIBRARY_PATH, rather than the system's.

  /// What follows `.so.` in its file's name.
  [[nodiscard]] std::string version() const;
};

/// Finds shared libraries as the dynamic loader would, and loads none.
class Loader {
 public:
  explicit Loader(SystemRoot root);

  /// Looks on LD_LIBRARY_PATH, in the further directories, in the loader's cache and in the
  /// system's directories.
  [[nodiscard]] std::optional<FoundLibrary> find(
      const std::string& name, const std::vector<std::string>& further = {}) const;

  /// The names that it has of a library's versions, for a stem such as `libcudnn.so.`.
  [[nodiscard]] std::vector<std::string> versions_of(
      const std::string& stem, const std::vector<std::string>& further = {}) const;

 private:
  SystemRoot root_;
  std::vector<std::string> users_directories_;
  std::vector<std::string> cached_paths_;
};

}  // namespace gwatt::sysinfo
