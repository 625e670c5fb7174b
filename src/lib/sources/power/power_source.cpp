#include "lib/sources/power/power_source.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using enum HostField;

// A module includes the GPU. A socket draws more than its CPU and SysIO rails together.
std::string scope_of_meter(std::string_view label) {
  if (label.starts_with("Module Power")) return "board";
  return label.starts_with("Grace Power") || label.starts_with("Total Power") ? "cpu" : "other";
}

// A total without one of its parts would be a wrong number, so it is absent instead.
Value total_of(const std::vector<Rail>& rails, std::string_view scope) {
  std::optional<Value> total;
  for (const Rail& rail : rails) {
    if (rail[RailField::scope].text_or("") != scope) continue;
    total = sum(total.value_or(0.0), rail[RailField::power]);
  }
  const bool unnamed = std::ranges::any_of(
      rails, [](const Rail& rail) { return !rail[RailField::scope].present(); });
  return unnamed ? Reason::error : total.value_or(Reason::unsupported);
}

}  // namespace

void PowerSource::sample(const Query& query, Snapshot& snapshot) {
  if (!query.rails && !query.host_fields.overlaps({cpu_power, dram_power, board_power})) return;
  if (rescan_.due(os::Clock::now())) {
    if (!rapl_.discover(root_)) rescan_.retry_soon();
    find_meters();
  }
  std::vector<Rail> rails;
  rapl_.read(root_, rails);
  for (const HwmonPowerMeter& meter : meters_) {
    Rail& rail = rails.emplace_back();
    rail[RailField::name] = meter.label;
    rail[RailField::scope] = meter.scope;
    rail[RailField::power] =
        unless_zero(root_.number(meter.directory + "/power1_average", 1e6, 0, 1e5));
  }
  fill_if_absent(snapshot.host[cpu_power], total_of(rails, "cpu"));
  fill_if_absent(snapshot.host[dram_power], total_of(rails, "dram"));
  fill_if_absent(snapshot.host[board_power], total_of(rails, "board"));
  snapshot.host.rails.insert(snapshot.host.rails.end(), rails.begin(), rails.end());
}

void PowerSource::find_meters() {
  meters_.clear();
  std::vector<HwmonPowerMeter> unnamed;
  for (const std::string& hwmon : root_.entries("/sys/class/hwmon")) {
    for (const std::string& directory : {hwmon, hwmon + "/device"}) {
      // The files moved in Linux 6.15.
      const Value label = root_.text(directory + "/power1_oem_info");
      if (label.reason() == Reason::unsupported) continue;
      // Other servers' meters go through their management controller, and can take seconds.
      if (text::contains(text::lower(label.text_or("")), "socket")) {
        meters_.push_back({directory, *label.text(), scope_of_meter(*label.text())});
      } else if (!label.present()) {
        unnamed.push_back({directory, base_name(hwmon), Reason::error});
      }
      break;
    }
  }
  if (meters_.empty() || unnamed.empty()) return;
  meters_.insert(meters_.end(), unnamed.begin(), unnamed.end());
  rescan_.retry_soon();
}

}  // namespace gwatt
