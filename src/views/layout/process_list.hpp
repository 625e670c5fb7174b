// The live screen's processes: filtered, grouped and in order.
#pragma once

#include <array>
#include <memory>

#include "views/layout/scene.hpp"

namespace gwatt::views::screen {

struct ColumnInfo {
  std::string_view heading;
  Align align;
  bool largest_first;
};

const ColumnInfo& info_of(Column column);

/// Whether it is in the text, where A to Z may be in either case.
bool has_word(std::string_view text, std::string_view lower_word);

struct Group {
  std::string name;
  std::array<Value, column_count> totals;
  std::set<int> gpus;
  std::set<unsigned> pids;
  bool energy_has_holes = false;
  bool was_seen_busy = false;  ///< The member that has been idle for the shortest time.
};

/// A process on one GPU, a GPU's unattributed memory, or a group's heading.
struct Row {
  const Gpu* gpu = nullptr;
  const Process* process = nullptr;
  const analysis::ProcessTrack* track = nullptr;
  const analysis::Program* program = nullptr;
  std::shared_ptr<const Group> group = {};

  [[nodiscard]] Item item() const;
};

/// The number in a column that has one.
Value number_in(const Row& row, Column column, const analysis::Activity& activity);

/// Its Slurm job, or else its pod or container.
std::string_view job_of(const Process& process);

std::vector<Row> process_list(const Scene& scene);

/// Absent if it is no process, or has ended.
std::optional<Row> find_process(const analysis::Activity& activity, const Item& item);

}  // namespace gwatt::views::screen
