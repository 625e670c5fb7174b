#include <cstring>

#include "lib/api/basics.hpp"
#include "lib/api/per_process.hpp"
#include "lib/api/records.hpp"
#include "lib/energy/meter.hpp"
#include "lib/metrics/launch.hpp"
#include "lib/metrics/registry.hpp"
#include "lib/model/error.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

using namespace gwatt;

struct gwatt_meter {
  Settings settings = Settings::from_environment();
  energy::Meter::Subject subject;
  api::PerProcess<energy::Meter> meter;
  std::string notices;
};

struct gwatt_window {
  pid_t owner = getpid();
  std::shared_ptr<energy::Meter> meter;  ///< Null for a window that is only a section.
  std::shared_ptr<energy::Meter::Window> window;
  std::string name;
  std::atomic<bool> owes_an_edge = false;
};

namespace {

// Under `gwatt run` a window is about the same job as the summary. Otherwise that is this launch,
// as for metrics.
void find_job(energy::Meter::Subject& subject) {
  const auto run = metrics::RunVariable::from_environment();
  const bool is_in_run =
      run && metrics::life_of(run->process) == metrics::Life::running &&
      descends_from(static_cast<unsigned>(getpid()), static_cast<unsigned>(run->process.pid));
  subject.root =
      static_cast<unsigned>(is_in_run ? run->process.pid : metrics::launchers().front().pid);
  subject.neighbours = is_in_run ? run->neighbours : std::vector<unsigned>();
}

// A fork stays in its parent's job, unless that has left it an orphan, as a daemon's does.
energy::Meter::Subject subject_now(const gwatt_meter& meter) {
  energy::Meter::Subject subject = meter.subject;
  const auto self = static_cast<unsigned>(getpid());
  if (!meter.meter.exists() && self != subject.root && !descends_from(self, subject.root))
    find_job(subject);
  return subject;
}

std::string checked_name(const char* name) {
  const std::size_t size = strnlen(name, GWATT_LONGEST_WINDOW_NAME + 1);
  if (size == 0 || size > GWATT_LONGEST_WINDOW_NAME) {
    throw Error(Failure::usage, "a window's name must have 1 to " +
                                    std::to_string(GWATT_LONGEST_WINDOW_NAME) + " bytes");
  }
  return name;
}

}  // namespace

gwatt_meter* gwatt_meter_open(const char* gpus, gwatt_error* error) {
  return api::guarded(error, [&] {
    auto meter = std::make_unique<gwatt_meter>();
    const auto visible = os::variable("CUDA_VISIBLE_DEVICES");
    find_job(meter->subject);
    if (gpus != nullptr) meter->subject.named.emplace(gpus, visible);
    if (visible) meter->subject.visible.emplace("visible", visible);
    meter->notices = text::join(meter->meter.get(meter->settings, meter->subject)->notices(), "\n");
    return meter.release();
  });
}

const char* gwatt_meter_notices(const gwatt_meter* meter) {
  return meter != nullptr ? meter->notices.c_str() : "";
}

void gwatt_meter_close(gwatt_meter* meter) { delete meter; }

gwatt_window* gwatt_window_begin(gwatt_meter* meter, const char* name, gwatt_error* error) {
  return api::guarded(error, [&] {
    if (meter == nullptr && name == nullptr) {
      throw Error(Failure::usage, "a window needs a meter or a name, and both are NULL");
    }
    auto made = std::make_unique<gwatt_window>();
    if (name != nullptr) {
      made->name = checked_name(name);
      metrics::Registry::instance().sharing_state();  // Joining the job is no part of the window.
    }
    if (meter != nullptr) {
      made->meter = meter->meter.get(meter->settings, subject_now(*meter));
      made->window = made->meter->begin();
    }
    made->owes_an_edge = name != nullptr && metrics::Registry::instance().mark_section(name, true);
    return made.release();
  });
}

void gwatt_window_end(gwatt_window* window) {
  if (window == nullptr || window->owner != getpid()) return;
  api::guarded(nullptr, [&] {
    if (window->meter) window->meter->end(window->window);
    return window->owes_an_edge.exchange(false) &&
           metrics::Registry::instance().mark_section(window->name, false);
  });
}

void gwatt_window_free(gwatt_window* window) {
  if (window == nullptr || window->owner != getpid()) return;
  gwatt_window_end(window);
  delete window;
}

gwatt_measurement* gwatt_window_read(gwatt_window* window, gwatt_error* error) {
  return api::guarded(error, [&] {
    if (window == nullptr || !window->meter) {
      throw Error(Failure::usage, "the window is NULL, or was begun without a meter");
    }
    if (window->owner != getpid()) {
      throw Error(Failure::usage,
                  "this window was begun before a fork, and is the parent's. "
                  "Begin another in the child");
    }
    return new gwatt_measurement(window->meter->read(window->window));
  });
}
