#pragma once

#include <memory>
#include <optional>

#include "lib/model/snapshot.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/sources/rescan.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// A Jetson's board and GPU. It stands in front of the NVML source, because NVML may list the same
/// GPU: the two become one, with index 0. On any other machine it only passes NVML's GPUs on.
class JetsonSource : public Source {
 public:
  /// `nvml` may be null.
  JetsonSource(SystemRoot root, std::unique_ptr<Source> nvml);

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  void rediscover();
  [[nodiscard]] std::vector<Rail> read_rails(const Query& query) const;
  void read_host(const Query& query, Host& host) const;
  [[nodiscard]] Value read_overcurrent() const;
  [[nodiscard]] Value read_zone(const jetson::ZoneFile& zone) const;
  [[nodiscard]] Gpu read_gpu(const Query& query);
  void read_clocks(const FieldSet<GpuField>& wanted, Gpu& out) const;
  [[nodiscard]] Value read_throttle();
  void join_nvml(const Query& query, Gpu own, Snapshot& snapshot);

  SystemRoot root_;
  std::unique_ptr<Source> nvml_;
  Rescan rescan_;
  jetson::Board board_;
  std::vector<Rail> rails_;  ///< Names and scopes, in the order of the board's rails.
  Value name_;
  bool in_container_ = false;
  std::optional<double> overcurrent_before_;
};

}  // namespace gwatt
