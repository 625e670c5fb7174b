// The simulated jobs and load of each GPU. They depend only on the time and the claims, so all
// processes see the same machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config.hpp"

namespace gwatt::sim {

/// The work changes on whole seconds, and repeats after this many.
inline constexpr int cycle_seconds = 240;

struct Load {
  double busy = 0;       ///< A kernel runs for this share of the time.
  double intensity = 0;  ///< The kernels keep this share of the chip busy.
  double heat = 1;       ///< The chip's temperature multiplies the work's power by this.
};

struct Job {
  unsigned pid = 0;
  unsigned memory_mib = 0;
  double share = 0;  ///< This is the job's share of the GPU's busy time.
  bool compute = true;
  bool graphics = false;
  bool mps = false;
  const MigSlice* slice = nullptr;
};

struct JobOwner {
  std::string user, command;
};

/// The work of a real process, through `gwattSimWork`, takes the place of any other load.
Load load_at(const Config& config, unsigned gpu, double time, bool has_real_work);

/// Returns when the load at `time` may next change.
double load_lasts_until(const Config& config, unsigned gpu, double time);

/// Returns until when the load at `time` goes on repeating in cycles.
double load_repeats_until(const Config& config, unsigned gpu, double time);

std::vector<Job> jobs_at(const Config& config, unsigned gpu, double time);

/// Returns nothing for a PID that the simulator did not invent. Its PIDs are above any that Linux
/// assigns, so nobody can signal a real process by mistake.
std::optional<JobOwner> owner_of(unsigned pid);

}  // namespace gwatt::sim
