#include "features/top/screen.hpp"

#include <algorithm>
#include <span>

#include "features/exporter/user_names.hpp"
#include "features/top/draw/draw.hpp"
#include "features/top/terminal/signalling.hpp"
#include "pipeline/normalizer.hpp"
#include "pipeline/origins/own_history.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

constexpr std::array intervals{0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0};
constexpr std::array speeds{0.25, 0.5,  1.0,   2.0,   4.0,   8.0,   16.0,
                            32.0, 64.0, 128.0, 256.0, 512.0, 1024.0};

// However fast readings come, nobody can read more frames than this.
constexpr os::Duration min_frame_interval = 50ms;
constexpr os::Duration message_duration = 8s;

double next_step(std::span<const double> steps, double current, bool upwards) {
  const auto above = std::ranges::upper_bound(steps, current);
  const auto not_below = std::ranges::lower_bound(steps, current);
  if (upwards) return above != steps.end() ? *above : current;
  return not_below != steps.begin() ? *std::prev(not_below) : current;
}

PlaybackKind origin_of(ReadingOptions& options) {
  SourceOptions& source = options.source;
  if (options.is_cluster()) return PlaybackKind::cluster;
  if (!source.from) return PlaybackKind::machine;
  const std::optional<std::string> path = source.plain_file();
  if (!path || access(path->c_str(), R_OK) != 0) return PlaybackKind::pipe;
  source.from = path;  // A seek opens it again.
  return PlaybackKind::file;
}

std::string_view reason_against_signals(const ScreenOptions& options) {
  if (options.readings.server) return "No signals under --prometheus: it knows no processes";
  if (options.readings.is_cluster()) return "No signals under --hosts: log in to the host";
  if (options.readings.source.from)
    return "No signals under --from: these are not this machine's processes";
  if (options.readings.source.settings.demo)
    return "No signals under --demo: these processes are made up";
  return options.is_readonly ? "No signals under --readonly" : "";
}

class ScreenController {
 public:
  ScreenController(SharedState& state, TerminalPlan plan, const ScreenOptions& options,
                   std::optional<SourceOptions> past)
      : state_(state),
        terminal_(std::move(plan), state.wake_fd),
        view_(options.view),
        why_no_signals_(reason_against_signals(options)),
        past_(std::move(past)) {}

  void run() {
    std::vector<Input> inputs;
    while (const std::optional<os::Instant> deadline = update(inputs)) {
      terminal_.present(frame_.lines);
      const os::Instant presented = os::Clock::now();
      inputs = terminal_.wait(*deadline, true);
      if (inputs.empty() && os::Clock::now() < presented + min_frame_interval) {
        inputs = terminal_.wait(presented + min_frame_interval, false);
      }
    }
  }

 private:
  [[nodiscard]] Scene scene() const {
    const bool is_of_other_host = state_.history_host != view_.host;
    return {is_of_other_host ? no_history_
            : frozen_        ? *frozen_
                             : state_.history,
            state_.playback,
            view_,
            terminal_.display(),
            terminal_.rows(),
            why_no_signals_,
            own_user_,
            state_.cluster.get()};
  }

  void draw_frame() {
    frame_ = draw(scene());
    view_.scroll = frame_.scroll;
  }

  // Returns when to draw again if nothing happens, or nothing to quit.
  std::optional<os::Instant> update(const std::vector<Input>& inputs) {
    const std::lock_guard lock(state_.mutex);
    if (state_.failure && state_.is_empty() && state_.running_threads == 0) return std::nullopt;
    const os::Instant now = os::Clock::now();
    const bool is_overdue = state_.overdue_at && now >= *state_.overdue_at;
    state_.playback.seconds_without_reading =
        is_overdue ? std::optional(os::to_seconds(now - state_.read_at)) : std::nullopt;
    if (now >= last_input_ + message_duration) view_.message = {};
    for (const Input& input : inputs) {
      const bool was_asking = view_.question.has_value();
      const ScreenRequest request = react(input, frame_, scene(), view_);
      if (request.kind == ScreenRequest::Kind::quit) return std::nullopt;
      carry_out(request);
      last_input_ = now;
      draw_frame();
      // A yes counts only for a question that has been shown, so a pasted "lucky" kills nothing.
      if (view_.question && !was_asking) {
        terminal_.drop_input();
        break;
      }
    }
    if (inputs.empty()) {
      draw_frame();
    } else {
      state_.wants_every_field = view_.page == Page::gpu;
      state_.wanted_host = view_.host;
      state_.changed.notify_all();
    }
    if (is_overdue || view_.message.width() > 0) return now + 1s;
    // A new reading wakes the screen before this deadline, and moves the deadline on.
    return std::max(state_.overdue_at.value_or(now + 1h), now + 1500ms);
  }

  // On the live screen, this first goes into the history, or says why it cannot.
  bool can_seek() {
    if (state_.playback.origin != PlaybackKind::machine) return true;
    try {
      const std::optional<TimeIndex> index = past_ ? TimeIndex::of(*past_) : std::nullopt;
      if (!index) throw Error(Failure::absent, why_no_own_history());
      frozen_.reset();
      leave_present(state_, *index);
      return true;
    } catch (const Error& error) {
      view_.message = {error.what(), Tone::warning};
      return false;
    }
  }

  void end_past_at_its_end() {
    if (state_.playback.seek_target >= state_.playback.length) return_to_present(state_);
  }

  void carry_out(const ScreenRequest& request) {
    Playback& playback = state_.playback;
    const bool is_more = request.kind == ScreenRequest::Kind::more;
    switch (request.kind) {
      case ScreenRequest::Kind::redraw: return terminal_.redraw_all();
      case ScreenRequest::Kind::pause:
        playback.paused = !playback.paused;
        frozen_.reset();
        if (playback.paused &&
            (playback.origin == PlaybackKind::machine || playback.origin == PlaybackKind::pipe))
          frozen_ = state_.history;
        return;
      case ScreenRequest::Kind::more:
      case ScreenRequest::Kind::less:
        if (playback.origin == PlaybackKind::file)
          playback.speed = next_step(speeds, playback.speed, is_more);
        if (playback.is_live())
          playback.interval = next_step(intervals, playback.interval, is_more);
        return;
      case ScreenRequest::Kind::seek_by:
        if (!can_seek()) return;
        playback.seek_target =
            std::clamp(playback.seek_target.value_or(playback.position) + request.amount, 0.0,
                       playback.length.value_or(1e18));
        return end_past_at_its_end();
      case ScreenRequest::Kind::seek_to_share:
        if (!can_seek()) return;
        if (playback.length || request.amount == 0) {
          playback.seek_target = request.amount * playback.length.value_or(0);
        } else {
          view_.message = {"The file's length is still being read", Tone::warning};
        }
        return end_past_at_its_end();
      case ScreenRequest::Kind::signal: view_.message = send_signal(request.confirmed); return;
      case ScreenRequest::Kind::none:
      case ScreenRequest::Kind::quit: return;
    }
  }

  SharedState& state_;
  Terminal terminal_;
  ViewState view_;
  Frame frame_;
  std::optional<MachineHistory> frozen_;  ///< What is shown while the readings go on.
  MachineHistory no_history_;
  std::string_view why_no_signals_;
  std::optional<SourceOptions> past_;  ///< These options read this machine's history.
  std::string own_user_ = own_user_name();
  os::Instant last_input_;
};

// An early failure should not flash a screen, and a pipe's writer may yet ask for a password.
void await_first_reading(SharedState& state) {
  std::unique_lock lock(state.mutex);
  const auto has_news = [&] { return !state.is_empty() || state.running_threads == 0; };
  if (!state.changed.wait_for(lock, 700ms, has_news) &&
      state.playback.origin == PlaybackKind::pipe) {
    warn("waiting for the first snapshot from the pipe");
    state.changed.wait(lock, has_news);
  }
  if (state.failure && state.is_empty()) std::rethrow_exception(state.failure);
}

// Returns the options that read this machine's history, if it has one.
std::optional<SourceOptions> offer_history(const std::shared_ptr<SharedState>& state,
                                           ReadingOptions readings) {
  readings.source.from = find_own_history(readings.source);
  if (!readings.source.from) return std::nullopt;
  start_thread(state, [readings](SharedState& own) { replay_history(own, readings); });
  const std::lock_guard lock(state->mutex);
  state->playback.has_history = true;
  return readings.source;
}

// A thread that waits for a hung driver or a silent pipe cannot be ended, nor outlive `main`.
void stop_threads(SharedState& state) {
  std::unique_lock lock(state.mutex);
  state.should_stop = true;
  state.changed.notify_all();
  if (state.changed.wait_for(lock, 200ms, [&] { return state.running_threads == 0; })) return;
  if (state.failure) warn(state.playback.failure);
  std::_Exit(state.failure ? 1 : 0);
}

}  // namespace

void run_screen(TerminalPlan plan, ScreenOptions options) {
  const auto state = std::make_shared<SharedState>();
  const PlaybackKind origin = origin_of(options.readings);
  state->playback.origin = origin;
  state->playback.interval =
      options.readings.interval.value_or(options.readings.server           ? 5
                                         : origin == PlaybackKind::cluster ? 3
                                                                           : 1);
  state->playback.speed = options.speed;
  if (state->playback.is_live()) state->overdue_at = os::Clock::now() + max_lateness;
  const auto start = [&](void (*read)(SharedState&, const ReadingOptions&)) {
    start_thread(state,
                 [read, readings = options.readings](SharedState& own) { read(own, readings); });
  };
  start(origin == PlaybackKind::machine   ? read_machine
        : options.readings.server         ? read_cluster
        : origin == PlaybackKind::cluster ? read_hosts
        : origin == PlaybackKind::file    ? replay_file
                                          : follow_pipe);
  await_first_reading(*state);
  if (origin == PlaybackKind::file) start(measure_file);
  const std::optional<SourceOptions> past =
      origin == PlaybackKind::machine ? offer_history(state, options.readings) : std::nullopt;
  try {
    ScreenController(*state, std::move(plan), options, past).run();
  } catch (const OutputClosed&) {
    std::_Exit(0);
  }
  stop_threads(*state);
  if (state->failure) std::rethrow_exception(state->failure);
}

}  // namespace gwatt::app
