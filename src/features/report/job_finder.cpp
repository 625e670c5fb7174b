#include "features/report/job_finder.hpp"

#include "features/report/holder_log.hpp"
#include "features/report/time_argument.hpp"
#include "lib/energy/power_split.hpp"
#include "lib/model/error.hpp"
#include "lib/text/quantities.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_candidates = 1000, max_candidates_shown = 20;

}  // namespace

void JobFinder::add(Tick tick) {
  require_times(tick.clock);
  if (!range_) range_ = range_of_ ? range_of_(tick.time, tick.clock) : Period{-HUGE_VAL, HUGE_VAL};
  const Period range = *range_;
  const bool restarts = tick.time <= range.begin;
  const bool was_listed = found_ && found_->seen.end == last_time_;
  if (restarts) found_.reset();
  for (const Gpu& gpu : tick.snapshot.gpus) {
    for (const Process& process : gpu.processes.items) {
      if (choice_.matches(gpu, process)) take(process, gpu.index(), tick, range);
      if (!found_ && tick.time >= range.begin && tick.time <= range.end)
        note_other(process, gpu.index(), tick.time);
    }
  }
  if (found_ && ((restarts && was_listed) || !std::isfinite(last_time_)))
    found_->was_there_before = true;
  // The reading before the range counts only for a job that goes on into it.
  if (found_ && found_->seen.end < std::min(range.begin, tick.time)) found_.reset();
  if (found_ && found_->seen.end == last_time_ && !tick.follows_gap)
    found_->next_reading = tick.time;
  last_time_ = tick.time;
}

void JobFinder::take(const Process& process, int gpu, const Tick& tick, const Period& range) {
  const double time = tick.time;
  const bool was_absent = found_ && found_->seen.end < last_time_;
  const bool is_new = !found_ || (choice_.pid && found_->seen.end < time &&
                                  reuses_pid(process, time, found_->process, was_absent));
  if (time > range.end && (is_new || was_absent)) return;
  FoundJob job = found_ ? std::move(*found_) : FoundJob();
  if (is_new) {
    const bool follows_another = found_ && job.seen.end >= range.begin;
    job.earlier_processes += follows_another ? 1 : 0;
    job.previous_process = std::exchange(job.process, holding_of(process, gpu, time));
    job.seen.begin = time;
    job.range = range;
    job.gpus.clear();
    job.was_there_before = false;
  }
  job.seen.end = job.process.end = time;
  job.next_reading.reset();
  job.usual_step = tick.usual_step;
  if (time <= range.end) job.gpus.insert(gpu);
  if (choice_.job && process[ProcessField::job] != job.process.job) job.has_several_jobs = true;
  found_ = std::move(job);
}

void JobFinder::note_other(const Process& process, int gpu, double time) {
  if (!energy::uses_gpu(process)) return;
  const auto has_room = [&](const auto& list, const auto& key) {
    if (list.contains(key)) return false;
    has_more_ = has_more_ || list.size() == max_candidates;
    return list.size() < max_candidates;
  };
  const std::string* const user = process[ProcessField::user].text();
  if (user != nullptr && has_room(users_, *user)) users_.insert(*user);
  const std::string* const job = process[ProcessField::job].text();
  if (job != nullptr && has_room(jobs_, *job)) jobs_.insert(*job);
  if (has_room(processes_, pid_of(process)))
    processes_[pid_of(process)] = holding_of(process, gpu, time);
  if (const auto known = processes_.find(pid_of(process)); known != processes_.end())
    known->second.end = time;
}

FoundJob JobFinder::finish() const {
  if (found_ && found_->seen.end >= found_->range.begin) {
    FoundJob job = *found_;
    if (!is_done()) job.file_end = last_time_;
    return job;
  }
  const bool is_part = range_ && (std::isfinite(range_->begin) || std::isfinite(range_->end));
  const std::string absence = std::string(is_part ? "that part of the file" : "the file") +
                              " has no " + choice_.in_words() + " on a GPU. ";
  if (processes_.empty()) {
    throw Error(Failure::absent,
                absence + "It lists no process at all. `gwatt record` writes a file that does");
  }
  std::vector<Holding> longest = mapped(processes_, [](const auto& entry) { return entry.second; });
  std::ranges::sort(longest, {},
                    [](const Holding& one) { return std::pair(-one.importance(), one.order()); });
  const auto described = [](const Holding& one) {
    return one.pid.present() && one.user.present()
               ? std::to_string(std::lround(one.pid.number_or(0))) + " (" + one.user.text_or("") +
                     ")"
               : std::to_string(std::lround(one.pid.number_or(0)));
  };
  std::vector<std::string> details;
  const auto add = [&](const std::string& option, std::vector<std::string> names) {
    details.push_back(
        option + ": " +
        (names.empty() ? "none" : text::listed(std::move(names), max_candidates_shown)));
  };
  add("--user", {users_.begin(), users_.end()});
  add("--job", {jobs_.begin(), jobs_.end()});
  add("--pid", mapped(longest, described));
  throw Error(Failure::absent, absence + (has_more_ ? "Among others, it has:" : "It has:"),
              details);
}

}  // namespace gwatt::app
