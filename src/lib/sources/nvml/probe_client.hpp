// The caller's side of gwatt-probe, the helper process that makes all NVML calls.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/os/helper_process.hpp"
#include "lib/sources/nvml/abi.hpp"
#include "lib/sources/nvml/crash_policy.hpp"
#include "lib/sources/nvml/gpu_cache.hpp"

namespace gwatt::nvml {

enum class StartStage : std::uint8_t { setup, library, driver, crash, silence };

/// Describes why the probe could not start the driver.
struct StartFailure {
  StartStage stage;
  Status status = Status::success;  ///< The status is set for the stage `driver`.
  std::string explanation = {};  ///< The explanation is set for the stages `setup` and `library`.
};

/// Runs gwatt-probe, asks it for readings, and replaces it when it dies. It has no thread, so the
/// probe's messages are read only while `exchange` runs.
class ProbeClient {
 public:
  /// `extra_start_time` is how much longer than other calls the driver's start may take.
  ProbeClient(std::string program, std::string library, os::Duration extra_start_time);

  /// Sends the request and reads the answers. With an interval it returns within that time. Without
  /// one it returns when every GPU has answered in full or has been silent for a second, or else at
  /// the deadline if there is one.
  void exchange(ProbeRequest request, std::optional<os::Duration> interval,
                std::optional<os::Instant> deadline = {});

  /// Ends the probe, which closes the GPUs. The next `exchange` starts another probe.
  void release();

  [[nodiscard]] std::size_t gpu_count() const { return gpus_.size(); }
  [[nodiscard]] const GpuCache& cache(std::size_t gpu) const { return gpus_.at(gpu).cache; }
  [[nodiscard]] GpuState state(std::size_t gpu) const;
  [[nodiscard]] bool needs_reset(std::size_t gpu) const { return gpus_.at(gpu).needs_reset; }
  [[nodiscard]] bool keeps_crashing(std::size_t gpu) const {
    return crash_policy_.disabled_readers(gpu, os::Clock::now()).any();
  }
  [[nodiscard]] bool simulated() const { return simulated_; }
  [[nodiscard]] const std::optional<StartFailure>& failure() const { return failure_; }
  std::vector<XidEvent> take_events() { return std::exchange(events_, {}); }

 private:
  struct ProbedGpu {
    GpuCache cache;
    bool attached = false;
    bool lost = false, needs_reset = false, refuses_all = false;
    os::Instant last_message_at;
    /// This is the time of the oldest request that the GPU has not answered.
    os::Instant asked_at;
    bool awaited = false;  ///< True until the quick readings for the newest request arrive.
    bool slow_awaited = false;
  };

  void restart_if_due();
  void send_request();
  void await_answers(std::optional<os::Duration> interval);
  [[nodiscard]] os::Instant answer_deadline(std::optional<os::Duration> interval) const;
  [[nodiscard]] os::Instant silence_deadline(const ProbedGpu& probed, os::Instant since) const;
  void read_packets();
  void handle(PacketReader packet);
  void handle_for_gpu(ProbeMessageType type, PacketReader& packet);
  void on_probe_gone();
  void give_up(StartFailure failure);

  std::string program_;
  std::string library_;
  os::Duration extra_start_time_;
  std::vector<std::string> environment_ = os::copy_of_environment();

  std::unique_ptr<os::HelperProcess> probe_;
  /// False once the probe has been killed, even if it is stuck and has not exited.
  bool listening_ = false;
  bool started_ = false;
  os::Instant spawned_at_;
  os::Instant last_message_at_;
  os::Instant next_start_;
  int consecutive_crashes_ = 0;
  CrashPolicy crash_policy_;
  std::optional<StartFailure> failure_;

  ProbeRequest request_;
  std::optional<os::Instant> deadline_;
  std::vector<ProbedGpu> gpus_;
  std::vector<XidEvent> events_;
  bool simulated_ = false;
  std::string buffer_;
};

}  // namespace gwatt::nvml
