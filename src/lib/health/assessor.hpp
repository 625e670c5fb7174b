// Gives each GPU of a machine its health verdict. Every command takes its verdict from here.
#pragma once

#include <map>

#include "lib/health/xid_history.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::health {

/// Follows one machine through its snapshots. This class is not thread-safe.
class Assessor {
 public:
  struct Options {
    /// A live GPU that answers is `ok`. One in a file needs a reading that could show a fault.
    bool is_live = false;
    /// The messages are from the running kernel, so the driver's present state can overrule them.
    bool has_live_log = false;
  };

  explicit Assessor(Options options) : options_(options) {}

  /// REQUIRES: the messages come in the log's order.
  void add(const KernelMessage& message) { history_.add(message, is_watching_); }

  /// Takes in the snapshot's events, and sets each GPU's health fields and reasons, and the items
  /// of `other_errors`. A verdict that a recording already has is only ever made worse. While the
  /// machine `is_booting`, a GPU that has yet to join its fabric is `unknown`.
  void assess(Snapshot& snapshot, bool is_booting = false);

 private:
  /// Finds out whether a counter grows too fast.
  struct GrowthWatch {
    std::optional<double> count, per_minute;
    double counted_at = 0, too_fast_at = 0;

    void add(const Value& value, double now, double max_per_minute);
  };

  struct WatchedGpu {
    bool needed_reset = false;
    std::optional<double> energy;
    GrowthWatch pcie_replays, nvlink_crc_errors;
  };

  std::vector<HealthReason> judge_unlisted(Snapshot& snapshot,
                                           const std::vector<std::string>& listed) const;
  void note_reset(const Gpu& gpu, const std::string& device);
  void judge_growth(Gpu& gpu, const std::string& device, double now);

  Options options_;
  XidHistory history_;
  std::map<std::string, WatchedGpu> watched_;
  bool is_watching_ = false;
};

/// Puts the most serious reason first.
void sort_reasons(std::vector<HealthReason>& reasons);

}  // namespace gwatt::health
