// Everything that the live screen is drawn from: the readings, their pace and the user's choices.
#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "features/cluster/hosts/cluster.hpp"
#include "features/top/state/machine_history.hpp"
#include "render/line.hpp"

namespace gwatt::app {

enum class PlaybackKind : std::uint8_t { machine, file, pipe, cluster };

/// How the readings arrive.
struct Playback {
  PlaybackKind origin = PlaybackKind::machine;
  bool paused = false;
  bool ended = false;
  double interval = 1;  ///< Of live readings, in seconds.
  double speed = 1;     ///< Of a file's replay.
  double position = 0;  ///< Seconds into a file.
  std::optional<double> length;
  std::optional<double> seek_target;              ///< The position that a seek is on its way to.
  std::optional<double> seconds_without_reading;  ///< Set once a reading is overdue.
  std::vector<std::string> notices;
  std::string failure;       ///< Why no more readings will come.
  bool has_history = false;  ///< The live screen can go back. It then is a `file` until it returns.

  [[nodiscard]] bool is_live() const {
    return origin == PlaybackKind::machine || origin == PlaybackKind::cluster;
  }
};

/// Something that the cursor can select. It has no row number, so the cursor follows it when
/// sorted.
struct Selectable {
  enum class Kind : std::uint8_t { none, gpu, process, unattributed, group, host, job };

  Kind kind = Kind::none;
  int gpu = 0;
  std::uint64_t serial = 0;
  std::string group = {};  ///< Also a host's instance, and a job's key.

  bool operator==(const Selectable&) const = default;
};

enum class Page : std::uint8_t { overview, gpu, process, job, help };

enum class ListColumn : std::uint8_t {
  gpu,
  pid,
  user,
  job,
  memory,
  util,
  cpu,
  ram,
  age,
  idle,
  energy,
  rate,
  cost,
  command,
  host,
  power
};
/// The first so many columns are a process's. The rest are for a cluster.
inline constexpr std::size_t column_count = 14;

enum class Grouping : std::uint8_t { none, user, job };

/// A signal that waits for a yes.
struct SignalPrompt {
  unsigned pid = 0;
  Value start_ticks;
  std::string owner_and_command;
  int signal = 0;
};

/// What the user has chosen.
struct ViewState {
  Page page = Page::overview;
  Page before_help = Page::overview;
  std::string host;  ///< In a cluster, the instance of the host that is open.
  Selectable selected;
  std::size_t last_row = 0;  ///< Where the cursor goes on from, if its process has ended.
  ListColumn sort = ListColumn::gpu;
  bool reversed = false;
  Grouping grouping = Grouping::none;
  std::set<std::string> folded;
  std::string filter;
  bool edits_filter = false;
  bool compact = false;
  std::optional<SignalPrompt> question;
  Line message;

  /// While a host is open that lists its processes, this keeps the choices for the cluster's lists.
  struct ListChoices {
    ListColumn sort = ListColumn::gpu;
    bool reversed = false;
    Grouping grouping = Grouping::none;
    std::string filter = {};
  };
  std::optional<ListChoices> cluster_choices;

  /// Returns the earlier choices.
  ListChoices exchange_choices(ListChoices other) {
    return {std::exchange(sort, other.sort), std::exchange(reversed, other.reversed),
            std::exchange(grouping, other.grouping),
            std::exchange(filter, std::move(other.filter))};
  }
  [[nodiscard]] bool takes_filter() const { return host.empty() || cluster_choices; }

  /// Lines or columns that are scrolled away. Drawing a frame clamps them.
  struct Scroll {
    std::size_t hosts = 0, gpus = 0, rows = 0, page = 0, command = 0;
  } scroll;
};

struct Scene {
  const MachineHistory& history;
  const Playback& playback;
  const ViewState& view;
  Display display;
  std::size_t rows = 0;
  /// Why no signal may be sent; empty if one may.
  std::string_view why_no_signals = {};
  std::string_view own_user = {};
  /// If there is a cluster, `history` is that of the host that is open.
  const Cluster* cluster = nullptr;

  [[nodiscard]] bool shows_all_hosts() const {
    return playback.origin == PlaybackKind::cluster && view.host.empty();
  }
};

}  // namespace gwatt::app
