// Decides which NVML calls to skip after they have crashed the probe.
#pragma once

#include <algorithm>
#include <map>

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Some drivers crash on one call every time, and a broken GPU may crash on all of them. Skipping
/// those calls keeps the other fields and the other GPUs readable.
class CrashPolicy {
 public:
  /// A GPU's first crash disables nothing. Each further crash disables the reader for twice as long
  /// as the last one did. Once three readers have crashed, the whole GPU is disabled.
  void record_crash(std::size_t gpu, std::size_t reader, os::Instant now) {
    if (gpu >= max_gpus || reader >= max_readers) return;
    const bool seen_elsewhere = std::ranges::any_of(crashes_by_gpu_, [&](const auto& other) {
      return other.second.readers.test(reader) && now < other.second.disabled_until;
    });
    CrashRecord& record = crashes_by_gpu_[gpu];
    if (now > record.disabled_until + forgotten_after) record = {};
    record.readers.set(reader);
    record.crashes = std::min(record.crashes + (seen_elsewhere ? 2 : 1), 11);
    record.disabled_until = record.crashes == 1 ? now : now + 125ms * (1 << record.crashes);
  }

  [[nodiscard]] ReaderSet disabled_readers(std::size_t gpu, os::Instant now) const {
    const auto found = crashes_by_gpu_.find(gpu);
    if (found == crashes_by_gpu_.end() || now >= found->second.disabled_until) return {};
    return found->second.readers.count() >= 3 ? ReaderSet().set() : found->second.readers;
  }

  /// Returns whether the GPU has recently crashed more than once. Unlike `disabled_readers`, this
  /// stays true during each retry.
  [[nodiscard]] bool crashed_repeatedly(std::size_t gpu, os::Instant now) const {
    const auto found = crashes_by_gpu_.find(gpu);
    return found != crashes_by_gpu_.end() && found->second.crashes > 1 &&
           now <= found->second.disabled_until + forgotten_after;
  }

 private:
  static constexpr os::Duration forgotten_after = std::chrono::seconds(60);

  struct CrashRecord {
    ReaderSet readers;
    int crashes = 0;
    os::Instant disabled_until;
  };

  std::map<std::size_t, CrashRecord> crashes_by_gpu_;
};

}  // namespace gwatt::nvml
