#include "lib/energy/ledger.hpp"

#include "lib/model/throttle.hpp"

namespace gwatt::energy {
namespace {

constexpr std::array host_fields{HostField::cpu_power, HostField::dram_power,
                                 HostField::board_power};

constexpr std::size_t most_rails = 32;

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
  sample.gpus.reserve(snapshot.gpus.size());
  for (const Gpu& device : snapshot.gpus) {
    sample.gpus.push_back(
        {{device[power], device[energy]}, device.index(), device[gpu_util], device[throttle]});
  }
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

Value credible_power(const GpuSample& gpu) {
  constexpr double most_watts = 1e4;
  const bool is_dead = gpu.power.number() == 0.0 && gpu.gpu_util.number() >= 50;
  return is_dead ? Reason::error : within(gpu.power, 0, most_watts);
}

Value credible_power(const Gpu& gpu) {
  return credible_power(GpuSample{{gpu[GpuField::power], {}}, 0, gpu[GpuField::gpu_util], {}});
}

bool is_throttled(const Value& throttle) {
  return (throttle_mask(throttle) & (thermal_bits | power_bits | hardware_bits)) != 0;
}

void Account::settle(const std::vector<int>& gpus_of_others) {
  for (const int gpu : gpus_of_others) {
    const auto found = uses.find(gpu);
    if (found == uses.end()) continue;
    UseTally& use = found->second;
    const UseTally& before = settled_uses[gpu];
    use[Use::others] = before[Use::others] + use[Use::all] - before[Use::all];
    for (const Use part : {Use::doubt, Use::untold, Use::unsure, Use::shared})
      use[part] = before[part];
  }
  settled_uses = uses;
}

void Ledger::Channel::add(double time, const PowerReading& reading, bool throttled) {
  power.add(time, reading.power, throttled, sensor);
  counter.add(time, reading.energy, reading.power, sensor);
}

Mark Ledger::Channel::mark(double time) const {
  const std::optional<PowerMark> by_power = power.mark(time, sensor);
  return {by_power, counter.mark(time, by_power), counter.is_stuck(time), use.mark(time)};
}

void Ledger::describe(const Snapshot& snapshot) {
  simulated_ = simulated_ || snapshot.simulated;
  for (const Gpu& gpu : snapshot.gpus) {
    Channel& channel = channels_[gpu.index()];
    offer(channel.scope, gpu[GpuField::power_scope]);
    if (channel.is_described) continue;
    channel.sensor = sensor_of(gpu);
    channel.is_described = gpu[GpuField::power].present();
  }
}

void Ledger::add(const PowerSample& sample) {
  for (const GpuSample& gpu : sample.gpus) {
    channels_[gpu.gpu].add(sample.time, {credible_power(gpu), gpu.energy},
                           is_throttled(gpu.throttle));
  }
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    const PowerReading& reading = sample.host.at(part);
    Channel& channel = channels_[host_id(part)];
    if (!channel.is_described && (reading.power.present() || reading.energy.present())) {
      channel.is_described = true;
      channel.sensor = host_sensor(reading.energy.present());
      channel.scope = std::string(host_parts.at(part));
    }
    channel.add(sample.time, reading, false);
  }
  for (const RailSample& rail : sample.rails) {
    // Of several with one name, the first counts.
    if (&*std::ranges::find(sample.rails, rail.name, &RailSample::name) == &rail)
      add_rail(sample.time, rail);
  }
}

void Ledger::add_rail(double time, const RailSample& rail) {
  const auto position =
      static_cast<std::size_t>(std::ranges::find(rails_, rail.name) - rails_.begin());
  if (position == rails_.size()) {
    if (position == most_rails || !rail.power.present()) return;
    rails_.push_back(rail.name);
  }
  Channel& channel = channels_[host_id(host_parts.size() + position)];
  channel.sensor = host_sensor(false);
  channel.add(time, {rail.power, {}}, false);
}

void Ledger::add_use(int gpu, double time, const UseTally& rates) {
  channels_[gpu].use.add(time, rates);
}

bool Ledger::has_use_of(int gpu) const {
  const auto found = channels_.find(gpu);
  return found != channels_.end() && !found->second.use.is_empty();
}

Edge Ledger::edge(double time) const {
  Edge edge{time, {}};
  for (const auto& [id, channel] : channels_) {
    const Mark mark = channel.mark(time);
    if (mark.power || mark.counter || mark.use) edge.marks.emplace(id, mark);
  }
  return edge;
}

void Ledger::enter(Account& account, const Edge& begin, const Edge& end) const {
  const double seconds = end.time - begin.time;
  std::optional<double> pause;
  if (account.last_end) pause = std::max(begin.time - *account.last_end, 0.0);
  for (const auto& [id, mark] : end.marks) {
    const Channel& channel = channels_.at(id);
    const auto found = begin.marks.find(id);
    Mark first = found != begin.marks.end() ? found->second : Mark();
    // A sensor's first reading may have come after the first edge was taken.
    if (!first.power && !first.counter) {
      const auto use = first.use;
      first = channel.mark(begin.time);
      if (use) first.use = use;
    }
    if (mark.power || mark.counter)
      account.estimates[id].add(first, mark, seconds, pause, channel.sensor);
    if (!mark.use) continue;
    account.uses[id].add(*mark.use);
    account.uses[id].add(first.use ? *first.use : channel.use.mark(begin.time).value_or(UseTally()),
                         -1);
  }
  account.seconds += seconds;
  ++account.windows;
  account.last_end = end.time;
}

Measurement Ledger::measure(const Account& account) const {
  Measurement measurement{rounded(account.seconds, 1e6), simulated_, {}, {}};
  for (const auto& [id, channel] : channels_) {
    const auto found = account.estimates.find(id);
    const bool has_readings = found != account.estimates.end();
    Reason absence = channel.power.absence();
    if (has_readings && absence == Reason::unsupported) {
      absence = account.seconds > 0 ? Reason::lost : Reason::pending;
    }
    Reading reading = (has_readings ? found->second : Estimate())
                          .result(account.seconds, account.windows, channel.sensor, absence);
    reading.power_scope = channel.scope;
    if (id >= 0) {
      const auto use = account.uses.find(id);
      measurement.gpus.push_back(
          {std::move(reading), id, use != account.uses.end() ? use->second : UseTally()});
    } else if (const auto part = static_cast<std::size_t>(-1 - id); part < host_parts.size()) {
      measurement.host.at(part) = std::move(reading);
    } else {
      measurement.rails.insert(measurement.rails.begin(),
                               {std::move(reading), rails_.at(part - host_parts.size())});
    }
  }
  return measurement;
}

void Ledger::forget_before(double time) {
  for (auto& [id, channel] : channels_) {
    channel.power.forget_before(time);
    channel.counter.forget_before(time);
    channel.use.forget_before(time);
  }
}

void Ledger::clear() {
  for (auto& [id, channel] : channels_) {
    channel.power = {};
    channel.counter = {};
    channel.use = {};
  }
}

}  // namespace gwatt::energy
