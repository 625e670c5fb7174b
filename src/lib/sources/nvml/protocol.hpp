// What gwatt and gwatt-probe say to each other, one packet a message. Both come from one build.
#pragma once

#include <bitset>
#include <cstdint>

#include "lib/model/packet.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::nvml {

inline constexpr std::size_t most_gpus = 256;
inline constexpr std::size_t most_readers = 64;
inline constexpr std::size_t largest_packet = 65536;

using ReaderSet = std::bitset<most_readers>;

/// The only message to the probe. A newer one replaces one that is still being served.
struct Request {
  std::uint64_t serial = 0;
  os::Instant asked_at;
  FieldSet<GpuField> gpu_fields;
  FieldSet<ProcessField> process_fields;
  FieldSet<MigField> mig_fields;
  std::bitset<most_gpus> gpus;
  std::array<ReaderSet, most_gpus> skipped_readers;  ///< By GPU, those that keep crashing.
  int slow_calls_at_once = 1;
};

/// The first byte of a message from the probe. All from `attached` on continue with a GPU's index.
enum class Topic : std::uint8_t {
  started,     ///< GPU count, whether simulated.
  no_library,  ///< The loader's explanation.
  bad_setup,   ///< The simulator's complaint.
  no_driver,   ///< The Status of initialisation.
  crashed,     ///< The GPU and the reader, a byte each. Sent from a signal handler.
  attached,
  readings,   ///< Any number of: field, expiry, value.
  processes,  ///< Expiry, whether this part is the last, reason or none, any number of records.
  mig,        ///< The same, for MIG instances.
  xid,        ///< Unix time, Xid.
  answered,   ///< Serial, whether the slow readings are in too, whether it is lost; readings.
};

}  // namespace gwatt::nvml
