#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>

#include "formats/log_file.hpp"
#include "lib/monitor/file_selection.hpp"
#include "lib/monitor/monitor.hpp"

namespace gwatt::cli {

/// The options that every command takes.
struct SourceOptions {
  MonitorSettings settings;
  std::optional<std::string> gpus;
  std::optional<std::string> from;

  /// A path by which --from can be opened again; absent for a pipe or the like.
  [[nodiscard]] std::optional<std::string> plain_file() const;
};

/// For a command that acts on this machine. Throws Error under --from.
std::optional<GpuSelection> live_selection(const SourceOptions& options);

/// The snapshots that the options name: of the live machine, or from a file.
class Feed {
 public:
  /// What the user should know goes to `warn`, or else to standard error.
  Feed(const SourceOptions& options, Query query, Warn warn = {});

  [[nodiscard]] bool live() const { return monitor_.has_value(); }

  /// Makes the next live snapshot complete: see Monitor::warm_up.
  void warm_up();

  /// A live snapshot, or the file's next; absent at its end.
  std::optional<Snapshot> next();

  /// A live snapshot of the chosen GPUs, for another query.
  Snapshot sample(Query query);

  /// See Monitor::usable_gpus. Absent too if CUDA_VISIBLE_DEVICES is not set.
  std::optional<std::vector<int>> usable_gpus();

  /// A live snapshot, or the file's last.
  Snapshot latest();

  /// How much of the file has been read, where that is known.
  [[nodiscard]] std::optional<double> share_read() const { return log_->share_read(); }

  /// Tells, once each, what the user should know about a snapshot.
  void explain(const Snapshot& snapshot);

  [[nodiscard]] std::string why_no_gpu(const Snapshot& snapshot) const;

 private:
  void select_live_gpus();
  void tell_once(const std::vector<std::string>& messages);

  Warn warn_;
  MonitorSettings settings_;
  Query query_;
  std::optional<GpuSelection> selection_;
  std::optional<FileSelection> file_selection_;
  std::optional<Monitor> monitor_;
  std::unique_ptr<LogFile> log_;
  std::set<std::string> told_;
  bool was_empty_ = false;
};

}  // namespace gwatt::cli
