// The messages between gwatt and gwatt-probe. Each message is one packet, and both programs come
// from the same build.
#pragma once

#include <bitset>
#include <cstdint>

#include "lib/model/packet.hpp"
#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"

namespace gwatt::nvml {

inline constexpr std::size_t max_gpus = 256;
inline constexpr std::size_t max_readers = 64;
inline constexpr std::size_t max_packet_size = 65536;

using ReaderSet = std::bitset<max_readers>;

/// The only message that the probe receives. A newer request replaces one that is still being
/// served.
struct ProbeRequest {
  std::uint64_t serial = 0;
  os::Instant asked_at;
  FieldSet<GpuField> gpu_fields;
  FieldSet<ProcessField> process_fields;
  FieldSet<MigField> mig_fields;
  std::bitset<max_gpus> gpus;
  /// Lists for each GPU the readers that keep crashing.
  std::array<ReaderSet, max_gpus> skipped_readers;
  int slow_calls_at_once = 1;
  /// How long one GPU may be kept waiting for another, so that one thread can read them all.
  os::Duration max_delay{};
};

/// The first byte of a message from the probe. From `attached` on, the GPU's index follows it. Each
/// comment below lists the rest of the message.
enum class ProbeMessageType : std::uint8_t {
  started,     ///< The GPU count, and whether the GPUs are simulated.
  no_library,  ///< The loader's explanation.
  bad_setup,   ///< The simulator's error message.
  no_driver,   ///< The Status of initialisation.
  crashed,     ///< The GPU and the reader, one byte each. A signal handler sends this.
  attached,
  readings,   ///< Any number of: field, expiry, value.
  processes,  ///< Expiry, whether this part is the last, reason or none, any number of records.
  mig,        ///< As for `processes`, with MIG instances.
  xid,        ///< Unix time, Xid.
  /// Serial, whether the slow readings are included, whether the GPU is lost, needs a reset, and
  /// refuses every call, and then readings.
  answered,
};

}  // namespace gwatt::nvml
