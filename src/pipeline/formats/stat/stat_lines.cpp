#include "pipeline/formats/stat/stat_lines.hpp"

#include <span>

#include "lib/model/error.hpp"
#include "lib/text/did_you_mean.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"

namespace gwatt::app {
namespace {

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
  const auto* const found = find_by(all(), name, [](const auto& one) { return one.info.name; });
  return found != nullptr ? std::optional(*found) : std::nullopt;
}

std::vector<std::string> StatLines::names() {
  std::vector<std::string> known{"all"};
  for (const StatColumn& column : StatColumn::all()) known.emplace_back(column.info.name);
  return known;
}

StatLines::StatLines(std::string_view fields) {
  const auto add = [&](std::string_view name) {
    const std::optional<StatColumn> column = StatColumn::named(name);
    if (!column) {
      throw Error(Failure::usage, "'" + std::string(name) + "' is no field of a GPU or the host. " +
                                      text::did_you_mean(name, names()) +
                                      "`gwatt fields` lists them all");
    }
    if (!contains(columns_, column->source, &StatColumn::source)) columns_.push_back(*column);
  };
  for (const std::string_view part : text::split(fields, ',')) {
    if (text::trim(part) != "all") {
      add(text::trim(part));
      continue;
    }
    std::ranges::for_each(text::split(default_fields, ','), add);
    for (const StatColumn& column : StatColumn::all()) add(column.info.name);
  }
}

Query StatLines::query() const {
  Query query;
  query.hostname = false;
  for (const StatColumn& column : columns_) {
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
    for (const StatColumn& column : columns_) {
      object.add(column.info.name, column.in(snapshot, gpu), column.info.kind);
    }
    if (snapshot.simulated) object.add_bool("simulated", true);
    lines.append(object.finish()).append("\n");
  }
  return lines;
}

std::string StatLines::csv_header(bool marks_simulated) const {
  auto names = mapped(columns_, [](const StatColumn& one) { return std::string(one.info.name); });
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
