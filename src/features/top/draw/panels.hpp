// The parts that a frame of the live screen is drawn from. Each is a pure function of the scene.
#pragma once

#include "features/report/views/summary_tables.hpp"
#include "features/top/state/frame.hpp"
#include "features/top/state/process_list.hpp"
#include "features/top/state/scene.hpp"
#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// The title and what is wrong; on the overview also the host.
std::vector<Line> header_lines(const Scene& scene);

/// At most `most` lines on what the GPUs' marks leave unsaid.
std::vector<Line> remark_lines(const Scene& scene, std::size_t most);

/// A replay's position; then a question, the filter, a message or the hints for keys.
Panel footer_panel(const Scene& scene);

/// Says that so many more are out of sight.
Line more_line(std::size_t count, std::string_view things, const Display& display);

/// Such as `Xid 79 on GPU 3 at 14:30:05`, and what to do about it.
Line xid_line(const XidEvent& event);

/// Adds the GPUs in at most `room` lines, in the richest arrangement that shows them all. If none
/// does, it scrolls.
void add_gpu_panel(const Scene& scene, std::size_t room, Frame& frame);

/// Adds the headings and as many processes as fit in `room` lines, the selected one among them.
void add_process_panel(const Scene& scene, std::size_t room, Frame& frame);

/// Such as `12.3 steps/s`, for a counter called /train/steps.
Line rate_cell(const Value& per_second, std::string_view counter, const Display& display);

/// With `>` where a part of it could not be measured.
Line energy_cell(const ProcessRow& row, const Scene& scene);

/// With `>` where it was idle before gwatt first saw it.
Line idle_cell(const ProcessRow& row, const Scene& scene);

/// Adds the hosts and the jobs in at most `room` lines, and in what is left their GPUs.
void add_cluster_overview(const Scene& scene, std::size_t room, Frame& frame);

/// Adds the GPUs and the jobs of the host that is open.
void add_host_overview(const Scene& scene, std::size_t room, Frame& frame);

/// The selected job, and each of its GPUs.
std::vector<Line> job_page(const Scene& scene);

/// The whole of the view's page, other than the overview: a GPU's or a process's details, or help.
std::vector<Line> page_lines(const Scene& scene);

std::vector<Line> help_lines(const Scene& scene);

}  // namespace gwatt::app
