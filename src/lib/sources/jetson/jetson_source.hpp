// The source for a Jetson's board and GPU.
#pragma once

#include <memory>
#include <optional>

#include "lib/model/snapshot.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/sources/jetson/engines.hpp"
#include "lib/sources/rescan_timer.hpp"
#include "lib/sources/source.hpp"

namespace gwatt {

/// This wraps the NVML source, because NVML may list the same GPU. The two are then merged into GPU
/// 0. On other machines it only passes on NVML's GPUs.
class JetsonSource : public Source {
 public:
  /// `nvml` may be null.
  JetsonSource(SystemRoot root, std::unique_ptr<Source> nvml)
      : root_(std::move(root)), nvml_(std::move(nvml)) {}

  void sample(const Query& query, Snapshot& snapshot) override;

 private:
  void rediscover();
  [[nodiscard]] std::vector<Rail> read_rails(const Query& query) const;
  void read_host(const Query& query, Host& host) const;
  [[nodiscard]] std::vector<Engine> read_engines(const FieldSet<EngineField>& wanted);
  [[nodiscard]] Value read_overcurrent() const;
  [[nodiscard]] Value read_zone(const jetson::ZoneFile& zone) const;
  [[nodiscard]] Gpu read_gpu(const Query& query);
  void read_clocks(const FieldSet<GpuField>& wanted, Gpu& out) const;
  [[nodiscard]] Value read_throttle();
  void join_nvml(const Query& query, Gpu own, Snapshot& snapshot);

  SystemRoot root_;
  std::unique_ptr<Source> nvml_;
  RescanTimer rescan_;
  jetson::JetsonBoard board_;
  std::vector<Rail> rails_;  ///< Holds only names and scopes, in the order of the board's rails.
  std::optional<std::vector<jetson::EngineFiles>> engines_;  ///< They are found when first wanted.
  Value name_;
  bool in_container_ = false;
  std::optional<double> overcurrent_before_;
};

}  // namespace gwatt
