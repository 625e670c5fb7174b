#include "lib/sources/power/power_source.hpp"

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

// The class directory lists every zone, and each package lists its own parts again.
std::map<std::string, std::string> find_zones(const SystemRoot& root, std::string_view family) {
  std::map<std::string, std::string> directories;
  for (const std::string& zone : root.entries("/sys/class/powercap", family)) {
    directories.insert_or_assign(base_name(zone), zone);
    for (const std::string& part : root.entries(zone, family)) {
      directories.emplace(base_name(part), part);
    }
  }
  return directories;
}

std::string scope_of_zone(std::string_view name) {
  if (name.starts_with("package")) return "cpu";
  if (name.starts_with("psys")) return "board";
  return name == "dram" ? "dram" : "other";
}

}  // namespace

bool Rapl::discover(const SystemRoot& root) {
  bool all_named = true;
  auto directories = find_zones(root, "intel-rapl:");
  // The MMIO zones are only a fallback, since they would count the same packages twice.
  if (directories.empty()) directories = find_zones(root, "intel-rapl-mmio:");
  std::erase_if(zones_, [&](const auto& zone) { return !directories.contains(zone.first); });
  for (const auto& [id, directory] : directories) {
    const Value name = root.text(directory + "/name");
    all_named = all_named && name.present();
    const auto package = zones_.find(id.substr(0, id.rfind(':')));
    const std::string prefix = package != zones_.end() ? package->second.name + "/" : "";
    RaplZone& zone = zones_[id];
    zone.directory = directory;
    zone.name = prefix + name.text_or(id);
    zone.scope = name.present() ? Value(scope_of_zone(*name.text())) : Reason::error;
    zone.range = root.number(directory + "/max_energy_range_uj").number_or(0);
  }
  return all_named;
}

void Rapl::read(const SystemRoot& root, std::vector<Rail>& rails) {
  for (auto& [id, zone] : zones_) {
    const Value count = root.number(zone.directory + "/energy_uj");
    EnergyAndPower reading = zone.meter.read(count, zone.range, os::Clock::now());
    Rail& rail = rails.emplace_back();
    rail[RailField::name] = zone.name;
    rail[RailField::scope] = zone.scope;
    rail[RailField::energy] = std::move(reading.joules);
    rail[RailField::power] = std::move(reading.watts);
  }
}

void PowerSource::sample(const Query& query, Snapshot& snapshot) {
  if (!query.rails && query.named_rails.empty() &&
      !query.host_fields.overlaps({cpu_power, dram_power, board_power}))
    return;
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
  append_all(snapshot.host.rails, std::move(rails));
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
  append_all(meters_, unnamed);
  rescan_.retry_soon();
}

}  // namespace gwatt
