#include "views/process_rows.hpp"

#include <algorithm>

#include "views/cells.hpp"

namespace gwatt::views {
namespace {

using enum ProcessField;

constexpr std::size_t gap = 2;
constexpr std::size_t widest_user = 16;
constexpr std::size_t most_command_lines = 5;

Line place_cell(const Gpu& gpu, const Process& process) {
  Line place = cell(gpu[GpuField::gpu], "", Tone::accent);
  for (const MigInstance& instance : gpu.mig.items) {
    if (process[gpu_instance].present() &&
        instance[MigField::gpu_instance] == process[gpu_instance] &&
        instance[MigField::compute_instance] == process[compute_instance]) {
      return place.add(":", Tone::faint).add(cell(instance[MigField::mig], "", Tone::accent));
    }
  }
  return place;
}

std::string_view why_no_command(const Value& line) {
  switch (line.reason().value_or(Reason::error)) {
    case Reason::lost: return "(exited, or in another container)";
    case Reason::no_permission: return "(hidden from this user)";
    case Reason::stalled: return "(its command line does not answer)";
    default: return "(unknown)";
  }
}

std::vector<Line> with_commands(const Grid& grid, const std::vector<const Process*>& processes,
                                const Display& display) {
  const std::size_t indent = grid.width(gap) + gap;
  const std::size_t room = display.columns - std::min(display.columns, indent);
  const auto continued = [&](Line line, const Line& text) {
    return line.add(std::string(indent - line.width(), ' ')).add(text);
  };
  const std::vector<Line> starts = grid.lines(gap);
  std::vector<Line> lines{continued(starts.front(), Line("Command", Tone::strong))};
  for (std::size_t i = 0; i < processes.size(); ++i) {
    const Value& line = (*processes[i])[command];
    Line start = starts[i + 1];
    if (!line.present()) {
      lines.push_back(continued(start, Line(why_no_command(line), Tone::faint)));
      continue;
    }
    for (const std::string& piece : wrap(*line.text(), room, most_command_lines)) {
      lines.push_back(continued(std::exchange(start, {}), Line(piece)));
    }
  }
  return lines;
}

}  // namespace

std::vector<Line> process_rows(const std::vector<Gpu>& gpus, const Display& display) {
  Grid grid({{"GPU", Align::right}, {"PID", Align::right}, {"User"}, {"Memory", Align::right}});
  std::vector<const Process*> processes;
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      grid.add_row({place_cell(gpu, process), cell(process[pid]),
                    cell(process[user]).clipped(widest_user, display),
                    cell(process[mem_used], " MiB")});
      processes.push_back(&process);
    }
  }
  if (!processes.empty()) return with_commands(grid, processes, display);
  const auto listed =
      std::ranges::count_if(gpus, [](const Gpu& gpu) { return !gpu.processes.missing; });
  if (listed == 0) return {};
  Line none("No running processes found", Tone::faint);
  if (listed < std::ssize(gpus)) none.add(" on the GPUs that list them", Tone::faint);
  return {none};
}

}  // namespace gwatt::views
