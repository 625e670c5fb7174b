#include "lib/sources/jetson/power_modes.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt::jetson {
namespace {

using ConfWords = std::vector<std::string_view>;

// The line looks like "< POWER_MODEL ID=1 NAME=25W >".
std::optional<PowerMode> mode_begun_by(const ConfWords& words) {
  if (words.size() < 4 || words[1] != "POWER_MODEL" || !words[2].starts_with("ID=") ||
      !words[3].starts_with("NAME="))
    return std::nullopt;
  const auto id = text::parse_integer<unsigned>(words[2].substr(3));
  if (!id) return std::nullopt;
  return PowerMode{*id, std::string(words[3].substr(5))};
}

// The file says "no cap" with -1, with 0, or with the largest integer.
Value cap_in(std::string_view word, double units_per_mhz) {
  const auto number = text::parse_number(word);
  if (!number) return Reason::error;
  const double mhz = *number / units_per_mhz;
  return mhz > 0 && mhz < 1e5 ? Value(mhz) : Value();
}

// The lines look like "CPU_ONLINE CORE_4 0", "CPU_A78_0 MAX_FREQ 1497600" (kHz) and
// "GPU MAX_FREQ 612000000" (Hz).
PowerMode with_settings(PowerMode mode, const std::vector<ConfWords>& lines) {
  std::vector<Value> cluster_caps;
  for (const ConfWords& words : lines) {
    if (words[0] == "CPU_ONLINE")
      mode.cpu_count = mode.cpu_count.number_or(0) + (words[2] == "1" ? 1 : 0);
    if (words[1] != "MAX_FREQ") continue;
    if (words[0].starts_with("CPU_")) cluster_caps.push_back(cap_in(words[2], 1e3));
    if (words[0] == "GPU") mode.gpu_clock_cap = cap_in(words[2], 1e6);
    if (words[0] == "EMC") mode.mem_clock_cap = cap_in(words[2], 1e6);
  }
  if (!cluster_caps.empty()) {
    mode.cpu_clock_cap = *std::ranges::max_element(
        cluster_caps, {}, [](const Value& cap) { return cap.number_or(INFINITY); });
  }
  return mode;
}

}  // namespace

std::vector<PowerMode> parse_power_modes(std::string_view conf) {
  std::vector<PowerMode> modes;
  std::optional<PowerMode> mode;
  std::vector<ConfWords> settings;
  const auto end_block = [&] {
    if (mode) modes.push_back(with_settings(*mode, settings));
    settings.clear();
  };
  for (const std::string_view line : text::split(conf, '\n')) {
    ConfWords words = text::words(line);
    if (!words.empty() && words[0] == "<") {
      end_block();
      mode = mode_begun_by(words);
    } else if (mode && words.size() >= 3) {
      settings.push_back(std::move(words));
    }
  }
  end_block();
  return modes;
}

Listing<PowerMode> read_power_modes(const SystemRoot& root) {
  const Value conf = root.file("/etc/nvpmodel.conf");
  return {parse_power_modes(conf.text_or("")), conf.reason()};
}

Value read_power_mode_number(const SystemRoot& root) {
  // The text looks like "pmode:0001 fmode:quiet".
  Value status = root.text("/var/lib/nvpmodel/status");
  if (!status.present()) return status;
  const auto rest = text::words(text::line_after(*status.text(), "pmode:").value_or(""));
  const auto mode = text::parse_integer<unsigned>(rest.empty() ? "" : rest.front());
  return mode ? Value(*mode) : Reason::error;
}

Value read_power_mode(const SystemRoot& root) {
  Value number = read_power_mode_number(root);
  const auto id = number.number();
  if (!id) return number;
  const std::vector<PowerMode> modes = read_power_modes(root).items;
  const PowerMode* const mode = find_by(modes, static_cast<unsigned>(*id), &PowerMode::id);
  return mode != nullptr ? mode->name : text::format_number(*id);
}

}  // namespace gwatt::jetson
