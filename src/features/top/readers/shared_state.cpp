#include "features/top/readers/shared_state.hpp"

#include <sys/eventfd.h>

#include "lib/os/background.hpp"

namespace gwatt::app {

SharedState::SharedState() : wake_fd(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!wake_fd)
    throw Error(Failure::failed, "cannot start the screen: " + os::describe_errno(errno));
}

void SharedState::show(Tick tick, std::vector<std::string> notices) {
  history.add(std::move(tick));
  read_at = os::Clock::now();
  set_notices(std::move(notices));
}

void SharedState::set_notices(std::vector<std::string> notices) {
  playback.notices = std::move(notices);
  append_all(playback.notices, warnings);
  wake_screen();
}

void SharedState::fail(const std::exception& error) {
  failure = std::current_exception();
  playback.failure = error.what();
  overdue_at.reset();
  if (playback.origin != PlaybackKind::file) playback.ended = true;
  wake_screen();
}

void SharedState::wake_screen() {
  eventfd_write(wake_fd.get(), 1);
  changed.notify_all();
}

Warn SharedState::warning_handler() {
  return [this](const std::string& warning) {
    constexpr std::size_t max_warnings = 3;
    const std::lock_guard lock(mutex);
    if (contains(warnings, warning)) return;
    if (warnings.size() == max_warnings) warnings.erase(warnings.begin());
    warnings.push_back(warning);
    playback.notices.push_back(warning);
    if (playback.notices.size() > 2 * max_warnings)
      playback.notices.erase(playback.notices.begin());
    wake_screen();
  };
}

void leave_present(SharedState& state, const TimeIndex& index) {
  Playback& playback = state.playback;
  state.present = state.history;
  state.index = index;
  playback.origin = PlaybackKind::file;
  playback.paused = true;
  playback.position = index.last - index.first;
  playback.length = playback.seek_target = playback.position;
}

void return_to_present(SharedState& state) {
  if (!state.present) return;
  Playback& playback = state.playback;
  state.history = std::move(*state.present);
  state.present.reset();
  ++state.visit;
  playback.origin = PlaybackKind::machine;
  playback.paused = playback.ended = false;
  playback.seek_target.reset();
  state.warnings.clear();
  state.set_notices({});
}

void start_thread(const std::shared_ptr<SharedState>& state,
                  std::function<void(SharedState&)> work) {
  const std::lock_guard starting(state->mutex);
  const bool has_started = os::run_in_background([state, work = std::move(work)] {
    try {
      work(*state);
    } catch (const std::exception& error) {
      const std::lock_guard lock(state->mutex);
      state->fail(error);
    }
    const std::lock_guard lock(state->mutex);
    --state->running_threads;
    state->wake_screen();
  });
  if (!has_started) {
    throw Error(Failure::failed,
                "cannot start a thread. Raise `ulimit -u`, or use `gwatt top --once`");
  }
  ++state->running_threads;
}

}  // namespace gwatt::app
