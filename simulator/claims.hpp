// Reads the file of the option `claims`, through which real processes claim simulated GPUs.
#pragma once

#include <mutex>
#include <optional>
#include <string>
#include <vector>

namespace gwatt::sim {

/// A line of `GPU PID [MIB [PERCENT]]`.
struct Claim {
  unsigned gpu = 0;
  unsigned pid = 0;
  unsigned memory_mib = 512;
  /// The process would keep the GPU busy for this share of the time if it were alone.
  unsigned percent = 100;
};

/// A missing file has no claims, and a malformed line is skipped.
std::vector<Claim> read_claims(const std::string& path);

/// Tracks how busy the claims have kept each GPU. The file has only the current claims, so each
/// reader keeps the changes that it has seen, dated by the file's time. This class is thread-safe.
class ClaimedLoad {
 public:
  struct Span {
    double busy = 0;  ///< The share runs from 0 to 1.
    double end = 0;   ///< The end is infinite if the load has not changed since.
  };

  explicit ClaimedLoad(std::string path) : path_(std::move(path)) {}

  /// Reads the file again. Times are seconds since boot.
  void refresh(double now);

  [[nodiscard]] Span at(unsigned gpu, double time) const;

 private:
  struct Change {
    double time = 0;
    std::vector<unsigned> percents;  ///< There is one entry for each GPU.
  };

  std::string path_;
  mutable std::mutex mutex_;
  std::vector<Change> changes_;
  double looked_at_ = 0;
};

}  // namespace gwatt::sim
