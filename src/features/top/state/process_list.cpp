#include "features/top/state/process_list.hpp"

#include <algorithm>
#include <map>

#include "features/table/rows.hpp"
#include "features/top/state/sorting.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// Between two steps a process may rest for a moment.
constexpr double min_idle_seconds = 5;

// In the order of ListColumn.
constexpr auto columns = std::to_array<ColumnInfo>({
    {"GPU", Align::right, false},
    {"PID", Align::right, false},
    {"User", Align::left, false},
    {"Job", Align::left, false},
    {"Memory", Align::right, true},
    {"Util", Align::right, true},
    {"CPU", Align::right, true},
    {"RAM", Align::right, true},
    {"Age", Align::right, true},
    {"Idle", Align::right, true},
    {"Energy", Align::right, true},
    {"Rate", Align::right, true},
    {"Each", Align::right, true},
    {"Command", Align::left, false},
    {"Host", Align::left, false},
    {"Power", Align::right, true},
});

std::string_view text_of(const Value& value) {
  return value.text() != nullptr ? std::string_view(*value.text()) : "";
}

bool matches(const ProcessRow& row, std::string_view word) {
  using enum ProcessField;
  if (word.starts_with("gpu:"))
    return word.size() == 4 || word.substr(4) == std::to_string(row.gpu->index());
  if (row.process == nullptr) return false;
  const Process& process = *row.process;
  if (word.starts_with("user:"))
    return word.size() == 5 || word.substr(5) == text::lower(text_of(process[user]));
  return std::ranges::any_of(
             std::array{command, user, job, pod, namespace_, container},
             [&](ProcessField field) { return has_word(text_of(process[field]), word); }) ||
         text::contains(std::to_string(pid_of(process)), word);
}

ProcessRow row_of(const MachineHistory& history, const Gpu& gpu, std::size_t position) {
  const Process& process = gpu.processes.items[position];
  return {&gpu, &process, &history.track_of(gpu).processes[position],
          history.program_of(pid_of(process))};
}

std::vector<ProcessRow> filtered_rows(const Scene& scene) {
  const std::string filter = text::lower(scene.view.filter);
  const std::vector<std::string_view> words = text::words(filter);
  std::vector<ProcessRow> rows;
  for (const Gpu& gpu : scene.history.snapshot().gpus) {
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i)
      rows.push_back(row_of(scene.history, gpu, i));
    if (has_unattributed(gpu)) rows.push_back({&gpu});
  }
  std::erase_if(rows, [&](const ProcessRow& row) {
    // Of several GPUs or users, any will do.
    return !std::ranges::all_of(words, [&](std::string_view word) {
      const std::string_view key = word.substr(0, word.find(':') + 1);
      if (key != "gpu:" && key != "user:") return matches(row, word);
      return std::ranges::any_of(words, [&](std::string_view other) {
        return other.starts_with(key) && matches(row, other);
      });
    });
  });
  return rows;
}

std::string_view text_in(const ProcessRow& row, ListColumn column) {
  if (row.group) return row.group->name;
  if (row.process == nullptr) return "";
  if (column == ListColumn::job) return job_of(*row.process);
  return text_of(
      (*row.process)[column == ListColumn::user ? ProcessField::user : ProcessField::command]);
}

// Equals keep the order of GPU and PID.
void put_in_order(std::vector<ProcessRow>& rows, const Scene& scene) {
  const ListColumn column = scene.view.sort;
  const auto key_of = [&](const ProcessRow& row) {
    return info_of(column).align == Align::left
               ? SortKey{{}, text_in(row, column)}
               : SortKey{number_in(row, column, scene.history).number()};
  };
  sort_rows(rows, key_of, info_of(column).largest_first != scene.view.reversed);
}

std::string group_name(const ProcessRow& row, Grouping grouping) {
  if (row.process == nullptr) return "(unattributed)";
  const bool by_user = grouping == Grouping::user;
  std::string name(text_in(row, by_user ? ListColumn::user : ListColumn::job));
  if (name.empty()) return by_user ? "(unknown user)" : "(no job)";
  const Process& process = *row.process;
  if (by_user) return name;
  if (process[ProcessField::job].present()) return "job " + name;
  const std::string name_space = process[ProcessField::namespace_].text_or("");
  return name_space.empty() ? name : name_space + "/" + name;
}

// A total is absent if a part of it is. A group is idle for as long as its last busy member.
Value combined(ListColumn column, const Value& total, const Value& own) {
  if (column == ListColumn::gpu || column == ListColumn::idle)
    return own.number() < total.number() ? own : total;
  if (column == ListColumn::age) return own.number() > total.number() ? own : total;
  return sum(total, own);
}

ProcessGroup add_up(std::string name, const std::vector<ProcessRow>& members,
                    const MachineHistory& history) {
  using enum ListColumn;
  ProcessGroup group{std::move(name), {}, {}, {}, false, false};
  for (const ProcessRow& row : members) {
    const bool is_first = &row == members.data();
    const bool is_new = row.process == nullptr || group.pids.insert(pid_of(*row.process)).second;
    group.gpus.insert(row.gpu->index());
    if (row.track != nullptr && row.track->energy_has_gaps) group.energy_has_gaps = true;
    for (const ListColumn column : {gpu, memory, util, cpu, ram, age, idle, energy}) {
      Value& total = group.totals.at(static_cast<std::size_t>(column));
      const Value own = number_in(row, column, history);
      const bool is_of_host = column == cpu || column == ram;
      if (is_new || !is_of_host) total = is_first ? own : combined(column, total, own);
      if (column == idle && row.track != nullptr && own == total)
        group.was_seen_busy = row.track->was_seen_busy;
    }
  }
  return group;
}

std::vector<ProcessRow> grouped(const std::vector<ProcessRow>& rows, const Scene& scene) {
  std::map<std::string, std::vector<ProcessRow>> members;
  for (const ProcessRow& row : rows) members[group_name(row, scene.view.grouping)].push_back(row);
  std::vector<ProcessRow> headings;
  headings.reserve(members.size());
  for (const auto& [name, own] : members) {
    headings.emplace_back().group =
        std::make_shared<ProcessGroup>(add_up(name, own, scene.history));
  }
  put_in_order(headings, scene);
  std::vector<ProcessRow> all;
  for (const ProcessRow& heading : headings) {
    all.push_back(heading);
    const std::string& name = heading.group->name;
    if (!scene.view.folded.contains(name)) append_all(all, std::move(members[name]));
  }
  return all;
}

Value idle_seconds(const ProcessRow& row, const MachineHistory& history) {
  const double seconds =
      history.newest().time - row.track->idle_since.value_or(history.newest().time);
  return seconds >= min_idle_seconds ? Value(seconds) : Value();
}

}  // namespace

const ColumnInfo& info_of(ListColumn column) {
  return columns.at(static_cast<std::size_t>(column));
}

bool has_word(std::string_view text, std::string_view lower_word) {
  const auto lower = [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
  };
  return !std::ranges::search(text, lower_word, {}, lower).empty();
}

Selectable ProcessRow::item() const {
  if (group) return {Selectable::Kind::group, 0, 0, group->name};
  if (track == nullptr) return {Selectable::Kind::unattributed, gpu->index()};
  return {Selectable::Kind::process, gpu->index(), track->serial};
}

Value number_in(const ProcessRow& row, ListColumn column, const MachineHistory& history) {
  if (row.group) return row.group->totals.at(static_cast<std::size_t>(column));
  if (column == ListColumn::gpu) return row.gpu->index();
  if (row.process == nullptr) {
    return column == ListColumn::memory ? (*row.gpu)[GpuField::mem_unattributed] : Value();
  }
  const Process& process = *row.process;
  const auto* const counter = row.program != nullptr ? row.program->main_counter() : nullptr;
  switch (column) {
    case ListColumn::pid: return process[ProcessField::pid];
    case ListColumn::memory: return process[ProcessField::mem_used];
    case ListColumn::util: return process[ProcessField::gpu_util];
    case ListColumn::cpu: return process[ProcessField::cpu_util];
    case ListColumn::ram: return process[ProcessField::ram_used];
    case ListColumn::age: return process[ProcessField::age];
    case ListColumn::idle: return idle_seconds(row, history);
    case ListColumn::energy: return row.track->energy;
    case ListColumn::rate: return counter != nullptr ? counter->second.per_second() : Value();
    case ListColumn::cost: return counter != nullptr ? counter->second.joules_per_unit() : Value();
    default: return {};
  }
}

std::string_view job_of(const Process& process) {
  constexpr std::size_t short_id = 12;
  for (const ProcessField field : {ProcessField::job, ProcessField::pod}) {
    if (process[field].present()) return text_of(process[field]);
  }
  return text_of(process[ProcessField::container]).substr(0, short_id);
}

std::vector<ProcessRow> process_list(const Scene& scene) {
  std::vector<ProcessRow> rows = filtered_rows(scene);
  put_in_order(rows, scene);
  return scene.view.grouping == Grouping::none ? rows : grouped(rows, scene);
}

std::optional<ProcessRow> find_process(const MachineHistory& history, const Selectable& item) {
  for (const Gpu& gpu : history.snapshot().gpus) {
    if (item.kind != Selectable::Kind::process || gpu.index() != item.gpu) continue;
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
      if (history.track_of(gpu).processes[i].serial == item.serial) return row_of(history, gpu, i);
    }
  }
  return std::nullopt;
}

}  // namespace gwatt::app
