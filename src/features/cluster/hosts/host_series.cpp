#include "features/cluster/hosts/host_series.hpp"

#include <unordered_map>

#include "features/exporter/series.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

template <class Field>
Value value_of_label(const std::string& text, Field field) {
  if (info_of(field).kind == FieldKind::text) return unless_empty(text);
  const auto number = text::parse_number(text);
  return number ? Value(*number) : Value();
}

template <class Field>
void add_info(const PromSeries& series, Record<Field>& record) {
  for (const Field field : all_fields<Field>()) {
    if (is_info_label(field))
      fill_if_absent(record[field], value_of_label(series.label(info_of(field).name), field));
  }
}

template <class Field>
void add_number(const std::string& name, double number, Record<Field>& record) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, Field> all;
    for (const Field field : all_fields<Field>()) all.emplace(family_of(field).name, field);
    all.erase("");
    return all;
  }();
  const auto found = by_name.find(name);
  if (found == by_name.end()) return;
  const Value value = family_of(found->second).from_base_unit(number);
  if (value.number() > record[found->second].number()) record[found->second] = value;
}

// Keeps the records sorted by index. Returns null if the label is not an index.
template <class Item, class Field>
Item* find_or_insert(std::vector<Item>& items, Field id, const std::string& label) {
  const auto index = text::parse_integer<std::uint16_t>(label);
  if (!index) return nullptr;
  const auto index_of = [&](const Item& item) { return item[id].number_or(0); };
  auto found = std::ranges::lower_bound(items, *index, {}, index_of);
  if (found == items.end() || index_of(*found) != *index) found = items.emplace(found);
  (*found)[id] = *index;
  return &*found;
}

void add_to_tenant(const PromSeries& series, const std::string& name, double number,
                   ClusterGpu& gpu) {
  Process named;
  for (const auto& [label, field] : tenant_labels)
    named[field] = value_of_label(series.label(label), field);
  std::vector<Process>& tenants = gpu.processes.items;
  const auto found = std::ranges::find_if(tenants, [&](const Process& one) {
    return std::ranges::all_of(
        tenant_labels, [&](const auto& entry) { return one[entry.second] == named[entry.second]; });
  });
  const auto position = static_cast<std::size_t>(found - tenants.begin());
  if (position == tenants.size()) {
    tenants.push_back(std::move(named));
    gpu.tenant_loads.emplace_back();
  }
  TenantLoad& load = gpu.tenant_loads[position];
  if (name == series::tenant_processes) load.process_count = number;
  if (name == series::tenant_share) load.power_share = number;
  if (name == series::tenant_idle) load.idle_seconds = number;
  add_number(name, number, tenants[position]);
}

void add_allocation(const PromSeries& series, Gpu& gpu) {
  Allocation named;
  for (const auto& [label, field] : allocation_labels)
    named[field] = value_of_label(series.label(label), field);
  const auto is_same = [&](const Allocation& one) {
    return std::ranges::all_of(allocation_labels, [&](const auto& entry) {
      return one[entry.second] == named[entry.second];
    });
  };
  if (std::ranges::none_of(gpu.allocations.items, is_same))
    gpu.allocations.items.push_back(std::move(named));
}

void add_to_mig_instance(const PromSeries& series, const std::string& name, double number,
                         Gpu& gpu) {
  MigInstance* const instance = find_or_insert(gpu.mig.items, MigField::mig, series.label("mig"));
  if (instance == nullptr) return;
  gpu.mig.missing.reset();
  add_number(name, number, *instance);
  if (name != series::mig_info) return;
  add_info(series, *instance);
  (*instance)[MigField::uuid] = unless_empty(series.label("mig_uuid"));
}

void add_to_gpu(const PromSeries& series, const std::string& name, double number, Gpu& gpu) {
  using GpuField::state, GpuField::throttle;
  if (name == series::gpu_info) {
    add_info<GpuField>(series, gpu);
    gpu[GpuField::uuid] = unless_empty(series.label(label::uuid));
  } else if (name == series::gpu_state && number != 0) {
    const auto* const reported = std::ranges::find(gpu_state_names, series.label("state"));
    const auto* const known = std::ranges::find(gpu_state_names, gpu[state].text_or("ok"));
    if (reported != gpu_state_names.end() && reported >= known) gpu[state] = std::string(*reported);
  } else if (name == series::gpu_health) {
    // Of two replicas' verdicts, the worse one counts.
    Gpu reported;
    reported[GpuField::health] = unless_empty(series.label("status"));
    if (gpu[GpuField::health].present() && gpu.health() > reported.health()) return;
    gpu[GpuField::health] = reported[GpuField::health];
    gpu[GpuField::health_action] = unless_empty(series.label("action"));
    gpu[GpuField::health_reason] = unless_empty(series.label("reason"));
  } else if (name == series::throttle) {
    const std::uint64_t bit = number != 0 ? throttle_bit(series.label("cause")) : 0;
    gpu[throttle] = static_cast<double>(throttle_mask(gpu[throttle]) | bit);
  } else if (name == series::throttle_time) {
    const auto* const timed = find_by(timed_causes, series.label("cause"), &TimedCause::cause);
    if (timed != nullptr) gpu[timed->field] = number;
  } else if (name == series::perf_state) {
    gpu[GpuField::perf_state] = "P" + text::format_number(number);
  } else if (name == series::process_list) {
    gpu[GpuField::process_list] = std::string(number != 0 ? "complete" : "partial");
    gpu.processes.missing = number != 0 ? std::nullopt : std::optional(Reason::no_permission);
  } else {
    add_number<GpuField>(name, number, gpu);
  }
}

// Returns nothing if the GPU has gone and another has its index.
std::optional<int> current_gpu_index(const PromSeries& series,
                                     const std::vector<ClusterGpu>& gpus) {
  const std::optional<int> reported = text::parse_integer<std::uint16_t>(series.label(label::gpu));
  const std::string& uuid = series.label(label::uuid);
  if (uuid.empty()) return reported;
  bool is_taken = false;
  for (const ClusterGpu& gpu : gpus) {
    const std::string own = gpu[GpuField::uuid].text_or("");
    if (own == uuid) return gpu.index();
    is_taken = is_taken || (gpu.index() == reported && !own.empty());
  }
  return is_taken ? std::nullopt : reported;
}

template <class Field>
void add_to_rail_or_sensor(const PromSeries& series, const std::string& name,
                           std::string_view label, std::vector<Record<Field>>& records) {
  const Value own = unless_empty(series.label(label));
  auto found = std::ranges::find(records, own, [](const auto& one) { return one[Field::name]; });
  if (found == records.end()) found = records.emplace(found);
  (*found)[Field::name] = own;
  if constexpr (std::is_same_v<Field, RailField>)
    (*found)[Field::scope] = unless_empty(series.label("scope"));
  add_number(name, series.points.back().value, *found);
}

}  // namespace

void add_series(const PromSeries& series, ClusterHost& host) {
  const std::string& name = series.label(label::name);
  const double number = series.points.back().value;
  if (name == series::host_info) return add_info<HostField>(series, host.host);
  if (name.starts_with("gwatt_host_")) return add_number<HostField>(name, number, host.host);
  if (name.starts_with("gwatt_rail_"))
    return add_to_rail_or_sensor(series, name, "rail", host.host.rails);
  if (name.starts_with("gwatt_sensor_"))
    return add_to_rail_or_sensor(series, name, "sensor", host.host.sensors);
  ClusterGpu* const gpu = find_or_insert(host.gpus, GpuField::gpu, series.label(label::gpu));
  if (gpu != nullptr) add_gpu_point(series, number, *gpu);
}

void add_gpu_point(const PromSeries& series, double number, ClusterGpu& gpu) {
  const std::string& name = series.label(label::name);
  if (name.starts_with("gwatt_tenant_")) return add_to_tenant(series, name, number, gpu);
  if (name.starts_with("gwatt_mig_")) return add_to_mig_instance(series, name, number, gpu);
  if (name == series::allocation_info) return add_allocation(series, gpu);
  if (name == series::allocation_list)
    gpu.allocations.missing = number != 0 ? std::nullopt : std::optional(Reason::error);
  add_to_gpu(series, name, number, gpu);
}

void add_xid(const PromSeries& series, ClusterHost& host) {
  const auto [now, time] = series.points.back();
  const auto xid = text::parse_integer<std::uint32_t>(series.label("xid"));
  const std::optional<int> gpu = current_gpu_index(series, host.gpus);
  if (!xid || !gpu || std::abs(now - time) > recent_xid_seconds) return;
  std::vector<XidEvent>& xids = host.xids;
  const auto same = std::ranges::find_if(
      xids, [&](const XidEvent& one) { return one.gpu == gpu && one.xid == xid; });
  if (same != xids.end()) {
    if (same->time >= time) return;
    xids.erase(same);
  }
  xids.insert(std::ranges::upper_bound(xids, time, {}, &XidEvent::time), {time, *gpu, *xid});
}

void finish_host(ClusterHost& host) {
  for (ClusterGpu& gpu : host.gpus) {
    if (gpu[GpuField::mig_mode].present()) gpu.mig.missing.reset();
    const auto* const state =
        std::ranges::find(gpu_state_names, gpu[GpuField::state].text_or("ok"));
    if (state == gpu_state_names.begin()) continue;
    gpu.set_state(static_cast<GpuState>(state - gpu_state_names.begin()));
    gpu.tenant_loads.clear();
  }
}

}  // namespace gwatt::app
