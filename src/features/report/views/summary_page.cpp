#include "features/report/views/summary_views.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "render/html_page.hpp"

namespace gwatt::app {
namespace {

constexpr auto chart_names = std::to_array<std::string_view>(
    {"gpu_util", "power", "mem_used", "gpu_clock", "temp", "cpu_util", "ram_used", "counter",
     "energy_per_unit", "gauge"});

Value gpu_value(std::optional<int> gpu) { return gpu ? Value(*gpu) : Value(); }

// These digits suffice for a chart and its labels, and halve the page's size.
std::string short_number(double number) {
  if (std::abs(number) < 0.01 || std::abs(number) > 1e15) return text::format_number(number);
  const double steps = std::abs(number) >= 10 ? 100 : 1e5;
  return text::format_number(std::round(number * steps) / steps);
}

template <class Pick>
std::string column_json(const std::vector<Timeline::Bucket>& buckets, const Pick& pick) {
  const auto number = [&](const auto& bucket) { return short_number(std::invoke(pick, bucket)); };
  return "[" + text::join(mapped(buckets, number), ",") + "]";
}

std::string series_json(const std::pair<const Timeline::Key, Timeline::Series>& entry) {
  const auto& [key, series] = entry;
  JsonObject object;
  object.add("chart", std::string(chart_names.at(static_cast<std::size_t>(key.chart))));
  object.add("gpu", gpu_value(key.gpu));
  object.add("name", key.gpu ? Value() : Value(key.name));
  object.add_json("at", column_json(series.buckets, &Timeline::Bucket::index));
  object.add_json("min", column_json(series.buckets, &Timeline::Bucket::min));
  object.add_json("mean", column_json(series.buckets, &Timeline::Bucket::mean));
  object.add_json("max", column_json(series.buckets, &Timeline::Bucket::max));
  std::vector<std::string> breaks;
  for (std::size_t position = 1; position < series.buckets.size(); ++position) {
    if (series.buckets[position].follows_break) breaks.push_back(std::to_string(position));
  }
  object.add_json("breaks", "[" + text::join(breaks, ",") + "]");
  return object.finish();
}

std::string section_json(const Timeline::SectionSpan& span) {
  const Value begin = rounded(span.begin, 1e6), end = rounded(span.end, 1e6);
  return json_object({{"name", span.name}, {"begin", begin}, {"end", end}}).finish();
}

std::string mark_json(const Timeline::Event& event) {
  const Value time = rounded(event.time, 1e6);
  return json_object({{"time", time}, {"gpu", gpu_value(event.gpu)}, {"text", event.text}})
      .finish();
}

std::string timeline_without_series(const Timeline& timeline) {
  const double count = std::floor(timeline.length() / timeline.step()) + 1;
  JsonObject object = json_object({{"step", timeline.step()}, {"count", count}});
  object.add_json("sections", json_array(timeline.sections(), section_json));
  object.add_json("events", json_array(timeline.events(), mark_json));
  return object.finish();
}

// The series are most of a page, so they are appended straight to a page that has room for them.
std::string page_of(const std::string& json, const Timeline& timeline, std::optional<int> reload) {
  constexpr std::size_t bytes_per_bucket = 40;
  const std::string rest = timeline_without_series(timeline);
  std::size_t size = json.size() + rest.size();
  for (const auto& [key, series] : timeline.series())
    size += bytes_per_bucket * series.buckets.size();
  HtmlPage page(size, reload);
  page.add_data(R"({"summary": )" + json + R"(, "timeline": {"series": [)");
  const char* separator = "";
  for (const auto& entry : timeline.series())
    page.add_data(std::exchange(separator, ", ") + series_json(entry));
  page.add_data("], " + rest.substr(1) + "}");
  return page.finish();
}

}  // namespace

std::string summary_page(const Summary& summary, std::optional<int> reload) {
  return page_of(summary_json(summary, GpuNumbering::sequential), summary.timeline, reload);
}

std::string usage_report_page(const UsageReport& report) {
  return page_of(usage_report_json(report), report.summary.timeline, {});
}

}  // namespace gwatt::app
