#include "lib/energy/sensor.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::energy {
namespace {

using enum GpuField;

// An Orin Nano's rail takes 0.62 s to rise from 10 % to 90 % of a step.
constexpr SensorTraits smoothed{.period = 0.35, .window = 0.35};
constexpr SensorTraits counter_alone{0.001, 0.001, 0.001, true};

bool is_jetson(const Gpu& gpu) {
  const std::string title = gpu[name].text_or("");
  if (text::contains(title, "Jetson") || text::contains(title, "Orin")) return true;
  return gpu[vendor].text_or("") == "nvidia" && gpu.shares_host_memory() &&
         !title.ends_with("GB10");
}

// Before driver 530 there is no instant reading, and GPUs after the A100 report a 1 s mean.
bool has_only_a_mean(const Gpu& gpu) {
  const std::string version = gpu[driver].text_or("");
  const auto series = text::parse_integer<int>(version.substr(0, version.find('.')));
  return series && *series < 530 && text::parse_number(gpu[compute_capability].text_or("")) > 8.0;
}

}  // namespace

// NVIDIA's periods and windows are those that Yang, Adamek and Armour measured (SC24).
SensorTraits sensor_of(const Gpu& gpu) {
  if (is_jetson(gpu)) return smoothed;
  const std::string maker = gpu[vendor].text_or("");
  if (maker == "intel") return counter_alone;
  if (maker == "amd") return {.counter_step = 0.001};
  if (has_only_a_mean(gpu)) return {.window = 1};
  const std::string capability = gpu[compute_capability].text_or("");
  if (capability == "7.5" || capability == "8.6" || capability == "8.9") return {.window = 0.1};
  if (capability.starts_with("6.") || capability == "7.0") return {.period = 0.02, .window = 0.01};
  return {};
}

// Grace's meters average over 0.05 s or 1 s, depending on its firmware's setting.
SensorTraits host_sensor(bool has_counter) { return has_counter ? counter_alone : smoothed; }

}  // namespace gwatt::energy
