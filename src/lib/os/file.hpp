#pragma once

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
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  explicit operator bool() const { return number_ >= 0; }

  /// Lets go of it without closing it.
  void forget() { number_ = -1; }

 private:
  int number_ = -1;
};

/// The first `limit` bytes of a file as a text, or why it cannot be read: `unsupported` if it does
/// not exist.
Value read_file(const std::string& path, std::size_t limit = 65536);

/// The names in a directory, sorted; none if it cannot be read.
std::vector<std::string> list_directory(const std::string& path);

/// The same for an open directory, of which only `most` names that begin with `prefix` are wanted.
std::vector<std::string> list_directory(const Descriptor& directory, std::string_view prefix,
                                        std::size_t most);

/// Reads from an offset until `size` bytes are in or the file ends, and returns how many are in.
std::size_t read_at(const Descriptor& file, std::size_t offset, void* buffer, std::size_t size);

std::optional<std::string> read_link(const std::string& path);

/// Absolute, and without links. Absent on failure, with errno set.
std::optional<std::string> real_path(const std::string& path);

bool exists(const std::string& path);

/// Whether one of poll's events, an error or a hang-up comes by the deadline.
bool wait_for(int descriptor, short events, Instant deadline);

/// Whether the descriptor has input, or has reached its end, by the deadline.
bool wait_readable(int descriptor, Instant deadline);

/// Returns an errno value, or 0.
int write_all(int descriptor, std::string_view bytes);

/// A reader sees all of the old bytes, or all of the new: they go through the file `draft`. Anybody
/// may read the result, whatever the umask. Returns an errno value, or 0.
int replace_file(const std::string& path, const std::string& draft, std::string_view bytes);

/// A pidfd, which cannot come to mean another process. None before Linux 5.3.
Descriptor open_process(int pid);

/// The system's words for an errno value.
std::string describe_errno(int number);

}  // namespace gwatt::os
