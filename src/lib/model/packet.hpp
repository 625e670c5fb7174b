// Serialises values as bytes, for messages between gwatt and its helper processes. The writer and
// the reader must come from the same build.
#pragma once

#include <string>
#include <string_view>
#include <type_traits>
#include "lib/model/snapshot.hpp"

namespace gwatt {

class PacketWriter {
 public:
  PacketWriter() = default;
  template <class Topic>
    requires std::is_enum_v<Topic>
  explicit PacketWriter(Topic topic) {
    put(topic);
  }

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

  /// Appends the bytes of `other` from the offset `first` on.
  PacketWriter& put_tail(const PacketWriter& other, std::size_t first) {
    bytes_.append(other.bytes_, first);
    return *this;
  }

  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

/// Reads what a PacketWriter wrote. A damaged packet throws std::out_of_range, and must be
/// expected, since the driver can corrupt the probe's memory.
class PacketReader {
 public:
  explicit PacketReader(std::string_view bytes) : rest_(bytes) {}

  template <class Plain>
  Plain take() {
    // A bool is read as a byte, since not every byte is a valid bool.
    std::conditional_t<std::is_same_v<Plain, bool>, std::uint8_t, Plain> plain{};
    take_bytes(sizeof plain).copy(reinterpret_cast<char*>(&plain), sizeof plain);
    return static_cast<Plain>(plain);
  }

  Value take_value();

  /// Returns `error` for a value that no field of this kind can have.
  Value take_value(FieldKind kind);

  template <class Field>
  Record<Field> take_record() {
    Record<Field> record;
    for (const Field field : all_fields<Field>()) record[field] = take_value(info_of(field).kind);
    return record;
  }

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

 private:
  std::string_view take_bytes(std::size_t count);

  std::string_view rest_;
};

}  // namespace gwatt
