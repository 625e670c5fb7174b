// The live screen's pages for a cluster.
#pragma once

#include "views/layout/frame.hpp"

namespace gwatt::views::screen {

/// Adds the hosts and the jobs in at most `room` lines, and in what is left their GPUs.
void add_cluster_overview(const Scene& scene, std::size_t room, Frame& frame);

/// Adds the GPUs and the jobs of the host that is open.
void add_host_overview(const Scene& scene, std::size_t room, Frame& frame);

/// The selected job, and each of its GPUs.
std::vector<Line> job_page(const Scene& scene);

}  // namespace gwatt::views::screen
