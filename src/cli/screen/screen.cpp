#include "cli/screen/screen.hpp"

#include <algorithm>
#include <span>

#include "cli/console.hpp"
#include "cli/screen/signalling.hpp"
#include "cli/user_names.hpp"
#include "views/screen/draw.hpp"

namespace gwatt::cli {
namespace {

using namespace std::chrono_literals;
using namespace views::screen;

constexpr std::array intervals{0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 300.0};
constexpr std::array speeds{0.25, 0.5,  1.0,   2.0,   4.0,   8.0,   16.0,
                            32.0, 64.0, 128.0, 256.0, 512.0, 1024.0};

// However fast readings come, nobody can read more frames than this.
constexpr os::Duration shortest_frame = 50ms;
constexpr os::Duration message_life = 8s;

double next_step(std::span<const double> steps, double current, bool upwards) {
  const auto above = std::ranges::upper_bound(steps, current);
  const auto not_below = std::ranges::lower_bound(steps, current);
  if (upwards) return above != steps.end() ? *above : current;
  return not_below != steps.begin() ? *std::prev(not_below) : current;
}

Origin origin_of(ReadingOptions& options) {
  SourceOptions& source = options.source;
  if (options.server) return Origin::cluster;
  if (!source.from) return Origin::machine;
  const std::optional<std::string> path = source.plain_file();
  if (!path || access(path->c_str(), R_OK) != 0) return Origin::pipe;
  source.from = path;  // A seek opens it again.
  return Origin::file;
}

std::string_view why_no_signals(const ScreenOptions& options) {
  if (options.readings.server) return "No signals under --prometheus: it knows no processes";
  if (options.readings.source.from)
    return "No signals under --from: these are not this machine's processes";
  if (options.readings.source.settings.demo)
    return "No signals under --demo: these processes are made up";
  return options.is_readonly ? "No signals under --readonly" : "";
}

class Controller {
 public:
  Controller(Stage& stage, TerminalPlan plan, const ScreenOptions& options)
      : stage_(stage),
        terminal_(std::move(plan), stage.doorbell),
        view_(options.view),
        signals_barred_(why_no_signals(options)) {}

  void run() {
    std::vector<Input> inputs;
    while (const std::optional<os::Instant> deadline = update(inputs)) {
      terminal_.present(frame_.lines);
      const os::Instant presented = os::Clock::now();
      inputs = terminal_.wait(*deadline, true);
      if (inputs.empty() && os::Clock::now() < presented + shortest_frame) {
        inputs = terminal_.wait(presented + shortest_frame, false);
      }
    }
  }

 private:
  [[nodiscard]] Scene scene() const {
    const bool is_of_other_host = stage_.activity_host != view_.host;
    return {is_of_other_host ? no_activity_
            : frozen_        ? *frozen_
                             : stage_.activity,
            stage_.playback,
            view_,
            terminal_.display(),
            terminal_.rows(),
            signals_barred_,
            own_user_,
            stage_.cluster.get()};
  }

  void draw_frame() {
    frame_ = draw(scene());
    view_.scroll = frame_.scroll;
  }

  // Returns when to draw again if nothing happens, or nothing to quit.
  std::optional<os::Instant> update(const std::vector<Input>& inputs) {
    const std::lock_guard lock(stage_.mutex);
    if (stage_.failure && stage_.is_empty() && stage_.running_threads == 0) return std::nullopt;
    const os::Instant now = os::Clock::now();
    const bool is_overdue = stage_.overdue_at && now >= *stage_.overdue_at;
    stage_.playback.silent_for =
        is_overdue ? std::optional(os::to_seconds(now - stage_.read_at)) : std::nullopt;
    if (now >= last_input_ + message_life) view_.message = {};
    for (const Input& input : inputs) {
      const bool was_asking = view_.question.has_value();
      const Request request = react(input, frame_, scene(), view_);
      if (request.kind == Request::Kind::quit) return std::nullopt;
      obey(request);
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
      stage_.wants_every_field = view_.page == Page::gpu;
      stage_.wanted_host = view_.host;
      stage_.changed.notify_all();
    }
    if (is_overdue || view_.message.width() > 0) return now + 1s;
    // A new reading moves this on, and its ring comes first.
    return std::max(stage_.overdue_at.value_or(now + 1h), now + 1500ms);
  }

  void obey(const Request& request) {
    Playback& playback = stage_.playback;
    const bool is_more = request.kind == Request::Kind::more;
    switch (request.kind) {
      case Request::Kind::redraw: return terminal_.draw_anew();
      case Request::Kind::pause:
        playback.paused = !playback.paused;
        frozen_.reset();
        if (playback.paused &&
            (playback.origin == Origin::machine || playback.origin == Origin::pipe))
          frozen_ = stage_.activity;
        return;
      case Request::Kind::more:
      case Request::Kind::less:
        if (playback.origin == Origin::file)
          playback.speed = next_step(speeds, playback.speed, is_more);
        if (playback.is_live())
          playback.interval = next_step(intervals, playback.interval, is_more);
        return;
      case Request::Kind::seek_by:
        playback.sought = std::clamp(playback.sought.value_or(playback.position) + request.amount,
                                     0.0, playback.length.value_or(1e18));
        return;
      case Request::Kind::seek_to_share:
        if (playback.length || request.amount == 0) {
          playback.sought = request.amount * playback.length.value_or(0);
        } else {
          view_.message = {"The file's length is still being read", views::Tone::warning};
        }
        return;
      case Request::Kind::signal: view_.message = send_signal(request.confirmed); return;
      case Request::Kind::none:
      case Request::Kind::quit: return;
    }
  }

  Stage& stage_;
  Terminal terminal_;
  View view_;
  Frame frame_;
  std::optional<analysis::Activity> frozen_;  ///< What is shown while the readings go on.
  analysis::Activity no_activity_;
  std::string_view signals_barred_;
  std::string own_user_ = own_user_name();
  os::Instant last_input_;
};

// An early failure should not flash a screen, and a pipe's writer may yet ask for a password.
void await_first_reading(Stage& stage) {
  std::unique_lock lock(stage.mutex);
  const auto has_news = [&] { return !stage.is_empty() || stage.running_threads == 0; };
  if (!stage.changed.wait_for(lock, 700ms, has_news) && stage.playback.origin == Origin::pipe) {
    tell("waiting for the first snapshot from the pipe");
    stage.changed.wait(lock, has_news);
  }
  if (stage.failure && stage.is_empty()) std::rethrow_exception(stage.failure);
}

// A thread that waits for a hung driver or a silent pipe cannot be ended, nor outlive `main`.
void stop_threads(Stage& stage) {
  std::unique_lock lock(stage.mutex);
  stage.should_stop = true;
  stage.changed.notify_all();
  if (stage.changed.wait_for(lock, 200ms, [&] { return stage.running_threads == 0; })) return;
  if (stage.failure) tell(stage.playback.failure);
  std::_Exit(stage.failure ? 1 : 0);
}

}  // namespace

void run_screen(TerminalPlan plan, ScreenOptions options) {
  const auto stage = std::make_shared<Stage>();
  const Origin origin = origin_of(options.readings);
  stage->playback.origin = origin;
  stage->playback.interval = options.readings.interval.value_or(origin == Origin::cluster ? 5 : 1);
  stage->playback.speed = options.speed;
  if (stage->playback.is_live()) stage->overdue_at = os::Clock::now() + 3s;
  const auto start = [&](void (*read)(Stage&, const ReadingOptions&)) {
    start_thread(stage, [read, readings = options.readings](Stage& own) { read(own, readings); });
  };
  start(origin == Origin::machine   ? read_machine
        : origin == Origin::cluster ? read_cluster
        : origin == Origin::file    ? replay_file
                                    : follow_pipe);
  await_first_reading(*stage);
  if (origin == Origin::file) start(measure_file);
  try {
    Controller(*stage, std::move(plan), options).run();
  } catch (const OutputClosed&) {
    std::_Exit(0);
  }
  stop_threads(*stage);
  if (stage->failure) std::rethrow_exception(stage->failure);
}

}  // namespace gwatt::cli
