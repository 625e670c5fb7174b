// The keys of `gwatt info --json`, and of SparseML's `get_ml_sys_info()` among them.
#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"
#include "lib/text/json.hpp"

namespace gwatt::sysinfo {

/// DeepSparse's keys for a CPU, in lower case, and `available_instructions`.
void add_cpu_keys(const Processor& processor, JsonObject& object);

/// `available_engines` and `version_info`.
void add_engine_keys(const Environment& environment, JsonObject& object);

/// The value of the key `python`: null if there is none.
std::string python_json(const Environment& environment);

std::string info_json(const Machine& machine, const Value& ip_address,
                      const Environment& environment);

}  // namespace gwatt::sysinfo
