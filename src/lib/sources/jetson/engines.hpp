// Finds and reads a Jetson's engines: the DLAs, the video and image engines, and the like.
#pragma once

#include <string>
#include <vector>

#include "lib/model/snapshot.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::jetson {

/// The directories of one engine. `device` and `devfreq` are empty if the engine lacks them.
struct EngineFiles {
  std::string name;
  std::string device = {};   ///< The platform device tells whether it is powered.
  std::string devfreq = {};  ///< This has the clock of an engine that has a governor.
  std::string clock = {};    ///< This is in debugfs, which needs root.
};

/// Returns the engines in the order of their names.
std::vector<EngineFiles> find_engines(const SystemRoot& root);

/// It does not wake an engine that is off.
Engine read_engine(const SystemRoot& root, const EngineFiles& files,
                   const FieldSet<EngineField>& wanted);

}  // namespace gwatt::jetson
