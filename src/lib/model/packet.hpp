// Values as bytes, for a reader from the same build.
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
    // Not every byte is a bool.
    std::conditional_t<std::is_same_v<Plain, bool>, std::uint8_t, Plain> plain{};
    take_bytes(sizeof plain).copy(reinterpret_cast<char*>(&plain), sizeof plain);
    return static_cast<Plain>(plain);
  }

  Value take_value();

  /// `error` for a value that no field of that kind can have.
  Value take_value(Kind kind);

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
