// Makes sense of the lines between a log's readings: dates, prompts, error messages and other
// output.
#pragma once

#include <deque>
#include <set>

#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/clean_lines.hpp"
#include "pipeline/formats/io/log_clock.hpp"

namespace gwatt::app::logs {

/// Returns whether a line is blank, a comment, or what a shell leaves in a saved terminal.
bool is_shell_noise(std::string_view line);

/// nvidia-smi's message that it cannot reach a GPU. It has an index, an address or both.
struct LostGpu {
  std::optional<int> index;
  std::optional<std::string> address;
  std::size_t position = 0;  ///< This is CleanLines::count at the message.
};

class StrayLines {
 public:
  explicit StrayLines(const CleanLines& lines) : lines_(&lines) {}

  /// Takes the current line, which has no readings. `problem` says why, if it looks as if it had.
  void add(std::string_view line, const std::string& problem = {}, bool is_strange = true);

  /// Counts the current line as damaged by NUL bytes.
  void add_nul_bytes(bool follows_text) {
    count(follows_text ? "a line that is cut off by NUL bytes" : "a run of NUL bytes");
  }

  /// Says that the data begins. Of the lines above it, only a date and lost GPUs count.
  void begin_data() { has_begun_ = true; }
  void end_data();

  /// Returns the time of the last date line, unless it has been taken already.
  LogTime take_date();

  /// Counts a date line as passed over, if one is waiting.
  void drop_date();

  /// Returns whether a date line is waiting to be taken.
  [[nodiscard]] bool has_date() const { return date_.has_value(); }

  /// Returns whether most lines are neither readings nor any of the usual lines between them.
  [[nodiscard]] bool are_most(std::size_t min_count) const;

  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] std::size_t first_line() const { return first_.line; }
  /// Returns the first line's text in quotes, or its problem.
  [[nodiscard]] const std::string& first_words() const { return first_.words; }

  std::deque<LostGpu> lost;    ///< These messages have yet to be put into a snapshot.
  std::set<int> lost_indices;  ///< These are the indices in all of them so far.

 private:
  struct Example {
    std::size_t line = 0;
    std::string words;
  };

  void count(const std::string& words);
  void count_if_data_follows(Example example);
  void settle_prompts();

  const CleanLines* lines_;
  LogClock clock_;
  std::optional<LogTime> date_;
  Example first_, first_prompt_, date_line_;
  std::size_t count_ = 0, strange_ = 0;
  std::size_t prompts_ = 0;  ///< These count only once data follows them.
  std::size_t other_than_data_ = 0, last_position_ = 0;
  bool has_begun_ = false;
};

}  // namespace gwatt::app::logs
