#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "pipeline/formats/io/gzip.hpp"

namespace gwatt::app {

/// The lines of a file or pipe as they arrive, in UTF-8, however an editor or shell saved them:
/// with or without a byte order mark, as UTF-16, with any line ending, gzipped.
class LineReader {
 public:
  static constexpr std::size_t longest_line = std::size_t{16} << 20U;

  /// `-` is standard input. Throws Error if the file cannot be opened.
  explicit LineReader(const std::string& path);

  /// The next line without its ending, valid until the next call. Throws Error on a binary file.
  std::optional<std::string_view> next();

  /// Makes `next` give the same line once more.
  void put_back() { repeat_ = true; }

  /// Whether the current line had an ending. The last line of a file that was cut off has none.
  [[nodiscard]] bool line_was_ended() const { return ended_; }

  /// Whether the file has been read, and its compressed data stopped short.
  [[nodiscard]] bool compression_was_cut() const {
    return at_end_ && gunzip_ && !gunzip_->is_whole();
  }

  /// From 0 to 1; absent for a pipe.
  [[nodiscard]] std::optional<double> share_read() const;

  /// Whether a pipe has nothing more to give for now.
  [[nodiscard]] bool paused() const;

  [[nodiscard]] std::size_t line_number() const { return line_number_; }

  /// The message, after the file's name and the line's number.
  [[nodiscard]] std::string locate(std::size_t line, const std::string& message) const;
  [[nodiscard]] Error error(const std::string& message) const;

 private:
  std::string read_block();
  void read_more();
  bool fill();
  void decide_encoding();

  std::string name_;
  os::Descriptor file_;
  std::optional<Gunzip> gunzip_;
  void (*decode_)(std::string& bytes, std::string& text) = nullptr;  ///< Null until it is known.
  std::string undecoded_;
  std::string text_;
  std::size_t position_ = 0;
  std::string_view line_;
  std::size_t line_number_ = 0;
  bool ended_ = false;
  bool after_carriage_return_ = false;
  bool at_end_ = false;
  bool repeat_ = false;
};

}  // namespace gwatt::app
