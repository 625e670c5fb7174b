#include "pipeline/progress/running_jobs.hpp"

namespace gwatt::app {
namespace {

bool have_a_source_in_common(const JobCounters& one, const JobCounters& other) {
  return std::ranges::find_first_of(one.counters, other.counters, {}, &CounterTotal::source,
                                    &CounterTotal::source) != one.counters.end();
}

}  // namespace

void RunningJobs::add_counters(std::vector<JobCounters> readings, double time) {
  std::map<unsigned, JobCounters*> owners;
  std::vector<JobCounters*> distinct;
  for (JobCounters& reading : readings) {
    const auto known =
        std::ranges::find_if(reading.pids, [&](unsigned pid) { return owners.contains(pid); });
    JobCounters* owner = &reading;
    if (known != reading.pids.end() && reading.root_pid != 0 &&
        !have_a_source_in_common(*owners.at(*known), reading)) {
      owner = owners.at(*known);
      append_all(owner->counters, reading.counters);
      append_all(owner->gauges, reading.gauges);
    } else {
      distinct.push_back(owner);
    }
    for (const unsigned pid : reading.pids) owners.try_emplace(pid, owner);
  }
  ids_.clear();
  for (const auto& [pid, owner] : owners) ids_[pid] = owner->id;
  std::map<std::string, JobRates> before = std::exchange(jobs_, {});
  for (JobCounters* const reading : distinct) {
    jobs_.insert(before.extract(reading->id));
    JobRates& job = jobs_[reading->id];
    job.add(std::move(*reading), time);
  }
}

void RunningJobs::add_energy(const Gpu& gpu, const energy::PowerSplit& split, const Value& joules) {
  std::map<std::string_view, std::vector<std::size_t>> by_job;
  for (std::size_t i = 0; i < gpu.processes.items.size(); ++i) {
    if (const auto id = ids_.find(pid_of(gpu.processes.items[i])); id != ids_.end())
      by_job[id->second].push_back(i);
  }
  for (const auto& [id, members] : by_job)
    jobs_.at(std::string(id)).spent.add(energy::part_of(joules, split.share_of(members)));
}

void RunningJobs::add_unknown_energy(unsigned pid) {
  if (const auto id = ids_.find(pid); id != ids_.end())
    jobs_.at(id->second).spent.add(Reason::error);
}

const JobRates* RunningJobs::job_of(unsigned pid) const {
  const auto id = ids_.find(pid);
  return id != ids_.end() ? &jobs_.at(id->second) : nullptr;
}

}  // namespace gwatt::app
