#include "lib/owners/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/os/duty_cycle_limiter.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

double number_of(const Value& value) { return value.number_or(0); }

double all_ticks(const ProcessStat& stat) {
  return number_of(stat.cpu_ticks) + number_of(stat.reaped_cpu_ticks);
}

double proportional_mib(unsigned pid) {
  const std::string sums = os::read_file(proc_directory(pid) + "/smaps_rollup").text_or("");
  const auto words = text::words(text::line_after(sums, "Pss:").value_or(""));
  return words.empty() ? 0 : text::parse_number(words.front()).value_or(0) / 1024;
}

bool starts_slurm_tasks(std::string_view program) { return program == "srun"; }

}  // namespace

// The members' proportional set size (PSS), which counts shared pages once. Reading it walks their
// page tables, and blocks on a process that is stuck.
struct ProcessTree::PssEstimate {
  std::atomic<bool> is_being_read = false;
  std::atomic<double> mebibytes = 0;
  /// This was the sum of the members' resident sizes at the last reading.
  double resident_mebibytes = 0;
  os::DutyCycleLimiter when_steady{500};
  os::DutyCycleLimiter when_growing{20};
};

ProcessTree::ProcessTree(unsigned root)
    : root_(root),
      root_is_self_(root == static_cast<unsigned>(getpid())),
      pss_(std::make_shared<PssEstimate>()) {
  if (const auto stat = root_is_self_ ? std::nullopt : read_stat(root)) members_[root] = {*stat};
}

void ProcessTree::find_members() {
  refresh_members();
  find_new_members();
}

std::vector<ProcessStat> ProcessTree::members() const {
  return mapped(members_, [](const auto& entry) { return entry.second.stat; });
}

bool ProcessTree::had(unsigned pid) const { return contains(exited_, pid); }

bool ProcessTree::has_program(bool (*is_wanted)(std::string_view)) const {
  return std::ranges::any_of(
      members_, [&](const auto& entry) { return is_wanted(entry.second.stat.short_name); });
}

ProcessTree::HostUsage ProcessTree::update() {
  find_members();
  const auto ticks_per_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  double ticks = exited_ticks_;
  for (const auto& [pid, member] : members_) ticks += all_ticks(member.stat);

  const os::Instant now = os::Clock::now();
  if (now - rate_at_ >= 200ms) {
    double max_ticks = 0;
    for (auto& [pid, member] : members_) {
      const double own = number_of(member.stat.cpu_ticks);
      max_ticks = std::max(max_ticks, own - std::exchange(member.rate_ticks, own));
    }
    const double seconds = os::to_seconds(now - rate_at_);
    if (rate_at_ != os::Instant()) busiest_ = rounded(100 * max_ticks / ticks_per_second / seconds);
    rate_at_ = now;
  }
  return {ticks / ticks_per_second, ram_used(), busiest_};
}

void ProcessTree::refresh_members() {
  std::vector<unsigned> gone;
  for (auto& [pid, member] : members_) {
    std::optional<ProcessStat> stat = read_stat(pid);
    if (stat && stat->start_ticks == member.stat.start_ticks) {
      member.stat = std::move(*stat);
      continue;
    }
    gone.push_back(pid);
    if ((!root_is_self_ || member.is_slurm_task) && !has(member.stat.parent))
      exited_ticks_ += all_ticks(member.stat);
  }
  constexpr std::size_t max_exited = 256;
  for (const unsigned pid : gone) {
    members_.erase(pid);
    exited_.push_back(pid);
    if (exited_.size() > max_exited) exited_.pop_front();
  }
}

// Each process of the machine is read only once.
void ProcessTree::find_new_members() {
  const std::string load = os::read_file("/proc/loadavg").text_or("");
  const std::string newest(text::trim(load.substr(load.rfind(' ') + 1)));
  // The scan is skipped if no process has started. Sandboxes always report 0 as the newest PID.
  if (std::exchange(newest_pid_, newest) == newest && newest.size() > 1) return;

  std::set<unsigned> non_members;
  StatsByParent by_parent;
  for (const std::string& name : os::list_directory("/proc")) {
    const auto pid = text::parse_integer<unsigned>(name);
    if (!pid || has(*pid)) continue;
    non_members.insert(*pid);
    const auto stat = non_members_.contains(*pid) ? std::nullopt : read_stat(*pid);
    if (stat && (!root_is_self_ || stat->parent != root_ || stat->short_name != "gwatt-probe")) {
      by_parent.emplace(stat->parent, *stat);
    }
  }
  non_members_ = std::move(non_members);
  add_descendants(by_parent);
  if (!task_variable_.empty() && has_program(starts_slurm_tasks)) add_slurm_tasks(by_parent);
}

void ProcessTree::add_descendants(const StatsByParent& by_parent) {
  std::vector<unsigned> parents;
  if (root_is_self_) parents.push_back(root_);
  for (const auto& [pid, member] : members_) parents.push_back(pid);
  for (std::size_t next = 0; next < parents.size(); ++next) {
    for (auto [child, end] = by_parent.equal_range(parents[next]); child != end; ++child) {
      const ProcessStat& stat = child->second;
      if (!members_.try_emplace(stat.pid, TreeMember{stat}).second) continue;
      non_members_.erase(stat.pid);
      parents.push_back(stat.pid);
    }
  }
}

void ProcessTree::add_slurm_tasks(const StatsByParent& by_parent) {
  for (const auto& [parent, stat] : by_parent) {
    if (read_stat(parent).value_or(ProcessStat()).short_name != "slurmstepd") continue;
    const std::string environment =
        os::read_file(proc_directory(stat.pid) + "/environ", 1U << 20U).text_or("");
    if (contains(text::split(environment, '\0'), task_variable_)) {
      members_.emplace(stat.pid, TreeMember{stat, 0, true});
      non_members_.erase(stat.pid);
      has_had_tasks_ = true;
    } else if (stat.short_name == "slurmstepd") {
      // A task has slurmstepd's name and environment until it calls exec, and is looked at again.
      non_members_.erase(stat.pid);
      newest_pid_.clear();
    }
  }
  add_descendants(by_parent);
}

Value ProcessTree::ram_used() {
  const double page_mib = static_cast<double>(sysconf(_SC_PAGESIZE)) / bytes_per_mib;
  double largest = 0;
  double all = 0;
  std::vector<unsigned> pids;
  for (const auto& [pid, member] : members_) {
    const double resident = number_of(member.stat.resident_pages) * page_mib;
    largest = std::max(largest, resident);
    all += resident;
    pids.push_back(pid);
  }
  PssEstimate& shared = *pss_;
  const bool others_matter = all > 1.02 * largest + 4;
  if (others_matter && !shared.is_being_read &&
      (all > 1.05 * shared.resident_mebibytes ? shared.when_growing : shared.when_steady)
          .is_due()) {
    shared.resident_mebibytes = all;
    shared.is_being_read = true;
    blocking_calls_.post([state = pss_, pids] {
      double total = 0;
      state->when_steady.run([&] {
        state->when_growing.run([&] {
          for (const unsigned pid : pids) total += proportional_mib(pid);
        });
      });
      state->mebibytes = total;
      state->is_being_read = false;
    });
    blocking_calls_.wait(os::Clock::now() + 5ms);
  }
  return rounded(std::max(largest, std::min(shared.mebibytes.load(), all)));
}

}  // namespace gwatt
