// Every job's metrics, as seen from outside.
#pragma once

#include <sys/types.h>

#include <map>
#include <string>
#include <vector>

#include "metrics/format.hpp"
#include "metrics/table.hpp"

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
};

struct Jobs {
  std::vector<Job> jobs;
  std::size_t skipped_files = 0;
  std::vector<std::string> notices;  ///< About the first few of those. They quote others' text.
};

/// What one user's jobs may take, in bytes.
struct UserLimits {
  std::size_t series = 256U << 20U;     ///< Of memory and text.
  std::size_t one_file = 512U << 20U;   ///< Of memory, while it is read.
  std::size_t reading = 2048UL << 20U;  ///< Of work.
};

/// Reads the jobs under a directory that this user may read, and removes those that are over.
/// A bad file costs only itself, and one user's files cannot crowd out another's.
/// Throws Error if the directory exists and cannot be opened.
Jobs read_jobs(const std::string& runtime, const UserLimits& limits = {});

/// The same for the one job that has this directory.
Jobs read_jobs(const std::string& runtime, std::string_view directory_name);

/// The label that tells a gauge's workers apart.
std::string worker_label(std::size_t seat);

}  // namespace gwatt::metrics
