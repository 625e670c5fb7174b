// The lines above and below every page of the live screen.
#pragma once

#include "views/layout/frame.hpp"

namespace gwatt::views::screen {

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

}  // namespace gwatt::views::screen
