// What the governor's controller is told of a job at each tick.
#pragma once

#include <optional>
#include <vector>

namespace gwatt::app {

/// The job's counter grew by `amount` at about `time`.
struct WorkDone {
  double time = 0, amount = 0;
};

struct ServerReading {
  std::optional<double> running = {};  ///< Triton does not say how many requests it is serving.
  double queue = 0;
  /// These sum the times per token so far, or else the times per request.
  double latency_sum = 0, latency_count = 0;
  double tokens = 0;  ///< This is the total so far.
  /// If false, the server times a request's tokens only as the request ends.
  bool times_tokens_live = false;
};

struct JobReading {
  double time = 0;
  /// These joules were used since the last reading. They are absent if that is not known.
  std::optional<double> joules = {};
  std::vector<WorkDone> work = {};
  std::optional<ServerReading> server = {};
  std::optional<double> gpu_clock = {};  ///< This is the highest of the job's busy GPUs.
  bool is_between_steps = false;         ///< The trainer evaluates, or writes a checkpoint.
  /// The readings before this one cannot be compared with it, as when another counter is followed.
  bool begins_anew = false;
  bool is_blocked = false;  ///< Nothing may be measured or changed, as beside a neighbour.
};

}  // namespace gwatt::app
