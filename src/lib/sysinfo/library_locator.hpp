// Finds shared libraries as the dynamic loader would, without loading them.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lib/sources/system_root.hpp"

namespace gwatt::sysinfo {

struct FoundLibrary {
  std::string path;  ///< The path contains no links.
  bool is_on_ld_library_path = false;

  /// Returns what follows `.so.` in the file's name.
  [[nodiscard]] std::string version() const;
};

class LibraryLocator {
 public:
  explicit LibraryLocator(SystemRoot root);

  /// Searches LD_LIBRARY_PATH, `extra_directories`, the loader's cache and the system's
  /// directories, in that order.
  [[nodiscard]] std::optional<FoundLibrary> find(
      const std::string& name, const std::vector<std::string>& extra_directories = {}) const;

  /// Returns the names of a library's installed versions, for a stem such as `libcudnn.so.`.
  [[nodiscard]] std::vector<std::string> versions_of(
      const std::string& stem, const std::vector<std::string>& extra_directories = {}) const;

 private:
  SystemRoot root_;
  std::vector<std::string> ld_library_path_;
  std::vector<std::string> cached_paths_;
};

}  // namespace gwatt::sysinfo
