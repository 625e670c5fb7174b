// Writes the JSON of `gwatt info --json`, which includes the keys of SparseML's
// `get_ml_sys_info()`.
#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"
#include "lib/text/json.hpp"

namespace gwatt::sysinfo {

/// Adds DeepSparse's keys for a CPU, in lower case, and `available_instructions`.
void add_cpu_keys(const Processor& processor, JsonObject& object);

/// Adds `available_engines` and `version_info`.
void add_engine_keys(const PythonEnvironment& environment, JsonObject& object);

/// Returns the value of the key `python`, which is null if there is no interpreter.
std::string python_json(const PythonEnvironment& environment);

std::string info_json(const MachineInfo& machine, const Value& ip_address,
                      const PythonEnvironment& environment);

}  // namespace gwatt::sysinfo
