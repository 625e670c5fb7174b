#include "features/report/holder_log.hpp"

#include "features/report/condense.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/energy/shares.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_holdings_per_gpu = 200;

Value program_of(const Process& process) {
  constexpr std::size_t max_bytes = 100;
  const Value& command = process[ProcessField::command];
  if (command.text() == nullptr) return command;
  return std::string(text::utf8_prefix(text::short_command(*command.text()), max_bytes));
}

// A process's user or command may be read only some ticks after it appears.
void update_holding(Holding& holding, const Process& process, double time) {
  holding.end = time;
  if (!holding.user.present()) holding.user = process[ProcessField::user];
  if (!holding.job.present()) holding.job = process[ProcessField::job];
  if (!holding.program.present()) holding.program = program_of(process);
}

}  // namespace

bool lacks_process_list(const Gpu& gpu) {
  return gpu.processes.items.empty() && gpu.processes.missing &&
         gpu.processes.missing != Reason::asleep;
}

Holding holding_of(const Process& process, int gpu, double time) {
  Holding holding;
  holding.begin = time;
  holding.gpu = gpu;
  holding.pid = process[ProcessField::pid];
  update_holding(holding, process, time);
  return holding;
}

bool reuses_pid(const Process& process, double time, const Holding& earlier, bool was_absent) {
  if (process[ProcessField::age].present())
    return energy::started_since(process, time, earlier.end);
  const auto differ = [](const Value& one, const Value& other) {
    return one.present() && other.present() && one != other;
  };
  return differ(process[ProcessField::user], earlier.user) ||
         differ(process[ProcessField::job], earlier.job) ||
         (was_absent && differ(program_of(process), earlier.program));
}

void HolderLog::add(const Tick& tick, const Period& range) {
  if (last_time_ > range.end) return;
  range_ = range;
  for (const Gpu& gpu : tick.snapshot.gpus) {
    if (!lacks_process_list(gpu)) add(gpu, tick.time);
  }
  last_time_ = tick.time;
}

void HolderLog::add(const Gpu& gpu, double time) {
  std::map<unsigned, Holding>& open = open_[gpu.index()];
  for (const Process& process : gpu.processes.items) {
    if (!energy::holds_gpu(process)) continue;
    const auto [entry, is_new] = open.try_emplace(pid_of(process));
    Holding& holding = entry->second;
    if (!is_new &&
        (holding.end == time || !reuses_pid(process, time, holding, holding.end < last_time_))) {
      update_holding(holding, process, time);
      continue;
    }
    if (!is_new) close(holding);
    holding = holding_of(process, gpu.index(), time);
    holding.begins_earlier = !std::isfinite(last_time_);
  }
  std::erase_if(open, [&](const auto& entry) {
    if (entry.second.end < time) close(entry.second);
    return entry.second.end < time;
  });
}

void HolderLog::close(Holding holding) {
  if (holding.end < range_.begin || holding.begin > range_.end) return;
  holding.begins_earlier = holding.begins_earlier || holding.begin < range_.begin;
  holding.ends_later = holding.ends_later || holding.end > range_.end;
  holding.begin = std::max(holding.begin, range_.begin);
  holding.end = std::min(holding.end, range_.end);
  CondensedList<Holding>& list = closed_[holding.gpu];
  add_bounded(list, std::move(holding), max_holdings_per_gpu);
}

std::map<int, CondensedList<Holding>> HolderLog::finish(double origin) {
  for (auto& [gpu, open] : open_) {
    for (auto& [pid, holding] : open) {
      holding.ends_later = true;
      close(std::move(holding));
    }
  }
  for (auto& [gpu, list] : closed_) finish_list(list, max_holdings_per_gpu, origin);
  return std::move(closed_);
}

}  // namespace gwatt::app
