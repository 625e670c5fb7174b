// What gwatt and gwatt-probe say to each other, one packet a message. Both come from one build.
#pragma once

#include <bitset>
#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>

#include "model/snapshot.hpp"
#include "os/clock.hpp"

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

class PacketWriter {
 public:
  explicit PacketWriter(Topic topic) { put(topic); }

  template <class Plain>
    requires std::is_trivially_copyable_v<Plain>
  PacketWriter& put(const Plain& plain) {
    bytes_.append(reinterpret_cast<const char*>(&plain), sizeof plain);
    return *this;
  }

  PacketWriter& put(const Value& value);

  template <class Field>
  PacketWriter& put(const Record<Field>& record) {
    for (const Field field : all_fields<Field>()) put(record[field]);
    return *this;
  }

  /// What another holds from that byte on.
  PacketWriter& put_rest(const PacketWriter& other, std::size_t first) {
    bytes_.append(other.bytes_, first);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Throws std::out_of_range on a damaged packet: the driver can corrupt the probe's memory.
class PacketReader {
 public:
  explicit PacketReader(std::string_view bytes) : rest_(bytes) {}

  template <class Plain>
  Plain take() {
    Plain plain{};
    take_bytes(sizeof plain).copy(reinterpret_cast<char*>(&plain), sizeof plain);
    return plain;
  }

  Value take_value();

  template <class Field>
  Record<Field> take_record() {
    Record<Field> record;
    for (const Field field : all_fields<Field>()) record[field] = take_value();
    return record;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view take_bytes(std::size_t count);

  std::string_view rest_;
};

}  // namespace gwatt::nvml
