// Formats this process's own metrics as Prometheus text.
#pragma once

#include <functional>
#include <string_view>

namespace gwatt::metrics {

/// Passes the text to `write` in pieces of whole lines. No lock is held while `write` runs. Returns
/// false as soon as `write` does.
bool write_process_metrics(const std::function<bool(std::string_view)>& write);

}  // namespace gwatt::metrics
