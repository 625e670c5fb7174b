#pragma once

#include <memory>
#include <string>
#include <string_view>

struct z_stream_s;

#include "lib/model/generic.hpp"

namespace gwatt::app {

/// One whole gzip member. Members that follow each other are a gzip file too.
std::string gzipped(std::string_view bytes);

/// The start of a gzip member, to which each use adds a short ending of its own. Many HTTP clients
/// read only one member.
class GzipStart {
 public:
  explicit GzipStart(std::string_view text);

  [[nodiscard]] const std::shared_ptr<const std::string>& bytes() const { return bytes_; }

  /// The rest of the member, with `text` after the text that it began with.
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

  /// Only when it `wants_input`.
  void give(std::string bytes);
  [[nodiscard]] bool wants_input() const { return wants_input_; }

  /// Appends up to 64 KiB. False if the data is damaged.
  bool unpack(std::string& out);

  /// Whether the input so far ends where a member does.
  [[nodiscard]] bool is_whole() const { return between_members_; }

 private:
  std::unique_ptr<z_stream_s> stream_;
  std::string input_;
  bool wants_input_ = true;
  bool between_members_ = true;
};

}  // namespace gwatt::app
