#pragma once

#include <functional>
#include <string_view>

namespace gwatt::metrics {

/// Hands this process's own metrics to `write`, as Prometheus text in pieces of whole lines.
/// No lock is held while `write` runs. Returns false as soon as it does.
bool write_own_text(const std::function<bool(std::string_view)>& write);

}  // namespace gwatt::metrics
