#include "features/govern/governor.hpp"

#include "features/govern/distributed_job.hpp"
#include "lib/monitor/demo_job.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

constexpr double seconds_until_restoring = 2, seconds_until_retry = 60,
                 seconds_until_explaining = 120;
constexpr std::size_t max_governor_notes = 10;

std::string bound_in_words(const GovernorBounds& bounds, bool is_server) {
  std::vector<std::string> parts;
  if (bounds.max_slowdown)
    parts.push_back(text::format_number(std::round(*bounds.max_slowdown * 1e4) / 100) + "% slower");
  if (bounds.max_latency && is_server) parts.push_back(text::duration(*bounds.max_latency));
  return text::join(parts, " and ");
}

}  // namespace

Governor::Governor(const MonitorSettings& settings, bool gpus_are_named,
                   const GovernorOptions& options, std::function<double()> now)
    : settings_(settings),
      options_(options),
      now_(std::move(now)),
      reader_({options.counter, gpus_are_named,
               options.overrides || has_simulated_processes(settings)}),
      controller_(options.bounds),
      started_at_(now_()) {}

void Governor::take(const std::vector<Tick>& ticks) {
  try {
    for (const Tick& tick : ticks) read(tick);
    if (restore_due_) return now_() >= *restore_due_ ? let_go() : void();
    if (gpus_) gpus_->renew();
    ticks.empty() ? apply({}) : act();
  } catch (const Error& error) {
    refuse(error);
  } catch (const std::exception& error) {
    refuse(Error(Failure::failed, error.what()));
  }
}

void Governor::read(const Tick& tick) {
  JobReading reading = reader_.add(tick);
  reading.begins_anew = std::exchange(begins_anew_, false) || reading.begins_anew;
  reading.is_blocked = reading.is_blocked || restore_due_ || reading.time < refused_until_;
  controller_.add(reading);
}

void Governor::act() {
  if (!reader_.obstacle().empty()) {
    let_go();
    return note("the settings are left alone while " + reader_.obstacle());
  }
  if (gpus_ && leased_ != reader_.gpus()) let_go();
  if (restore_due_ || now_() < refused_until_) return;
  if (!controller_.has_measured()) {
    if (now_() > started_at_ + seconds_until_explaining && !std::exchange(has_explained_, true))
      warn("nothing is changed so far: " + why_nothing_is_measured());
    return;
  }
  if (!gpus_) take_gpus();
  apply(controller_.wanted());
}

void Governor::take_gpus() {
  for (const unsigned pid : reader_.pids()) {
    if (const std::string why = why_rank_is_refused(variables_of(pid)); !why.empty())
      throw Error(Failure::usage, why);
  }
  const std::string bound = bound_in_words(options_.bounds, reader_.progress().is_server());
  if (bound.empty())
    throw Error(Failure::usage, "--max-latency is for a server. Give this job --max-slowdown");
  leased_ = reader_.gpus();
  gpus_ = std::make_unique<GovernedGpus>(
      settings_, GpuSelection(text::join(mapped(leased_, text::format_number), ",")),
      options_.overrides);
  controller_.set_axes(gpus_->axes());
  has_governed_ = true;
  warn("governing GPU " + text::number_ranges(leased_) + " by " +
       reader_.progress().title().value_or("") + ", at most " + bound);
}

void Governor::apply(const control::SettingValues& setting) {
  if (!gpus_ || setting == in_force_) return;
  if (gpus_->hold(setting)) return controller_.note_in_force(in_force_ = setting, now_());
  controller_.set_axes(gpus_->axes());
  begins_anew_ = true;
}

void Governor::let_go() {
  if (!gpus_) return;
  try {
    gpus_->release();
  } catch (const Error& error) {
    restore_due_ = now_() + seconds_until_restoring;
    return note(error.what());
  }
  if (std::exchange(restore_due_, {})) note("the settings have been put back after all");
  gpus_.reset();
  controller_.set_axes({});
  controller_.note_in_force(in_force_ = {}, now_());
}

// Another user's process, lease or reservation may end. Any other failure would only come again.
void Governor::refuse(const Error& error) {
  const bool may_end = error.failure() == Failure::absent;
  refused_until_ = may_end ? now_() + seconds_until_retry : HUGE_VAL;
  let_go();
  note((may_end ? "the settings are left alone for now: " : "the job goes on at the default: ") +
       std::string(error.what()));
  for (const std::string& line : error.details()) warn(line);
}

void Governor::note(const std::string& sentence) {
  if (notes_.size() == max_governor_notes || contains(notes_, sentence)) return;
  notes_.push_back(sentence);
  warn(sentence);
}

bool Governor::finish() {
  let_go();
  if (!has_governed_ && notes_.empty()) notes_.push_back(why_nothing_is_measured());
  return !restore_due_;
}

std::string Governor::why_nothing_is_measured() const {
  const ProgressReader& progress = reader_.progress();
  const std::set<std::string> names = progress.names();
  if (!progress.title() && !names.empty()) {
    return "no counter " + (options_.counter ? "named " + *options_.counter + " " : "") +
           "shows the job's progress. --counter takes one of: " +
           text::join({names.begin(), names.end()}, ", ");
  }
  if (!progress.title()) {
    return "the job gives no sign of progress. gwatt finds the steps of PyTorch and of tqdm in a "
           "command that it starts, and the tokens of an inference server whose metrics are on. "
           "Other work can be counted with gwatt's library, or read with --scrape";
  }
  if (reader_.gpus().empty()) return "none of the job's processes is on a GPU";
  if (!reader_.energy_scope().present()) return "the energy of the job's GPUs cannot be read";
  return progress.is_server() ? "the server has not been busy for long enough to be measured"
                              : "the job has made too few steps to be measured";
}

GovernorReport Governor::report() const {
  GovernorReport report{now_(), reader_.gpus()};
  controller_.fill(report);
  report.counter = unless_empty(reader_.progress().title().value_or(""));
  report.energy_scope = reader_.energy_scope();
  append_all(report.notes, notes_);
  return report;
}

}  // namespace gwatt::app
