// A summary as JSON. docs/run.md describes the keys.
#pragma once

#include <string>

#include "analysis/summary.hpp"

namespace gwatt::views {

/// It rises when a key goes or changes its meaning, and not for a new one.
inline constexpr int summary_version = 1;

/// On one line, which begins with `summary_json_start`.
std::string summary_json(const analysis::Summary& summary);

/// The same for a page's scripts. In a cluster, where indices repeat, `gpu` is a running number and
/// `host_gpu` the index.
std::string page_summary_json(const analysis::Summary& summary);

inline constexpr std::string_view summary_json_start = R"({"type": "summary")";

}  // namespace gwatt::views
