// One job's metrics, as seen from outside.
#pragma once

#include <sys/types.h>
#include <map>
#include <string>
#include "lib/metrics/format.hpp"
#include "lib/metrics/table.hpp"

namespace gwatt::metrics {

struct Worker {
  ProcessId process;  ///< The worker's own claim.
  int rank = -1;
};

struct Job {
  uid_t user = 0;  ///< The owner of its files.
  std::string name;
  std::map<std::size_t, Worker> workers;  ///< The living, by seat.
  Word unshared_workers = 0;
  /// Counters and samplers are summed over all workers, past and present. Gauges have a row for
  /// each living worker that has set them.
  std::map<std::string, Table> tables;  ///< By exported name.
  /// For each counter's own name, the seats in which it is not zero.
  std::map<std::string, std::size_t> counting_seats;
};

/// The label that tells a gauge's workers apart.
inline std::string worker_label(std::size_t seat) {
  return "gwatt_worker=\"" + std::to_string(seat) + "\"";
}

}  // namespace gwatt::metrics
