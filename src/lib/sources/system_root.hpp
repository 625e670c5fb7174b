#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt {

/// The bytes of each file that was read, or why it could not be, by its path within the root.
using ReadJournal = std::map<std::string, Value>;

/// Another way to read attributes than in the calling thread.
class AttributeReader {
 public:
  virtual Value read(const std::string& path) = 0;

 protected:
  ~AttributeReader() = default;
};

/// The machine's /sys, /proc, /etc and /var, or a copy of them in a directory.
/// Paths begin with a slash. A file that is not there reads as `unsupported`.
class SystemRoot {
 public:
  /// An empty prefix is the real machine. The journal must outlive every copy of this object.
  explicit SystemRoot(std::string prefix = {}, ReadJournal* journal = nullptr)
      : prefix_(std::move(prefix)), journal_(journal) {}

  /// The reader must outlive every copy of the result.
  [[nodiscard]] SystemRoot through(AttributeReader& reader) const {
    SystemRoot copy = *this;
    copy.reader_ = &reader;
    return copy;
  }

  [[nodiscard]] bool is_real() const { return prefix_.empty(); }
  [[nodiscard]] std::string path_of(const std::string& path) const { return prefix_ + path; }

  /// A file of many lines, up to a limit.
  [[nodiscard]] Value file(const std::string& path, std::size_t limit = 65536) const;

  /// An attribute in one read, which is how sysfs gives a consistent value.
  [[nodiscard]] Value bytes(const std::string& path) const;

  /// An attribute without its padding; `error` if that leaves nothing.
  [[nodiscard]] Value text(const std::string& path) const;

  /// An attribute's number over `divisor`; `error` if it is garbled or, after that, out of range.
  [[nodiscard]] Value number(const std::string& path, double divisor = 1, double least = 0,
                             double most = 1e18) const;

  [[nodiscard]] Value percent(const std::string& path) const { return number(path, 1, 0, 100); }
  [[nodiscard]] Value celsius(const std::string& path) const {
    return number(path, 1e3, -100, 250);
  }

  /// A fan's duty cycle, from 0 to 255, as a percentage.
  [[nodiscard]] Value pwm_percent(const std::string& path) const {
    return rounded(scaled(number(path, 1, 0, 255), 100, 255), 10);
  }

  /// The paths of the entries whose names begin with `prefix`, sorted by name.
  [[nodiscard]] std::vector<std::string> entries(const std::string& directory,
                                                 std::string_view prefix = "") const;

  [[nodiscard]] std::optional<std::string> link(const std::string& path) const;
  [[nodiscard]] bool exists(const std::string& path) const;

  /// Whether this /proc belongs to a container, in which the host's PIDs name other processes.
  [[nodiscard]] bool has_own_pids() const;

  /// Puts the content into the journal as that of the path, and returns it.
  Value noted(const std::string& path, Value content) const;

 private:
  std::string prefix_;
  ReadJournal* journal_;
  AttributeReader* reader_ = nullptr;
};

inline std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace gwatt
