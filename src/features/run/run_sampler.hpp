// Samples the machine for `gwatt run` and `gwatt tune`, and summarises the samples.
#pragma once

#include <memory>
#include <string>

#include "features/record/recording_writer.hpp"
#include "features/report/summary.hpp"
#include "features/run/command_monitor.hpp"
#include "features/run/run_controller.hpp"
#include "pipeline/origins/origin.hpp"

namespace gwatt::app {

/// Samples the machine on a thread of its own while commands run, so that no sensor can hold up a
/// signal or an exit. The summary is made of exactly what goes into the recording.
class RunSampler : NonCopyable {
 public:
  struct Options {
    bool reads_every_field = false;
    /// A sweep sets these; see `expected_gpus` in Summarizer::Options. Processes and counters are
    /// then read more often.
    std::vector<int> tuned_gpus = {};
    /// This gets every tick. Ticks and counts are then more frequent.
    std::shared_ptr<RunController> controller = nullptr;
  };

  /// Starts the driver. Throws Error if the options name something that is not there.
  RunSampler(const SourceOptions& source, std::unique_ptr<CommandMonitor> watch,
             const Options& options);
  ~RunSampler();

  /// Returns the NAME=VALUE entries for the command's environment.
  [[nodiscard]] const std::vector<std::string>& variables() const;

  /// Call this before the first start. If the file fails later, the recording ends and the sampling
  /// goes on.
  void record_to(RecordingWriter writer);

  void note_start(const std::string& command);

  /// Fills in the exit's time. `peak_ram` is the kernel's figure for the command, in MiB.
  void note_exit(CommandExit exit, double peak_ram);

  /// Waits a moment for the sensors to catch up, and returns the summary.
  Summary finish();

  [[nodiscard]] bool recording_failed() const { return recording_failed_; }

 private:
  struct Shared;
  std::shared_ptr<Shared> shared_;
  bool recording_failed_ = false;
};

}  // namespace gwatt::app
