// A summary or a usage report as text, JSON, CSV or a page. docs/reference/run.md and cluster.md
// describe the keys.
#pragma once

#include <string>
#include "features/report/summary.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Sentences are wrapped to the display. Tables are never cut, since that would cut a number.
std::string summary_text(const Summary& summary, const Display& display);
std::string usage_report_text(const UsageReport& report, const Display& display);

/// It rises when a key goes or changes its meaning, and not for a new one.
inline constexpr int summary_version = 1;

/// On one line, which begins with `summary_json_start`.
std::string summary_json(const Summary& summary);

/// The same for a page's scripts. In a cluster, where indices repeat, `gpu` is a running number and
/// `host_gpu` the index.
std::string page_summary_json(const Summary& summary);

inline constexpr std::string_view summary_json_start = R"({"type": "summary")";

/// One HTML file that needs nothing else. The scripts in src/render/page draw it from its data.
/// It reloads itself after that many seconds, if they are given.
std::string summary_page(const Summary& summary, std::optional<int> reload = {});

std::string usage_report_page(const UsageReport& report);

/// On one line.
std::string usage_report_json(const UsageReport& report);

/// A header and the rows, without their sum.
std::string usage_report_csv(const UsageReport& report);

/// The keys that all of a cluster's reports have.
void add_cluster(const Summary& summary, JsonObject& object);

}  // namespace gwatt::app
