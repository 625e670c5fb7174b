#include "lib/owners/process_tree.hpp"

#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/os/file.hpp"
#include "lib/os/ration.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using namespace std::chrono_literals;

double number_of(const Value& value) { return value.number().value_or(0); }

double all_ticks(const ProcessStat& stat) {
  return number_of(stat.cpu_ticks) + number_of(stat.reaped_cpu_ticks);
}

double proportional_mib(unsigned pid) {
  const std::string sums = os::read_file(proc_directory(pid) + "/smaps_rollup").text_or("");
  const auto words = text::words(text::line_after(sums, "Pss:").value_or(""));
  return words.empty() ? 0 : text::parse_number(words.front()).value_or(0) / 1024;
}

}  // namespace

// Finding out what forks share walks their page tables, and blocks on one that is stuck.
struct ProcessTree::SharedMemory {
  std::atomic<bool> is_being_read = false;
  std::atomic<double> mebibytes = 0;
  double resident_mebibytes = 0;  ///< The members' plain sum at that time.
  os::Ration when_steady{500};
  os::Ration when_growing{20};
};

ProcessTree::ProcessTree(unsigned root)
    : root_(root),
      root_is_self_(root == static_cast<unsigned>(getpid())),
      shared_memory_(std::make_shared<SharedMemory>()) {
  if (const auto stat = root_is_self_ ? std::nullopt : read_stat(root)) members_[root] = {*stat};
}

void ProcessTree::find_members() {
  renew_members();
  find_newcomers();
}

bool ProcessTree::had(unsigned pid) const { return std::ranges::count(departed_, pid) > 0; }

bool ProcessTree::has_program(bool (*is_wanted)(std::string_view)) const {
  return std::ranges::any_of(
      members_, [&](const auto& entry) { return is_wanted(entry.second.stat.short_name); });
}

ProcessTree::Usage ProcessTree::update() {
  find_members();
  const auto ticks_a_second = static_cast<double>(sysconf(_SC_CLK_TCK));
  double ticks = departed_ticks_;
  for (const auto& [pid, member] : members_) ticks += all_ticks(member.stat);

  const os::Instant now = os::Clock::now();
  if (now - rate_at_ >= 200ms) {
    double most = 0;
    for (auto& [pid, member] : members_) {
      const double own = number_of(member.stat.cpu_ticks);
      most = std::max(most, own - std::exchange(member.rate_ticks, own));
    }
    const double seconds = os::to_seconds(now - rate_at_);
    if (rate_at_ != os::Instant()) busiest_ = rounded(100 * most / ticks_a_second / seconds);
    rate_at_ = now;
  }
  return {ticks / ticks_a_second, ram_used(), busiest_};
}

void ProcessTree::renew_members() {
  std::vector<unsigned> gone;
  for (auto& [pid, member] : members_) {
    std::optional<ProcessStat> stat = read_stat(pid);
    if (stat && stat->start_ticks == member.stat.start_ticks) {
      member.stat = std::move(*stat);
      continue;
    }
    gone.push_back(pid);
    if (!root_is_self_ && !has(member.stat.parent)) departed_ticks_ += all_ticks(member.stat);
  }
  constexpr std::size_t max_departed = 256;
  for (const unsigned pid : gone) {
    members_.erase(pid);
    departed_.push_back(pid);
    if (departed_.size() > max_departed) departed_.pop_front();
  }
}

// Each process of the machine is looked at once.
void ProcessTree::find_newcomers() {
  const std::string load = os::read_file("/proc/loadavg").text_or("");
  const std::string newest(text::trim(load.substr(load.rfind(' ') + 1)));
  // Sandboxes give 0 there.
  if (std::exchange(newest_pid_, newest) == newest && newest.size() > 1) return;

  std::set<unsigned> outsiders;
  std::multimap<unsigned, ProcessStat> by_parent;
  for (const std::string& name : os::list_directory("/proc")) {
    const auto pid = text::parse_integer<unsigned>(name);
    if (!pid || has(*pid)) continue;
    outsiders.insert(*pid);
    const auto stat = outsiders_.contains(*pid) ? std::nullopt : read_stat(*pid);
    if (stat && (!root_is_self_ || stat->parent != root_ || stat->short_name != "gwatt-probe")) {
      by_parent.emplace(stat->parent, *stat);
    }
  }
  std::vector<unsigned> parents;
  if (root_is_self_) parents.push_back(root_);
  for (const auto& [pid, member] : members_) parents.push_back(pid);
  for (std::size_t next = 0; next < parents.size(); ++next) {
    for (auto [child, end] = by_parent.equal_range(parents[next]); child != end; ++child) {
      const ProcessStat& stat = child->second;
      if (!members_.try_emplace(stat.pid, Member{stat}).second) continue;
      outsiders.erase(stat.pid);
      parents.push_back(stat.pid);
    }
  }
  outsiders_ = std::move(outsiders);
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
  SharedMemory& shared = *shared_memory_;
  const bool others_matter = all > 1.02 * largest + 4;
  if (others_matter && !shared.is_being_read &&
      (all > 1.05 * shared.resident_mebibytes ? shared.when_growing : shared.when_steady)
          .is_due()) {
    shared.resident_mebibytes = all;
    shared.is_being_read = true;
    errands_.post([state = shared_memory_, pids] {
      double total = 0;
      state->when_steady.spend([&] {
        state->when_growing.spend([&] {
          for (const unsigned pid : pids) total += proportional_mib(pid);
        });
      });
      state->mebibytes = total;
      state->is_being_read = false;
    });
    errands_.wait(os::Clock::now() + 5ms);
  }
  return rounded(std::max(largest, std::min(shared.mebibytes.load(), all)));
}

}  // namespace gwatt
