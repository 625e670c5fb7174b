#include "features/report/gpu_history.hpp"

#include "lib/energy/power_split.hpp"
#include "lib/energy/sensor_history.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr double saturated_cpu = 90;
constexpr double starved_gpu = 50;
constexpr double busy_gpu = 80;
// A longer pause is another phase of the program, rather than a wait for the next batch.
constexpr double max_batch_wait_seconds = 10;

std::string in_words(const Process& process) {
  std::string words = process[ProcessField::pid].present()
                          ? "process " + std::to_string(pid_of(process))
                          : "a process";
  if (const std::string* const user = process[ProcessField::user].text())
    words += (text::parse_integer<unsigned>(*user) ? " of uid " : " of ") + *user;
  const std::string* const command = process[ProcessField::command].text();
  if (command == nullptr) return words;
  const std::string name = text::short_command(*command);
  const std::string_view start = text::utf8_prefix(name, 60);
  return words.append(" (").append(start) + (start.size() < name.size() ? "...)" : ")");
}

// MIG instances do not compete.
bool competes_with(const Process& other, const Process& host) {
  using enum ProcessField;
  return energy::holds_gpu(other) && other[user].present() && host[user].present() &&
         other[gpu_instance] == host[gpu_instance];
}

// In a log, any process that holds the GPU stands for its job.
bool belongs_to(const JobPids* job, const Process& process) {
  return job != nullptr ? job->may_have(pid_of(process)) : energy::holds_gpu(process);
}

bool saturates_cpu(const Gpu& gpu, const Host& host, const JobTick* job) {
  double busiest = job != nullptr ? job->progress.busiest_cpu_util.number_or(0) : 0;
  for (const Process& process : gpu.processes.items) {
    if (belongs_to(job != nullptr ? &job->progress.job : nullptr, process))
      busiest = std::max(busiest, process[ProcessField::cpu_util].number_or(0));
  }
  // Many data loaders together can fill a host, while none of them fills a core.
  const double host_util = host[HostField::cpu_util].number_or(0);
  const auto cpus = host[HostField::cpu_count].number();
  return busiest >= saturated_cpu || (job != nullptr && cpus && host_util >= saturated_cpu &&
                                      job->cpu_util.number() > host_util * *cpus / 2);
}

template <class Predicate>
const Process* largest_of(const std::vector<Process>& processes, const Predicate& is_wanted) {
  const Process* largest = nullptr;
  const auto memory = [](const Process& one) { return one[ProcessField::mem_used].number(); };
  for (const Process& process : processes) {
    if (is_wanted(process) && (largest == nullptr || memory(process) > memory(*largest))) {
      largest = &process;
    }
  }
  return largest;
}

}  // namespace

Value plausible_memory(const Gpu& gpu) {
  constexpr double max_mebibytes = 1e8;
  return range_checked(gpu[GpuField::mem_used], 0,
                       1.1 * unless_zero(gpu[GpuField::mem_total]).number_or(max_mebibytes));
}

void TimeWeightedMean::add(const Value& value, double seconds) {
  const auto number = value.number();
  if (!number) return fill_if_absent(latest_, value);
  latest_ = *number;
  integral_ += *number * seconds;
  seconds_ += seconds;
}

void TimeWeightedMean::add(const TimeWeightedMean& other) {
  integral_ += other.integral_;
  seconds_ += other.seconds_;
  fill_if_absent(latest_, other.latest_);
}

void TimeShare::note(const Value& reading, bool holds, const SampleWeight& weight) {
  TimeWeightedMean::add(reading.present() ? Value(holds ? 1.0 : 0.0) : reading, weight.seconds);
  if (reading.present() && holds && !first_time_) first_time_ = weight.time;
}

void TimeShare::add(const TimeShare& later) {
  TimeWeightedMean::add(later);
  if (!first_time_) first_time_ = later.first_time_;
}

void PeakValue::add(const Value& value, const SampleWeight& weight) {
  Value& peak = weight.is_inside ? inside_ : beside_;
  if (value.number() > peak.number()) peak = value;
  if (!value.present()) fill_if_absent(beside_, value);
}

void GpuHistory::add(const GpuSample& sample, const SampleWeight& weight) {
  const auto note = [&](TimeShare& condition, std::uint64_t bits) {
    condition.note(sample.throttle, (throttle_mask(sample.throttle) & bits) != 0, weight);
  };
  const Value watts = energy::plausible_power(sample);
  power.add(watts, weight);
  if (watts == Reason::error && weight.is_inside) ++bad_power_readings;
  gpu_util.add(range_checked(sample.gpu_util, 0, 100), weight.seconds);
  throttled.note(sample.throttle, energy::is_throttled(sample.throttle), weight);
  note(too_hot, thermal_bits);
  note(power_capped, power_bits);
  note(clock_set, clock_setting_bit);
  note(hardware_slowdown, hardware_bits);
}

void GpuHistory::add(const Gpu& gpu, const Host& host, const JobTick* job,
                     const SampleWeight& weight) {
  if (!name.present()) fill_if_absent(name, gpu[GpuField::name]);
  if (!uuid.present()) fill_if_absent(uuid, gpu[GpuField::uuid]);
  fill_if_absent(mem_total, gpu[GpuField::mem_total]);
  fill_if_absent(clock_max, gpu[GpuField::gpu_clock_max]);
  if (gpu[GpuField::power_limit].present()) power_limit = gpu[GpuField::power_limit];
  const Value used = plausible_memory(gpu);
  memory.add(used, weight);
  memory_full.note(unless_zero(mem_total), used.number() >= full_memory * mem_total.number_or(0),
                   weight);
  temp.add(gpu[GpuField::temp], weight);
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const Value& reading = gpu[averaged_fields.at(i)]; reading.present())
      means.at(i).add(reading, weight.seconds);
  }
  has_shared_memory = has_shared_memory || gpu.shares_host_memory();
  lost.note(1.0, gpu.is(GpuState::lost), weight);
  stalled.note(1.0, gpu.is(GpuState::stalled), weight);
  if (!failure && !gpu.health_reasons.empty() && gpu.health() == HealthStatus::fail &&
      !gpu.is(GpuState::lost) && !gpu.is(GpuState::stalled)) {
    failure = gpu.health_reasons.front();
    failed_at = weight.time;
  }
  const std::optional<bool> is_idle = energy::is_idle(gpu);
  const Value tells_idleness = is_idle ? 1.0 : range_checked(gpu[GpuField::gpu_util], 0, 100);
  idle.note(tells_idleness, is_idle == true, weight);
  working.note(tells_idleness, is_idle == false, weight);
  if (const auto count = host[HostField::overcurrent_events].number(); count && has_shared_memory) {
    if (overcurrent_events == 0) first_overcurrent = weight.time;
    overcurrent_events +=
        std::max(*count - std::exchange(overcurrent_count_, count).value_or(*count), 0.0);
  }
  const JobPids* const pids = job != nullptr ? &job->progress.job : nullptr;
  add_work(gpu, host, job, weight);
  add_idle_holding(gpu, pids, weight);
  add_users(gpu, pids, weight);
  shares.add(gpu, weight.time, weight.seconds, pids != nullptr ? *pids : JobPids());
}

void GpuHistory::add_work(const Gpu& gpu, const Host& host, const JobTick* job,
                          const SampleWeight& weight) {
  const double seconds = weight.seconds;
  const auto util = gpu[GpuField::gpu_util].number();
  const std::uint64_t causes = throttle_mask(gpu[GpuField::throttle]);
  if ((causes & power_bits) != 0) capped_clock.add(gpu[GpuField::gpu_clock], seconds);
  if (!util) return;
  const bool is_own_load = saturates_cpu(gpu, host, job);
  const bool host_is_full = host[HostField::cpu_util].number() >= saturated_cpu;
  since_last_work_.gpu_util.add(*util, seconds);
  since_last_work_.starved.note(*util, *util < starved_gpu && is_own_load, weight);
  since_last_work_.host_saturated.note(*util, *util < starved_gpu && !is_own_load && host_is_full,
                                       weight);
  if (*util > 0 && since_last_work_.gpu_util.seconds() <= max_batch_wait_seconds + seconds)
    active.add(since_last_work_);
  has_worked_ = has_worked_ || *util > 0;
  if (*util > 0 || !has_worked_) since_last_work_ = {};
  if (*util < busy_gpu) return;
  if (causes == 0) free_clock.add(gpu[GpuField::gpu_clock], seconds);
  busy_clock.add(gpu[GpuField::gpu_clock], seconds);
  busy_tensor_activity.add(gpu[GpuField::tensor_activity], seconds);
}

void GpuHistory::add_idle_holding(const Gpu& gpu, const JobPids* job, const SampleWeight& weight) {
  const Process* const largest = largest_of(gpu.processes.items, energy::holds_gpu);
  const bool is_held =
      largest != nullptr || (gpu.processes.missing && energy::has_unlisted_holder(gpu));
  const std::optional<bool> is_idle = energy::is_idle(gpu);
  if (is_held && is_idle) idle_while_held.note(1.0, *is_idle, weight);
  idle_seconds_ = is_held && is_idle == true ? idle_seconds_ + weight.seconds : 0;
  if (idle_seconds_ > max_idle_seconds) {
    max_idle_seconds = idle_seconds_;
    max_idle_start = weight.time + weight.seconds - idle_seconds_;
    memory_held_idle = has_shared_memory ? Value() : gpu[GpuField::mem_used];
    if (largest != nullptr && (holder.empty() || (*largest)[ProcessField::user].present())) {
      holder = in_words(*largest);
    }
  }
  if (largest != nullptr && owner.empty()) {
    owner = (*largest)[ProcessField::job].text_or((*largest)[ProcessField::user].text_or(""));
  }
  if (job == nullptr) return;
  std::optional<Value> held;
  for (const Process& process : gpu.processes.items) {
    if (belongs_to(job, process)) held = sum(held.value_or(0.0), process[ProcessField::mem_used]);
  }
  had_own_process = had_own_process || held;
  if (held) own_memory.add(*held, weight);
}

void GpuHistory::add_users(const Gpu& gpu, const JobPids* job, const SampleWeight& weight) {
  const Process* const host = largest_of(
      gpu.processes.items, [&](const Process& process) { return belongs_to(job, process); });
  if (host == nullptr) return;
  const auto note = [&](bool has_same_user, TimeShare& shared, std::string& words) {
    const Process* const other = largest_of(gpu.processes.items, [&](const Process& process) {
      return competes_with(process, *host) && (job == nullptr || !belongs_to(job, process)) &&
             (process[ProcessField::user] == (*host)[ProcessField::user]) == has_same_user;
    });
    shared.note(1.0, other != nullptr, weight);
    if (other != nullptr && words.empty())
      words = in_words(*other) + " ran beside " + in_words(*host);
  };
  note(false, shared_with_other_user, other_user);
  if (job != nullptr) note(true, shared_with_own_user, other_job);
}

GpuSummary GpuHistory::summary() const {
  const Value seconds_throttled =
      throttled.value().present() ? rounded(throttled.integral(), 1000) : throttled.value();
  std::map<GpuField, double> known_means;
  for (std::size_t i = 0; i < means.size(); ++i) {
    if (const auto mean = rounded(means.at(i).value(), 100).number())
      known_means[averaged_fields.at(i)] = *mean;
  }
  return {.name = name,
          .uuid = uuid,
          .used = std::nullopt,
          .peak_power = power.value(),
          .mean_gpu_util = rounded(gpu_util.value(), 100),
          .idle_share = rounded(idle.value(), 1e4),
          .peak_mem_used = memory.value(),
          .mem_total = mem_total,
          .peak_temp = temp.value(),
          .throttled_time = seconds_throttled,
          .device_peak_mem_used = memory.value(),
          .shares = std::nullopt,
          .means = known_means};
}

}  // namespace gwatt::app
