// Runs the checks of `gwatt doctor`, which find out why a framework does not see the GPU and what
// else is wrong.
#pragma once

#include "lib/sysinfo/doctor/verdict.hpp"
#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"

namespace gwatt::doctor {

struct CheckResult {
  std::string_view id;
  CheckVerdict verdict;
};

/// Returns the query for the readings that the checks need.
Query doctor_query();

/// Runs every check, in a fixed order. It starts CUDA in a child process, for at most `timeout`.
std::vector<CheckResult> run_checks(const sysinfo::MachineInfo& machine,
                                    const sysinfo::PythonEnvironment& environment,
                                    os::Duration timeout);

/// Runs the checks on a snapshot from a file. All but those of the GPUs' health are skipped.
std::vector<CheckResult> run_checks(const Snapshot& logged);

std::string results_json(const std::vector<CheckResult>& results, bool simulated);

}  // namespace gwatt::doctor
