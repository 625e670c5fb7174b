// The sampling behind `gwatt run` and `gwatt tune`.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "analysis/summary.hpp"
#include "cli/command_watch.hpp"
#include "cli/feed.hpp"
#include "cli/recording_file.hpp"

namespace gwatt::cli {

/// Samples the machine on a thread of its own while commands run, so that no sensor can hold up a
/// signal or an exit. The summary is made of exactly what goes into the recording.
class RunSampler {
 public:
  struct Options {
    bool reads_every_field = false;
    /// For a sweep: see Summarizer::Options. Processes and counters are then read more often.
    std::vector<int> tuned_gpus = {};
  };

  /// Starts the driver. Throws Error if the options name something that is not there.
  RunSampler(const SourceOptions& source, std::unique_ptr<CommandWatch> watch,
             const Options& options);
  RunSampler(const RunSampler&) = delete;
  RunSampler& operator=(const RunSampler&) = delete;
  ~RunSampler();

  /// Before the first start. If the file fails later, it ends there and the sampling goes on.
  /// For the command's environment. Each is NAME=VALUE.
  [[nodiscard]] const std::vector<std::string>& variables() const { return variables_; }

  void record_to(RecordingFile file);

  void note_start(const std::string& command);

  /// Its time is filled in. `peak_ram` is what the kernel knows of the command.
  void note_exit(CommandExit exit, double peak_ram);

  /// Waits a moment for the sensors to catch up.
  analysis::Summary finish();

  [[nodiscard]] bool has_lost_the_recording() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  std::vector<std::string> variables_;
};

}  // namespace gwatt::cli
