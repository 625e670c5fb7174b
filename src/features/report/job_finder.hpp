// Finds when and on which GPUs a chosen job appears in a file.
#pragma once

#include <functional>
#include <set>

#include "features/report/activity.hpp"
#include "features/report/job_choice.hpp"
#include "features/report/periods.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

struct FoundJob {
  /// These are its first and last readings. They lie outside `range` if the job crosses its edges.
  Period seen;
  Period range;  ///< This is the part of the file that the user chose.
  std::set<int> gpus;
  Holding process;                ///< This is its first process.
  bool has_several_jobs = false;  ///< Its processes are of more than one batch job.
  /// It was at the file's first reading, or at one before the range.
  bool was_there_before = false;
  std::optional<double> next_reading;  ///< This reading follows the job's last without a gap.
  double usual_step = 0;
  std::size_t earlier_processes = 0;  ///< This many other processes had the chosen PID before.
  Holding previous_process;           ///< This is the last of those.
  /// This is the file's last reading, if it was read that far. A writer may have added more since.
  double file_end = HUGE_VAL;

  [[nodiscard]] bool crosses_start() const { return seen.begin < range.begin || was_there_before; }
};

/// The sink for the first reading of the file. Of several processes with the chosen PID, it finds
/// the last that is in the range. REQUIRES: a Normalizer has stamped the ticks.
class JobFinder : public Sink {
 public:
  /// See Summarizer::Options::range.
  using RangeOf = std::function<Period(double first_time, const ClockQuality& clock)>;

  JobFinder(JobChoice choice, RangeOf range_of)
      : choice_(std::move(choice)), range_of_(std::move(range_of)) {}

  /// Throws Error for a file without times.
  void add(Tick tick) override;
  [[nodiscard]] bool is_done() const override { return range_ && last_time_ > range_->end; }

  /// Throws Error if the job is not there, with a list of what is.
  [[nodiscard]] FoundJob finish() const;

 private:
  void take(const Process& process, int gpu, const Tick& tick, const Period& range);
  void note_other(const Process& process, int gpu, double time);

  JobChoice choice_;
  RangeOf range_of_;
  std::optional<Period> range_;
  double last_time_ = -HUGE_VAL;
  std::optional<FoundJob> found_;
  std::set<std::string> users_, jobs_;
  std::map<unsigned, Holding> processes_;
  bool has_more_ = false;  ///< The three lists above are full, and lack something.
};

}  // namespace gwatt::app
