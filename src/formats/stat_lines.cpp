#include "formats/stat_lines.hpp"

#include <algorithm>
#include <span>

#include "formats/csv_cell.hpp"
#include "lib/model/error.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

std::span<const Gpu> rows_of(const Snapshot& snapshot) {
  static const Gpu none;
  return snapshot.gpus.empty() ? std::span(&none, 1) : std::span(snapshot.gpus);
}

}  // namespace

const Value& StatLines::Column::in(const Snapshot& snapshot, const Gpu& gpu) const {
  if (const auto* field = std::get_if<GpuField>(&source)) return gpu[*field];
  if (const auto* field = std::get_if<HostField>(&source)) return snapshot.host[*field];
  return snapshot.*std::get<Value Snapshot::*>(source);
}

std::vector<StatLines::Column> StatLines::every_column() {
  std::vector<Column> columns{{time_info, &Snapshot::time}, {hostname_info, &Snapshot::hostname}};
  for (const GpuField field : all_fields<GpuField>()) columns.push_back({info_of(field), field});
  for (const HostField field : all_fields<HostField>()) columns.push_back({info_of(field), field});
  return columns;
}

std::vector<std::string> StatLines::names() {
  std::vector<std::string> known{"all"};
  for (const Column& column : every_column()) known.emplace_back(column.info.name);
  return known;
}

StatLines::StatLines(std::string_view fields) {
  const std::vector<Column> known = every_column();
  std::vector<std::string_view> names;
  for (const std::string_view part : text::split(fields, ',')) {
    if (text::trim(part) != "all") {
      names.push_back(text::trim(part));
      continue;
    }
    for (const std::string_view name : text::split(default_fields, ',')) names.push_back(name);
    for (const Column& column : known) names.push_back(column.info.name);
  }
  for (const std::string_view name : names) {
    const auto found =
        std::ranges::find(known, name, [](const Column& one) { return one.info.name; });
    if (found != known.end()) {
      add(*found);
      continue;
    }
    throw Error(Failure::usage, "'" + std::string(name) + "' is no field of a GPU or the host. " +
                                    text::did_you_mean(name, StatLines::names()) +
                                    "`gwatt fields` lists them all");
  }
}

void StatLines::add(const Column& column) {
  if (std::ranges::count(columns_, column.source, &Column::source) == 0) columns_.push_back(column);
}

Query StatLines::query() const {
  Query query;
  query.hostname = false;
  for (const Column& column : columns_) {
    if (column.info.name == hostname_info.name) query.hostname = true;
    if (const auto* field = std::get_if<GpuField>(&column.source)) query.gpu_fields.add(*field);
    if (const auto* field = std::get_if<HostField>(&column.source)) query.host_fields.add(*field);
  }
  return query;
}

std::string StatLines::json(const Snapshot& snapshot) const {
  std::string lines;
  for (const Gpu& gpu : rows_of(snapshot)) {
    JsonObject object;
    for (const Column& column : columns_) {
      object.add(column.info.name, column.in(snapshot, gpu), column.info.kind);
    }
    if (snapshot.simulated) object.add_bool("simulated", true);
    lines.append(object.finish()).append("\n");
  }
  return lines;
}

std::string StatLines::csv_header(bool marks_simulated) const {
  std::vector<std::string> names;
  names.reserve(columns_.size() + 1);
  for (const Column& column : columns_) names.emplace_back(column.info.name);
  if (marks_simulated) names.emplace_back("simulated");
  return text::join(names, ",") + "\n";
}

std::string StatLines::csv(const Snapshot& snapshot, bool marks_simulated) const {
  std::string lines;
  for (const Gpu& gpu : rows_of(snapshot)) {
    std::vector<std::string> cells;
    cells.reserve(columns_.size() + 1);
    for (const Column& column : columns_) {
      cells.push_back(csv_cell(column.in(snapshot, gpu), column.info.kind));
    }
    if (marks_simulated) cells.emplace_back(snapshot.simulated ? "true" : "false");
    const std::string line = text::join(cells, ",");
    lines.append(line.empty() ? "\"\"" : line).append("\n");  // Readers skip an empty line.
  }
  return lines;
}

}  // namespace gwatt
