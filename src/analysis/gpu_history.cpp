#include "analysis/gpu_history.hpp"

#include "energy/ledger.hpp"
#include "model/throttle.hpp"
#include "text/strings.hpp"
#include "text/unicode.hpp"

namespace gwatt::analysis {
namespace {

constexpr double saturated_cpu = 90;
constexpr double starved_gpu = 50;
constexpr double busy_gpu = 80;
// A longer pause is another phase of the program, rather than a wait for the next batch.
constexpr double longest_wait = 10;
// Where no process list tells, more memory than a desktop takes means that a program holds the GPU.
constexpr double memory_of_a_holder = 1024;
constexpr double memory_of_a_newcomer = 64;

// 1 or 0, if the reading behind it is there.
Value when(const Value& reading, bool holds) {
  return reading.present() ? Value(holds ? 1.0 : 0.0) : reading;
}

double number_or_zero(const Value& value) { return value.number().value_or(0); }

std::string in_words(const Process& process) {
  std::string words = process[ProcessField::pid].present()
                          ? "process " + std::to_string(pid_of(process))
                          : "a process";
  if (const std::string* const user = process[ProcessField::user].text())
    words += (text::parse_integer<unsigned>(*user) ? " of uid " : " of ") + *user;
  const std::string* const command = process[ProcessField::command].text();
  if (command == nullptr) return words;
  const std::string_view start = text::utf8_prefix(*command, 60);
  return words.append(" (").append(start) + (start.size() < command->size() ? "...)" : ")");
}

bool is_own(const Process& process, const Progress& progress) {
  return std::ranges::binary_search(progress.pids, pid_of(process));
}

// MIG instances do not compete, and the MPS server only stands in for its clients.
bool is_stranger_to(const Process& other, const Process& host) {
  using enum ProcessField;
  return computes(other) && other[user].present() && host[user].present() &&
         other[user] != host[user] && other[gpu_instance] == host[gpu_instance] &&
         !text::contains(other[command].text_or(""), "nvidia-cuda-mps");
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

Value credible_memory(const Gpu& gpu) {
  constexpr double most_mebibytes = 1e8;
  return within(gpu[GpuField::mem_used], 0,
                1.1 * unless_zero(gpu[GpuField::mem_total]).number().value_or(most_mebibytes));
}

void Mean::add(const Value& value, double seconds) {
  const auto number = value.number();
  if (!number) return offer(latest_, value);
  latest_ = *number;
  integral_ += *number * seconds;
  seconds_ += seconds;
}

void Mean::add(const Mean& other) {
  integral_ += other.integral_;
  seconds_ += other.seconds_;
  offer(latest_, other.latest_);
}

Value Mean::value() const { return seconds_ > 0 ? integral_ / seconds_ : latest_; }

void Peak::add(const Value& value, const Weight& weight) {
  Value& peak = weight.is_inside ? inside_ : beside_;
  if (value.number() > peak.number()) peak = value;
  if (!value.present()) offer(beside_, value);
}

void GpuHistory::add(const GpuSample& sample, const Weight& weight) {
  const Value util = within(sample.gpu_util, 0, 100);
  const auto has = [&](std::uint64_t bits) {
    return when(sample.throttle, (throttle_mask(sample.throttle) & bits) != 0);
  };
  power.add(energy::credible_power(sample), weight);
  gpu_util.add(util, weight.seconds);
  // A sleeping GPU tells nothing, but is certainly idle.
  idle.add(util.reason() == Reason::asleep ? 1.0 : when(util, util.number() == 0.0),
           weight.seconds);
  throttled.add(when(sample.throttle, energy::is_throttled(sample.throttle)), weight.seconds);
  too_hot.add(has(thermal_bits), weight.seconds);
  power_capped.add(has(power_bits), weight.seconds);
  clock_set.add(has(clock_setting_bit), weight.seconds);
  braked.add(has(hardware_bits), weight.seconds);
}

void GpuHistory::add(const Gpu& gpu, const Host& host, const Progress* progress,
                     const Weight& weight) {
  if (!name.present()) offer(name, gpu[GpuField::name]);
  if (!uuid.present()) offer(uuid, gpu[GpuField::uuid]);
  offer(mem_total, gpu[GpuField::mem_total]);
  offer(clock_max, gpu[GpuField::gpu_clock_max]);
  if (gpu[GpuField::power_limit].present()) power_limit = gpu[GpuField::power_limit];
  memory.add(credible_memory(gpu), weight);
  temp.add(gpu[GpuField::temp], weight);
  has_shared_memory = has_shared_memory || gpu.shares_host_memory();
  was_lost = was_lost || gpu.is(GpuState::lost);
  if (const auto count = host[HostField::overcurrent_events].number(); count && has_shared_memory) {
    overcurrent_events +=
        std::max(*count - std::exchange(overcurrent_count_, count).value_or(*count), 0.0);
  }
  add_work(gpu, host, progress, weight.seconds);
  add_holding(gpu, weight.seconds);
  add_users(gpu, progress, weight.seconds);
  if (progress != nullptr) add_ownership(gpu, *progress);
  shares.add(gpu, weight.seconds, progress != nullptr ? progress->pids : std::vector<unsigned>());
}

void GpuHistory::add_work(const Gpu& gpu, const Host& host, const Progress* progress,
                          double seconds) {
  const auto util = gpu[GpuField::gpu_util].number();
  const std::uint64_t causes = throttle_mask(gpu[GpuField::throttle]);
  if ((causes & power_bits) != 0) capped_clock.add(gpu[GpuField::gpu_clock], seconds);
  if (!util) return;
  double cpu = number_or_zero(host[HostField::cpu_util]);
  if (progress != nullptr) cpu = std::max(cpu, number_or_zero(progress->busiest_cpu_util));
  for (const Process& process : gpu.processes.items) {
    if (!computes(process) || (progress != nullptr && had_own_process)) continue;
    cpu = std::max(cpu, number_or_zero(process[ProcessField::cpu_util]));
  }
  since_last_work_.gpu_util.add(*util, seconds);
  since_last_work_.starved.add(*util < starved_gpu && cpu >= saturated_cpu ? 1.0 : 0.0, seconds);
  if (*util > 0 && since_last_work_.gpu_util.seconds() <= longest_wait + seconds)
    active.add(since_last_work_);
  has_worked_ = has_worked_ || *util > 0;
  if (*util > 0 || !has_worked_) since_last_work_ = {};
  if (*util < busy_gpu) return;
  if (causes == 0) free_clock.add(gpu[GpuField::gpu_clock], seconds);
  busy_clock.add(gpu[GpuField::gpu_clock], seconds);
  busy_tensor_activity.add(gpu[GpuField::tensor_activity], seconds);
}

void GpuHistory::add_holding(const Gpu& gpu, double seconds) {
  const Process* const largest = largest_of(gpu.processes.items, computes);
  const bool is_held =
      largest != nullptr || (gpu.processes.missing && !has_shared_memory &&
                             number_or_zero(gpu[GpuField::mem_used]) >= memory_of_a_holder);
  const Value& util = gpu[GpuField::gpu_util];
  // Video work leaves the utilisation at 0.
  const bool is_idle = util.number() == 0.0 && number_or_zero(gpu[GpuField::enc_util]) == 0 &&
                       number_or_zero(gpu[GpuField::dec_util]) == 0;
  if (is_held) idle_while_held.add(when(util, is_idle), seconds);
  idle_hold_ = is_held && is_idle ? idle_hold_ + seconds : 0;
  if (idle_hold_ > longest_idle_hold) {
    longest_idle_hold = idle_hold_;
    memory_held_idle = has_shared_memory ? Value() : gpu[GpuField::mem_used];
    if (largest != nullptr && (holder.empty() || (*largest)[ProcessField::user].present())) {
      holder = in_words(*largest);
    }
  }
  if (largest != nullptr && owner.empty()) {
    owner = (*largest)[ProcessField::job].text_or((*largest)[ProcessField::user].text_or(""));
  }
}

void GpuHistory::add_users(const Gpu& gpu, const Progress* progress, double seconds) {
  const Process* const host = largest_of(gpu.processes.items, [&](const Process& process) {
    return progress != nullptr ? is_own(process, *progress) : computes(process);
  });
  if (host == nullptr) return;
  const Process* const other = largest_of(gpu.processes.items, [&](const Process& process) {
    return is_stranger_to(process, *host) && (progress == nullptr || !is_own(process, *progress));
  });
  shared_with_stranger.add(other != nullptr ? 1.0 : 0.0, seconds);
  if (other != nullptr && stranger.empty()) {
    stranger = in_words(*other) + " ran beside " + in_words(*host);
  }
}

void GpuHistory::note_start(const Gpu& gpu) {
  for (const Process& process : gpu.processes.items) pids_at_start_.insert(pid_of(process));
  memory_at_start_ = gpu[GpuField::mem_used];
}

// The command's work may be done by a process that is not its descendant, as under `docker run`,
// or by one that the driver lists under another PID, or not at all.
void GpuHistory::add_ownership(const Gpu& gpu, const Progress& progress) {
  if (!gpu.is(GpuState::ok)) return;
  was_listed = true;
  bool is_unexplained = gpu.processes.missing && gpu.processes.missing <= Reason::no_permission;
  for (const Process& process : gpu.processes.items) {
    had_own_process = had_own_process || is_own(process, progress);
    is_unexplained = is_unexplained || !pids_at_start_.contains(pid_of(process)) ||
                     !process[ProcessField::user].present();
  }
  const bool gained_memory =
      !has_shared_memory && number_or_zero(gpu[GpuField::mem_used]) >
                                number_or_zero(memory_at_start_) + memory_of_a_newcomer;
  const bool shows_life = gained_memory || number_or_zero(gpu[GpuField::gpu_util]) > 0;
  may_have_had_own_process =
      may_have_had_own_process || is_unexplained || (gpu.processes.items.empty() && shows_life);
}

GpuSummary GpuHistory::summary() const {
  const Value seconds_throttled =
      throttled.value().present() ? rounded(throttled.integral(), 1000) : throttled.value();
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
          .shares = std::nullopt};
}

}  // namespace gwatt::analysis
