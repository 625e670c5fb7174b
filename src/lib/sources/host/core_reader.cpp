#include "lib/sources/host/core_reader.hpp"

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

constexpr const char* cpu_directory = "/sys/devices/system/cpu";
constexpr double max_core_mhz = 1e5;

std::optional<unsigned> core_number(std::string_view name) {  // cpu12
  return name.starts_with("cpu") ? text::parse_integer<unsigned>(name.substr(3)) : std::nullopt;
}

Value read_cpufreq(const SystemRoot& root, unsigned number) {
  const std::string path =
      std::string(cpu_directory) + "/cpu" + std::to_string(number) + "/cpufreq/scaling_cur_freq";
  return unless_zero(root.number(path, 1000, 0, max_core_mhz));
}

}  // namespace

std::vector<Core> CoreReader::read(const SystemRoot& root, std::string_view stat,
                                   const FieldSet<CoreField>& wanted) {
  std::map<unsigned, Value> clocks;
  if (wanted.has(CoreField::clock) && cpuinfo_has_clocks_) clocks = read_cpuinfo_clocks(root);
  std::map<unsigned, Core> cores;
  for (const std::string_view line : text::split(stat, '\n')) {
    const auto number = core_number(line.substr(0, line.find(' ')));
    if (!number) continue;
    Core& core = cores[*number];
    set_powered(core, true);
    core[CoreField::util] = loads_[*number].update(line, 1);
    if (!wanted.has(CoreField::clock)) continue;
    core[CoreField::clock] =
        clocks[*number].present() ? clocks[*number] : read_cpufreq(root, *number);
  }
  // A core that comes back must not show its load from before it went offline.
  std::erase_if(loads_, [&](const auto& entry) { return !cores.contains(entry.first); });
  for (const std::string& entry : root.entries(cpu_directory, "cpu")) {
    const auto number = core_number(base_name(entry));
    if (number && !cores.contains(*number) && root.number(entry + "/online").number() == 0.0)
      set_powered(cores[*number], false);
  }
  for (auto& [number, core] : cores) core[CoreField::core] = number;
  return mapped(cores, [](const auto& entry) { return entry.second; });
}

// Only x86 has clocks here. They come before cpufreq's, which a virtual machine lacks, and for
// which older x86 kernels wait on each core in turn.
std::map<unsigned, Value> CoreReader::read_cpuinfo_clocks(const SystemRoot& root) {
  const Value file = root.file("/proc/cpuinfo", std::size_t{8} << 20U);
  const std::string content = file.text_or("");
  std::map<unsigned, Value> clocks;
  std::optional<unsigned> number;
  for (const std::string_view line : text::split(content, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    const std::string_view key = text::trim(line.substr(0, colon));
    const std::string_view value = text::trim(line.substr(colon + 1));
    if (key == "processor") number = text::parse_integer<unsigned>(value);
    if (key == "cpu MHz" && number) {
      clocks[*number] =
          unless_zero(range_checked(text::parse_number(value).value_or(0), 0, max_core_mhz));
    }
  }
  if (file.present()) cpuinfo_has_clocks_ = !clocks.empty();
  return clocks;
}

}  // namespace gwatt
