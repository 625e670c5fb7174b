// Where ticks come from. To add an origin, derive from Origin and name it in `open_origin`.
#pragma once

#include <memory>
#include <set>

#include "lib/monitor/selection.hpp"
#include "lib/monitor/settings.hpp"
#include "pipeline/formats/log_options.hpp"
#include "pipeline/hosts/host_list.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// What a command does with a file of several hosts, unless --host chooses one.
enum class SeveralHosts : std::uint8_t {
  refused,
  in_turn,  ///< One host may follow another, as in joined files, but they may not alternate.
  mixed,
};

/// The options that choose an origin, which every command takes.
struct SourceOptions {
  MonitorSettings settings;
  std::optional<std::string> gpus;
  std::optional<std::string> from;
  LogOptions log = {};
  std::optional<std::string> host = {};  ///< Chooses one host in a file that has several.
  SeveralHosts several_hosts = SeveralHosts::in_turn;
  std::vector<RemoteHost> hosts = {};  ///< These are read by HostStream or `ask_hosts`.

  /// Only this machine's GPUs can be run on, locked or signalled. A new origin makes this false.
  [[nodiscard]] bool is_this_machine() const { return !from && hosts.empty(); }

  /// Returns a path by which --from can be opened again, or nothing for a pipe or the like. A
  /// history counts as a file.
  [[nodiscard]] std::optional<std::string> plain_file() const;
};

/// Returns the GPUs of --gpu, for a command that acts on this machine. Throws Error under --from.
std::optional<GpuSelection> live_selection(const SourceOptions& options);

/// An Origin is for one thread at a time. Its functions throw Error.
class Origin {
 public:
  /// `warn` receives the warnings for the user. Without it, they are dropped.
  explicit Origin(Warn warn = {}) : warn_(warn ? std::move(warn) : [](const std::string&) {}) {}
  virtual ~Origin() = default;

  /// A live origin is read when a reading is due, and any other as fast as it gives ticks.
  [[nodiscard]] virtual bool is_live() const { return false; }

  /// Makes the next tick of that query complete, where that takes an earlier reading.
  virtual void warm_up(const Query& /*query*/) {}

  /// Returns nothing at the end. The tick may have more fields than the query asks for.
  virtual std::optional<Tick> next(const Query& query) = 0;

  /// Returns a share from 0 to 1, if that is known.
  [[nodiscard]] virtual std::optional<double> share_read() const { return std::nullopt; }

  /// Returns what a summary should say of the input. Call it after the last tick that is wanted.
  virtual InputRemarks remarks() { return {}; }

  /// Returns the cause and the remedy for a snapshot without GPUs.
  [[nodiscard]] virtual std::string why_no_gpu(const Snapshot& /*empty*/) const { return "no GPU"; }

  /// Returns a new snapshot of a live origin, or the last snapshot of any other.
  virtual Snapshot latest(const Query& query);

  /// Warns of a snapshot's Xids, and once each of its notices or its lack of GPUs.
  void explain(const Snapshot& snapshot);

 protected:
  static constexpr const char* no_visible_gpu = "no GPU is visible through CUDA_VISIBLE_DEVICES";

  void warn_once(const std::vector<std::string>& messages);

  Warn warn_;

 private:
  std::set<std::string> warned_of_;
  bool had_no_gpu_ = false;
};

std::unique_ptr<Origin> open_origin(const SourceOptions& options, Warn warn = {});

/// REQUIRES: `options.from` is set. Throws Error.
std::unique_ptr<Origin> open_file(const SourceOptions& options, Warn warn);

}  // namespace gwatt::app
