#include "pipeline/progress/hang_watch.hpp"

#include <numeric>
#include <set>

#include "lib/energy/power_split.hpp"
#include "lib/energy/sensor_history.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr double min_hang_seconds = 20, min_hang_seconds_without_counters = 60;
constexpr double min_resumed_hang_seconds = 120;
constexpr std::size_t remembered_waits = 8;
// The ranks come to a halt within this time of each other.
constexpr double halt_spread_seconds = 10;

std::string state_in_words(const Gpu* gpu, bool is_member) {
  if (gpu == nullptr || gpu->is(GpuState::lost) || gpu->is(GpuState::stalled))
    return "not answering";
  if (!is_member) return "left by its process";
  const auto watts = energy::plausible_power(*gpu).number();
  return text::percent((*gpu)[GpuField::gpu_util].number_or(0) / 100) + " busy" +
         (watts ? " at " + text::format_fixed(*watts, 0) + " W" : "");
}

bool is_longer(const std::optional<Hang>& one, const std::optional<Hang>& other) {
  return one && (!other || one->seconds > other->seconds);
}

}  // namespace

std::string Hang::in_words() const {
  std::string words =
      "For " + text::duration(seconds) + ", " + text::gpu_ranges(waiting) +
      " stayed fully busy at only " + text::format_fixed(watts, 0) + " W, " +
      (has_counters ? "and the job's counters stood still." : "with no sign of work.");
  if (!differing.empty()) {
    words += " " + text::gpu_ranges(differing) +
             (differing.size() == 1 ? " differs: " : " differ, the first ") + difference + ".";
  }
  return has_resumed ? words + " Then the job went on." : words;
}

std::optional<GpuJob> job_without_counters(const Gpu& gpu) {
  using enum ProcessField;
  const auto holder = std::ranges::find_if(gpu.processes.items, energy::holds_gpu);
  if (holder == gpu.processes.items.end())
    return gpu.processes.missing ? std::optional(GpuJob()) : std::nullopt;
  return GpuJob{
      (*holder)[job].text_or((*holder)[user].text_or("") + " " + (*holder)[command].text_or(""))};
}

bool HangWatch::note_progress(JobTrack& job, double time, std::optional<double> progress) {
  const std::optional<double> before = job.progress;
  if (progress) job.progress = progress;
  if (!progress || !before || *progress == *before) return false;
  if (const auto last = std::exchange(job.progress_at, time)) {
    job.waits.push_back(time - *last);
    if (job.waits.size() > remembered_waits) job.waits.pop_front();
    std::vector<double> sorted(job.waits.begin(), job.waits.end());
    std::ranges::sort(sorted, std::greater());
    job.step_seconds = sorted[sorted.size() > 2 ? 1 : 0];
  }
  return true;
}

void HangWatch::note_gpu(GpuTrack& track, const Gpu& gpu, double time, bool has_counters) {
  track.member_at = time;
  const double watts = energy::plausible_power(gpu).number_or(0);
  track.peak_watts = std::max(track.peak_watts, watts);
  const auto limit = unless_zero(gpu[GpuField::power_limit]).number();
  const auto traffic = gpu[GpuField::mem_util].number();
  const bool is_low = limit && watts < 0.35 * *limit;
  const bool has_dropped = watts < 0.6 * track.peak_watts;
  // Light work can keep a GPU busy at low power too, but it uses the memory.
  const bool is_quiet = traffic.value_or(0) < (has_counters ? 5 : 1);
  const int signs =
      (is_low ? 1 : 0) + (has_dropped ? 1 : 0) + (traffic ? 1 : 0) + (has_counters ? 1 : 0);
  if (gpu[GpuField::gpu_util].number() < 95.0 || watts <= 0 || !is_quiet ||
      !(is_low || has_dropped) || signs < 2)
    return track.waiting_since.reset();
  track.min_watts = std::min(track.min_watts, watts);
  track.max_watts = std::max(track.max_watts, watts);
  if (track.waiting_since && track.max_watts <= 1.25 * track.min_watts) return;
  track.waiting_since = time;
  track.min_watts = track.max_watts = watts;
}

std::optional<Hang> HangWatch::judge(const JobTrack& job, double time,
                                     const std::vector<Gpu>& gpus) {
  Hang hang;
  hang.has_counters = job.step_seconds.has_value();
  hang.since = time;
  for (const auto& [index, track] : job.gpus)
    hang.since = std::min(hang.since, track.waiting_since.value_or(time));
  hang.since = std::max(hang.since, job.progress_at.value_or(hang.since));
  hang.seconds = time - hang.since;
  if (hang.seconds < (job.step_seconds ? std::max(min_hang_seconds, 3 * *job.step_seconds)
                                       : min_hang_seconds_without_counters))
    return std::nullopt;
  for (const auto& [index, track] : job.gpus) {
    const Gpu* const gpu = find_by(gpus, index, &Gpu::index);
    if (track.waiting_since) {
      hang.waiting.push_back(index);
      hang.watts += std::midpoint(track.min_watts, track.max_watts);
    } else if (track.member_at >= hang.since - halt_spread_seconds) {
      // Without counters, a GPU that works may well be the job's progress.
      if (!hang.has_counters && gpu != nullptr && (*gpu)[GpuField::gpu_util].number() > 0.0)
        return std::nullopt;
      if (hang.differing.empty()) hang.difference = state_in_words(gpu, track.member_at == time);
      hang.differing.push_back(index);
    }
  }
  hang.watts /= static_cast<double>(hang.waiting.size());
  return hang;
}

void HangWatch::end_hang(JobTrack& job, bool has_resumed) {
  std::optional<Hang> hang = std::exchange(job.hang, {});
  if (!hang || (has_resumed && hang->seconds < min_resumed_hang_seconds)) return;
  hang->has_resumed = has_resumed;
  if (is_longer(hang, longest_past_)) longest_past_ = std::move(hang);
}

void HangWatch::update_hang(JobTrack& job, double time, const std::vector<Gpu>& gpus) {
  for (auto& [index, track] : job.gpus) {
    if (track.member_at < time) track.waiting_since.reset();
  }
  std::optional<Hang> hang = judge(job, time, gpus);
  job.is_hanging = hang.has_value();
  if (hang && job.hang && job.hang->since != hang->since) end_hang(job, false);
  // Ranks that are ended one by one would all come to differ.
  if (hang && job.hang && hang->waiting.size() < job.hang->waiting.size()) {
    job.hang->seconds = hang->seconds;
  } else if (hang) {
    job.hang = std::move(hang);
  }
}

void HangWatch::add(double time, bool follows_gap, const std::vector<Gpu>& gpus,
                    const JobOfGpu& job_of) {
  std::set<std::string> present;
  for (const Gpu& gpu : gpus) {
    const std::optional<GpuJob> own = job_of(gpu);
    if (!own) continue;
    present.insert(own->id);
    JobTrack& job = jobs_[own->id];
    if (note_progress(job, time, own->progress)) end_hang(job, true);
    GpuTrack& track = job.gpus[gpu.index()];
    if (follows_gap) track.waiting_since.reset();
    note_gpu(track, gpu, time, job.step_seconds.has_value());
    const bool works = !track.waiting_since && gpu[GpuField::gpu_util].number() >= 50.0;
    if (works && job.hang && contains(job.hang->waiting, gpu.index())) end_hang(job, true);
  }
  for (auto& [id, job] : jobs_) {
    update_hang(job, time, gpus);
    if (!present.contains(id)) end_hang(job, false);
  }
  std::erase_if(jobs_, [&](const auto& entry) { return !present.contains(entry.first); });
}

std::vector<Hang> HangWatch::current() const {
  std::vector<Hang> hangs;
  for (const auto& [id, job] : jobs_) {
    if (job.is_hanging && job.hang) hangs.push_back(*job.hang);
  }
  return hangs;
}

std::optional<Hang> HangWatch::longest(bool has_succeeded) const {
  std::optional<Hang> longest = longest_past_;
  for (const auto& [id, job] : jobs_) {
    if (is_longer(job.hang, longest)) longest = job.hang;
  }
  if (!longest || !has_succeeded) return longest;
  longest->has_resumed = true;
  return longest->seconds >= min_resumed_hang_seconds ? longest : std::nullopt;
}

}  // namespace gwatt::app
