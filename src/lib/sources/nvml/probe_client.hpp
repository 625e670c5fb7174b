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

/// Why the probe has no driver to talk to.
struct StartFailure {
  enum class Stage : std::uint8_t { setup, library, driver, crash, silence };
  Stage stage;
  Status status = Status::success;  ///< For `driver`.
  std::string explanation = {};     ///< For `setup` and `library`.
};

/// Runs gwatt-probe, asks it for readings, and replaces it when it dies. It has no thread: the
/// probe's messages are read only while `exchange` runs.
class ProbeClient {
 public:
  /// `start_allowance` is how much longer than other calls the driver's start may take.
  ProbeClient(std::string program, std::string library, os::Duration start_allowance);

  /// Sends the request and reads answers. With an interval it returns within that time; without,
  /// when every GPU has answered in full or has been silent for a second.
  void exchange(Request request, std::optional<os::Duration> interval);

  /// Ends the probe, which lets go of the GPUs. The next exchange starts another.
  void release();

  [[nodiscard]] std::size_t gpu_count() const { return slots_.size(); }
  [[nodiscard]] const GpuCache& cache(std::size_t gpu) const { return slots_.at(gpu).cache; }
  [[nodiscard]] GpuState state(std::size_t gpu) const;
  [[nodiscard]] bool keeps_crashing(std::size_t gpu) const {
    return crash_policy_.resting(gpu, os::Clock::now()).any();
  }
  [[nodiscard]] bool simulated() const { return simulated_; }
  [[nodiscard]] const std::optional<StartFailure>& failure() const { return failure_; }
  std::vector<XidEvent> take_events() { return std::exchange(events_, {}); }

 private:
  struct Slot {
    GpuCache cache;
    bool attached = false;
    bool lost = false;
    os::Instant heard_at;
    os::Instant asked_at;  ///< When it went from having answered to being asked.
    bool awaited = false;  ///< Its quick readings for the newest request are still due.
    bool slow_awaited = false;
  };

  void restart_if_due();
  void send_request();
  void await_answers(std::optional<os::Duration> interval);
  [[nodiscard]] os::Instant patience(std::optional<os::Duration> interval) const;
  [[nodiscard]] os::Instant silence_deadline(const Slot& slot, os::Instant since) const;
  void read_packets();
  void handle(PacketReader packet);
  void handle_for_gpu(Topic topic, PacketReader& packet);
  void on_probe_gone();
  void give_up(StartFailure failure);

  std::string program_;
  std::string library_;
  os::Duration start_allowance_;
  std::vector<std::string> environment_ = os::copy_of_environment();

  std::unique_ptr<os::HelperProcess> probe_;
  bool listening_ = false;  ///< False once the probe has been told to die, which it may not manage.
  bool started_ = false;
  os::Instant spawned_at_;
  os::Instant heard_at_;
  os::Instant next_start_;
  int crashes_in_a_row_ = 0;
  CrashPolicy crash_policy_;
  std::optional<StartFailure> failure_;

  Request request_;
  std::vector<Slot> slots_;
  std::vector<XidEvent> events_;
  bool simulated_ = false;
  std::string buffer_;
};

}  // namespace gwatt::nvml
