#include "features/table/snapshot_table.hpp"

#include "features/table/gpu_cells.hpp"
#include "features/table/rows.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

void add_section(const std::vector<Line>& section, std::vector<Line>& lines) {
  if (!lines.empty() && !section.empty()) lines.emplace_back();
  append_all(lines, section);
}

}  // namespace

Query table_query() {
  Query query;
  query.host_fields = FieldSet<HostField>::all();
  query.gpu_fields = identity_fields();
  query.reads_slow_health_fields = false;
  query.gpu_fields.add(
      {state, GpuField::health, mem_scope, mem_unattributed, power_scope, gpu_util_method});
  for (const GpuField field : main_readings) query.gpu_fields.add(field);
  query.process_fields = {ProcessField::pid,        ProcessField::user,      ProcessField::command,
                          ProcessField::mem_used,   ProcessField::container, ProcessField::pod,
                          ProcessField::namespace_, ProcessField::job};
  query.rails = query.sensors = query.allocations = true;
  query.mig_fields = {MigField::mig, MigField::uuid, MigField::name, MigField::mem_used,
                      MigField::mem_total};
  return query;
}

std::string render_table(const Snapshot& snapshot, const Display& display,
                         const std::vector<std::string>& notes) {
  std::vector<Line> lines = title_rows(snapshot, display);
  append_all(lines, host_rows(snapshot.host, display));
  if (!snapshot.gpus.empty()) add_section(gpu_rows(snapshot.gpus, display), lines);
  append_all(lines, health_rows(snapshot.gpus, display));
  append_all(lines, allocation_rows(snapshot.gpus, display));
  append_all(lines, remark_rows(snapshot.gpus, display));
  for (const std::string& note : notes)
    append_all(lines, wrapped_lines(note, Tone::faint, display, 4));
  add_section(process_rows(snapshot.gpus, display), lines);
  return render(lines, display);
}

}  // namespace gwatt::app
