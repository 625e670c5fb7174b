// Why a framework does not see the GPU, and what else is amiss.
#pragma once

#include "sysinfo/frameworks.hpp"
#include "sysinfo/machine.hpp"

namespace gwatt::doctor {

/// The gravest last.
enum class Status : std::uint8_t { skip, ok, warn, fail };

std::string_view name_of(Status status);

/// All of it may quote others' text. That in `fix` is quoted for a shell.
struct Verdict {
  Status status = Status::skip;
  std::string cause;  ///< A sentence; for `ok` and `skip`, all that there is to say.
  std::string evidence = {};
  std::string fix = {};  ///< Commands, a line each, with `#` before advice.
};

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
