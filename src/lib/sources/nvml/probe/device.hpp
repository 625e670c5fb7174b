// One GPU inside the probe, with helpers that turn the results of NVML calls into Values.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/model/power_limit.hpp"
#include "lib/model/rate.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/sources/nvml/library.hpp"
#include "lib/sources/nvml/probe/gpm.hpp"

namespace gwatt::nvml {

/// Holds a GPU's handle and the state that readers keep between samples. Only the GPU's own thread
/// uses it.
struct ProbeDevice {
  explicit ProbeDevice(const NvmlLibrary& library) : nvml(library), gpm(library) {}

  /// Sets `lost` if the status says that the GPU is gone, and returns the status.
  Status check(Status status) {
    if (reason_for(status) == Reason::lost) lost = true;
    if (status == Status::reset_required) needs_reset = true;
    return status;
  }

  /// Returns `number` if the call succeeded, and otherwise the reason for its failure.
  Value value(Status status, double number) {
    return check(status) == Status::success ? Value(number) : reason_for(status);
  }

  /// Makes a call whose last parameter points to one number. A result of all ones is `unsupported`.
  template <class Number = unsigned, class Call, class... Selectors>
  Value number(const Call& call, Selectors... selectors) {
    Number result = 0;
    const Status status = call(handle, selectors..., &result);
    if (status == Status::success && result == ~Number{0}) return Reason::unsupported;
    return value(status, static_cast<double>(result));
  }

  Value text(const NvmlFunction<Handle, char*, unsigned>& call, Handle of);

  /// Reads one of the values that NVML offers by field id rather than by function.
  Value field(unsigned id, unsigned scope = 0) { return fields(id, scope, 1).front(); }

  /// Reads a field for `count` scopes, such as links, in one call. REQUIRES: `count` is above 0.
  std::vector<Value> fields(unsigned id, unsigned first_scope, unsigned count);

  const NvmlLibrary& nvml;
  Handle handle = nullptr;
  /// These three say what the calls for the present request have shown.
  bool lost = false, needs_reset = false, refuses_all = false;
  /// True for a GPU on the CPU's package, which has no memory or PCIe link of its own.
  bool integrated = false;
  bool is_grace_hopper = false, is_thor = false;

  std::optional<CounterSample> nvlink_tx, nvlink_rx;
  PowerCheck power_check;
  GpmMeter gpm;
  std::map<std::string, GpmMeter> mig_gpm;  ///< The key is the UUID, since instance ids are reused.
  EventSet events = nullptr;
  bool had_mig_at_registration = false;
};

/// Converts bytes to whole MiB, rounding up as nvidia-smi 570 and later do. All ones is
/// `unsupported`.
Value mebibytes(std::uint64_t bytes);

struct MemoryReading {
  Status status = Status::success;
  Value used, free, reserved, total;
};

/// Reads the memory of a GPU or a MIG instance.
MemoryReading read_memory(ProbeDevice& device, Handle of);

}  // namespace gwatt::nvml
