#include "lib/text/quantities.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "lib/text/strings.hpp"

namespace gwatt::text {
namespace {

int decimals_for(double number) {
  if (number == 0) return 0;
  // The factor gives 99.97 the same decimals as 100, to which it rounds.
  return static_cast<int>(
      std::clamp(2 - std::floor(std::log10(std::abs(number) * 1.0005)), 0.0, 9.0));
}

std::string two_units(double small_units, std::string_view large, std::string_view small) {
  const double whole = std::round(small_units);
  const double rest = std::fmod(whole, 60);
  return format_fixed(std::floor(whole / 60), 0).append(large).append(rest < 10 ? "0" : "") +
         format_fixed(rest, 0).append(small);
}

}  // namespace

std::string three_digits(double number) { return format_fixed(number, decimals_for(number)); }

std::string with_si_prefix(double number, std::string_view unit, double reference) {
  constexpr std::array<std::string_view, 7> prefixes{"n", "u", "m", "", "k", "M", "G"};
  const double thousands =
      reference == 0 ? 0 : std::floor(std::log10(std::abs(reference) * 1.0005) / 3);
  const double step = std::clamp(thousands, -3.0, 3.0);
  const double scale = std::pow(1000, step);
  const double shown = number / scale;
  const int decimals = std::max(decimals_for(reference / scale), decimals_for(shown) - 2);
  return format_fixed(shown, decimals)
      .append(" ")
      .append(prefixes.at(static_cast<std::size_t>(step + 3)))
      .append(unit);
}

std::string duration(double seconds) {
  if (seconds < 99.95) return with_si_prefix(seconds, "s");
  if (seconds < 3599.5) return two_units(seconds, " min ", " s");
  return two_units(seconds / 60, " h ", " min");
}

std::string brief_duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::clamp(seconds, 0.0, 1e15));
  const auto pair = [](std::int64_t large, char unit, std::int64_t small, char small_unit) {
    return std::to_string(large) + unit + (small < 10 ? "0" : "") + std::to_string(small) +
           small_unit;
  };
  constexpr std::int64_t hour = 3600, day = 24 * hour;
  if (whole < 60) return std::to_string(whole) + 's';
  if (whole < hour) return pair(whole / 60, 'm', whole % 60, 's');
  if (whole < day) return pair(whole / hour, 'h', whole / 60 % 60, 'm');
  if (whole < 100 * day) return pair(whole / day, 'd', whole / hour % 24, 'h');
  return std::to_string(whole / day) + 'd';
}

std::string memory(double mebibytes) {
  return mebibytes < 1024 ? format_fixed(mebibytes, 0) + " MiB"
                          : format_fixed(mebibytes / 1024, 1) + " GiB";
}

std::string counted(std::size_t count, std::string_view thing) {
  return std::to_string(count) + " " + std::string(thing) + (count == 1 ? "" : "s");
}

std::string listed(std::vector<std::string> items, std::size_t max) {
  if (items.size() > max) {
    items[max] = std::to_string(items.size() - max) + " more";
    items.resize(max + 1);
  }
  if (items.size() < 2) return join(items, "");
  const std::string last = std::move(items.back());
  items.pop_back();
  return join(items, ", ") + " and " + last;
}

std::string gpu_ranges(const std::vector<int>& gpus) {
  return (gpus.size() == 1 ? "GPU " : "GPUs ") + number_ranges(gpus, ", ");
}

std::string counted_models(const std::multiset<std::string>& names) {
  std::vector<std::string> parts;
  for (auto name = names.begin(); name != names.end(); name = names.upper_bound(*name))
    parts.push_back(std::to_string(names.count(*name)) + " x " + *name);
  return join(parts, " and ");
}

std::string percent(double share) {
  if (share > 1e-9 && share <= 0.005) return "<1%";
  return share >= 0.995 && share < 1 - 1e-9 ? ">99%" : format_fixed(share * 100, 0) + "%";
}

}  // namespace gwatt::text
