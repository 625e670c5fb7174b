// Reads another machine's GPUs: through its gwatt or its nvidia-smi over SSH, or from its exporter.
#pragma once

#include "lib/health/assessor.hpp"
#include "lib/monitor/selection.hpp"
#include "pipeline/hosts/host_list.hpp"
#include "pipeline/hosts/remote_shell.hpp"
#include "pipeline/http/http_client.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// Its functions throw Error, whose message is a clause about the host that may quote its text.
class HostConnection : NonCopyable {
 public:
  struct Reading {
    Tick tick;          ///< Its snapshot has the host's name from the list, and no valid time.
    os::Instant taken;  ///< This is on this machine's clock, whatever the host's says.
  };

  /// `gpus` is the value of --gpu. Any wait ends once the descriptor `stop` is readable.
  HostConnection(RemoteHost host, const std::optional<std::string>& gpus, int stop);

  /// Returns null for an exporter.
  [[nodiscard]] RemoteShell* shell() { return shell_ ? &*shell_ : nullptr; }

  /// Returns the next reading once it is due, and waits `patience` longer for it. REQUIRES: the
  /// interval is always the same.
  Reading next(os::Duration interval, os::Duration patience);

 private:
  std::optional<Reading> next_from_gwatt(os::Duration interval, os::Instant deadline);
  Reading next_from_nvidia_smi(os::Instant deadline);
  Reading next_from_exporter(os::Duration interval, os::Instant deadline);
  void wait_until(os::Instant due) const;

  RemoteHost host_;
  std::optional<GpuSelection> selection_;
  int stop_;
  std::optional<RemoteShell> shell_;
  std::optional<HttpClient> client_;
  health::Assessor assessor_{{}};
  bool uses_gwatt_ = false, is_streaming_ = false, has_read_ = false;
  os::Instant due_, taken_;
  Value their_time_;
  /// This machine's steady clock is this many seconds ahead of the host's dates.
  std::optional<double> clock_offset_;
  std::vector<std::string> why_no_gpu_;
};

/// Returns the last line of a command's output that says something, cut to a length fit to show.
std::string last_message(std::string_view output, std::size_t max_bytes = 300);

}  // namespace gwatt::app
