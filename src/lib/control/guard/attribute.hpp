// Reads, saves and writes the sysfs files that hold GPU settings.
#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt::control {

/// A sysfs file that holds a setting. Its functions throw Error.
class SysfsAttribute {
 public:
  SysfsAttribute(SystemRoot root, std::string path)
      : root_(std::move(root)), path_(std::move(path)) {}

  [[nodiscard]] bool exists() const { return root_.exists(path_); }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] Value number_if_any() const { return root_.number(path_); }

  /// Returns the file's single word, after checking that this process may write it back.
  [[nodiscard]] std::string save() const;

  void write(const std::string& content) const;
  void write(double whole_number) const;

  /// Writes a saved word back, unless it is `none`, which stands for a file that was absent.
  void restore(const std::string& saved) const {
    if (saved != "none") write(saved);
  }

 private:
  [[noreturn]] void throw_write_error(int cause) const;

  SystemRoot root_;
  std::string path_;
};

/// Writes a floor and a ceiling. Linux 4.9 and i915 refuse a floor above the ceiling, so the floor
/// is lowered first.
void write_limits(const SysfsAttribute& floor, const SysfsAttribute& ceiling, double lowest,
                  const std::string& new_floor, const std::string& new_ceiling);

/// Runs every step, and then throws the first Error, if there was one.
void try_all(std::initializer_list<std::function<void()>> steps);

std::string integer_text(double number);

}  // namespace gwatt::control
