// Opens a recording or a log of any format.
#pragma once

#include <map>

#include "pipeline/formats/log_reader.hpp"
#include "pipeline/formats/tick_reader.hpp"

namespace gwatt::app::logs {

class LogFile final : public TickReader {
 public:
  /// `-` is standard input. Throws Error.
  LogFile(const std::string& path, LogOptions options, Warn warn);

  /// Reads `text`, which is from the file `name`. Throws Error.
  LogFile(std::in_place_t tag, std::string text, std::string name, Warn warn);

  /// Reads a host's reply, and warns of nothing. Throws Error.
  LogFile(std::in_place_t tag, std::string_view text);

  std::optional<Tick> next() override;
  [[nodiscard]] std::optional<double> share_read() const override {
    return input_.lines.share_read();
  }
  const InputRemarks& finish() override;

 private:
  void open_reader();
  [[nodiscard]] std::optional<int> index_of(const LostGpu& lost, const Snapshot& snapshot) const;
  void add_lost_gpus(Snapshot& snapshot);
  void note_lost(const LostGpu& lost);
  void reject_impossible_power(Snapshot& snapshot);
  void refuse_if_mostly_strange(std::size_t min_count) const;

  LogInput input_;
  const LogFormat* format_ = nullptr;
  std::unique_ptr<LogReader> reader_;
  /// These GPUs have been seen, with their addresses if the log has those.
  std::map<int, std::string> addresses_;
  std::size_t last_position_ = 0;
  std::size_t impossible_count_ = 0, first_impossible_line_ = 0;
  std::string first_impossible_;
  bool is_finished_ = false;
};

}  // namespace gwatt::app::logs
