#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>

#include <initializer_list>

#include "lib/os/file.hpp"

namespace gwatt::app {

/// A file that a command was told to write. Its functions throw Error.
class OutputFile {
 public:
  enum class Existing : std::uint8_t { refuse, overwrite };
  enum class Readers : std::uint8_t { by_umask, owner };

  /// `-` is standard output. A file that exists and is empty is always used, and one that another
  /// gwatt is writing never. `option` is the literal that messages name.
  OutputFile(std::string path, Existing existing, std::string_view option = "-o",
             Readers readers = Readers::by_umask);

  /// Writes all of the bytes or, if the disk is full, none: what is there stays whole. A file that
  /// is overwritten stays until the first call has succeeded.
  void append(std::string_view bytes);

  /// Whether somebody has cut the file back since the last call. It then goes on from its new end.
  bool was_cut_back();

 private:
  void write_at_end() const;
  void replace_with(std::string_view bytes);
  void overwrite_in_place(std::string_view bytes, off_t old_size);
  [[noreturn]] void refuse(int cause) const;

  std::string path_;
  std::string_view option_;
  os::Descriptor file_;
  bool is_plain_file_ = false;
  bool holds_old_content_ = false;
  std::size_t size_ = 0;
  bool is_private_;
};

/// `cause` is an errno value.
[[noreturn]] void refuse_to_write(const std::string& path, int cause, std::string_view option,
                                  bool is_whole = false);

/// The descriptor behind a path such as /dev/stdout.
std::optional<int> stream_named(std::string_view path);

/// Throws Error if two of the outputs that are named are one plain file, or will be.
void refuse_shared_outputs(std::initializer_list<std::optional<std::string>> outputs);

/// Either may be `-`.
bool is_the_input(const std::string& output, const std::string& input);

}  // namespace gwatt::app
