#include "features/report/job_report.hpp"

#include "features/report/ending_watch.hpp"
#include "features/report/findings.hpp"
#include "features/report/job_finder.hpp"
#include "lib/model/error.hpp"
#include "lib/text/quantities.hpp"
#include "pipeline/privacy.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

// Turns a machine's ticks into those that `gwatt run` would have recorded of the job.
class ChosenJobSink : public Sink {
 public:
  ChosenJobSink(const JobChoice& choice, const FoundJob& job, const Summarizer::Options& options)
      : choice_(&choice),
        job_(&job),
        own_user_(options.own_user),
        summarizer_(options),
        ending_(job) {}

  void add(Tick tick) override {
    if (tick.time > job_->file_end) return;
    keep_own_gpus(tick);
    Progress progress;
    progress.time = tick.time;
    progress.job = pids_in(tick);
    ending_.add(tick, progress.job);
    if (summarizer_.is_done()) return;
    if (own_user_) shorten_others_commands(tick.snapshot.gpus, *own_user_);
    tick.run_events.emplace_back(std::move(progress));
    summarizer_.add(std::move(tick));
  }

  [[nodiscard]] bool is_done() const override { return summarizer_.is_done() && ending_.is_done(); }

  Summarizer& summarizer() { return summarizer_; }
  EndingWatch& ending() { return ending_; }

 private:
  // Of a recorded run only the power samples stay, since the rest is about its own command.
  void keep_own_gpus(Tick& tick) const {
    const auto is_others = [&](int gpu) { return !job_->gpus.contains(gpu); };
    std::erase_if(tick.snapshot.gpus, [&](const Gpu& gpu) { return is_others(gpu.index()); });
    std::erase_if(tick.snapshot.events, [&](const XidEvent& xid) { return is_others(xid.gpu); });
    std::erase_if(tick.run_events, [](const RunEvent& event) {
      return !std::holds_alternative<PowerSample>(event);
    });
    for (RunEvent& event : tick.run_events) {
      std::erase_if(std::get<PowerSample>(event).gpus,
                    [&](const GpuSample& gpu) { return is_others(gpu.gpu); });
    }
  }

  // Outside the job's time, its PID may be another process's.
  [[nodiscard]] JobPids pids_in(const Tick& tick) const {
    if (tick.time < job_->seen.begin || tick.time > job_->seen.end) return {};
    std::set<unsigned> pids;
    for (const Gpu& gpu : tick.snapshot.gpus) {
      for (const Process& process : gpu.processes.items) {
        if (choice_->matches(gpu, process)) pids.insert(pid_of(process));
      }
    }
    return {{pids.begin(), pids.end()}};
  }

  const JobChoice* choice_;
  const FoundJob* job_;
  std::optional<std::string> own_user_;
  Summarizer summarizer_;
  EndingWatch ending_;
};

std::string chosen_job_name(JobChoice choice, const FoundJob& job) {
  if (!choice.user && job.process.user.present()) choice.user = job.process.user.text_or("");
  return choice.in_words();
}

void add_job_notes(const FoundJob& job, bool leaves_out_absences, Summary& summary) {
  std::vector<std::string>& notes = summary.notes;
  if (job.earlier_processes > 0) {
    const Holding& previous = job.previous_process;
    notes.push_back(std::to_string(job.earlier_processes + 1) +
                    " processes had this PID, and this is the last. The one before" +
                    (previous.user.present() ? ", of " + previous.user.text_or("") + "," : "") +
                    (summary.start.present() ? " was last seen at " + local_time(previous.end)
                                             : " is left out") +
                    ". --until chooses an earlier one");
  }
  if (job.crosses_start())
    notes.emplace_back("It was there from the start, so what it used before is not counted");
  if (job.seen.begin == job.seen.end)
    notes.emplace_back("Only one reading lists it, which gives neither its time nor its energy");
  if (leaves_out_absences) {
    notes.emplace_back(
        "Its energy leaves out the times when it had no process on a GPU. Each GPU's own "
        "figures and findings are of the whole time");
  }
}

}  // namespace

Summary summarize_job(const JobChoice& choice, Summarizer::Options options,
                      const FileReading& read) {
  JobFinder finder(choice, options.range);
  read(finder, /*warns=*/false);
  const FoundJob job = finder.finish();
  const Period period{std::max(job.seen.begin, job.range.begin),
                      std::min(job.seen.end, job.range.end)};
  options.range = [period](double /*first_time*/, const ClockQuality& /*clock*/) { return period; };
  options.gpus_are_named = false;
  options.leaves_out_absences = !choice.pid && (!choice.job || job.has_several_jobs);
  if (job.seen.end <= job.range.end) options.xids_until = job.next_reading.value_or(-HUGE_VAL);

  ChosenJobSink sink(choice, job, options);
  const InputRemarks remarks = read(sink, /*warns=*/true);
  std::optional<Summary> summary = sink.summarizer().finish(remarks);
  if (!summary)
    throw Error(Failure::failed, "the file changed while it was read. Report a copy of it");
  summary->chosen_job = {chosen_job_name(choice, job), options.leaves_out_absences,
                         sink.ending().finish(period.begin), job.crosses_start()};
  if (options.leaves_out_absences) drop_single_job_findings(summary->findings);
  add_job_notes(job, options.leaves_out_absences, *summary);
  if (job.seen.begin == job.seen.end)
    summary->measurement.job = summary->measurement.used = {Reason::pending, Reason::pending};
  return std::move(*summary);
}

}  // namespace gwatt::app
