#include "pipeline/origins/origin.hpp"

#include "lib/health/assessor.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/history/history_reader.hpp"
#include "pipeline/formats/log_file.hpp"
#include "pipeline/origins/host_selection.hpp"
#include "pipeline/origins/time_index.hpp"
#include "pipeline/privacy.hpp"

namespace gwatt::app {
namespace {

/// A selection among a file's snapshots, whose GPUs may come, go and change places.
class FileSelection {
 public:
  explicit FileSelection(const GpuSelection& selection) {
    for (GpuSelection& one : selection.each_entry()) entries_.push_back({std::move(one), {}, {}});
  }

  /// Removes the other GPUs and their events. Returns false if a named GPU is absent and no other
  /// is left. Throws Error if an entry matches several.
  bool filter(Tick& tick) {
    Snapshot& snapshot = tick.snapshot;
    std::set<int> kept;
    bool all_matched = true;
    for (Entry& entry : entries_) {
      try {
        const std::vector<int>& match =
            entry.last_match.emplace(entry.selection.resolve(snapshot.gpus));
        kept.insert(match.begin(), match.end());
      } catch (const Error& error) {
        if (error.failure() != Failure::absent) throw;
        all_matched = false;
        if (!entry.first_mismatch) entry.first_mismatch = error;
        if (!entry.last_match) continue;
        // A failing GPU may not tell its UUID, and is the same one still.
        for (const Gpu& gpu : snapshot.gpus) {
          if (!gpu[GpuField::uuid].present() && contains(*entry.last_match, gpu.index())) {
            kept.insert(gpu.index());
          }
        }
      }
    }
    std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !kept.contains(gpu.index()); });
    std::erase_if(snapshot.events,
                  [&](const XidEvent& event) { return !kept.contains(event.gpu); });
    for (RunEvent& event : tick.run_events) {
      if (auto* const sample = std::get_if<PowerSample>(&event))
        std::erase_if(sample->gpus, [&](const GpuSample& gpu) { return !kept.contains(gpu.gpu); });
    }
    return all_matched || !kept.empty();
  }

  /// Returns why an entry has matched nothing so far.
  [[nodiscard]] std::optional<Error> unmatched() const {
    const auto entry =
        std::ranges::find_if(entries_, [](const Entry& one) { return !one.last_match; });
    return entry != entries_.end() ? entry->first_mismatch : std::nullopt;
  }

 private:
  struct Entry {
    GpuSelection selection;
    std::optional<std::vector<int>> last_match;
    std::optional<Error> first_mismatch;
  };

  std::vector<Entry> entries_;
};

void take_counters_from_run_events(Tick& tick) {
  for (const RunEvent& event : tick.run_events) {
    const auto* const progress = std::get_if<Progress>(&event);
    if (progress == nullptr || (progress->counters.empty() && progress->gauges.empty())) continue;
    tick.counters = {{"run", "the command that was run", progress->job.own, progress->counters,
                      progress->gauges}};
  }
}

std::unique_ptr<logs::TickReader> open_tick_reader(const SourceOptions& options, Warn warn) {
  const std::string path = options.from.value_or("-");
  if (path != "-" && is_directory(path))
    return std::make_unique<logs::HistoryReader>(path, options.log.start, std::move(warn));
  return std::make_unique<logs::LogFile>(path, options.log, std::move(warn));
}

class FileOrigin : public Origin {
 public:
  FileOrigin(const SourceOptions& options, Warn warn)
      : Origin(std::move(warn)),
        hosts_(options),
        selection_(options.gpus ? std::optional(FileSelection(GpuSelection(*options.gpus)))
                                : std::nullopt),
        options_(options),
        log_(open(options)) {}

  Snapshot latest(const Query& query) override {
    const SourceOptions near = near_last_tick(options_);
    const bool is_history = near.log.start.ends_at_present;
    // In a file, the GPUs of --gpu, or the host, may have gone before its end.
    if (is_history || (near.log.start.offset > 0 && !selection_ && !options_.host))
      log_ = open(near);
    return Origin::latest(query);
  }

  std::optional<Tick> next(const Query& query) override {
    constexpr std::uint64_t ticks_before_warning = 10;
    for (std::uint64_t passed = 1; std::optional<Tick> tick = log_->next(); ++passed) {
      const std::optional<std::size_t> host = hosts_.admit(tick->snapshot);
      if (!host) continue;
      if (hosts_.has_changed_host())
        warn_once({"warning: one host follows another in the file. --host chooses one"});
      mask_secrets(*tick);
      take_counters_from_run_events(*tick);
      if (query.wants_health()) assessor_of(*host).assess(tick->snapshot);
      if (!selection_ || selection_->filter(*tick)) return tick;
      // A pipe may never end, and so never reach the error below.
      if (passed == ticks_before_warning && selection_->unmatched() && !options_.plain_file())
        warn_("warning: waiting for a GPU that --gpu names");
    }
    hosts_.finish();
    if (auto mismatch = selection_ ? selection_->unmatched() : std::nullopt)
      throw std::move(*mismatch);
    return std::nullopt;
  }

  [[nodiscard]] std::optional<double> share_read() const override { return log_->share_read(); }

  InputRemarks remarks() override { return log_->finish(); }

  [[nodiscard]] std::string why_no_gpu(const Snapshot& empty) const override {
    if (selection_) return no_visible_gpu;
    const std::string notices = text::join(empty.notices, ". ");
    return "no GPU in this part of the file" + (notices.empty() ? "" : ". " + notices);
  }

 private:
  std::unique_ptr<logs::TickReader> open(const SourceOptions& options) {
    return open_tick_reader(options,
                            [this](const std::string& text) { warn_("warning: " + text); });
  }

  health::Assessor& assessor_of(std::size_t host) {
    return assessors_.try_emplace(host, health::Assessor::Options()).first->second;
  }

  HostSelection hosts_;
  std::optional<FileSelection> selection_;
  SourceOptions options_;
  std::unique_ptr<logs::TickReader> log_;
  std::map<std::size_t, health::Assessor> assessors_;
};

}  // namespace

std::unique_ptr<Origin> open_file(const SourceOptions& options, Warn warn) {
  return std::make_unique<FileOrigin>(options, std::move(warn));
}

}  // namespace gwatt::app
