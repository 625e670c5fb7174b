// The type of every reading: a number, a text, or the reason why there is neither.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "lib/model/generic.hpp"

namespace gwatt {

/// The reason why a value is absent.
enum class Reason : std::uint8_t {
  unsupported,
  no_permission,
  pending,
  asleep,
  stalled,
  lost,
  error,
  no_process
};

struct ReasonInfo {
  std::string_view name;
  std::string_view help;
};

/// The rows are in the order of Reason.
inline constexpr std::array<ReasonInfo, 8> reason_table{{
    {"unsupported", "The device, its driver or the file does not offer it"},
    {"no_permission", "This user may not read it"},
    {"pending", "It needs a second sample, or its first has not arrived"},
    {"asleep", "The part is off, or reading it would wake the GPU or keep it awake"},
    {"stalled", "The call that reads it has not returned in time"},
    {"lost", "The GPU or the process is gone"},
    {"error", "The read failed in another way"},
    {"no_process", "A job has no energy, since none of its processes was seen on a GPU"},
}};

constexpr std::string_view name_of(Reason reason) {
  return reason_table.at(static_cast<std::size_t>(reason)).name;
}

/// A finite number, a text, or the reason that there is neither.
class Value {
 public:
  Value() = default;
  Value(Reason reason) : content_(reason) {}
  Value(std::string text) : content_(std::move(text)) {}
  Value(double number) : content_(Reason::error) {
    if (std::isfinite(number)) content_ = number;
  }

  [[nodiscard]] bool present() const { return !std::holds_alternative<Reason>(content_); }

  [[nodiscard]] std::optional<double> number() const {
    if (const auto* number = std::get_if<double>(&content_)) return *number;
    return std::nullopt;
  }

  [[nodiscard]] double number_or(double fallback) const { return number().value_or(fallback); }

  /// Returns null unless the value is a text.
  [[nodiscard]] const std::string* text() const { return std::get_if<std::string>(&content_); }

  [[nodiscard]] std::string text_or(std::string_view fallback) const {
    return text() != nullptr ? *text() : std::string(fallback);
  }

  [[nodiscard]] std::optional<Reason> reason() const {
    if (const auto* reason = std::get_if<Reason>(&content_)) return *reason;
    return std::nullopt;
  }

  bool operator==(const Value&) const = default;

 private:
  std::variant<Reason, double, std::string> content_ = Reason::unsupported;
};

// In the arithmetic below, an absent operand passes its reason on to the result.

inline Value scaled(const Value& value, double numerator, double denominator = 1) {
  const auto number = value.number();
  return number ? Value(*number * numerator / denominator) : value;
}

/// The sum is rounded to six decimals, which removes the noise of binary fractions.
inline Value sum(const Value& left, const Value& right) {
  const auto first = left.number();
  const auto second = right.number();
  if (!first || !second) return first ? right : left;
  return std::round((*first + *second) * 1e6) / 1e6;
}

/// Rounds to the nearest multiple of `1 / steps`.
inline Value rounded(const Value& value, double steps = 1) {
  const auto number = value.number();
  return number ? Value(std::round(*number * steps) / steps) : value;
}

/// Returns how many decimals give `number` these significant digits. REQUIRES: `number` > 0.
inline double decimals_for(double number, int digits) {
  return digits - 1 - std::floor(std::log10(number));
}

/// Turns 0 into `unsupported`, for readings in which a zero stands for a missing sensor.
inline Value unless_zero(const Value& value) {
  return value.number() == 0.0 ? Reason::unsupported : value;
}

inline Value unless_empty(std::string_view words) {
  return words.empty() ? Value() : Value(std::string(words));
}

/// Turns a number outside the range into `error`.
inline Value range_checked(const Value& value, double min, double max) {
  const auto number = value.number();
  return number && (*number < min || *number > max) ? Reason::error : value;
}

/// Sets `field` to `candidate` unless it has a value already. Of several candidates the first with
/// a value wins, or else the first with a more specific reason than `unsupported`.
inline void fill_if_absent(Value& field, Value candidate) {
  if (field.present()) return;
  if (candidate.present() || field.reason() == Reason::unsupported) field = std::move(candidate);
}

}  // namespace gwatt
