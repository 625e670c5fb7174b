// The tables of a cluster's hosts, GPUs and jobs, for the live screen and for `--once`.
#pragma once

#include <span>

#include "features/table/snapshot_table.hpp"
#include "features/top/cluster/lists.hpp"
#include "features/top/state/frame.hpp"
#include "render/table.hpp"

namespace gwatt::app {

struct ClusterTable : Table {
  std::map<std::size_t, ListColumn> sorts;  ///< What a click on a heading sorts by, by position.

  /// The headings and the rows. With a view, the headings tell its order.
  [[nodiscard]] Panel panel(const Display& display, const ViewState* view = nullptr) &&;
};

ClusterTable host_table(std::span<const HostRow> hosts, const Cluster& cluster,
                        const Display& display);

/// The width of the name, the marks and, where the hosts differ in it, the model.
std::size_t min_host_row_width(std::span<const HostRow> hosts);

ClusterTable gpu_table(std::span<const HostGpu> places, const Display& display);

ClusterTable job_table(std::span<const JobRow> jobs, bool by_user, const Display& display);

/// What `--once` prints: the tally, the hosts, the GPUs and the jobs.
std::string render_table(const Cluster& cluster, const ViewState& view, const Display& display);

}  // namespace gwatt::app
