// Reads /sys, /proc, /etc and /var, either of this machine or of a copy in a directory.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt {

/// Maps the path within the root of each file that was read to its bytes, or to the reason why the
/// read failed.
using FileReadLog = std::map<std::string, Value>;

/// An interface for reading attributes somewhere other than in the calling thread.
class AttributeReader {
 public:
  virtual Value read(const std::string& path) = 0;

 protected:
  ~AttributeReader() = default;
};

/// The root of a machine's system files. Paths begin with a slash. A file that does not exist reads
/// as `unsupported`.
class SystemRoot {
 public:
  /// An empty prefix means the real machine. REQUIRES: `read_log` outlives every copy of this
  /// object.
  explicit SystemRoot(std::string prefix = {}, FileReadLog* read_log = nullptr)
      : prefix_(std::move(prefix)), read_log_(read_log) {}

  /// Returns a copy that reads attributes through `reader`, which must outlive every copy of it.
  [[nodiscard]] SystemRoot with_reader(AttributeReader& reader) const {
    SystemRoot copy = *this;
    copy.reader_ = &reader;
    return copy;
  }

  [[nodiscard]] bool is_real() const { return prefix_.empty(); }
  [[nodiscard]] std::string path_of(const std::string& path) const { return prefix_ + path; }

  /// Reads up to `limit` bytes of a file of any length.
  [[nodiscard]] Value file(const std::string& path, std::size_t limit = 65536) const;

  /// Reads an attribute with a single read(), which is how sysfs gives a consistent value.
  [[nodiscard]] Value bytes(const std::string& path) const;

  /// Reads an attribute and trims its padding. An empty result is an `error`.
  [[nodiscard]] Value text(const std::string& path) const;

  /// Reads an integer attribute and divides it by `divisor`. The result is an `error` if it is
  /// garbled or out of range.
  [[nodiscard]] Value number(const std::string& path, double divisor = 1, double min = 0,
                             double max = 1e18) const;

  [[nodiscard]] Value percent(const std::string& path) const { return number(path, 1, 0, 100); }
  [[nodiscard]] Value celsius(const std::string& path) const {
    return number(path, 1e3, -100, 250);
  }

  /// Reads a fan's duty cycle, which runs from 0 to 255, as a percentage.
  [[nodiscard]] Value pwm_percent(const std::string& path) const {
    return rounded(scaled(number(path, 1, 0, 255), 100, 255), 10);
  }

  /// Returns the sorted paths of the entries whose names begin with `prefix`.
  [[nodiscard]] std::vector<std::string> entries(const std::string& directory,
                                                 std::string_view prefix = "") const;

  [[nodiscard]] std::optional<std::string> link(const std::string& path) const;
  [[nodiscard]] bool exists(const std::string& path) const;

  /// Returns whether this /proc belongs to a container, in which the host's PIDs name other
  /// processes.
  [[nodiscard]] bool has_own_pids() const;

  /// Records `content` for `path` in the read log, and returns it.
  Value log_read(const std::string& path, Value content) const;

 private:
  std::string prefix_;
  FileReadLog* read_log_;
  AttributeReader* reader_ = nullptr;
};

inline std::string base_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }

}  // namespace gwatt
