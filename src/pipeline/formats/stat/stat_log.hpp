// The base of the reader of gwatt's JSON, which joins the lines of `gwatt stat` into ticks.
#pragma once

#include <map>

#include "pipeline/formats/log_reader.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app::logs {

/// A tick ends where the time changes or a GPU comes again.
class StatLogReader : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override;

 protected:
  /// Returns false for a line without data. Throws BadLine, which may mean that the line is cut
  /// off.
  virtual bool parse(std::string_view line) = 0;

  /// Takes in the line that was parsed, and returns a snapshot if that ends one. Throws BadLine.
  virtual std::optional<Snapshot> take_parsed() = 0;

  /// Adds a line's fields to the open tick, and returns that tick if the line begins another.
  std::optional<Snapshot> take_stat_line(Snapshot line, bool is_from_gpu_stat_py = false);

  /// Ends the open tick, if there is one. The current line is then read again.
  std::optional<Snapshot> end_tick();

  [[nodiscard]] bool has_given_any() const { return has_given_any_ || open_; }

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
  /// Numbers the GPUs by UUID or address, as they appear.
  std::map<std::string, std::size_t> indices_;
  bool has_given_any_ = false;
  bool has_warned_of_names_ = false;
};

}  // namespace gwatt::app::logs
