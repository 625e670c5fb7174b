#pragma once

#include <functional>
#include <initializer_list>
#include <string>

#include "lib/sources/system_root.hpp"

namespace gwatt::control {

/// A file of sysfs that holds a setting. Its functions throw Error.
class Attribute {
 public:
  Attribute(SystemRoot root, std::string path) : root_(std::move(root)), path_(std::move(path)) {}

  [[nodiscard]] bool exists() const { return root_.exists(path_); }
  [[nodiscard]] std::string text() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] Value number_if_any() const { return root_.number(path_); }

  /// Its one word, once it is certain that this process may write that back.
  [[nodiscard]] std::string save() const;

  void write(const std::string& content) const;
  void write(double whole_number) const;

 private:
  [[noreturn]] void refuse_to_write(int cause) const;

  SystemRoot root_;
  std::string path_;
};

/// A floor and a ceiling. Linux 4.9 and i915 refuse a floor above the ceiling, so it goes down
/// first.
void write_limits(const Attribute& floor, const Attribute& ceiling, double lowest,
                  const std::string& new_floor, const std::string& new_ceiling);

/// Takes every step, and then throws the first one's Error.
void try_all(std::initializer_list<std::function<void()>> steps);

std::string whole_text(double number);

}  // namespace gwatt::control
