#include "features/health/hosts_health.hpp"

#include "features/health/health_views.hpp"
#include "features/table/gpu_cells.hpp"
#include "lib/text/json.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/hosts/ask_hosts.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_reported_items = 128;

std::string reported_text(const JsonNode& node) {
  return std::string(text::utf8_prefix(node.text, 1000));
}

// A word from a later release becomes `otherwise`.
template <class Enum>
Enum reported_word(const JsonNode& node, const auto& names, Enum otherwise) {
  const auto found = std::ranges::find(names, node.text);
  return found != names.end() ? static_cast<Enum>(found - names.begin()) : otherwise;
}

HealthReason reported_verdict(const JsonNode& item) {
  return {reported_text(item["id"]),
          reported_word(item["status"], health_status_names, HealthStatus::unknown),
          reported_word(item["action"], health_action_names, HealthAction::inspect),
          reported_text(item["reason"]),
          reported_text(item["evidence"]),
          range_checked(read_member(item, {"age", "", FieldKind::gauge, ""}), 0, 1e10)};
}

std::vector<HealthReason> reported_reasons(const JsonNode& object) {
  std::vector<HealthReason> reasons;
  for (const JsonNode& item : object["reasons"]) {
    if (reasons.size() < max_reported_items) reasons.push_back(reported_verdict(item));
  }
  return reasons;
}

// A gwatt from before `health` prints no JSON, and its readings are judged here instead.
MachineHealth health_of(HostConnection& connection, const std::optional<std::string>& gpus,
                        const HealthRequest& request) {
  if (RemoteShell* const shell = connection.shell(); shell != nullptr && shell->has_gwatt()) {
    std::vector<std::string> words{
        "gwatt", "health", "--json", "--expect-gpus=" + std::to_string(request.expected_gpus),
        "--timeout=" + text::format_number(os::to_seconds(request.timeout))};
    if (gpus) words.push_back("--gpu=" + *gpus);
    const std::string output = shell->run(words, os::Clock::now() + max_answer_time).output;
    for (const std::string_view line : text::split(output, '\n')) {
      if (line.starts_with(R"({"status")")) return read_health_json(line);
    }
  }
  return judge_other_host(snapshot_of(connection), request);
}

std::string name_of_host(const MachineHealth& host) { return host.snapshot.hostname.text_or(""); }

bool is_unreachable(const MachineHealth& host) {
  return contains(host.reasons, "unreachable", &HealthReason::id);
}

std::string summary_of_host(const MachineHealth& host) {
  return is_unreachable(host) ? host.reasons.front().title : health_summary(host);
}

}  // namespace

MachineHealth read_health_json(std::string_view line) {
  using enum GpuField;
  JsonLine json;
  const JsonNode& object = json.parse(line);
  MachineHealth machine{{}, reported_reasons(object), {}};
  machine.snapshot.simulated = object["simulated"].number != 0;
  machine.snapshot.other_errors.missing =
      read_member(object, {"kernel_log", "", FieldKind::text, ""}).reason();
  for (const JsonNode& item : object["gpus"]) {
    if (machine.snapshot.gpus.size() == max_reported_items) break;
    Gpu& one = machine.snapshot.gpus.emplace_back();
    one[gpu] = read_gpu_index(item);
    for (const GpuField field : {name, uuid, pci_address})
      one[field] = read_member(item, info_of(field));
    if (one[uuid].text_or("").starts_with("GPU-")) one[vendor] = std::string("nvidia");
    const HealthReason verdict = reported_verdict(item);
    one[GpuField::health] = std::string(name_of(verdict.status));
    one[health_action] = std::string(name_of(verdict.action));
    one.health_reasons = reported_reasons(item);
  }
  for (const JsonNode& note : object["notes"]) {
    if (machine.notes.size() < max_reported_items) machine.notes.push_back(reported_text(note));
  }
  return machine;
}

HostsHealth check_hosts_health(const SourceOptions& source, const HealthRequest& request) {
  if (request.kernel_log)
    throw Error(Failure::usage, "--kernel-log is of one machine. Leave out --hosts");
  HostsHealth all;
  const auto ask = [gpus = source.gpus, request](HostConnection& connection) {
    return health_of(connection, gpus, request);
  };
  for (auto& [answer, failure] : ask_hosts<MachineHealth>(source, ask)) {
    const std::string& name = source.hosts[all.hosts.size()].name;
    MachineHealth& host = all.hosts.emplace_back(std::move(answer).value_or(MachineHealth()));
    if (!failure.empty())
      host.reasons = {{"unreachable", HealthStatus::unknown, HealthAction::none, failure, ""}};
    host.snapshot.hostname = name;
    host.snapshot.time = os::unix_time();
  }
  return all;
}

HealthStatus HostsHealth::status() const {
  return std::ranges::max(mapped(hosts, &MachineHealth::status));
}

bool HostsHealth::has_unreachable() const { return std::ranges::any_of(hosts, is_unreachable); }

std::string HostsHealth::summary() const {
  const HealthStatus worst = status();
  if (worst == HealthStatus::ok) return text::counted(hosts.size(), "host") + " ok";
  const MachineHealth& first = *std::ranges::find(hosts, worst, &MachineHealth::status);
  const auto others =
      std::ssize(hosts) - std::ranges::count(hosts, HealthStatus::ok, &MachineHealth::status) - 1;
  return name_of_host(first) + ": " + summary_of_host(first) +
         (others > 0 ? " (+" + text::counted(static_cast<std::size_t>(others), "host") + ")" : "");
}

std::string HostsHealth::text(const Display& display) const {
  Table table{{{"Host"}, {"Status"}, {"Summary"}}};
  std::string details;
  for (const MachineHealth& host : hosts) {
    const HealthStatus own = host.status();
    table.rows.push_back(
        {Line(name_of_host(host), Tone::accent), Line(name_of(own), health_tone(own)),
         Line(summary_of_host(host) + (host.snapshot.simulated ? " (simulated)" : ""))});
    if (own < HealthStatus::warn) continue;
    details += "\n" + Line("On " + name_of_host(host) + ":", Tone::strong).render(display);
    details += health_text(host, display);
  }
  return render_uncut(table.lines(), display) + details;
}

std::string HostsHealth::json() const {
  JsonObject object;
  object.add("status", std::string(name_of(status())));
  object.add("summary", summary());
  object.add_json("hosts", json_array(hosts, [](const MachineHealth& host) {
                    return std::string(text::trim(health_json(host)));
                  }));
  return object.finish() + "\n";
}

}  // namespace gwatt::app
