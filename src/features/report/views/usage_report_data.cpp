#include "features/report/views/summary_views.hpp"

#include <array>

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/csv_cell.hpp"

namespace gwatt::app {
namespace {

auto figures_of(const UserSummary& usage) {
  const auto hours = [](const Value& seconds) { return rounded(scaled(seconds, 1, 3600), 1e9); };
  return std::to_array<std::pair<std::string_view, Value>>({
      {"gpu_hours", hours(usage.held)},
      {"busy_hours", hours(usage.busy)},
      {"unmeasured_hours", hours(usage.unmeasured)},
      {"energy", usage.energy},
      {"idle_energy", usage.idle_energy},
      {"kwh", hours(scaled(usage.energy, 1, 1000))},
  });
}

void add_figures(const UserSummary& usage, JsonObject& object) {
  for (const auto& [key, value] : figures_of(usage)) object.add(key, value);
}

}  // namespace

void add_cluster(const Summary& summary, JsonObject& object) {
  object.add("subject", summary.subject);
  object.add_bool("partial", summary.is_partial);
  object.add_json("users", json_array(summary.users, [](const UserSummary& user) {
                    JsonObject own;
                    own.add("user", user.user);
                    add_figures(user, own);
                    return own.finish();
                  }));
}

std::string usage_report_json(const UsageReport& report) {
  const Summary& summary = report.summary;
  const auto row_json = [&](const UsageReport::Row& row) {
    JsonObject own;
    for (std::size_t i = 0; i < report.columns.size(); ++i)
      own.add(report.columns[i], row.names[i]);
    add_figures(row.usage, own);
    return own.finish();
  };
  JsonObject object;
  object.add("type", std::string("usage"));
  object.add("version", summary_version);
  object.add("start", summary.start);
  object.add("duration", summary.measurement.duration);
  object.add_bool("simulated", summary.measurement.simulated);
  add_figures(summary.all_users(), object);
  add_cluster(summary, object);
  object.add("by", report.by);
  if (report.by != "user") object.add_json(report.by + "s", json_array(report.rows, row_json));
  object.add_json("notes", json_array(summary.notes, json_string));
  return object.finish();
}

std::string usage_report_csv(const UsageReport& report) {
  const bool is_simulated = report.summary.measurement.simulated;
  std::vector<std::string> cells = report.columns;
  for (const auto& [key, value] : figures_of({})) cells.emplace_back(key);
  if (is_simulated) cells.emplace_back("simulated");
  std::string lines = text::join(cells, ",") + "\n";
  for (const UsageReport::Row& row : report.rows) {
    cells.clear();
    for (const Value& name : row.names) cells.push_back(csv_cell(name));
    for (const auto& [key, value] : figures_of(row.usage)) cells.push_back(csv_cell(value));
    if (is_simulated) cells.emplace_back("true");
    lines.append(text::join(cells, ",")).append("\n");
  }
  return lines;
}

}  // namespace gwatt::app
