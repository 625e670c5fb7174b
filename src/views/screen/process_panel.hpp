#pragma once

#include "views/layout/frame.hpp"
#include "views/layout/process_list.hpp"

namespace gwatt::views::screen {

/// Adds the headings and as many processes as fit in `room` lines, the selected one among them.
void add_process_panel(const Scene& scene, std::size_t room, Frame& frame);

/// Such as `12.3 steps/s`, for a counter called /train/steps.
Line rate_cell(const Value& per_second, std::string_view counter, const Display& display);

/// With `>` where a part of it could not be measured.
Line energy_cell(const Row& row, const Scene& scene);

/// With `>` where it was idle before gwatt first saw it.
Line idle_cell(const Row& row, const Scene& scene);

}  // namespace gwatt::views::screen
