// What `gwatt serve` does beside answering. None of these returns; each may throw Error.
#pragma once

#include "cli/feed.hpp"
#include "cli/textfile.hpp"
#include "fleet/exporter/exporter.hpp"
#include "lib/metrics/jobs.hpp"

namespace gwatt::cli {

/// It does return at the end of --from.
void keep_sampling(const SourceOptions& source, const Query& query, fleet::Exporter& exporter);

/// `reserved` is that of metrics::jobs_text.
void keep_reading_programs(const metrics::UserLimits& limits,
                           const std::vector<std::string_view>& reserved, os::Duration interval,
                           fleet::Exporter& exporter);

void keep_writing(const Textfile& file, os::Duration interval, fleet::Exporter& exporter);

}  // namespace gwatt::cli
