#include "lib/model/throttle.hpp"

#include <charconv>

namespace gwatt {
namespace {

// A double holds 53 bits exactly. Old drivers set bit 63 for "unknown", so that moves to bit 52.
constexpr std::uint64_t highest_bit = unknown_cause_bit;

std::string unknown_name(std::uint64_t bit) {
  if (bit == highest_bit) return "unknown";
  std::array<char, 16> digits{};
  return "unknown_0x" +
         std::string(digits.data(), std::to_chars(digits.begin(), digits.end(), bit, 16).ptr);
}

}  // namespace

Value throttle_value(std::uint64_t nvml_reasons) {
  const std::uint64_t low = nvml_reasons & (highest_bit - 1) & ~idle_bit;
  return static_cast<double>(nvml_reasons >= highest_bit ? low | highest_bit : low);
}

std::vector<std::string> throttle_names(const Value& throttle) {
  std::uint64_t mask = throttle_mask(throttle);
  std::vector<std::string> names;
  for (const ThrottleCause& cause : throttle_causes) {
    if ((mask & cause.bit) != 0) names.emplace_back(cause.name);
    mask &= ~cause.bit;
  }
  for (std::uint64_t bit = 1; bit <= highest_bit; bit <<= 1U) {
    if ((mask & bit) != 0) names.push_back(unknown_name(bit));
  }
  return names;
}

std::uint64_t throttle_bit(std::string_view name) {
  for (const ThrottleCause& cause : throttle_causes) {
    if (cause.name == name) return cause.bit;
  }
  std::uint64_t bit = 1;
  while (bit < highest_bit && unknown_name(bit) != name) bit <<= 1U;
  return bit;
}

}  // namespace gwatt
