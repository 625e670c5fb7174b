// Summarises one process, batch job or user of a machine's recording, as `gwatt run` would have.
#pragma once

#include "features/report/job_choice.hpp"
#include "features/report/summarizer.hpp"

namespace gwatt::app {

/// Hands a file's stamped ticks to a sink, from its start and until the sink is done.
using FileReading = std::function<InputRemarks(Sink& sink, bool warns)>;

/// Reads the file twice: to find the job within `options.range`, and to measure it. Throws Error.
Summary summarize_job(const JobChoice& choice, Summarizer::Options options,
                      const FileReading& read);

}  // namespace gwatt::app
