#pragma once

#include <algorithm>
#include <map>

#include "lib/sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Some drivers crash on one call every time, and a broken GPU may crash on all of them. Leaving
/// those calls out saves the other fields and the other GPUs.
class CrashPolicy {
 public:
  /// A GPU's first crash is forgiven. Each further one rests the reader, for twice as long as the
  /// last; and once three readers have crashed, the whole GPU.
  void blame(std::size_t gpu, std::size_t reader, os::Instant now) {
    using namespace std::chrono_literals;
    if (gpu >= most_gpus || reader >= most_readers) return;
    const bool seen_elsewhere = std::ranges::any_of(suspects_, [&](const auto& other) {
      return other.second.readers.test(reader) && now < other.second.rests_until;
    });
    Suspect& suspect = suspects_[gpu];
    if (now > suspect.rests_until + forgotten_after) suspect = {};
    suspect.readers.set(reader);
    suspect.crashes = std::min(suspect.crashes + (seen_elsewhere ? 2 : 1), 11);
    suspect.rests_until = suspect.crashes == 1 ? now : now + 125ms * (1 << suspect.crashes);
  }

  [[nodiscard]] ReaderSet resting(std::size_t gpu, os::Instant now) const {
    const auto found = suspects_.find(gpu);
    if (found == suspects_.end() || now >= found->second.rests_until) return {};
    return found->second.readers.count() >= 3 ? ReaderSet().set() : found->second.readers;
  }

  /// Whether it has crashed more than once of late. Unlike a rest, this lasts through each retry.
  [[nodiscard]] bool suspects(std::size_t gpu, os::Instant now) const {
    const auto found = suspects_.find(gpu);
    return found != suspects_.end() && found->second.crashes > 1 &&
           now <= found->second.rests_until + forgotten_after;
  }

 private:
  static constexpr os::Duration forgotten_after = std::chrono::seconds(60);

  struct Suspect {
    ReaderSet readers;
    int crashes = 0;
    os::Instant rests_until;
  };

  std::map<std::size_t, Suspect> suspects_;
};

}  // namespace gwatt::nvml
