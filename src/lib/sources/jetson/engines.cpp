#include "lib/sources/jetson/engines.hpp"

#include <map>
#include <set>

#include "lib/model/jetson_engines.hpp"

namespace gwatt::jetson {
namespace {

constexpr const char* debugfs_clocks = "/sys/kernel/debug/clk";

// A DLA and a PVA have several clocks, of which these drive the computing part.
std::optional<std::string> engine_of_clock(std::string_view clock) {
  if (clock == "vic03") return "vic";
  for (const std::string_view suffix : {"_core", "_vps", "_vps0"}) {
    if (clock.ends_with(suffix)) clock.remove_suffix(suffix.size());
  }
  return engine_name(clock);
}

// Returns 1 or 0, or the reason why neither is known.
Value read_is_powered(const SystemRoot& root, const EngineFiles& files) {
  Value is_powered;
  if (!files.device.empty()) {
    const Value status = root.text(files.device + "/power/runtime_status");
    const std::string word = status.text_or("");
    if (word == "active" || word == "suspending") return 1.0;
    if (word == "suspended" || word == "resuming") return 0.0;
    // The word is `unsupported` for a device without power management.
    is_powered =
        status.reason().value_or(word == "unsupported" ? Reason::unsupported : Reason::error);
  }
  fill_if_absent(is_powered, root.number(files.clock + "/clk_enable_count"));
  return is_powered;
}

}  // namespace

std::vector<EngineFiles> find_engines(const SystemRoot& root) {
  // Devices are named like 15880000.nvdla0, in both directories.
  const std::string platform = "/sys/bus/platform/devices/", devfreq = "/sys/class/devfreq/";
  std::set<std::string> devices;
  for (const std::string& directory : {platform, devfreq}) {
    for (const std::string& entry : root.entries(directory)) devices.insert(base_name(entry));
  }
  std::map<std::string, EngineFiles> engines;
  for (const std::string& device : devices) {
    std::optional<std::string> name = engine_name(device.substr(device.find('.') + 1));
    if (!name) continue;
    if (engines.contains(*name)) name = engine_name(*name + "1");  // Orin has two named nvjpg.
    if (!name || engines.contains(*name)) continue;
    EngineFiles& files = engines[*name];
    if (root.exists(devfreq + device)) files.devfreq = devfreq + device;
    files.device = root.exists(platform + device) ? platform + device : files.devfreq + "/device";
  }
  for (const std::string& entry : root.entries(debugfs_clocks)) {
    if (const auto name = engine_of_clock(base_name(entry))) engines[*name].clock = entry;
  }
  for (auto& [name, files] : engines) {
    files.name = name;
    // A user cannot list debugfs, and a read there gives the reason.
    if (files.clock.empty()) files.clock = std::string(debugfs_clocks) + "/" + name;
  }
  return mapped(engines, [](const auto& entry) { return entry.second; });
}

Engine read_engine(const SystemRoot& root, const EngineFiles& files,
                   const FieldSet<EngineField>& wanted) {
  Engine engine;
  engine[EngineField::name] = files.name;
  const Value is_powered = read_is_powered(root, files);
  engine[EngineField::state] = is_powered;
  if (is_powered.present()) set_powered(engine, is_powered.number() > 0.0);
  if (wanted.has(EngineField::clock) && is_powered.number() != 0.0) {
    const std::string path =
        files.devfreq.empty() ? files.clock + "/clk_rate" : files.devfreq + "/cur_freq";
    engine[EngineField::clock] = unless_zero(root.number(path, 1e6, 0, 1e5));
  }
  return engine;
}

}  // namespace gwatt::jetson
