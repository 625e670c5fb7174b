// Writes the files that the user names, so that a failure or a second gwatt leaves no torn file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>

#include "lib/os/file.hpp"

namespace gwatt::app {

/// A file that a command was told to write. Its functions throw Error.
class OutputFile {
 public:
  enum class IfExists : std::uint8_t { fail, overwrite };
  enum class Permissions : std::uint8_t { from_umask, owner };

  /// `-` is standard output. An empty file is always overwritten, and one that another gwatt is
  /// writing never is. `option` is a literal that names the option in messages.
  OutputFile(std::string path, IfExists existing, std::string_view option = "-o",
             Permissions readers = Permissions::from_umask);

  /// Writes all of the bytes or, if the disk is full, none: what is there stays whole. A file that
  /// is overwritten stays until the first call has succeeded.
  void append(std::string_view bytes);

  /// Returns whether somebody has truncated the file since the last call. Writing then goes on from
  /// its new end.
  bool was_truncated();

 private:
  void write_at_end() const;
  void replace_with(std::string_view bytes);
  void overwrite_in_place(std::string_view bytes, off_t old_size);
  [[noreturn]] void throw_error(int cause) const;

  std::string path_;
  std::string_view option_;
  os::Descriptor file_;
  bool is_plain_file_ = false;
  bool holds_old_content_ = false;
  std::size_t size_ = 0;
  bool is_private_;
};

/// `cause` is an errno value.
[[noreturn]] void throw_write_error(const std::string& path, int cause, std::string_view option,
                                    bool is_whole = false);

[[noreturn]] void throw_file_exists(const std::string& path, std::string_view option);

/// Returns the descriptor behind a path such as /dev/stdout.
std::optional<int> descriptor_for_path(std::string_view path);

/// Throws Error if two of the outputs that are named are one plain file, or will be.
void check_distinct_outputs(std::initializer_list<std::optional<std::string>> outputs);

/// Returns whether both are the same plain file. Either may be `-`.
bool is_input_file(const std::string& output, const std::string& input);

}  // namespace gwatt::app
