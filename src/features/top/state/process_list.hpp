// The live screen's processes: filtered, grouped and in order.
#pragma once

#include <array>
#include <memory>

#include "features/exporter/series.hpp"
#include "features/top/state/machine_history.hpp"
#include "features/top/state/scene.hpp"
#include "pipeline/progress/counter_rate.hpp"

namespace gwatt::app {

struct ColumnInfo {
  std::string_view heading;
  Align align;
  bool largest_first;
};

const ColumnInfo& info_of(ListColumn column);

/// Whether it is in the text, where A to Z may be in either case.
bool has_word(std::string_view text, std::string_view lower_word);

struct ProcessGroup {
  std::string name;
  std::array<Value, column_count> totals;
  std::set<int> gpus;
  std::set<unsigned> pids;
  bool energy_has_gaps = false;
  bool was_seen_busy = false;  ///< The member that has been idle for the shortest time.
};

/// A process on one GPU, a GPU's unattributed memory, or a group's heading.
struct ProcessRow {
  const Gpu* gpu = nullptr;
  const Process* process = nullptr;
  const WatchedProcess* track = nullptr;
  const JobRates* program = nullptr;
  std::shared_ptr<const ProcessGroup> group = {};

  [[nodiscard]] Selectable item() const;
};

/// The number in a column that has one.
Value number_in(const ProcessRow& row, ListColumn column, const MachineHistory& history);

/// Its Slurm job, or else its pod or container.
std::string_view job_of(const Process& process);

std::vector<ProcessRow> process_list(const Scene& scene);

/// Absent if it is no process, or has ended.
std::optional<ProcessRow> find_process(const MachineHistory& history, const Selectable& item);

}  // namespace gwatt::app
