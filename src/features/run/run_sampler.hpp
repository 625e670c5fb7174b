// The sampling behind `gwatt run` and `gwatt tune`.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "features/record/recording_writer.hpp"
#include "features/report/summary.hpp"
#include "features/run/command_watch.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Samples the machine on a thread of its own while commands run, so that no sensor can hold up a
/// signal or an exit. The summary is made of exactly what goes into the recording.
class RunSampler : NonCopyable {
 public:
  struct Options {
    bool reads_every_field = false;
    /// For a sweep: see Summarizer::Options. Processes and counters are then read more often.
    std::vector<int> tuned_gpus = {};
  };

  /// Starts the driver. Throws Error if the options name something that is not there.
  RunSampler(const SourceOptions& source, std::unique_ptr<CommandWatch> watch,
             const Options& options);
  ~RunSampler();

  /// For the command's environment. Each is NAME=VALUE.
  [[nodiscard]] const std::vector<std::string>& variables() const;

  /// Call it before the first start. If the file fails later, it ends there and the sampling goes
  /// on.
  void record_to(RecordingWriter writer);

  void note_start(const std::string& command);

  /// Its time is filled in. `peak_ram` is what the kernel knows of the command.
  void note_exit(CommandExit exit, double peak_ram);

  /// Waits a moment for the sensors to catch up.
  Summary finish();

  [[nodiscard]] bool has_lost_the_recording() const;

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
};

}  // namespace gwatt::app
