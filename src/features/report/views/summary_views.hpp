// Renders a summary or a usage report as text, JSON, CSV or a page. docs/reference/run.md and
// cluster.md describe the keys.
#pragma once

#include <string>

#include "features/report/summary.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// Sentences are wrapped to the display. Tables are never cut, since that would cut a number.
std::string summary_text(const Summary& summary, const Display& display);
std::string usage_report_text(const UsageReport& report, const Display& display);

/// The version rises when a key is removed or changes its meaning, but not for a new key.
inline constexpr int summary_version = 1;

/// In a cluster, where GPU indices repeat, `sequential` makes the key `gpu` a running number and
/// `host_gpu` the index. A page's scripts need that.
enum class GpuNumbering : std::uint8_t { per_host, sequential };

/// Returns one line, which begins with `summary_json_start`.
std::string summary_json(const Summary& summary, GpuNumbering numbers = GpuNumbering::per_host);

inline constexpr std::string_view summary_json_start = R"({"type": "summary")";

/// Returns a self-contained HTML file, which the scripts in src/render/page draw from its data. If
/// `reload` is given, the page reloads itself after that many seconds.
std::string summary_page(const Summary& summary, std::optional<int> reload = {});

std::string usage_report_page(const UsageReport& report);

/// Returns one line.
std::string usage_report_json(const UsageReport& report);

/// Returns a header and the rows, without their sum.
std::string usage_report_csv(const UsageReport& report);

}  // namespace gwatt::app
