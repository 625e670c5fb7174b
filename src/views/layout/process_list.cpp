#include "views/layout/process_list.hpp"

#include <algorithm>
#include <map>

#include "lib/text/strings.hpp"
#include "views/layout/sorting.hpp"
#include "views/process_rows.hpp"

namespace gwatt::views::screen {
namespace {

using analysis::Activity;

// Between two steps a process may rest for a moment.
constexpr double shortest_idleness = 5;

// In the order of Column.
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

bool matches(const Row& row, std::string_view word) {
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

Row row_of(const Activity& activity, const Gpu& gpu, std::size_t position) {
  const Process& process = gpu.processes.items[position];
  return {&gpu, &process, &activity.track_of(gpu).processes[position],
          activity.program_of(pid_of(process))};
}

std::vector<Row> filtered_rows(const Scene& scene) {
  const std::string filter = text::lower(scene.view.filter);
  const std::vector<std::string_view> words = text::words(filter);
  std::vector<Row> rows;
  for (const Gpu& gpu : scene.activity.snapshot().gpus) {
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i)
      rows.push_back(row_of(scene.activity, gpu, i));
    if (has_unattributed(gpu)) rows.push_back({&gpu});
  }
  std::erase_if(rows, [&](const Row& row) {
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

std::string_view text_in(const Row& row, Column column) {
  if (row.group) return row.group->name;
  if (row.process == nullptr) return "";
  if (column == Column::job) return job_of(*row.process);
  return text_of(
      (*row.process)[column == Column::user ? ProcessField::user : ProcessField::command]);
}

// Equals keep the order of GPU and PID.
void put_in_order(std::vector<Row>& rows, const Scene& scene) {
  const Column column = scene.view.sort;
  const auto key_of = [&](const Row& row) {
    return info_of(column).align == Align::left
               ? SortKey{{}, text_in(row, column)}
               : SortKey{number_in(row, column, scene.activity).number()};
  };
  sort_rows(rows, key_of, info_of(column).largest_first != scene.view.reversed);
}

std::string group_name(const Row& row, Grouping grouping) {
  if (row.process == nullptr) return "(unattributed)";
  const bool by_user = grouping == Grouping::user;
  std::string name(text_in(row, by_user ? Column::user : Column::job));
  if (name.empty()) return by_user ? "(unknown user)" : "(no job)";
  const Process& process = *row.process;
  if (by_user) return name;
  if (process[ProcessField::job].present()) return "job " + name;
  const std::string name_space = process[ProcessField::namespace_].text_or("");
  return name_space.empty() ? name : name_space + "/" + name;
}

// A total is absent if a part of it is. A group is idle for as long as its last busy member.
Value combined(Column column, const Value& total, const Value& own) {
  if (column == Column::gpu || column == Column::idle)
    return own.number() < total.number() ? own : total;
  if (column == Column::age) return own.number() > total.number() ? own : total;
  return sum(total, own);
}

Group add_up(std::string name, const std::vector<Row>& members, const Activity& activity) {
  using enum Column;
  Group group{std::move(name), {}, {}, {}, false, false};
  for (const Row& row : members) {
    const bool is_first = &row == members.data();
    const bool is_new = row.process == nullptr || group.pids.insert(pid_of(*row.process)).second;
    group.gpus.insert(row.gpu->index());
    if (row.track != nullptr && row.track->energy_has_holes) group.energy_has_holes = true;
    for (const Column column : {gpu, memory, util, cpu, ram, age, idle, energy}) {
      Value& total = group.totals.at(static_cast<std::size_t>(column));
      const Value own = number_in(row, column, activity);
      const bool is_of_host = column == cpu || column == ram;
      if (is_new || !is_of_host) total = is_first ? own : combined(column, total, own);
      if (column == idle && row.track != nullptr && own == total)
        group.was_seen_busy = row.track->was_seen_busy;
    }
  }
  return group;
}

std::vector<Row> grouped(const std::vector<Row>& rows, const Scene& scene) {
  std::map<std::string, std::vector<Row>> members;
  for (const Row& row : rows) members[group_name(row, scene.view.grouping)].push_back(row);
  std::vector<Row> headings;
  headings.reserve(members.size());
  for (const auto& [name, own] : members) {
    headings.emplace_back().group = std::make_shared<Group>(add_up(name, own, scene.activity));
  }
  put_in_order(headings, scene);
  std::vector<Row> all;
  for (const Row& heading : headings) {
    all.push_back(heading);
    const std::string& name = heading.group->name;
    if (!scene.view.folded.contains(name)) std::ranges::move(members[name], back_inserter(all));
  }
  return all;
}

Value idle_seconds(const Row& row, const Activity& activity) {
  const double seconds =
      activity.newest().time - row.track->idle_since.value_or(activity.newest().time);
  return seconds >= shortest_idleness ? Value(seconds) : Value();
}

}  // namespace

const ColumnInfo& info_of(Column column) { return columns.at(static_cast<std::size_t>(column)); }

bool has_word(std::string_view text, std::string_view lower_word) {
  const auto lower = [](char byte) {
    return byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
  };
  return !std::ranges::search(text, lower_word, {}, lower).empty();
}

Item Row::item() const {
  if (group) return {Item::Kind::group, 0, 0, group->name};
  if (track == nullptr) return {Item::Kind::unattributed, gpu->index()};
  return {Item::Kind::process, gpu->index(), track->serial};
}

Value number_in(const Row& row, Column column, const Activity& activity) {
  if (row.group) return row.group->totals.at(static_cast<std::size_t>(column));
  if (column == Column::gpu) return row.gpu->index();
  if (row.process == nullptr) {
    return column == Column::memory ? (*row.gpu)[GpuField::mem_unattributed] : Value();
  }
  const Process& process = *row.process;
  const auto* const counter = row.program != nullptr ? row.program->main_counter() : nullptr;
  switch (column) {
    case Column::pid: return process[ProcessField::pid];
    case Column::memory: return process[ProcessField::mem_used];
    case Column::util: return process[ProcessField::gpu_util];
    case Column::cpu: return process[ProcessField::cpu_util];
    case Column::ram: return process[ProcessField::ram_used];
    case Column::age: return process[ProcessField::age];
    case Column::idle: return idle_seconds(row, activity);
    case Column::energy: return row.track->energy;
    case Column::rate: return counter != nullptr ? counter->second.per_second() : Value();
    case Column::cost: return counter != nullptr ? counter->second.joules_each() : Value();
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

std::vector<Row> process_list(const Scene& scene) {
  std::vector<Row> rows = filtered_rows(scene);
  put_in_order(rows, scene);
  return scene.view.grouping == Grouping::none ? rows : grouped(rows, scene);
}

std::optional<Row> find_process(const Activity& activity, const Item& item) {
  for (const Gpu& gpu : activity.snapshot().gpus) {
    if (item.kind != Item::Kind::process || gpu.index() != item.gpu) continue;
    for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
      if (activity.track_of(gpu).processes[i].serial == item.serial)
        return row_of(activity, gpu, i);
    }
  }
  return std::nullopt;
}

}  // namespace gwatt::views::screen
