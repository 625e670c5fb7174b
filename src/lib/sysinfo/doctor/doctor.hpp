// Runs the checks of `gwatt doctor`, which find out why a framework does not see the GPU and what
// else is wrong.
#pragma once

#include "lib/sysinfo/frameworks.hpp"
#include "lib/sysinfo/machine.hpp"

namespace gwatt::doctor {

/// The statuses are in order of rising severity.
enum class CheckStatus : std::uint8_t { skip, ok, warn, fail };

std::string_view name_of(CheckStatus status);

/// Every text may quote untrusted input. In `fix`, that input is quoted for a shell.
struct CheckVerdict {
  CheckStatus status = CheckStatus::skip;
  std::string cause;  ///< This is one sentence. For `ok` and `skip` it is the whole message.
  std::string evidence = {};
  std::string fix = {};  ///< Each line is a command, or advice that starts with `#`.
};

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
