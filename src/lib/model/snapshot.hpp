// The snapshot: all readings of a machine's host, GPUs and GPU processes at one moment.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/fields.hpp"
#include "lib/model/health.hpp"
#include "lib/model/power_sample.hpp"
#include "lib/model/value.hpp"

namespace gwatt {

/// Holds one value for each field of a table. Each is `unsupported` until it is set.
template <class Field>
class Record {
 public:
  Value& operator[](Field field) { return values_.at(position_of(field)); }
  const Value& operator[](Field field) const { return values_.at(position_of(field)); }

 private:
  std::array<Value, field_count<Field>> values_;
};

using Rail = Record<RailField>;
using Sensor = Record<SensorField>;
using Core = Record<CoreField>;
using Engine = Record<EngineField>;
using MigInstance = Record<MigField>;
using Process = Record<ProcessField>;
/// A scheduler's grant of a GPU to a job or a pod, whether or not that has a process on it.
using Allocation = Record<AllocationField>;

/// Returns words such as `job 7 (ada)` or `pod ml/train-0`. They quote untrusted text.
std::string holder_of(const Allocation& allocation);

unsigned pid_of(const Process& process);

/// Returns false for a process that the driver lists as graphics only, such as a display server.
bool is_compute_process(const Process& process);

/// Returns true for a compute process that is not a known display server.
bool is_compute_job(const Process& process);

/// A list that may be unknown, since "no processes" and "processes cannot be read" are different
/// answers. A list that has both items and a reason is incomplete.
template <class Item>
struct Listing {
  std::vector<Item> items;
  std::optional<Reason> missing = Reason::unsupported;
};

struct Host : Record<HostField> {
  std::vector<Rail> rails;
  std::vector<Sensor> sensors;
  std::vector<Core> cores;
  std::vector<Engine> engines;
};

/// Sets the `state` of a Core or an Engine. One that is off has `asleep` for its readings.
template <class Field>
void set_powered(Record<Field>& part, bool is_on) {
  part[Field::state] = std::string(is_on ? "on" : "off");
  if (!is_on) part[Field::util] = part[Field::clock] = Reason::asleep;
}

/// The states are in order of rising severity. An `unreadable` GPU refuses or fails every call.
enum class GpuState : std::uint8_t { ok, asleep, unreadable, stalled, lost };

inline constexpr auto gpu_state_names =
    std::to_array<std::string_view>({"ok", "asleep", "unreadable", "stalled", "lost"});

struct Gpu : Record<GpuField> {
  Listing<Process> processes;
  Listing<MigInstance> mig;
  /// These stay known in any state. The library never asks a scheduler, and leaves them out.
  Listing<Allocation> allocations;
  /// These are the reasons behind the field `health`, the most serious first.
  std::vector<HealthReason> health_reasons;

  [[nodiscard]] int index() const;

  /// A GPU without a state, as in another tool's log, counts as `ok`.
  [[nodiscard]] bool is(GpuState state) const;
  [[nodiscard]] bool shares_host_memory() const;

  /// These read the fields `health` and `health_action`. A GPU without them is `unknown`.
  [[nodiscard]] HealthStatus health() const;
  [[nodiscard]] HealthAction health_action() const;

  /// Returns whether the driver denies this user the GPU, as for one outside a job's cgroup.
  [[nodiscard]] bool is_denied() const;

  /// Sets the state. Any state but `ok` also replaces every reading with that state as its reason,
  /// except for the identity fields and the verdict, where those are known.
  void set_state(GpuState state);
};

bool is_nvidia(const Gpu& gpu);

/// A Gpu is large, so this moves none where they are in order already.
inline void sort_by_index(std::vector<Gpu>& gpus) {
  if (!std::ranges::is_sorted(gpus, {}, &Gpu::index)) std::ranges::sort(gpus, {}, &Gpu::index);
}

/// The fields that say which GPU this is, and stay known while it cannot be read.
FieldSet<GpuField> identity_fields();

struct XidEvent {
  double time = 0;  ///< The time is in Unix seconds.
  int gpu = 0;
  std::uint64_t xid = 0;

  [[nodiscard]] Record<EventField> record() const;
};

/// A machine at one moment, read live or from a file.
struct Snapshot {
  Value time;  ///< The time is in Unix seconds.
  Value hostname;
  bool simulated = false;
  Host host;
  std::vector<Gpu> gpus;
  std::vector<XidEvent> events;  ///< These happened since the previous snapshot.
  /// The start time, in ticks since boot, of each process that was found in /proc. It distinguishes
  /// the process from a later one with the same PID. Files and simulated PIDs have no entries.
  std::vector<std::pair<unsigned, Value>> process_starts;
  /// Messages for the user about the reading itself, such as that a driver refuses access.
  std::vector<std::string> notices;
  /// Messages to show only if there is no GPU, such as that a driver is not installed.
  std::vector<std::string> hints;
  /// Set if NVML has not started. It holds NVML's status, or 0 if NVML is missing, has crashed or
  /// hangs.
  std::optional<int> nvml_failure;
  /// The kernel log's errors that belong to none of the GPUs. The log is read along with the field
  /// `health`, on a live machine that has NVIDIA's driver.
  Listing<HealthReason> other_errors;
};

/// Returns whether two snapshots are from different hosts. A machine with a new name and the same
/// real GPUs, such as a restarted container, is the same host.
bool is_another_host(const Snapshot& before, const Snapshot& after);

/// Sets the fields that follow from others: the memory of a GPU that shares the host's RAM, the
/// memory that no listed process holds, `process_list` and the usual `gpu_util_method`.
void derive_fields(Gpu& gpu, const Host& host);

inline constexpr double bytes_per_mib = 1024.0 * 1024.0;

}  // namespace gwatt
