#include "features/record/streams.hpp"

#include "features/record/history_writer.hpp"
#include "features/record/host_streams.hpp"
#include "features/record/recording_writer.hpp"
#include "pipeline/origins/host_selection.hpp"
#include "pipeline/sampler.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

class CountedSink : public Sink {
 public:
  CountedSink(std::optional<std::uint64_t> count, std::function<void(Tick)> use)
      : left_(count.value_or(UINT64_MAX)), use_(std::move(use)) {}

  void add(Tick tick) override {
    --left_;
    use_(std::move(tick));
  }
  [[nodiscard]] bool is_done() const override { return left_ == 0; }

 private:
  std::uint64_t left_;
  std::function<void(Tick)> use_;
};

void stream(SourceOptions source, const StreamPlan& plan, Query query, bool has_steady_dates,
            bool prints, std::function<void(Tick)> use) {
  if (!source.hosts.empty()) return stream_hosts(source, plan, prints, use);
  Schedule schedule = prints ? Schedule(sleep_until) : Schedule();
  query.interval = plan.delay;
  source.several_hosts = SeveralHosts::mixed;
  Sampler sampler(open_origin(source, warn), {.plan = {query, plan.delay},
                                              .normalizing = std::nullopt,
                                              .has_steady_dates = has_steady_dates,
                                              .warns = true});
  sampler.origin().warm_up(query);
  CountedSink sink(plan.count, std::move(use));
  sampler.run(sink, schedule);
}

// Adds the host's name to the lines once a second host appears in the input.
class LateHostColumn {
 public:
  void add(const Snapshot& snapshot, StatLines& lines, bool as_csv) {
    if (is_settled_) return;
    if (!first_) first_ = snapshot;
    if (!is_another_host(*first_, snapshot)) return;
    is_settled_ = true;
    if (lines.query().hostname) return;
    lines = lines.with_hostname();
    warn("warning: the input has several hosts. " +
         (as_csv ? "The CSV has no column for their names"
                 : "The lines so far were of " + first_->hostname.text_or("")) +
         ". Add hostname to --fields, or choose one with --host");
  }

 private:
  std::optional<Snapshot> first_;
  bool is_settled_ = false;
};

}  // namespace

void print_stat_lines(const SourceOptions& source, const StreamPlan& plan, const StatLines& chosen,
                      bool as_csv) {
  StatLines lines = begins_with_several_hosts(source) ? chosen.with_hostname() : chosen;
  LateHostColumn late_host;
  // The first snapshot decides on the CSV's columns.
  std::optional<StatLines> first;
  std::optional<bool> marks_simulated;
  stream(source, plan, lines.query(), /*has_steady_dates=*/false, /*prints=*/true,
         [&](const Tick& tick) {
           const Snapshot& snapshot = tick.snapshot;
           if (source.from) late_host.add(snapshot, lines, as_csv);
           if (!first) {
             for (const std::string& problem :
                  lines.check_items(snapshot.host, !source.is_this_machine()))
               warn("warning: " + problem);
             first = lines.expanded(snapshot.host);
           }
           if (!as_csv) return print(lines.expanded(snapshot.host).json(snapshot));
           if (!marks_simulated)
             print(first->csv_header(marks_simulated.emplace(snapshot.simulated)));
           if (snapshot.simulated && !*marks_simulated) {
             throw Error(Failure::failed,
                         "simulated readings follow real ones, and the CSV has no column to mark "
                         "them. Leave out --csv");
           }
           print(first->csv(snapshot, *marks_simulated));
         });
}

void write_recording(const SourceOptions& source, const StreamPlan& plan, const std::string& path,
                     bool force) {
  // The file is opened at the first tick, so that a wrong option neither creates nor empties it.
  std::optional<RecordingWriter> writer;
  const auto write = [&](Tick tick) {
    if (!writer) {
      writer.emplace(path, force, source.from ? Value() : os::to_seconds(plan.delay),
                     OutputFile::Permissions::owner);
      if (path != "-" && !source.from && !plan.count && isatty(STDERR_FILENO) != 0)
        warn("recording to " + path + ". Ctrl+C ends it");
    }
    writer->add(std::move(tick));
  };
  stream(source, plan, Query::everything().with_allocations().with_cores_and_engines(),
         /*has_steady_dates=*/true, path == "-", write);
}

void write_history(const SourceOptions& source, const StreamPlan& plan,
                   const HistoryOptions& options) {
  HistoryWriter writer(options, source.from ? Value() : os::to_seconds(plan.delay));
  bool announces = !source.from && !plan.count && isatty(STDERR_FILENO) != 0;
  const auto write = [&](Tick tick) {
    writer.add(std::move(tick));
    if (std::exchange(announces, false))
      warn("keeping a history in " + options.directory + ". Ctrl+C ends it");
  };
  // The dates follow the machine's clock, which may be set only after gwatt has started.
  stream(source, plan, Query::everything().with_allocations(), /*has_steady_dates=*/false,
         /*prints=*/false, write);
  writer.finish();
}

}  // namespace gwatt::app
