#pragma once

#include <algorithm>
#include <array>

#include "sources/nvml/protocol.hpp"

namespace gwatt::nvml {

/// Some drivers crash on one call every time. Leaving that call out saves all the other fields.
class CrashPolicy {
 public:
  /// A first crash is forgiven. Each further one rests the reader for twice as long as the last.
  void blame(std::size_t reader, os::Instant now) {
    using namespace std::chrono_literals;
    if (reader >= most_readers) return;
    Suspect& suspect = suspects_.at(reader);
    if (now > suspect.rests_until + 60s) suspect.crashes = 0;
    const int earlier_crashes = std::min(suspect.crashes++, 10);
    suspect.rests_until = earlier_crashes == 0 ? now : now + 250ms * (1 << earlier_crashes);
  }

  [[nodiscard]] std::bitset<most_readers> resting(os::Instant now) const {
    std::bitset<most_readers> readers;
    for (std::size_t i = 0; i < most_readers; ++i) readers[i] = now < suspects_.at(i).rests_until;
    return readers;
  }

 private:
  struct Suspect {
    int crashes = 0;
    os::Instant rests_until;
  };

  std::array<Suspect, most_readers> suspects_;
};

}  // namespace gwatt::nvml
