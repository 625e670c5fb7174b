// What the JSON and the CSV of `gwatt stat` share: a line for each GPU, put together into ticks.
#pragma once

#include <map>
#include "pipeline/tick.hpp"

#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app {

/// A tick ends where the time changes or a GPU comes again.
class StatLogReader : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override;

 protected:
  /// False for a line that holds nothing. Throws BadLine, which may mean that it is cut off.
  virtual bool parse(std::string_view line) = 0;

  /// Takes in the line that was parsed, and returns a snapshot if that ends one. Throws BadLine.
  virtual std::optional<Snapshot> take_parsed() = 0;

  /// For `take_parsed`: adds a line's fields to the open tick.
  std::optional<Snapshot> take_stat_line(Snapshot line, bool is_from_gpu_stat_py = false);

  /// Ends the open tick, if there is one. The current line is then read again.
  std::optional<Snapshot> end_tick();

  /// Whether a line is the shell's, gwatt's standard error, or a Markdown fence.
  static bool is_noise(std::string_view line);

 private:
  [[nodiscard]] bool looks_whole() const { return open_ && open_->gpus.size() >= last_gpu_count_; }
  std::optional<Snapshot> read();
  std::optional<Snapshot> take_open();
  bool add_to_open(Snapshot line);
  double index_of(const Gpu& gpu);

  std::optional<Snapshot> open_;
  std::size_t last_gpu_count_ = 0;
  Value last_time_;
  bool last_was_named_ = true;
  std::map<std::string, std::size_t> indices_;  ///< By UUID or address, in the order of coming.
  bool has_given_any_ = false;
  bool has_warned_of_names_ = false;
};

}  // namespace gwatt::app
