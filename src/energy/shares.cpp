#include "energy/shares.hpp"

#include <algorithm>

#include "text/unicode.hpp"

namespace gwatt::energy {
namespace {

using enum ProcessField;

constexpr std::size_t most_processes = 512;
constexpr std::size_t longest_command = 1000;

double activity_of(const Process& process) {
  return within(process[gpu_util], 0, 1e4).number().value_or(0);
}

}  // namespace

std::vector<Value> shares_of_processes(const Gpu& gpu) {
  const std::vector<Process>& listed = gpu.processes.items;
  const auto busy = gpu[GpuField::gpu_util].number();
  std::vector<Value> shares(listed.size(), 0.0);
  if (busy == 0.0) return shares;
  double activity = 0;
  for (const Process& process : listed) activity += activity_of(process);
  const bool has_one_worker =
      busy && !gpu.processes.missing && std::ranges::count_if(listed, computes) == 1;
  // The two are sampled apart, so only a wide difference tells of work by someone unlisted.
  const bool explains_it = !gpu.processes.missing && activity >= busy.value_or(0) / 2;
  const double whole = explains_it ? activity : std::max(activity, busy.value_or(100));
  for (std::size_t i = 0; i < listed.size(); ++i) {
    if (activity == 0 && has_one_worker) {
      shares[i] = computes(listed[i]) ? 1.0 : 0.0;
    } else if (!listed[i][gpu_util].present()) {
      shares[i] = listed[i][gpu_util];
    } else if (activity > 0) {
      shares[i] = activity_of(listed[i]) / whole;
    }
  }
  return shares;
}

void ShareBook::add(const Gpu& gpu, double seconds, const std::vector<unsigned>& own_pids) {
  const double joules = std::max(gpu[GpuField::power].number().value_or(0), 0.0) * seconds;
  if (joules <= 0) return;
  total_ += joules;
  if (gpu[GpuField::gpu_util].number() == 0.0) idle_ += joules;
  const std::vector<Process>& listed = gpu.processes.items;
  const std::vector<Value> shares = shares_of_processes(gpu);
  for (std::size_t i = 0; i < listed.size(); ++i) {
    credit(listed[i], joules * shares[i].number().value_or(0), own_pids);
  }
  if (by_pid_and_command_.size() > 2 * std::max(most_processes, listed.size())) drop_the_smallest();
}

void ShareBook::credit(const Process& process, double joules,
                       const std::vector<unsigned>& own_pids) {
  if (joules <= 0) return;
  const std::string line(text::utf8_prefix(process[command].text_or(""), longest_command));
  // A process that is ending has lost its command, and is still the same.
  auto entry = by_pid_and_command_.lower_bound({pid_of(process), line});
  if (entry == by_pid_and_command_.end() || entry->first.first != pid_of(process) ||
      (!line.empty() && entry->first.second != line)) {
    entry = by_pid_and_command_.try_emplace(entry, {pid_of(process), line});
  }
  ProcessShare& share = entry->second;
  share.pid = process[pid];
  offer(share.user, process[user]);
  offer(share.command, line.empty() ? process[command] : line);
  offer(share.job, process[job]);
  share.own = share.own || std::ranges::binary_search(own_pids, pid_of(process));
  share.energy += joules;
}

// Their energy becomes unattributed.
void ShareBook::drop_the_smallest() {
  std::vector<double> sizes;
  sizes.reserve(by_pid_and_command_.size());
  for (const auto& [key, share] : by_pid_and_command_) sizes.push_back(share.energy);
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
  std::ranges::nth_element(sizes, middle);
  std::size_t left_to_drop = sizes.size() / 2;
  std::erase_if(by_pid_and_command_, [&](const auto& entry) {
    if (entry.second.energy > *middle || left_to_drop == 0) return false;
    --left_to_drop;
    return true;
  });
}

Shares ShareBook::divide(double joules) const {
  // Rounded down to a microjoule, so that the remainder is never negative.
  const auto part = [&](double counted) {
    return total_ > 0 ? std::floor(joules * std::min(counted / total_, 1.0) * 1e6 + 1e-3) / 1e6 : 0;
  };
  Shares shares{part(idle_), joules - part(idle_), {}, {}};
  for (const auto& [key, counted] : by_pid_and_command_) {
    ProcessShare& share = shares.processes.emplace_back(counted);
    share.energy = part(counted.energy);
    shares.unattributed -= share.energy;
    if (const std::string* const name = share.job.text()) shares.jobs[*name] += share.energy;
  }
  shares.unattributed = std::max(std::round(shares.unattributed * 1e6) / 1e6, 0.0);
  std::ranges::sort(shares.processes, {}, [](const ProcessShare& share) {
    return std::pair(-share.energy, share.pid.number());
  });
  return shares;
}

}  // namespace gwatt::energy
