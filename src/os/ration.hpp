#pragma once

#include "os/clock.hpp"

namespace gwatt::os {

/// Keeps work whose cost is not known beforehand to a share of the time.
class Ration {
 public:
  /// The work gets one part in this many.
  explicit Ration(int parts) : parts_(parts) {}

  [[nodiscard]] bool is_due() const { return Clock::now() >= next_; }

  template <class Work>
  void spend(const Work& work) {
    const Instant begun = Clock::now();
    work();
    next_ = begun + (Clock::now() - begun) * parts_;
  }

 private:
  int parts_;
  Instant next_;
};

}  // namespace gwatt::os
