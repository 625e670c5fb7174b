#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "lib/model/fields.hpp"
#include "lib/model/run_events.hpp"
#include "lib/model/value.hpp"

namespace gwatt {

/// One value for each field of a table; `unsupported` until it is set.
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
using MigInstance = Record<MigField>;
using Process = Record<ProcessField>;

unsigned pid_of(const Process& process);

/// Not a display server, or another program that only draws.
bool computes(const Process& process);

/// It computes, and is no display server.
bool is_job(const Process& process);

/// A list that may be unknown: no processes and unreadable processes are different answers.
/// With both items and a reason, it is incomplete.
template <class Item>
struct Listing {
  std::vector<Item> items;
  std::optional<Reason> missing = Reason::unsupported;
};

struct Host : Record<HostField> {
  std::vector<Rail> rails;
  std::vector<Sensor> sensors;
};

/// The gravest last.
enum class GpuState : std::uint8_t { ok, asleep, stalled, lost };

inline constexpr auto gpu_state_names =
    std::to_array<std::string_view>({"ok", "asleep", "stalled", "lost"});

struct Gpu : Record<GpuField> {
  Listing<Process> processes;
  Listing<MigInstance> mig;

  [[nodiscard]] int index() const;

  /// One that tells no state, as in another tool's log, is `ok`.
  [[nodiscard]] bool is(GpuState state) const;
  [[nodiscard]] bool shares_host_memory() const;

  /// Any state but `ok` also withdraws every reading, giving the state as the reason.
  /// What is known of the GPU's identity stays.
  void set_state(GpuState state);
};

bool is_nvidia(const Gpu& gpu);

/// The fields that say which GPU this is, and stay known while it cannot be read.
FieldSet<GpuField> identity_fields();

struct XidEvent {
  double time = 0;  ///< Unix seconds.
  int gpu = 0;
  std::uint64_t xid = 0;

  [[nodiscard]] Record<EventField> record() const;
};

/// Whether an Xid usually comes from a program's bad memory access, rather than from the hardware.
constexpr bool is_programs_fault(std::uint64_t xid) { return xid == 13 || xid == 31 || xid == 43; }

/// A machine at one moment, read live or from a file.
struct Snapshot {
  Value time;  ///< Unix seconds.
  Value hostname;
  bool simulated = false;
  Host host;
  std::vector<Gpu> gpus;
  std::vector<XidEvent> events;      ///< Those since the snapshot before.
  std::vector<RunEvent> run_events;  ///< Likewise.
  /// When each process that was found in /proc began, in ticks since boot. It tells the process
  /// from a later one with its PID. No file has these, and no made-up PID.
  std::vector<std::pair<unsigned, Value>> process_starts;
  /// What the user should hear about the reading itself, such as that a driver refuses.
  std::vector<std::string> notices;
  /// What is worth hearing only if there is no GPU, such as that a driver is not installed.
  std::vector<std::string> hints;
  /// Why NVML has not started: its own status, or 0 if it is missing, has crashed or hangs.
  std::optional<int> nvml_failure;
};

/// Whether the two name different hosts. A machine that was renamed, as a container is at each
/// start, still has the same real GPUs.
bool is_another_host(const Snapshot& before, const Snapshot& after);

/// Sets the fields that follow from others: the memory of a GPU that shares the host's RAM, the
/// memory that no listed process holds, `process_list` and the usual `gpu_util_method`.
void derive_fields(Gpu& gpu, const Host& host);

inline constexpr double bytes_per_mib = 1024.0 * 1024.0;

}  // namespace gwatt
