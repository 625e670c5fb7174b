// The ticks of several hosts, for `gwatt stat` and `gwatt record`.
#pragma once

#include "features/record/streams.hpp"

namespace gwatt::app {

/// Hands on each host's ticks as they come, and warns when a host fails and when it is back. With a
/// count, it ends once every host has given that many or is failing. `watches_output` ends it when
/// the reader of standard output goes. Throws Error, also if no host has given a tick.
void stream_hosts(const SourceOptions& source, const StreamPlan& plan, bool watches_output,
                  const std::function<void(Tick)>& use);

}  // namespace gwatt::app
