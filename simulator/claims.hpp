// The file of the option `claims`, which names the processes on each GPU.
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
  unsigned percent = 100;  ///< Of the time, in which it would keep the GPU busy if it were alone.
};

/// A missing file has none, and a line that is not understood is passed over.
std::vector<Claim> read_claims(const std::string& path);

/// How busy the claims have kept each GPU. The file has only the present, so each reader keeps the
/// changes that it has seen, dated by the file's time. For any thread.
class ClaimedLoad {
 public:
  struct Span {
    double busy = 0;  ///< From 0 to 1.
    double end = 0;   ///< Infinite if it has not changed since.
  };

  explicit ClaimedLoad(std::string path) : path_(std::move(path)) {}

  /// Looks at the file. Times are seconds since boot.
  void refresh(double now);

  [[nodiscard]] Span at(unsigned gpu, double time) const;

 private:
  struct Change {
    double time = 0;
    std::vector<unsigned> percents;  ///< By GPU.
  };

  std::string path_;
  mutable std::mutex mutex_;
  std::vector<Change> changes_;
  double looked_at_ = 0;
};

}  // namespace gwatt::sim
