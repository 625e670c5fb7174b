// Follows the counters in one job's files, worker by worker.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/seat_reader.hpp"

namespace gwatt::metrics {

/// Whether a worker belongs to another program that has joined the same job.
using IsOutsider = std::function<bool(const ProcessId&)>;

struct CounterGain {
  std::string name;
  std::string labels;  ///< Empty for the sum over all labels.
  double amount = 0;
  std::size_t seat = 0;
};

/// Keeps the workers' files open, so that their counts outlast a deletion, such as systemd's
/// RemoveIPC.
class CounterWatch {
 public:
  /// Without `is_outsider` every count is wanted. With it, the outsiders' are left out, and so is
  /// what earlier programs have left in a job that GWATT_JOB names.
  CounterWatch(os::Descriptor job_file, IsOutsider is_outsider);

  /// Whether the job's files are gone. Its later workers start the job anew.
  [[nodiscard]] bool is_deleted() const;

  /// Adds what was counted since the last call. A counter that is new is added even without a
  /// gain. `directory` is null once the files are deleted.
  void read(const JobDirectory* directory, std::vector<CounterGain>& gains);

  /// Whether counts were made that no call will give.
  [[nodiscard]] bool has_lost_counts() const { return has_lost_counts_; }

 private:
  using Totals = std::map<std::pair<std::string, std::string>, double>;  ///< By name and labels.

  struct SeatFile {
    std::size_t seat = 0;
    os::Descriptor file = {};  ///< Empty for a seat past the limit on open files.
    ProcessId worker = {};
    bool is_outsiders = false;
    Totals totals = {};
  };

  void read_seat_at(const JobDirectory* directory, std::size_t seat,
                    std::vector<CounterGain>& gains);
  void read_file(const os::Descriptor& file, SeatFile& known, bool is_first,
                 std::vector<CounterGain>& gains);

  os::Descriptor job_file_;
  IsOutsider is_outsider_;
  bool is_named_ = false;
  std::map<std::size_t, SeatFile> seats_;
  std::vector<SeatFile> deleted_;
  std::size_t seats_taken_ = 0;  ///< By the time that the files were deleted.
  bool has_lost_counts_ = false;
};

}  // namespace gwatt::metrics
