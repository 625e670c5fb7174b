#include "lib/sources/power/rapl.hpp"

namespace gwatt {
namespace {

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

std::string scope_of(std::string_view name) {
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
    zone.scope = name.present() ? Value(scope_of(*name.text())) : Reason::error;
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

}  // namespace gwatt
