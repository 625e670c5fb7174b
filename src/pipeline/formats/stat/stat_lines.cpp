#include "pipeline/formats/stat/stat_lines.hpp"

#include <set>
#include <span>

#include "lib/model/error.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"

namespace gwatt::app {
namespace {

struct ColumnGroup {
  std::string_view name, columns;
};

constexpr auto column_groups = std::to_array<ColumnGroup>({
    {"rails", "rail.*"},
    {"sensors", "sensor.*"},
    {"cores", "core.*.util,core.*.clock"},
    {"engines", "engine.*.state,engine.*.util,engine.*.clock"},
});

// JsonObject takes a key as it is, and an item's name may need escapes.
std::string json_key(const StatColumn& column) {
  if (!std::holds_alternative<ItemColumn>(column.source)) return column.name();
  const std::string quoted = json_string(column.name());
  return quoted.substr(1, quoted.size() - 2);
}

std::span<const Gpu> rows_of(const Snapshot& snapshot) {
  static const Gpu none;
  return snapshot.gpus.empty() ? std::span(&none, 1) : std::span(snapshot.gpus);
}

}  // namespace

const std::vector<StatColumn>& StatColumn::all() {
  static const std::vector<StatColumn> columns = [] {
    std::vector<StatColumn> made{{time_info, &Snapshot::time},
                                 {hostname_info, &Snapshot::hostname}};
    for (const GpuField field : all_fields<GpuField>()) made.push_back({info_of(field), field});
    for (const HostField field : all_fields<HostField>()) made.push_back({info_of(field), field});
    return made;
  }();
  return columns;
}

std::optional<StatColumn> StatColumn::named(std::string_view name) {
  if (const auto item = ItemColumn::named(name)) return StatColumn{item->info(), *item};
  const auto* const found = find_by(all(), name, [](const auto& one) { return one.info.name; });
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::string StatColumn::name() const {
  const auto* const item = std::get_if<ItemColumn>(&source);
  return item != nullptr ? item->name() : std::string(info.name);
}

Value StatColumn::in(const Snapshot& snapshot, const Gpu& gpu) const {
  if (const auto* field = std::get_if<GpuField>(&source)) return gpu[*field];
  if (const auto* field = std::get_if<HostField>(&source)) return snapshot.host[*field];
  if (const auto* item = std::get_if<ItemColumn>(&source)) return item->in(snapshot.host);
  return snapshot.*std::get<Value Snapshot::*>(source);
}

std::vector<std::string> StatLines::names() {
  std::vector<std::string> known{"all"};
  for (const ColumnGroup& group : column_groups) known.emplace_back(group.name);
  for (const StatColumn& column : StatColumn::all()) known.emplace_back(column.info.name);
  return known;
}

StatLines::StatLines(std::string_view fields) {
  const auto add_each = [&](std::string_view list) {
    for (const std::string_view name : text::split(list, ',')) add_column(name);
  };
  for (const std::string_view part : text::split(fields, ',')) {
    const std::string_view name = text::trim(part);
    if (const ColumnGroup* const group = find_by(column_groups, name, &ColumnGroup::name)) {
      add_each(group->columns);
    } else if (name == "all") {
      add_each(default_fields);
      for (const StatColumn& column : StatColumn::all()) add_column(column.info.name);
    } else {
      add_column(name);
    }
  }
}

void StatLines::add_column(std::string_view name) {
  std::optional<StatColumn> column = StatColumn::named(name);
  if (!column) {
    const std::string typed(name);
    std::string advice = text::did_you_mean(name, names());
    if (advice.empty() && !typed.empty() && text::upper(name) == name)
      advice = "If it is a power rail, write rail." + typed + ". ";
    throw Error(Failure::usage, "'" + typed + "' is no field of a GPU or the host. " + advice +
                                    "`gwatt fields` lists them all");
  }
  if (!contains(columns_, column->name(), &StatColumn::name))
    columns_.push_back(std::move(*column));
}

std::vector<std::string> StatLines::check_items(const Host& host, bool is_from_file) const {
  std::vector<std::string> warnings;
  for (const StatColumn& column : columns_) {
    const auto* const item = std::get_if<ItemColumn>(&column.source);
    const std::optional<std::string> absence =
        item != nullptr ? item->absence_from(host) : std::nullopt;
    if (!absence) continue;
    const bool may_appear = is_from_file && item->may_appear_later();
    if (!item->is_for_all_items() && !may_appear) throw Error(Failure::usage, *absence);
    warnings.push_back((may_appear ? "at the file's start " : "") + *absence);
  }
  return warnings;
}

StatLines StatLines::expanded(const Host& host) const {
  StatLines lines = *this;
  lines.columns_.clear();
  std::set<std::string> seen;
  for (const StatColumn& column : columns_) {
    const auto* const items = std::get_if<ItemColumn>(&column.source);
    if (items == nullptr) {
      lines.columns_.push_back(column);
      continue;
    }
    for (const ItemColumn& item : items->expanded(host)) {
      if (seen.insert(item.name()).second) lines.columns_.push_back({column.info, item});
    }
  }
  return lines;
}

StatLines StatLines::with_hostname() const {
  StatLines lines = *this;
  lines.add_column(hostname_info.name);
  return lines;
}

Query StatLines::query() const {
  Query query;
  query.hostname = false;
  for (const StatColumn& column : columns_) {
    if (column.info.name == hostname_info.name) query.hostname = true;
    if (const auto* field = std::get_if<GpuField>(&column.source)) query.gpu_fields.add(*field);
    if (const auto* field = std::get_if<HostField>(&column.source)) query.host_fields.add(*field);
    if (const auto* item = std::get_if<ItemColumn>(&column.source)) item->add_to(query);
  }
  return query;
}

std::string StatLines::json(const Snapshot& snapshot) const {
  std::string lines;
  for (const Gpu& gpu : rows_of(snapshot)) {
    JsonObject object;
    for (const StatColumn& column : columns_) {
      object.add(json_key(column), column.in(snapshot, gpu), column.info.kind);
    }
    if (snapshot.simulated) object.add_bool("simulated", true);
    lines.append(object.finish()).append("\n");
  }
  return lines;
}

std::string StatLines::csv_header(bool marks_simulated) const {
  auto names =
      mapped(columns_, [](const StatColumn& one) { return csv_cell(one.name(), FieldKind::text); });
  if (marks_simulated) names.emplace_back("simulated");
  return text::join(names, ",") + "\n";
}

std::string StatLines::csv(const Snapshot& snapshot, bool marks_simulated) const {
  std::string lines;
  for (const Gpu& gpu : rows_of(snapshot)) {
    auto cells = mapped(columns_, [&](const StatColumn& column) {
      return csv_cell(column.in(snapshot, gpu), column.info.kind);
    });
    if (marks_simulated) cells.emplace_back(snapshot.simulated ? "true" : "false");
    const std::string line = text::join(cells, ",");
    lines.append(line.empty() ? "\"\"" : line).append("\n");  // Readers skip an empty line.
  }
  return lines;
}

}  // namespace gwatt::app
