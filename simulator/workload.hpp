// Who runs what on each GPU. It is a function of time and of the claims, so all processes see one
// machine.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "config.hpp"

namespace gwatt::sim {

/// The work changes on whole seconds, and repeats after this many.
inline constexpr int cycle_seconds = 240;

struct Load {
  double busy = 0;       ///< Share of the time with a kernel running.
  double intensity = 0;  ///< Share of the chip that those kernels keep busy.
};

struct Job {
  unsigned pid = 0;
  unsigned memory_mib = 0;
  double share = 0;  ///< Of the GPU's busy time.
  bool compute = true;
  bool graphics = false;
  bool mps = false;
  const MigSlice* slice = nullptr;
};

struct JobOwner {
  std::string user, command;
};

Load load_at(const Config& config, unsigned gpu, double time);

/// When the load of that time may next change.
double load_lasts_until(const Config& config, unsigned gpu, double time);

std::vector<Job> jobs_at(const Config& config, unsigned gpu, double time);

/// Absent for a PID that the simulator did not make up. Those that it does are above any that
/// Linux gives out, so nobody can signal a real process by mistake.
std::optional<JobOwner> owner_of(unsigned pid);

}  // namespace gwatt::sim
