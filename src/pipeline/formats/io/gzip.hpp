// Compresses and decompresses gzip data with zlib.
#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

#include "lib/model/generic.hpp"

namespace gwatt::app {

/// Returns one whole gzip member. Members that follow each other are a gzip file too.
std::string gzipped(std::string_view bytes);

/// The start of a gzip member, compressed once, to which each response adds its own short ending. A
/// second member would not do, since many HTTP clients read only one.
class GzipStart {
 public:
  explicit GzipStart(std::string_view text);

  [[nodiscard]] const std::shared_ptr<const std::string>& bytes() const { return bytes_; }

  /// Returns the rest of the member, which appends `text` to the text that it began with.
  [[nodiscard]] std::string ending_with(std::string_view text) const;

 private:
  std::shared_ptr<z_stream_s> stream_;
  std::shared_ptr<const std::string> bytes_;
};

/// Unpacks a gzip file as it arrives, a bounded piece at a time.
class Gunzip : NonCopyable {
 public:
  Gunzip();
  ~Gunzip();

  static bool is_start(std::string_view bytes) { return bytes.starts_with("\x1f\x8b"); }

  /// REQUIRES: `wants_input()` is true.
  void feed(std::string bytes);
  [[nodiscard]] bool wants_input() const { return wants_input_; }

  /// Appends up to 64 KiB. Returns false if the data is damaged.
  bool unpack(std::string& out);

  /// Returns whether the input so far ends where a member does.
  [[nodiscard]] bool is_whole() const { return between_members_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
  bool wants_input_ = true;
  bool between_members_ = true;
};

}  // namespace gwatt::app
