#include "lib/energy/shares.hpp"

#include "lib/energy/power_split.hpp"
#include "lib/energy/sensor_history.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::energy {
namespace {

constexpr std::size_t max_processes = 512;
constexpr std::size_t max_command_bytes = 1000;

double size_of(const ProcessShare& share) { return share.energy + share.idle_energy; }

// A program that shows its progress in its title keeps the name that it had first.
void update_command(const Value& title, Value& command) {
  const std::string* const line = title.text();
  if (line == nullptr) return fill_if_absent(command, title);
  if (!command.present() || (!text::names_script(*command.text()) && text::names_script(*line)))
    command = std::string(text::utf8_prefix(*line, max_command_bytes));
}

}  // namespace

void ShareAccumulator::add(const Gpu& gpu, double time, double seconds, const JobPids& job) {
  const double joules = plausible_power(gpu).number_or(0) * seconds;
  if (joules <= 0) return;
  total_ += joules;
  const PowerSplit split(gpu);
  if (split.is_idle()) idle_ += joules;
  const std::vector<Process>& listed = gpu.processes.items;
  for (std::size_t i = 0; i < listed.size(); ++i) {
    const Process& process = listed[i];
    if (!uses_gpu(process)) continue;
    ProcessShare& share = share_of(process, time);
    share.pid = process[ProcessField::pid];
    fill_if_absent(share.user, process[ProcessField::user]);
    fill_if_absent(share.job, process[ProcessField::job]);
    update_command(process[ProcessField::command], share.command);
    share.own = share.own || job.may_have(pid_of(process));
    (split.is_idle() ? share.idle_energy : share.energy) += joules * split.share_of(i).number_or(0);
  }
  last_time_ = time;
  if (by_pid_.size() > 2 * std::max(max_processes, listed.size())) drop_smallest_half();
}

ProcessShare& ShareAccumulator::share_of(const Process& process, double time) {
  const auto is_successor = [&](const ProcessEntry& latest) {
    if (process[ProcessField::age].present()) return started_since(process, time, latest.last_seen);
    // In a log without ages, a new process shows only as a PID that returns with another command.
    const std::string* const command = process[ProcessField::command].text();
    return latest.last_seen < last_time_ && command != nullptr && latest.share.command.present() &&
           !command->starts_with(*latest.share.command.text());
  };
  auto [first, entry] = by_pid_.equal_range(pid_of(process));
  if (first == entry || is_successor(std::prev(entry)->second)) {
    entry = by_pid_.emplace_hint(entry, pid_of(process), ProcessEntry());
  } else {
    --entry;
  }
  entry->second.last_seen = time;
  return entry->second.share;
}

// The work of the dropped processes becomes unattributed.
void ShareAccumulator::drop_smallest_half() {
  auto sizes = mapped(by_pid_, [](const auto& entry) { return size_of(entry.second.share); });
  const auto middle = sizes.begin() + static_cast<std::ptrdiff_t>(sizes.size() / 2);
  std::ranges::nth_element(sizes, middle);
  std::size_t left_to_drop = sizes.size() / 2;
  std::erase_if(by_pid_, [&](const auto& entry) {
    if (size_of(entry.second.share) > *middle || left_to_drop == 0) return false;
    --left_to_drop;
    return true;
  });
}

EnergyShares ShareAccumulator::divide(double joules) const {
  // Each part is rounded down to a microjoule, so that the remainder is never negative.
  const auto part = [&](double counted) {
    return total_ > 0 ? std::floor(joules * std::min(counted / total_, 1.0) * 1e6 + 1e-3) / 1e6 : 0;
  };
  EnergyShares shares{part(idle_), joules - part(idle_), {}, {}};
  for (const auto& [pid, entry] : by_pid_) {
    if (size_of(entry.share) <= 0) continue;
    ProcessShare& share = shares.processes.emplace_back(entry.share);
    share.energy = part(share.energy);
    share.idle_energy = part(share.idle_energy);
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
