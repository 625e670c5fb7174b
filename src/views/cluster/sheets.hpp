// A cluster's lists as rows of cells.
#pragma once

#include <span>

#include "views/cluster/lists.hpp"
#include "views/cluster/sheet.hpp"

namespace gwatt::views::cluster {

Sheet host_sheet(std::span<const HostRow> hosts, const Cluster& cluster, const Display& display);

/// The width of the name, the marks and, where the hosts differ in it, the model.
std::size_t narrowest_host_row(std::span<const HostRow> hosts);

Sheet gpu_sheet(std::span<const Place> places, const Display& display);

Sheet job_sheet(std::span<const JobRow> jobs, bool by_user, const Display& display);

/// What `--once` prints: the tally, the hosts, the GPUs and the jobs.
std::string render_table(const Cluster& cluster, const screen::View& view, const Display& display);

}  // namespace gwatt::views::cluster
