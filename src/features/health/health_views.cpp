#include "features/health/health_views.hpp"

#include "features/health/verdicts.hpp"
#include "features/table/gpu_cells.hpp"
#include "lib/health/advice.hpp"
#include "lib/text/json.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t reason_indent = 2, max_reason_lines = 10;

Table gpu_verdict_table(const std::vector<Gpu>& gpus) {
  Table table{{{"GPU", Align::right},
               {"Name", Align::left, 2},
               {"Status"},
               {"Action"},
               {"Reason", Align::left, 1}}};
  for (const Gpu& gpu : gpus) {
    const HealthAction action = gpu.health_action();
    table.rows.push_back(
        {cell(gpu[GpuField::gpu], "", Tone::accent), name_cell(gpu, 1),
         Line(name_of(gpu.health()), health_tone(gpu.health())),
         Line(name_of(action), action == HealthAction::none ? Tone::faint : Tone::plain),
         Line(gpu.health_reasons.empty() ? "" : gpu.health_reasons.front().title)});
  }
  return table;
}

std::string reasons_text(const std::string& subject, const std::vector<HealthReason>& reasons,
                         const Display& display) {
  std::string text;
  for (const HealthReason& reason : reasons) {
    const Tone tone =
        reason.status >= HealthStatus::warn ? health_tone(reason.status) : Tone::strong;
    text += render(wrapped_lines(subject + ": " + reason.title, tone, display, max_reason_lines),
                   display);
    text += render(wrapped_lines(health::evidence_with_age(reason), Tone::plain, display,
                                 max_reason_lines, reason_indent),
                   display);
  }
  return text.empty() ? "" : "\n" + text;
}

std::string reasons_json(const std::vector<HealthReason>& reasons) {
  return json_array(reasons, [](const HealthReason& reason) {
    JsonObject object;
    object.add("id", reason.id);
    object.add("status", std::string(name_of(reason.status)));
    object.add("action", std::string(name_of(reason.action)));
    object.add("reason", reason.title);
    object.add("evidence", reason.evidence);
    object.add_json("age",
                    reason.age.present() ? text::format_number(reason.age.number_or(0)) : "null");
    return object.finish();
  });
}

std::string gpu_verdict_json(const Gpu& gpu) {
  JsonObject object;
  for (const GpuField field :
       {GpuField::gpu, GpuField::name, GpuField::uuid, GpuField::pci_address})
    object.add(info_of(field).name, gpu[field]);
  object.add("status", std::string(name_of(gpu.health())));
  object.add("action", std::string(name_of(gpu.health_action())));
  object.add_json("reasons", reasons_json(gpu.health_reasons));
  return object.finish();
}

bool is_worse(const HealthReason& one, const HealthReason* other) {
  return other == nullptr ||
         std::pair(one.status, one.action) > std::pair(other->status, other->action);
}

}  // namespace

std::string health_summary(const MachineHealth& machine) {
  const std::vector<Gpu>& gpus = machine.snapshot.gpus;
  const HealthStatus status = machine.status();
  if (status == HealthStatus::ok) {
    const auto judged =
        static_cast<std::size_t>(std::ranges::count(gpus, HealthStatus::ok, &Gpu::health));
    const bool lacks_log =
        machine.snapshot.other_errors.missing && std::ranges::any_of(gpus, is_nvidia);
    return text::counted(judged, "GPU") + " ok" +
           (judged < gpus.size() ? ", " + std::to_string(gpus.size() - judged) + " unknown" : "") +
           (lacks_log ? ", kernel log not read" : "");
  }
  const HealthReason* worst = machine.reasons.empty() ? nullptr : &machine.reasons.front();
  std::vector<int> concerned;
  auto problems = std::ranges::count(machine.reasons, status, &HealthReason::status);
  for (const Gpu& gpu : gpus) {
    if (gpu.health() != status || gpu.health_reasons.empty()) continue;
    const HealthReason& reason = gpu.health_reasons.front();
    if (is_worse(reason, worst)) worst = &reason, concerned.clear();
    if (reason.title == worst->title) concerned.push_back(gpu.index());
    ++problems;
  }
  if (worst == nullptr) return gpus.empty() ? "no GPU found" : "no GPU could be judged";
  const auto others = problems - std::max<std::ptrdiff_t>(std::ssize(concerned), 1);
  std::string words = concerned.empty() ? "node " + std::string(health::need_of(worst->action))
                                        : health::need_of(concerned, worst->action);
  if (worst->action == HealthAction::none)
    words = "cannot judge " +
            (concerned.empty() ? "the node" : "GPU " + text::number_ranges(concerned));
  return words + ": " + worst->title +
         (others > 0 ? " (+" + std::to_string(others) + " more)" : "");
}

std::string line_for(const HealthCaller& caller, HealthStatus status, std::string_view words) {
  constexpr std::size_t max_characters = 80;  // node-problem-detector cuts its messages there.
  std::string line(caller.prefixes.at(static_cast<std::size_t>(status)));
  for (const char letter : words) {
    const bool is_plain = std::isalnum(static_cast<unsigned char>(letter)) != 0 && letter > 0;
    if (letter != '\'')
      line += is_plain || text::contains(".,:/+-_()", std::string_view(&letter, 1)) ? letter : ' ';
  }
  return line.substr(0, max_characters) + "\n";
}

std::string health_text(const MachineHealth& machine, const Display& display) {
  const std::vector<Gpu>& gpus = machine.snapshot.gpus;
  const Table table = gpu_verdict_table(gpus);
  std::string text =
      gpus.empty() ? "" : render(table.lines(table.fit(display.columns), display), display);
  text += reasons_text("This machine", machine.reasons, display);
  for (const Gpu& gpu : gpus) {
    text += reasons_text("GPU " + std::to_string(gpu.index()), gpu.health_reasons, display);
    text += steps_text(health::for_this_user(health::remedy_for(gpu)), reason_indent + 2, display);
  }
  const HealthStatus status = machine.status();
  std::vector<Line> lines{{}};
  append_all(lines, wrapped_lines(health_summary(machine), Tone::strong, display, max_reason_lines,
                                  name_of(status).size() + 2,
                                  Line(name_of(status), health_tone(status)).add(":")));
  std::vector<std::string> notes = machine.notes;
  if (status == HealthStatus::ok)
    notes.emplace_back(
        "This check only reads. It cannot show wrong results, or a GPU that froze without an "
        "error.");
  for (const std::string& note : notes)
    append_all(lines, wrapped_lines(note, Tone::faint, display, max_reason_lines));
  text += render(lines, display);
  return text.substr(text.find_first_not_of('\n'));
}

std::string health_json(const MachineHealth& machine) {
  const Snapshot& snapshot = machine.snapshot;
  JsonObject object;
  object.add("status", std::string(name_of(machine.status())));
  object.add("summary", health_summary(machine));
  object.add("time", snapshot.time);
  object.add("hostname", snapshot.hostname);
  object.add_bool("simulated", snapshot.simulated);
  object.add("kernel_log", snapshot.other_errors.missing ? Value(*snapshot.other_errors.missing)
                                                         : std::string("read"));
  object.add_json("gpus", json_array(snapshot.gpus, gpu_verdict_json));
  object.add_json("reasons", reasons_json(machine.reasons));
  object.add_json("notes", json_array(machine.notes, json_string));
  return object.finish() + "\n";
}

}  // namespace gwatt::app
