#include "views/table.hpp"

#include <algorithm>
#include <map>

#include "text/strings.hpp"
#include "views/cells.hpp"
#include "views/gpu_rows.hpp"
#include "views/host_rows.hpp"
#include "views/process_rows.hpp"

namespace gwatt::views {
namespace {

using enum GpuField;

constexpr std::array shown_readings{fan_speed, temp,      perf_state, power,   power_limit,
                                    mem_used,  mem_total, gpu_util,   throttle};

// What the marks in a GPU's row leave unsaid.
std::vector<std::string> remarks_on(const Gpu& one) {
  if (one[state].text_or("ok") != "ok") return {};
  std::map<Reason, std::vector<std::string>> unread;
  for (const GpuField field : shown_readings) {
    if (const auto reason = one[field].reason()) unread[*reason].emplace_back(info_of(field).name);
  }
  const bool blank = std::ranges::any_of(
      unread, [](const auto& entry) { return entry.second.size() == shown_readings.size(); });
  if (one.processes.missing)
    unread[*one.processes.missing].emplace_back(one.processes.items.empty() ? "processes"
                                                                            : "some processes");
  unread.erase(Reason::unsupported);
  std::vector<std::string> remarks;
  remarks.reserve(unread.size() + 1);
  for (const auto& [reason, names] : unread) {
    remarks.push_back(in_words(reason) + (blank ? "" : " for " + text::join(names, ", ")));
  }
  if (one[mem_scope].text_or("") == "shared") remarks.emplace_back("its memory is the host's RAM");
  if (std::string scope = scope_remark(one[power_scope]); !scope.empty())
    remarks.push_back(std::move(scope));
  if (one[gpu_util_method].text_or("") == "awake")
    remarks.emplace_back("its utilisation is its time awake, which is an upper bound");
  return remarks;
}

void add_remarks(const std::vector<Gpu>& gpus, const Display& display, std::vector<Line>& lines) {
  std::map<std::string, std::vector<std::string>> concerned;
  for (const Gpu& one : gpus) {
    for (const std::string& remark : remarks_on(one)) {
      concerned[remark].push_back(std::to_string(one.index()));
    }
  }
  for (const auto& [remark, indices] : concerned) {
    const std::string sentence = "GPU " + text::join(indices, ", ") + ": " + remark;
    for (const std::string& piece : wrap(sentence, display.columns, 4)) {
      lines.emplace_back(piece, Tone::faint);
    }
  }
}

void add_section(const std::vector<Line>& section, std::vector<Line>& lines) {
  if (!lines.empty() && !section.empty()) lines.emplace_back();
  lines.insert(lines.end(), section.begin(), section.end());
}

}  // namespace

Query table_query() {
  Query query;
  query.host_fields = FieldSet<HostField>::all();
  query.gpu_fields = identity_fields();
  query.gpu_fields.add({state, mem_scope, mem_unattributed, power_scope, gpu_util_method});
  for (const GpuField field : shown_readings) query.gpu_fields.add(field);
  query.process_fields = {ProcessField::pid,        ProcessField::user,      ProcessField::command,
                          ProcessField::mem_used,   ProcessField::container, ProcessField::pod,
                          ProcessField::namespace_, ProcessField::job};
  query.rails = query.sensors = true;
  query.mig_fields = {MigField::mig, MigField::name, MigField::mem_used, MigField::mem_total};
  return query;
}

std::string render_table(const Snapshot& snapshot, const Display& display) {
  std::vector<Line> lines = host_rows(snapshot, display);
  if (!snapshot.gpus.empty()) add_section(gpu_rows(snapshot.gpus, display), lines);
  add_remarks(snapshot.gpus, display, lines);
  add_section(process_rows(snapshot.gpus, display), lines);
  std::string table;
  for (const Line& line : lines) table += line.render(display);
  return table;
}

}  // namespace gwatt::views
