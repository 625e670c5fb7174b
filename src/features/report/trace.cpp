#include "features/report/trace.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/gzip.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "pipeline/formats/trace/profiler_trace.hpp"
#include "render/cells.hpp"
#include "render/output_file.hpp"

namespace gwatt::app {
namespace {

// No real process has this number, since Linux's end at 4,194,304.
constexpr double trace_pid = 9'000'000;
constexpr std::size_t trace_detail = 32;
// A profile is of a few seconds, and the rest of a long run would hide it.
constexpr double seconds_around_profile = 60;

class TraceFile {
 public:
  explicit TraceFile(const TraceOptions& options)
      : file_(options.path,
              options.force ? OutputFile::IfExists::overwrite : OutputFile::IfExists::fail,
              "--trace"),
        is_compressed_(options.path.ends_with(".gz")) {}

  void append(std::string_view text) {
    pending_ += text;
    if (pending_.size() > 1U << 20U) flush();
  }

  void flush() {
    file_.append(is_compressed_ ? gzipped(pending_) : pending_);
    pending_.clear();
  }

 private:
  OutputFile file_;
  bool is_compressed_;
  std::string pending_;
};

// Returns a track's name and its unit.
std::pair<std::string, std::string_view> track_of(const Timeline::Key& key) {
  const std::string whose = key.gpu ? "GPU " + std::to_string(*key.gpu) : key.name;
  switch (key.chart) {
    case ChartKind::gpu_util: return {whose + " utilisation", "%"};
    case ChartKind::power: return {whose + " power", "W"};
    case ChartKind::mem_used: return {whose + " memory", "MiB"};
    case ChartKind::gpu_clock: return {whose + " clock", "MHz"};
    case ChartKind::temp: return {whose + " temperature", "C"};
    case ChartKind::cpu_util: return {whose + " CPU", "%"};
    case ChartKind::ram_used: return {whose + " RAM", "MiB"};
    case ChartKind::counter: return {whose + " rate", "/s"};
    case ChartKind::energy_per_unit: return {whose + " energy per unit", "J"};
    case ChartKind::gauge: break;
  }
  return {whose, "value"};
}

// A chart has a mean in the middle of its interval, but a track holds each value from its time on.
double interval_start(const std::vector<Timeline::Bucket>& buckets, std::size_t i) {
  const double middle = buckets[i].index, previous = i > 0 ? buckets[i - 1].index : 0;
  if (i > 0 && !buckets[i].follows_break) return (previous + middle) / 2;
  const double next = buckets[std::min(i + 1, buckets.size() - 1)].index;
  return std::max(middle - (next - middle) / 2, previous);
}

// `start` is the summary's start, in seconds on the trace's clock. There is no comma at either end.
void write_events(const Summary& summary, double start, TraceFile& file) {
  const auto microseconds = [](double seconds) { return std::round(seconds * 1e6); };
  const auto event = [&](const char* phase, const std::string& name, double tid,
                         std::optional<double> time) {
    JsonObject object = json_object({{"ph", std::string(phase)},
                                     {"cat", std::string("gwatt")},
                                     {"name", name},
                                     {"pid", trace_pid},
                                     {"tid", tid}});
    if (time) object.add("ts", microseconds(start) + microseconds(*time));
    return object;
  };
  // Perfetto would make a track of the key `missing`.
  const auto with_argument = [](JsonObject object, std::string_view key, const std::string& json) {
    object.add_json("args", "{" + json_string(key) + ": " + json + "}");
    return object;
  };
  auto add = [&, separator = "\n"](const JsonObject& object) mutable {
    file.append(std::exchange(separator, ",\n") + object.finish());
  };
  add(with_argument(event("M", "process_name", 0, {}), "name",
                    json_string(summary.measurement.simulated ? "gwatt (simulated)" : "gwatt")));
  const Timeline& timeline = summary.timeline;
  for (const auto& [key, series] : timeline.series()) {
    const auto [name, unit] = track_of(key);
    const bool is_of_interval = key.chart == ChartKind::counter ||
                                key.chart == ChartKind::energy_per_unit ||
                                (key.chart == ChartKind::cpu_util && summary.has_job);
    for (std::size_t i = 0; i < series.buckets.size(); ++i) {
      const double position =
          is_of_interval ? interval_start(series.buckets, i) : series.buckets[i].index;
      add(with_argument(event("C", name, 0, position * timeline.step()), unit,
                        text::format_number(series.buckets[i].mean())));
    }
  }
  // Each name has a track, since spans on one track must nest.
  std::map<std::string, double> tracks;
  for (const Timeline::SectionSpan& span : timeline.sections()) {
    const auto [track, is_new] =
        tracks.try_emplace(span.name, trace_pid + 1 + static_cast<double>(tracks.size()));
    if (is_new)
      add(with_argument(event("M", "thread_name", track->second, {}), "name",
                        json_string(span.name)));
    JsonObject object = event("X", span.name, track->second, span.begin);
    object.add("dur", microseconds(span.end) - microseconds(span.begin));
    add(object);
  }
  for (const Timeline::Event& mark : timeline.events()) {
    const std::string whose = mark.gpu ? "GPU " + std::to_string(*mark.gpu) + ": " : "";
    JsonObject object = event("i", whose + mark.text, 0, mark.time);
    object.add("s", std::string("p"));
    add(object);
  }
}

void check_times(const Summary& summary, const TraceOptions& trace) {
  if (!summary.has_clock)
    throw Error(Failure::usage,
                "--trace needs times. Give the seconds between the samples with --interval");
  if (trace.into && !summary.start.present())
    throw Error(Failure::usage,
                "--into needs a file with dates, such as a recording of `gwatt run -o`");
}

}  // namespace

void write_trace(const RereadableFile& file, FileReportOptions options, const TraceOptions& trace) {
  options.detail = trace_detail;
  options.is_quiet = true;
  if (!trace.into) {
    const Summary summary = summarize_file(file.from_start(), options);
    check_times(summary, trace);
    TraceFile output(trace);
    output.append(R"({"displayTimeUnit": "ms", "traceEvents": [)");
    write_events(summary, summary.start.number_or(0), output);
    output.append("\n]}\n");
    return output.flush();
  }
  const ProfilerTrace profile = ProfilerTrace::scan(*trace.into);
  const Period span{profile.base + profile.first, profile.base + profile.last};
  options.within = {span.begin - seconds_around_profile, span.end + seconds_around_profile};
  const std::optional<Summary> summary = summarize_part(file.from_start(), options);
  if (summary) check_times(*summary, trace);
  const double start = summary ? summary->start.number_or(0) : 0;
  if (!summary || start > span.end || start + summary->timeline.length() < span.begin) {
    throw Error(
        Failure::failed,
        *trace.into + " is from " + local_time(span.begin) +
            ", which the report does not cover. Give the recording of the run that was profiled");
  }
  TraceFile output(trace);
  profile.copy([&](std::string_view text) { output.append(text); },
               [&] {
                 output.append(",");
                 write_events(*summary, start - profile.base, output);
               });
  output.flush();
}

}  // namespace gwatt::app
