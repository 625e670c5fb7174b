#include "lib/energy/sensor_history.hpp"

#include "lib/model/throttle.hpp"

namespace gwatt::energy {
namespace {

constexpr std::array host_fields{HostField::cpu_power, HostField::dram_power,
                                 HostField::board_power};

constexpr std::size_t max_rails = 32;

SensorId host_id(std::size_t part) { return -1 - static_cast<int>(part); }

// Rails of one scope never overlap.
Value counter_of(const std::vector<Rail>& rails, std::string_view scope) {
  std::optional<Value> total;
  for (const Rail& rail : rails) {
    const std::string* const own = rail[RailField::scope].text();
    if (own != nullptr && *own == scope) total = sum(total.value_or(0.0), rail[RailField::energy]);
  }
  return total.value_or(Reason::unsupported);
}

}  // namespace

Query power_query() {
  using enum GpuField;
  Query query;
  query.gpu_fields = {power, energy, gpu_util, throttle};
  for (const HostField field : host_fields) query.host_fields.add(field);
  query.may_list_processes = query.hostname = false;
  query.rail_power = true;
  return query;
}

Query describing_query() {
  using enum GpuField;
  Query query = power_query();
  query.gpu_fields.add({name, vendor, driver, compute_capability, power_scope, mem_scope});
  return query;
}

PowerSample power_sample_of(const Snapshot& snapshot, double time) {
  using enum GpuField;
  PowerSample sample{time, {}, {}};
  sample.gpus = mapped(snapshot.gpus, [](const Gpu& one) {
    return GpuSample{{one[power], one[energy]}, one.index(), one[gpu_util], one[throttle]};
  });
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    sample.host.at(part) = {snapshot.host[host_fields.at(part)],
                            counter_of(snapshot.host.rails, host_parts.at(part))};
  }
  for (const Rail& rail : snapshot.host.rails) {
    if (rail[RailField::energy].reason() == Reason::unsupported)
      sample.rails.push_back({rail[RailField::name].text_or(""), rail[RailField::power]});
  }
  return sample;
}

Value plausible_power(const GpuSample& gpu) {
  constexpr double max_watts = 1e4;
  const bool is_dead = gpu.power.number() == 0.0 && gpu.gpu_util.number() >= 50;
  return is_dead ? Reason::error : range_checked(gpu.power, 0, max_watts);
}

Value plausible_power(const Gpu& gpu) {
  return plausible_power(GpuSample{{gpu[GpuField::power], {}}, 0, gpu[GpuField::gpu_util], {}});
}

bool is_throttled(const Value& throttle) {
  return (throttle_mask(throttle) & (thermal_bits | power_bits | hardware_bits)) != 0;
}

void WindowAccumulator::assign_to_others(const std::vector<int>& gpus_of_others) {
  for (const int gpu : gpus_of_others) {
    const auto found = uses.find(gpu);
    if (found == uses.end()) continue;
    UsageSums& use = found->second;
    const UsageSums& before = assigned_uses[gpu];
    use[UsageTerm::others] =
        before[UsageTerm::others] + use[UsageTerm::all] - before[UsageTerm::all];
    for (const UsageTerm part : {UsageTerm::others_error, UsageTerm::unknown_share,
                                 UsageTerm::unknown_alone, UsageTerm::shared})
      use[part] = before[part];
  }
  assigned_uses = uses;
}

void SensorHistory::SensorChannel::add(double time, const PowerReading& reading, bool throttled) {
  power.add(time, reading.power, throttled, sensor);
  counter.add(time, reading.energy, reading.power, sensor);
}

SensorCheckpoint SensorHistory::SensorChannel::checkpoint(double time) const {
  const std::optional<PowerCheckpoint> by_power = power.checkpoint(time, sensor);
  return {by_power, counter.checkpoint(time, by_power), counter.is_stuck(time),
          use.checkpoint(time)};
}

void SensorHistory::describe(const Snapshot& snapshot) {
  simulated_ = simulated_ || snapshot.simulated;
  for (const Gpu& gpu : snapshot.gpus) {
    SensorChannel& channel = channels_[gpu.index()];
    fill_if_absent(channel.scope, gpu[GpuField::power_scope]);
    if (channel.is_described) continue;
    channel.sensor = sensor_of(gpu);
    channel.is_described = gpu[GpuField::power].present();
  }
}

void SensorHistory::add(const PowerSample& sample) {
  for (const GpuSample& gpu : sample.gpus) {
    channels_[gpu.gpu].add(sample.time, {plausible_power(gpu), gpu.energy},
                           is_throttled(gpu.throttle));
  }
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const PowerReading& reading = sample.host.at(part);
    SensorChannel& channel = channels_[host_id(part)];
    if (!channel.is_described && (reading.power.present() || reading.energy.present())) {
      channel.is_described = true;
      channel.sensor = host_sensor(reading.energy.present());
      channel.scope = std::string(host_parts.at(part));
    }
    channel.add(sample.time, reading, false);
  }
  for (const RailSample& rail : sample.rails) {
    // Of several rails with the same name, the first counts.
    if (&*std::ranges::find(sample.rails, rail.name, &RailSample::name) == &rail)
      add_rail(sample.time, rail);
  }
}

void SensorHistory::add_rail(double time, const RailSample& rail) {
  const auto position =
      static_cast<std::size_t>(std::ranges::find(rails_, rail.name) - rails_.begin());
  if (position == rails_.size()) {
    if (position == max_rails || !rail.power.present()) return;
    rails_.push_back(rail.name);
  }
  SensorChannel& channel = channels_[host_id(host_parts.size() + position)];
  channel.sensor = host_sensor(false);
  channel.add(time, {rail.power, {}}, false);
}

bool SensorHistory::has_use_of(int gpu) const {
  const auto found = channels_.find(gpu);
  return found != channels_.end() && !found->second.use.is_empty();
}

WindowEdge SensorHistory::edge(double time) const {
  WindowEdge edge{time, {}};
  for (const auto& [id, channel] : channels_) {
    const SensorCheckpoint checkpoint = channel.checkpoint(time);
    if (checkpoint.power || checkpoint.counter || checkpoint.use)
      edge.checkpoints.emplace(id, checkpoint);
  }
  return edge;
}

void SensorHistory::add_window(WindowAccumulator& accumulator, const WindowEdge& begin,
                               const WindowEdge& end) const {
  const double seconds = end.time - begin.time;
  std::optional<double> pause;
  if (accumulator.last_end) pause = std::max(begin.time - *accumulator.last_end, 0.0);
  for (const auto& [id, checkpoint] : end.checkpoints) {
    const SensorChannel& channel = channels_.at(id);
    const auto found = begin.checkpoints.find(id);
    SensorCheckpoint first = found != begin.checkpoints.end() ? found->second : SensorCheckpoint();
    // A sensor's first reading may have come after the first edge was taken.
    if (!first.power && !first.counter) {
      const auto use = first.use;
      first = channel.checkpoint(begin.time);
      if (use) first.use = use;
    }
    if (checkpoint.power || checkpoint.counter)
      accumulator.estimates[id].add(first, checkpoint, seconds, pause, channel.sensor);
    if (!checkpoint.use) continue;
    accumulator.uses[id].add(*checkpoint.use);
    accumulator.uses[id].add(
        first.use ? *first.use : channel.use.checkpoint(begin.time).value_or(UsageSums()), -1);
  }
  accumulator.seconds += seconds;
  ++accumulator.windows;
  accumulator.last_end = end.time;
}

Measurement SensorHistory::measure(const WindowAccumulator& accumulator) const {
  Measurement measurement{rounded(accumulator.seconds, 1e6), simulated_, {}, {}};
  for (const auto& [id, channel] : channels_) {
    const auto found = accumulator.estimates.find(id);
    const bool has_readings = found != accumulator.estimates.end();
    Reason absence = channel.power.absence();
    if (has_readings && absence == Reason::unsupported) {
      absence = accumulator.seconds > 0 ? Reason::lost : Reason::pending;
    }
    SensorEnergy reading =
        (has_readings ? found->second : EnergyEstimator())
            .result(accumulator.seconds, accumulator.windows, channel.sensor, absence);
    reading.power_scope = channel.scope;
    if (id >= 0) {
      const auto use = accumulator.uses.find(id);
      measurement.gpus.push_back(
          {std::move(reading), id, use != accumulator.uses.end() ? use->second : UsageSums()});
    } else if (const auto part = static_cast<std::size_t>(-1 - id); part < host_parts.size()) {
      measurement.host.at(part) = std::move(reading);
    } else {
      measurement.rails.insert(measurement.rails.begin(),
                               {std::move(reading), rails_.at(part - host_parts.size())});
    }
  }
  return measurement;
}

void SensorHistory::forget_before(double time) {
  for (auto& [id, channel] : channels_) {
    channel.power.forget_before(time);
    channel.counter.forget_before(time);
    channel.use.forget_before(time);
  }
}

void SensorHistory::clear() {
  for (auto& [id, channel] : channels_) {
    channel.power = {};
    channel.counter = {};
    channel.use = {};
  }
}

}  // namespace gwatt::energy
