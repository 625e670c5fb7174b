#pragma once

#include <string>
#include <string_view>

namespace gwatt::app {

/// The file of --textfile. Its functions throw Error.
class Textfile {
 public:
  /// In a directory, it is gwatt.prom.
  explicit Textfile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }

  /// A reader sees all of the old text, or all of the new.
  void replace(std::string_view text) const;

 private:
  std::string path_;
};

}  // namespace gwatt::app
