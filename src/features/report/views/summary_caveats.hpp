// Words the caveats on a summary's figures, which the text, the JSON and the page all show.
#pragma once

#include <string>
#include <vector>

#include "features/report/summary.hpp"

namespace gwatt::app {

/// Returns a text such as `GPUs 0-3, 6`, `node1 GPU 0; node2 GPUs 0-1` or `64 GPUs of 8 hosts`.
std::string gpus_in_words(const std::vector<int>& gpus, const Summary& summary);

/// Returns the label beside the energy, such as `estimated share`. A measured energy has none.
std::string attribution_label(const Summary& summary);

/// Says whose the energy is, and how that is known. It is empty if the job was alone on its GPUs.
std::string attribution_caveat(const Summary& summary);

/// GPUs with the same remark share a sentence. `with_sensors` adds their names and methods.
std::vector<std::string> gpu_caveats(const Summary& summary, bool with_sensors);

std::vector<std::string> counter_caveats(const Summary& summary);

std::vector<std::string> summary_caveats(const Summary& summary);

/// Returns a text such as `14:30:05`, or an absent value for a file without dates.
Value time_of_day(const Summary& summary, double offset);

}  // namespace gwatt::app
