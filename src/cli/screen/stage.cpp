#include "cli/screen/stage.hpp"

#include <sys/eventfd.h>

#include <algorithm>

#include "lib/model/error.hpp"
#include "lib/os/background.hpp"

namespace gwatt::cli {

Stage::Stage() : doorbell(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)) {
  if (!doorbell)
    throw Error(Failure::failed, "cannot start the screen: " + os::describe_errno(errno));
}

void Stage::show(analysis::Reading reading, std::vector<std::string> notices) {
  activity.add(std::move(reading));
  read_at = os::Clock::now();
  announce(std::move(notices));
}

void Stage::announce(std::vector<std::string> notices) {
  playback.notices = std::move(notices);
  std::ranges::copy(warnings, back_inserter(playback.notices));
  ring();
}

void Stage::fail(const std::exception& error) {
  failure = std::current_exception();
  playback.failure = error.what();
  overdue_at.reset();
  if (playback.origin != views::screen::Origin::file) playback.ended = true;
  ring();
}

void Stage::ring() {
  eventfd_write(doorbell.get(), 1);
  changed.notify_all();
}

Warn Stage::warner() {
  return [this](const std::string& warning) {
    constexpr std::size_t most_warnings = 3;
    const std::lock_guard lock(mutex);
    if (std::ranges::count(warnings, warning) > 0) return;
    if (warnings.size() == most_warnings) warnings.erase(warnings.begin());
    warnings.push_back(warning);
    playback.notices.push_back(warning);
    if (playback.notices.size() > 2 * most_warnings)
      playback.notices.erase(playback.notices.begin());
    ring();
  };
}

void start_thread(const std::shared_ptr<Stage>& stage, std::function<void(Stage&)> work) {
  const std::lock_guard starting(stage->mutex);
  const bool has_started = os::run_in_background([stage, work = std::move(work)] {
    try {
      work(*stage);
    } catch (const std::exception& error) {
      const std::lock_guard lock(stage->mutex);
      stage->fail(error);
    }
    const std::lock_guard lock(stage->mutex);
    --stage->running_threads;
    stage->ring();
  });
  if (!has_started) {
    throw Error(Failure::failed,
                "cannot start a thread. Raise `ulimit -u`, or use `gwatt top --once`");
  }
  ++stage->running_threads;
}

}  // namespace gwatt::cli
