// The source for the host's name, CPU use, load and RAM, which reads /proc.
#pragma once

#include <cstdint>
#include <optional>

#include "lib/sources/source.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

class HostSource : public Source {
 public:
  explicit HostSource(SystemRoot root) : root_(std::move(root)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  struct CpuTicks {
    std::uint64_t busy = 0;
    std::uint64_t idle = 0;
  };

  void read_cpu(Host& host);
  void update_cpu_util(const CpuTicks& ticks, std::size_t cpus);
  [[nodiscard]] Value read_hostname() const;

  SystemRoot root_;
  std::optional<CpuTicks> earlier_ticks_;
  Value cpu_util_ = Reason::pending;
};

}  // namespace gwatt
