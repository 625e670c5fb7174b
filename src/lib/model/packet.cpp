#include "lib/model/packet.hpp"

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "lib/model/throttle.hpp"

namespace gwatt {
namespace {

enum class ValueTag : std::uint8_t { reason, number, text };

constexpr std::size_t max_text_size = 4096;

}  // namespace

PacketWriter& PacketWriter::put(const Value& value) {
  if (const auto number = value.number()) return put(ValueTag::number).put(*number);
  if (const auto reason = value.reason()) return put(ValueTag::reason).put(*reason);
  const std::string_view text = std::string_view(*value.text()).substr(0, max_text_size);
  put(ValueTag::text).put(text.size());
  bytes_ += text;
  return *this;
}

Value PacketReader::take_value() {
  const auto tag = take<ValueTag>();
  if (tag == ValueTag::number) return take<double>();
  if (tag == ValueTag::reason) return std::min(take<Reason>(), Reason::error);
  return std::string(take_bytes(take<std::size_t>()));
}

Value PacketReader::take_value(FieldKind kind) {
  Value value = take_value();
  if (value.present() && (value.text() != nullptr) != (kind == FieldKind::text))
    return Reason::error;
  if (kind == FieldKind::id) return range_checked(value, 0, UINT_MAX);
  if (kind == FieldKind::causes) return range_checked(value, 0, 2 * unknown_cause_bit - 1);
  return value;
}

std::string_view PacketReader::take_bytes(std::size_t count) {
  if (count > rest_.size()) throw std::out_of_range("packet ends early");
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

}  // namespace gwatt
