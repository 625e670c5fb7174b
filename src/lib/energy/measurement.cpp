#include "lib/energy/measurement.hpp"

namespace gwatt::energy {
namespace {

bool has_sensor(const SensorEnergy& reading) {
  return reading.energy.present() || reading.partial_energy.present();
}

void add_reading(JsonObject& object, const SensorEnergy& reading) {
  reading.for_each_value([&](std::string_view key, const Value& value) { object.add(key, value); });
  object.add_json("flags", json_array(reading.flags.names(), json_string));
}

}  // namespace

void QualityFlags::add(const QualityFlags& other) {
  too_short = too_short || other.too_short;
  counter_disagrees = counter_disagrees || other.counter_disagrees;
  throttled = throttled || other.throttled;
  gap = gap || other.gap;
}

std::vector<std::string> QualityFlags::names() const {
  std::vector<std::string> set;
  if (too_short) set.emplace_back("too_short");
  if (counter_disagrees) set.emplace_back("counter_disagrees");
  if (throttled) set.emplace_back("throttled");
  if (gap) set.emplace_back("gap");
  return set;
}

void SensorEnergy::for_each_value(const ValueVisitor& visit) const {
  visit("energy", energy);
  visit("energy_error", energy_error);
  visit("energy_method", energy_method);
  visit("power_scope", power_scope);
  visit("mean_power", mean_power);
  visit("partial_energy", partial_energy);
}

std::vector<int> Measurement::counted_gpus() const {
  std::vector<int> counted;
  for (const GpuEnergy& reading : gpus) {
    if (reading.is_counted) counted.push_back(reading.gpu);
  }
  return counted;
}

Value Measurement::mean_power() const {
  return rounded(per(job.energy, duration.number_or(0)), 1e6);
}

WidestEnergy Measurement::widest() const {
  const SensorEnergy& board = host.at(board_part);
  const SensorEnergy& cpu = host.at(cpu_part);
  if (has_sensor(board)) return {{board.energy, board.energy_error}, std::string("board")};
  if (gpus.empty() && has_sensor(cpu)) return {{cpu.energy, cpu.energy_error}, std::string("cpu")};
  const bool includes_cpu = std::ranges::any_of(gpus, [](const GpuEnergy& reading) {
    return reading.is_counted && reading.power_scope.text_or("gpu") != "gpu";
  });
  if (!has_sensor(cpu) && !includes_cpu) return {job, std::string("gpu")};
  if (includes_cpu) return {job, std::string("gpu+cpu")};
  return {{sum(job.energy, cpu.energy), sum(job.error, cpu.energy_error)}, std::string("gpu+cpu")};
}

QualityFlags Measurement::flags() const {
  QualityFlags all;
  for (const GpuEnergy& reading : gpus) {
    if (reading.is_counted || !attribution) all.add(reading.flags);
  }
  if (std::ranges::any_of(gpus, has_sensor)) return all;
  for (const SensorEnergy& reading : host) all.add(reading.flags);
  return all;
}

bool Measurement::has_host_part(std::size_t part) const { return has_sensor(host.at(part)); }

void Measurement::for_each_value(const ValueVisitor& visit) const {
  constexpr std::array names{"measured", "shared", "inferred", "device"};
  visit("duration", duration);
  visit("energy", job.energy);
  visit("energy_error", job.error);
  visit("attribution",
        attribution ? std::string(names.at(static_cast<std::size_t>(*attribution))) : job.energy);
  visit("mean_power", mean_power());
  visit("used_energy", used.energy);
  visit("used_energy_error", used.error);
  for (std::size_t part = 0; part < host.size(); ++part) {
    visit(std::string(host_parts.at(part)) + "_energy", host.at(part).energy);
  }
  const WidestEnergy total = widest();
  visit("widest_energy", total.energy);
  visit("widest_energy_error", total.error);
  visit("widest_scope", total.scope);
}

void add_measurement(const Measurement& measurement, JsonObject& object,
                     const std::function<void(int, JsonObject&)>& add_to_gpu) {
  measurement.for_each_value(
      [&](std::string_view key, const Value& value) { object.add(key, value); });
  object.add_bool("simulated", measurement.simulated);
  object.add_json("flags", json_array(measurement.flags().names(), json_string));
  object.add_json("gpus", json_array(measurement.gpus, [&](const GpuEnergy& reading) {
                    JsonObject gpu;
                    gpu.add("gpu", reading.gpu);
                    add_reading(gpu, reading);
                    gpu.add("job_energy", reading.job_energy);
                    gpu.add("job_share", reading.job_share);
                    gpu.add_bool("counted", reading.is_counted);
                    gpu.add_bool("shared", reading.is_shared());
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
  object.add_json("rails", json_array(measurement.rails, [](const RailEnergy& reading) {
                    JsonObject rail;
                    rail.add("name", reading.name);
                    add_reading(rail, reading);
                    return rail.finish();
                  }));
}

}  // namespace gwatt::energy
