// Summaries of made-up ticks.
#pragma once

#include <stdexcept>

#include "features/report/summarizer.hpp"
#include "support/made_up.hpp"

namespace gwatt::app::made_up {

inline Summary summary_of(const Ticks& all, Summarizer::Options options = {},
                          Normalizer::Options normalizing = {}) {
  Summarizer summarizer(std::move(options));
  play(all, summarizer, normalizing);
  std::optional<Summary> summary = summarizer.finish();
  if (!summary) throw std::runtime_error("nothing fell within the range");
  return std::move(*summary);
}

inline bool has_note(const Summary& summary, std::string_view words) {
  return std::ranges::any_of(summary.notes, [&](const std::string& note) {
    return note.find(words) != std::string::npos;
  });
}

}  // namespace gwatt::app::made_up
