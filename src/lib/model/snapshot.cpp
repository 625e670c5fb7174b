#include "lib/model/snapshot.hpp"

#include <algorithm>

namespace gwatt {
namespace {

Reason reason_for(GpuState state, const Gpu& gpu) {
  if (state == GpuState::unreadable)
    return gpu[GpuField::gpu_util] == Reason::error ? Reason::error : Reason::no_permission;
  if (state == GpuState::asleep) return Reason::asleep;
  return state == GpuState::stalled ? Reason::stalled : Reason::lost;
}

Value unattributed_memory(const Gpu& gpu) {
  const auto used = gpu[GpuField::mem_used].number();
  if (!used) return gpu[GpuField::mem_used];
  if (gpu.processes.missing && gpu.processes.items.empty()) return *gpu.processes.missing;
  double held = 0;
  for (const Process& process : gpu.processes.items) {
    const auto own = process[ProcessField::mem_used].number();
    if (!own) return process[ProcessField::mem_used];
    held += *own;
  }
  // The sum can exceed `used`, since a shared buffer counts in each process.
  return std::max(*used - held, 0.0);
}

}  // namespace

unsigned pid_of(const Process& process) {
  return static_cast<unsigned>(process[ProcessField::pid].number_or(0));
}

std::string holder_of(const Allocation& allocation) {
  using enum AllocationField;
  if (const std::string* const name = allocation[pod].text()) {
    const std::string* const space = allocation[namespace_].text();
    return "pod " + (space != nullptr ? *space + "/" : "") + *name;
  }
  if (!allocation[job].present()) return "a hidden job";
  const std::string* const owner = allocation[user].text();
  return "job " + allocation[job].text_or("") + (owner != nullptr ? " (" + *owner + ")" : "");
}

bool is_compute_process(const Process& process) {
  const std::string* const type = process[ProcessField::type].text();
  return type == nullptr || *type != "graphics";
}

// Display servers are recognised by name, since a Jetson does not report a process's type and some
// compositors open a compute context.
bool is_compute_job(const Process& process) {
  constexpr auto display_servers = std::to_array<std::string_view>(
      {"X", "Xorg", "Xwayland", "compiz", "gnome-shell", "kwin_wayland", "kwin_x11", "weston"});
  const std::string* const command = process[ProcessField::command].text();
  const std::string_view path =
      command != nullptr ? std::string_view(*command).substr(0, command->find(' ')) : "";
  return is_compute_process(process) &&
         std::ranges::count(display_servers, path.substr(path.rfind('/') + 1)) == 0;
}

bool is_nvidia(const Gpu& gpu) { return gpu[GpuField::vendor].text_or("") == "nvidia"; }

FieldSet<GpuField> identity_fields() {
  using enum GpuField;
  return {gpu, name, vendor, uuid, pci_address, driver, cuda_version, compute_capability};
}

Record<EventField> XidEvent::record() const {
  Record<EventField> fields;
  fields[EventField::time] = time;
  fields[EventField::gpu] = gpu;
  fields[EventField::xid] = static_cast<double>(xid);
  return fields;
}

bool is_another_host(const Snapshot& before, const Snapshot& after) {
  if (!before.hostname.present() || !after.hostname.present() || before.hostname == after.hostname)
    return false;
  return after.simulated || before.gpus.empty() || after.gpus.empty() ||
         !after.gpus.front()[GpuField::uuid].present() ||
         after.gpus.front()[GpuField::uuid] != before.gpus.front()[GpuField::uuid];
}

void derive_fields(Gpu& gpu, const Host& host) {
  gpu[GpuField::process_list] = std::string(gpu.processes.missing ? "partial" : "complete");
  if (gpu.processes.missing && gpu.processes.items.empty())
    gpu[GpuField::process_list] = *gpu.processes.missing;
  const Value& util = gpu[GpuField::gpu_util];
  fill_if_absent(gpu[GpuField::gpu_util_method], util.present() ? std::string("busy") : util);
  if (!gpu.shares_host_memory()) {
    gpu[GpuField::mem_unattributed] = unattributed_memory(gpu);
    return;
  }
  gpu[GpuField::mem_used] = host[HostField::ram_used];
  gpu[GpuField::mem_total] = host[HostField::ram_total];
  gpu[GpuField::mem_free] = sum(host[HostField::ram_total], scaled(host[HostField::ram_used], -1));
  gpu[GpuField::mem_unattributed] = Reason::unsupported;
}

int Gpu::index() const { return static_cast<int>((*this)[GpuField::gpu].number_or(0)); }

bool Gpu::is(GpuState state) const {
  return (*this)[GpuField::state].text_or("ok") ==
         gpu_state_names.at(static_cast<std::size_t>(state));
}

HealthStatus Gpu::health() const {
  const auto* const name =
      find_by(health_status_names, (*this)[GpuField::health].text_or(""), std::identity());
  return name != nullptr ? static_cast<HealthStatus>(name - health_status_names.data())
                         : HealthStatus::unknown;
}

HealthAction Gpu::health_action() const {
  const auto* const name =
      find_by(health_action_names, (*this)[GpuField::health_action].text_or(""), std::identity());
  return static_cast<HealthAction>(name != nullptr ? name - health_action_names.data() : 0);
}

bool Gpu::is_denied() const {
  return is(GpuState::unreadable) && (*this)[GpuField::gpu_util] != Reason::error;
}

bool Gpu::shares_host_memory() const {
  return (*this)[GpuField::mem_scope].text_or("") == "shared";
}

void Gpu::set_state(GpuState state) {
  if (state == GpuState::ok) {
    (*this)[GpuField::state] = std::string("ok");
    return;
  }
  const Reason reason = reason_for(state, *this);
  FieldSet<GpuField> kept = identity_fields();
  kept.add({GpuField::health, GpuField::health_action, GpuField::health_reason});
  for (const GpuField field : all_fields<GpuField>()) {
    if (!kept.has(field) || !(*this)[field].present()) (*this)[field] = reason;
  }
  (*this)[GpuField::state] = std::string(gpu_state_names.at(static_cast<std::size_t>(state)));
  processes = {{}, reason};
  mig = {{}, reason};
}

}  // namespace gwatt
