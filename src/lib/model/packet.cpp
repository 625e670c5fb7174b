#include "lib/model/packet.hpp"

#include <algorithm>
#include <climits>
#include <stdexcept>

#include "lib/model/throttle.hpp"

namespace gwatt {
namespace {

enum class Tag : std::uint8_t { reason, number, text };

constexpr std::size_t longest_text = 4096;

}  // namespace

PacketWriter& PacketWriter::put(const Value& value) {
  if (const auto number = value.number()) return put(Tag::number).put(*number);
  if (const auto reason = value.reason()) return put(Tag::reason).put(*reason);
  const std::string_view text = std::string_view(*value.text()).substr(0, longest_text);
  put(Tag::text).put(text.size());
  bytes_ += text;
  return *this;
}

Value PacketReader::take_value() {
  const auto tag = take<Tag>();
  if (tag == Tag::number) return take<double>();
  if (tag == Tag::reason) return std::min(take<Reason>(), Reason::error);
  return std::string(take_bytes(take<std::size_t>()));
}

Value PacketReader::take_value(Kind kind) {
  Value value = take_value();
  if (value.present() && (value.text() != nullptr) != (kind == Kind::text)) return Reason::error;
  if (kind == Kind::id) return within(value, 0, UINT_MAX);
  if (kind == Kind::causes) return within(value, 0, 2 * unknown_cause_bit - 1);
  return value;
}

std::string_view PacketReader::take_bytes(std::size_t count) {
  if (count > rest_.size()) throw std::out_of_range("packet ends early");
  const std::string_view bytes = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return bytes;
}

}  // namespace gwatt
