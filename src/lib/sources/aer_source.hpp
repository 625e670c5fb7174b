// Adds the kernel's counts of PCIe errors (Advanced Error Reporting) to the GPUs of other sources.
#pragma once

#include <map>

#include "lib/os/clock.hpp"
#include "lib/sources/source.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

/// REQUIRES: this source comes after those that list GPUs.
class AerSource : public Source {
 public:
  explicit AerSource(SystemRoot root) : root_(std::move(root)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  using Counts = std::array<Value, 3>;

  [[nodiscard]] Counts read_counts(const std::string& address) const;

  SystemRoot root_;
  std::map<std::string, Counts> counts_;
  os::Instant read_again_at_;
};

}  // namespace gwatt
