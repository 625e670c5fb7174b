#include "energy/measurement.hpp"

#include <algorithm>

namespace gwatt::energy {
namespace {

bool has_sensor(const Reading& reading) {
  return reading.energy.present() || reading.partial_energy.present();
}

void add_reading(JsonObject& object, const Reading& reading) {
  reading.for_each_value([&](std::string_view key, const Value& value) { object.add(key, value); });
  object.add_json("flags", json_array(reading.flags.names(), json_string));
}

}  // namespace

void Flags::add(const Flags& other) {
  too_short = too_short || other.too_short;
  counter_disagrees = counter_disagrees || other.counter_disagrees;
  throttled = throttled || other.throttled;
  gap = gap || other.gap;
}

std::vector<std::string> Flags::names() const {
  std::vector<std::string> set;
  if (too_short) set.emplace_back("too_short");
  if (counter_disagrees) set.emplace_back("counter_disagrees");
  if (throttled) set.emplace_back("throttled");
  if (gap) set.emplace_back("gap");
  return set;
}

void Reading::for_each_value(const VisitValue& visit) const {
  visit("energy", energy);
  visit("energy_error", energy_error);
  visit("energy_method", energy_method);
  visit("power_scope", power_scope);
  visit("mean_power", mean_power);
  visit("partial_energy", partial_energy);
}

Total Measurement::total() const {
  std::vector<int> all;
  all.reserve(gpus.size());
  for (const GpuReading& reading : gpus) all.push_back(reading.gpu);
  return total(all);
}

// Sensors of one make may well err the same way, so their errors add up.
Total Measurement::total(const std::vector<int>& chosen) const {
  if (chosen.empty()) return {};
  Total sums{0.0, 0.0};
  for (const GpuReading& reading : gpus) {
    if (std::ranges::find(chosen, reading.gpu) == chosen.end()) continue;
    sums = {sum(sums.energy, reading.energy), sum(sums.error, reading.energy_error)};
  }
  return sums;
}

Flags Measurement::flags() const {
  Flags all;
  for (const Reading& reading : gpus) all.add(reading.flags);
  if (std::ranges::any_of(gpus, has_sensor)) return all;
  for (const Reading& reading : host) all.add(reading.flags);
  return all;
}

bool Measurement::has_host_part(std::size_t part) const { return has_sensor(host.at(part)); }

void Measurement::for_each_value(const VisitValue& visit) const {
  const Total sums = total();
  visit("duration", duration);
  visit("energy", sums.energy);
  visit("energy_error", sums.error);
  for (std::size_t part = 0; part < host.size(); ++part) {
    visit(std::string(host_parts.at(part)) + "_energy", host.at(part).energy);
  }
}

void add_measurement(const Measurement& measurement, JsonObject& object,
                     const std::function<void(int, JsonObject&)>& add_to_gpu) {
  measurement.for_each_value(
      [&](std::string_view key, const Value& value) { object.add(key, value); });
  object.add_bool("simulated", measurement.simulated);
  object.add_json("flags", json_array(measurement.flags().names(), json_string));
  object.add_json("gpus", json_array(measurement.gpus, [&](const GpuReading& reading) {
                    JsonObject gpu;
                    gpu.add("gpu", reading.gpu);
                    add_reading(gpu, reading);
                    if (add_to_gpu) add_to_gpu(reading.gpu, gpu);
                    return gpu.finish();
                  }));
  std::vector<JsonObject> parts;
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    if (!measurement.has_host_part(part)) continue;
    parts.emplace_back().add("part", std::string(host_parts.at(part)));
    add_reading(parts.back(), measurement.host.at(part));
  }
  object.add_json("host", json_array(parts, std::mem_fn(&JsonObject::finish)));
  object.add_json("rails", json_array(measurement.rails, [](const RailReading& reading) {
                    JsonObject rail;
                    rail.add("name", reading.name);
                    add_reading(rail, reading);
                    return rail.finish();
                  }));
}

}  // namespace gwatt::energy
