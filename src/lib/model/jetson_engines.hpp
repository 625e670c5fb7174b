// Names a Jetson's engines. Live boards and tegrastats logs share these names.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace gwatt::jetson {

/// Returns the name for a device or a word of tegrastats, if that is an engine. `nvdla0` and
/// `NVDLA0_FREQ` both become `dla0`. DLAs and PVAs always have a number. The first engine of any
/// other kind has none, so `NVENC0` becomes `nvenc`.
std::optional<std::string> engine_name(std::string_view label);

}  // namespace gwatt::jetson
