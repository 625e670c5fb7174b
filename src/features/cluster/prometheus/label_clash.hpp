#pragma once

#include <initializer_list>

#include "features/cluster/prometheus/prometheus.hpp"
#include "features/cluster/prometheus/promql.hpp"
#include "features/cluster/prometheus/reply.hpp"
#include "features/report/periods.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

/// What to tell the user if a scrape target has one of these labels, which then replaces gwatt's.
inline std::optional<std::string> label_clash(Prometheus& server,
                                              std::initializer_list<std::string_view> families,
                                              std::initializer_list<std::string_view> labels,
                                              const Period& window,
                                              const std::string& matchers = "") {
  std::vector<std::string> pushed_aside;
  for (const std::string_view label : labels) {
    const std::string matcher =
        "exported_" + std::string(label) + "!=\"\"" + (matchers.empty() ? "" : ",") + matchers;
    pushed_aside.push_back(
        over_time("last", selector(families, matcher), window.end - window.begin));
  }
  for (const Series& series :
       server.query("topk(1," + text::join(pushed_aside, " or ") + ")", window.end)) {
    for (const std::string_view label : labels) {
      if (series.label("exported_" + std::string(label)).empty()) continue;
      return "the scrape target " + series.label("instance") + " has a label `" +
             std::string(label) +
             "`, which replaces gwatt's. Rename it, or set `honor_labels: true` for its job";
    }
  }
  return std::nullopt;
}

}  // namespace gwatt::app
