// Why a framework does not see the GPU, and what else is amiss.
#pragma once

#include "lib/sysinfo/doctor/verdict.hpp"
#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"

namespace gwatt::doctor {

struct Result {
  std::string_view id;
  Verdict verdict;
};

/// What the checks ask of the GPUs.
Query doctor_query();

/// Every check, in a fixed order. It starts CUDA in a child, for at most `timeout`.
std::vector<Result> examine(const sysinfo::Machine& machine,
                            const sysinfo::Environment& environment, os::Duration timeout);

/// The same list, of which a file can answer only those on the GPUs' health.
std::vector<Result> examine(const Snapshot& logged);

std::string results_json(const std::vector<Result>& results, bool simulated);

}  // namespace gwatt::doctor
