#pragma once

#include <map>
#include <optional>
#include <vector>

#include "lib/model/rate.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/sources/nvml/probe/gpm.hpp"
#include "lib/sources/nvml/probe/library.hpp"

namespace gwatt::nvml {

/// One GPU as its thread in the probe sees it: the handle, and what readers keep between samples.
struct Device {
  explicit Device(const Library& library) : nvml(library), gpm(library) {}

  /// Notes a lost GPU, and passes the status on.
  Status check(Status status) {
    if (reason_for(status) == Reason::lost) lost = true;
    return status;
  }

  /// The result of a call, or why there is none.
  Value value(Status status, double number) {
    return check(status) == Status::success ? Value(number) : reason_for(status);
  }

  /// For the many calls that end in a pointer to one number, in which all ones mean none.
  template <class Number = unsigned, class Call, class... Selectors>
  Value number(const Call& call, Selectors... selectors) {
    Number result = 0;
    const Status status = call(handle, selectors..., &result);
    if (status == Status::success && result == ~Number{0}) return Reason::unsupported;
    return value(status, static_cast<double>(result));
  }

  Value text(const Function<Handle, char*, unsigned>& call, Handle of);

  /// One of the values that NVML offers by id rather than by function.
  Value field(unsigned id, unsigned scope = 0);

  const Library& nvml;
  Handle handle = nullptr;
  bool lost = false;
  /// A GPU on the CPU's own package, which has no memory or PCIe link of its own.
  bool integrated = false;
  bool is_grace_hopper = false;

  std::optional<CounterSample> nvlink_tx, nvlink_rx;
  GpmMeter gpm;
  std::map<std::string, GpmMeter> mig_gpm;  ///< By UUID: instance ids are reused.
  EventSet events = nullptr;
};

/// Whole MiB, rounded up as nvidia-smi 570 and later do; `unsupported` for all ones.
Value mebibytes(std::uint64_t bytes);

struct Memory {
  Status status = Status::success;
  Value used, free, reserved, total;
};

/// The memory of a GPU or a MIG instance.
Memory read_memory(Device& device, Handle of);

}  // namespace gwatt::nvml
