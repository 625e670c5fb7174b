#include "lib/sources/drm/card.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::drm {

std::map<std::string, DrmCardLocation> cards_by_address(const SystemRoot& root) {
  std::map<std::string, DrmCardLocation> cards;
  for (const std::string& card : root.entries("/sys/class/drm", "card")) {
    if (!text::parse_integer<unsigned>(base_name(card).substr(4))) continue;
    const PciDevice pci = PciDevice::read(root, card + "/device");
    if (!pci.address.empty()) cards.try_emplace(pci.address, DrmCardLocation{card, pci});
  }
  return cards;
}

IntelFiles intel_files(const SystemRoot& root, const DrmCardLocation& location) {
  if (location.pci.driver == "xe") {
    const std::string gt = location.pci.directory + "/tile0/gt0/";
    const std::string freq = gt + "freq0/";
    return {freq + "act_freq",
            freq + "min_freq",
            freq + "max_freq",
            "",
            freq + "rpn_freq",
            freq + "rp0_freq",
            gt + "gtidle/idle_residency_ms",
            "",
            freq + "throttle/status",
            freq + "throttle/reason_"};
  }
  const bool by_part = root.exists(location.card + "/gt/gt0");
  const std::string gt = location.card + (by_part ? "/gt/gt0/" : "/power/");
  const std::string freq = by_part ? gt + "rps_" : location.card + "/gt_";
  return {freq + "act_freq_mhz",   freq + "min_freq_mhz", freq + "max_freq_mhz",
          freq + "boost_freq_mhz", freq + "RPn_freq_mhz", freq + "RP0_freq_mhz",
          gt + "rc6_residency_ms", gt + "rc6_enable",     gt + "throttle_reason_status",
          gt + "throttle_reason_"};
}

std::string intel_hwmon(const SystemRoot& root, const PciDevice& pci) {
  std::string found;
  for (const std::string& monitor : root.entries(pci.directory + "/hwmon", "hwmon")) {
    // The monitors named i915_gtN cover only parts of the card.
    if (root.text(monitor + "/name").text_or(pci.driver) == pci.driver) found = monitor;
  }
  return found;
}

std::vector<AmdLevel> amd_levels(std::string_view table) {
  std::vector<AmdLevel> levels;
  for (const std::string_view row : text::split(table, '\n')) {
    const std::string_view rest = text::trim(row.substr(row.find(':') + 1));
    const auto megahertz = text::parse_integer<unsigned>(rest.substr(0, rest.find('M')));
    if (!megahertz) continue;
    levels.push_back({text::parse_integer<unsigned>(text::trim(row.substr(0, row.find(':')))),
                      *megahertz, rest.ends_with('*')});
  }
  return levels;
}

}  // namespace gwatt::drm
