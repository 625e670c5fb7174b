// Reads a file or a pipe line by line, whatever its encoding and compression.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "lib/model/error.hpp"
#include "lib/os/file.hpp"
#include "pipeline/formats/io/gzip.hpp"

namespace gwatt::app {

/// Yields lines in UTF-8 as they arrive. The input may be UTF-16, may be compressed with gzip or
/// zstd, and may have a byte order mark and any line ending.
class LineReader {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{16} << 20U;

  /// `-` is standard input. An `offset` is where a line, a gzip member or a zstd frame begins, and
  /// lines are counted from there. Throws Error if the file cannot be opened.
  explicit LineReader(const std::string& path, std::uint64_t offset = 0);

  /// Reads `text`, which is in UTF-8. `name` is for messages.
  LineReader(std::in_place_t /*tag*/, std::string text, std::string name = {})
      : name_(std::move(name)), text_(std::move(text)), at_end_(true) {}

  /// Returns about `bytes` of the text that is to come, or what a pipe gives in a moment.
  /// REQUIRES: no line has been read.
  std::string_view look_ahead(std::size_t bytes);

  /// Returns the next line without its ending, valid until the next call. Throws Error on a binary
  /// file.
  std::optional<std::string_view> next();

  /// Makes `next` give the same line once more.
  void put_back() { repeat_ = true; }

  /// These read on as a stream of text: `unread_line` goes back to the current line's start, `peek`
  /// returns what comes next, which is nothing only at the end, and `skip` consumes some of that.
  void unread_line();
  std::string_view peek();
  void skip(std::size_t bytes) { position_ += bytes; }

  /// Returns whether the current line had an ending. The last line of a cut-off file has none.
  [[nodiscard]] bool line_was_ended() const { return ended_; }

  /// Returns whether the file has been read, and its compressed data stopped short.
  [[nodiscard]] bool compression_was_cut() const {
    return at_end_ && unpacker_ && !unpacker_->is_whole();
  }

  /// Returns a share from 0 to 1, or nothing for a pipe.
  [[nodiscard]] std::optional<double> share_read() const;

  /// Returns whether a pipe has nothing more to give for now.
  [[nodiscard]] bool paused() const;

  [[nodiscard]] std::size_t line_number() const { return line_number_; }

  /// Returns the message with the file's name and the line's number before it.
  [[nodiscard]] std::string locate(std::size_t line, const std::string& message) const;
  [[nodiscard]] Error error(const std::string& message) const;
  [[nodiscard]] Error error_at(std::size_t line, const std::string& message) const {
    return {Failure::failed, locate(line, message)};
  }

 private:
  std::string read_block();
  void read_more();
  bool fill();
  void decide_encoding();

  std::string name_;
  os::Descriptor file_;
  std::unique_ptr<Unpacker> unpacker_;
  /// This is null until the encoding is known.
  void (*decode_)(std::string& bytes, std::string& text) = nullptr;
  std::string undecoded_;
  std::string text_;
  std::size_t position_ = 0;
  std::string_view line_;
  std::size_t line_number_ = 0;
  bool ended_ = false;
  bool after_carriage_return_ = false;
  bool at_end_ = false;
  bool is_damaged_ = false;  ///< The compressed data cannot be unpacked beyond `text_`.
  bool repeat_ = false;
};

}  // namespace gwatt::app
