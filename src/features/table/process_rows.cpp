#include "features/table/rows.hpp"

#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

using enum ProcessField;

constexpr std::size_t gap = 2;
constexpr std::size_t max_user_width = 16;
constexpr std::size_t max_command_lines = 5;

struct CommandCell {
  std::string words;
  Tone tone;
};

std::vector<Line> with_commands(const Table& table, const std::vector<CommandCell>& commands,
                                const Display& display) {
  const std::size_t indent = table.whole().width() + gap;
  const std::size_t room = display.columns - std::min(display.columns, indent);
  const std::vector<Line> starts = table.lines();
  std::vector<Line> lines{Line(starts.front()).pad_to(indent).add("Command", Tone::strong)};
  for (std::size_t i = 0; i < commands.size(); ++i) {
    const auto pieces = wrap(commands[i].words, room, max_command_lines);
    append_all(lines, hanging(starts[i + 1], indent, pieces, commands[i].tone));
  }
  return lines;
}

}  // namespace

Line gpu_index_cell(const Gpu& gpu, const Process& process) {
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

Line job_cell(const Process& process, std::size_t width, const Display& display) {
  constexpr std::size_t short_id = 12;
  Line place;
  if (const std::string* number = process[job].text()) {
    place.add("job ", Tone::faint).add(*number);
  } else if (const std::string* name = process[pod].text()) {
    const std::string prefix = process[namespace_].text_or("") + "/";
    const bool fits = prefix.size() > 1 && prefix.size() + name->size() <= width;
    place.add(fits ? prefix : "", Tone::faint).add(*name);
  } else {
    place.add(process[container].text_or("").substr(0, short_id));
  }
  return place.clipped(width, display);
}

bool has_unattributed(const Gpu& gpu) { return gpu[GpuField::mem_unattributed].number() >= 100.0; }

std::string_view why_no_command(const Value& line) {
  switch (line.reason().value_or(Reason::error)) {
    case Reason::lost: return "(exited, or in another container)";
    case Reason::no_permission: return "(hidden from this user)";
    case Reason::stalled: return "(its command line does not answer)";
    default: return "(unknown)";
  }
}

std::vector<Line> process_rows(const std::vector<Gpu>& gpus, const Display& display) {
  const auto has_job = [&](const Gpu& gpu) {
    return std::ranges::any_of(gpu.processes.items, [&](const Process& process) {
      return job_cell(process, display.columns / 4, display).width() > 0;
    });
  };
  Table table{{{"GPU", Align::right},
               {"PID", Align::right},
               {"User"},
               {std::ranges::any_of(gpus, has_job) ? "Job" : ""},
               {"Memory", Align::right}}};
  std::vector<CommandCell> descriptions;
  bool any_process = false;
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      table.rows.push_back({gpu_index_cell(gpu, process), cell(process[pid]),
                            cell(process[user]).clipped(max_user_width, display),
                            job_cell(process, display.columns / 4, display),
                            cell(process[mem_used], " MiB")});
      const Value& line = process[command];
      descriptions.push_back(
          {line.text_or(why_no_command(line)), line.present() ? Tone::plain : Tone::faint});
      any_process = true;
    }
    if (!has_unattributed(gpu)) continue;
    const Line memory = cell(gpu[GpuField::mem_unattributed], " MiB");
    table.rows.push_back({gpu_index_cell(gpu, {}), cell({}), cell({}), {}, memory});
    descriptions.push_back({"(unattributed)", Tone::faint});
  }
  if (any_process) return with_commands(table, descriptions, display);
  const auto listed =
      std::ranges::count_if(gpus, [](const Gpu& gpu) { return !gpu.processes.missing; });
  if (listed == 0) return {};
  Line none("No running processes found", Tone::faint);
  if (listed < std::ssize(gpus)) none.add(" on the GPUs that list them", Tone::faint);
  std::vector<Line> lines{none};
  for (const Gpu& gpu : gpus) {
    if (!has_unattributed(gpu)) continue;
    lines.push_back(Line("GPU " + std::to_string(gpu.index()) + ": ")
                        .add(cell(gpu[GpuField::mem_unattributed], " MiB"))
                        .add(" in use is unattributed"));
  }
  return lines;
}

}  // namespace gwatt::app
