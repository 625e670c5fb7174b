// Reads a log's lines without what terminals, file systems and srun have added to them.
#pragma once

#include <functional>

#include "pipeline/formats/io/line_reader.hpp"
#include "pipeline/formats/io/terminal_screen.hpp"

namespace gwatt::app::logs {

/// Takes out escape codes, an echoed `^C`, runs of NUL bytes, progress bars and the labels of `srun
/// -l`. The output of `watch` is given screen by screen. The functions are otherwise those of
/// LineReader.
class CleanLines : private LineReader {
 public:
  using LineReader::compression_was_cut;
  using LineReader::error;
  using LineReader::error_at;
  using LineReader::line_number;
  using LineReader::LineReader;
  using LineReader::locate;
  using LineReader::look_ahead;
  using LineReader::share_read;

  std::optional<std::string_view> next();
  void put_back() { is_repeated_ = true; }
  [[nodiscard]] bool line_was_ended() const { return screen_ || LineReader::line_was_ended(); }
  [[nodiscard]] bool paused() const;

  /// Counts the lines so far that are not empty.
  [[nodiscard]] std::size_t count() const { return count_; }

  /// From now on, only the current line's label is taken off. If `is_start` holds for a line of
  /// another task, `next` throws Error, since that task may have the same GPUs or others.
  void keep_to_this_task(std::function<bool(std::string_view)> is_start);

  /// Is called for each line that has NUL bytes, with whether text before them is dropped.
  std::function<void(bool)> on_nul_bytes = [](bool /*follows_text*/) {};

 private:
  std::optional<std::string_view> next_of_screen();
  std::string_view cleaned(std::string_view line);
  std::string_view without_label(std::string_view line);

  std::string_view line_;
  std::string plain_;
  bool is_repeated_ = false;
  std::size_t count_ = 0;
  std::optional<TerminalScreen> screen_;
  std::size_t next_row_ = 0;
  std::string label_;
  std::function<bool(std::string_view)> is_start_;
};

}  // namespace gwatt::app::logs
