// Wraps the system calls for files, directories and file descriptors.
#pragma once

#include <fcntl.h>
#include <sys/types.h>

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lib/model/value.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::os {

/// Owns a file descriptor.
class Descriptor : NonCopyable {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Gives up ownership without closing the descriptor.
  void forget() { number_ = -1; }

 private:
  int number_ = -1;
};

/// Returns the first `limit` bytes of a file as a text, or the reason why it cannot be read. A file
/// that does not exist is `unsupported`.
Value read_file(const std::string& path, std::size_t limit = 65536);

/// Returns the sorted names in a directory, or none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

/// Returns at most `max_names` sorted names that begin with `prefix` from an open directory.
std::vector<std::string> list_directory(const Descriptor& directory, std::string_view prefix,
                                        std::size_t max_names);

/// Reads `size` bytes at an offset, or fewer if the file ends. Returns the number of bytes read.
std::size_t read_at(const Descriptor& file, std::size_t offset, void* buffer, std::size_t size);

std::optional<std::string> read_link(const std::string& path);

/// Returns the absolute path without links. On failure returns nothing and sets errno.
std::optional<std::string> real_path(const std::string& path);

bool exists(const std::string& path);

/// Checks that only root can change the file and every directory above it, and that none is a link.
/// REQUIRES: the path is absolute.
bool belongs_to_root(std::string path);

/// Waits for one of poll's `events`, an error or a hang-up. Returns false at the deadline.
bool wait_for(int descriptor, short events, Instant deadline);

/// Waits until the descriptor has input or has reached its end. Returns false at the deadline.
bool wait_readable(int descriptor, Instant deadline);

/// Returns an errno value, or 0.
int write_all(int descriptor, std::string_view bytes);

/// Returns whether an errno value means a full disk, a quota or a limit on a file's size.
bool is_out_of_space(int cause);

struct NewFile {
  int directory = AT_FDCWD;  ///< Relative paths begin at this open directory.
  mode_t mode = 0644;        ///< The umask does not apply.
  /// If the file cannot be given to this group, the mode's part for the group is dropped.
  std::optional<gid_t> group = {};
};

/// Creates a file for appending. Fails, and sets errno, if the name is taken.
Descriptor create_file(const std::string& path, const NewFile& file);

struct ReplaceOptions {
  NewFile file = {};
  bool syncs = false;            ///< A power cut then cannot leave the name with an empty file.
  Descriptor* locked = nullptr;  ///< On success this gets the new file, and holds its `flock`.
};

/// Replaces a file atomically, by writing `temp_path` and renaming it. Returns an errno value, or
/// 0.
int replace_file(const std::string& path, const std::string& temp_path, std::string_view bytes,
                 const ReplaceOptions& options = {});

/// Opens a pidfd, which unlike a PID cannot come to mean another process. The result is empty
/// before Linux 5.3.
Descriptor open_pidfd(int pid);

/// Returns the system's message for an errno value.
std::string describe_errno(int number);

}  // namespace gwatt::os
