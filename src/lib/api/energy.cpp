#include <cstring>

#include "lib/api/common.hpp"
#include "lib/api/records.hpp"
#include "lib/energy/meter.hpp"
#include "lib/metrics/launch.hpp"
#include "lib/metrics/registry.hpp"
#include "lib/model/error.hpp"
#include "lib/os/ancestry.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

using namespace gwatt;
using energy::EnergyMeter;

struct gwatt_meter {
  MonitorSettings settings = MonitorSettings::from_environment();
  EnergyMeter::MeasuredJob measured_job;
  api::PerProcess<EnergyMeter> meter;
  std::string notices;
};

struct gwatt_window {
  pid_t owner = getpid();
  /// The meter is null for a window that only marks a section.
  std::shared_ptr<EnergyMeter> meter;
  std::shared_ptr<EnergyMeter::MeterWindow> window;
  std::string name;
  std::atomic<bool> section_is_open = false;
};

namespace {

// Under `gwatt run` a window measures the same job as the summary. Otherwise the job is this
// launch, as for metrics.
void find_job(EnergyMeter::MeasuredJob& measured_job) {
  const auto run = metrics::RunVariable::from_environment();
  const bool is_in_run =
      run && metrics::liveness_of(run->process) == metrics::Liveness::running &&
      descends_from(static_cast<unsigned>(getpid()), static_cast<unsigned>(run->process.pid));
  measured_job.root =
      static_cast<unsigned>(is_in_run ? run->process.pid : metrics::launchers().front().pid);
  measured_job.preexisting_pids = is_in_run ? run->preexisting_pids : std::vector<unsigned>();
}

// A fork stays in its parent's job, unless it has been orphaned, as a daemon is.
EnergyMeter::MeasuredJob current_job(const gwatt_meter& meter) {
  EnergyMeter::MeasuredJob measured_job = meter.measured_job;
  const auto self = static_cast<unsigned>(getpid());
  if (!meter.meter.exists() && self != measured_job.root && !descends_from(self, measured_job.root))
    find_job(measured_job);
  return measured_job;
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
  return api::catch_errors(error, [&] {
    auto meter = std::make_unique<gwatt_meter>();
    const auto visible = os::get_env("CUDA_VISIBLE_DEVICES");
    find_job(meter->measured_job);
    if (gpus != nullptr) meter->measured_job.named.emplace(gpus, visible);
    if (visible) meter->measured_job.visible.emplace("visible", visible);
    meter->notices =
        text::join(meter->meter.get(meter->settings, meter->measured_job)->notices(), "\n");
    return meter.release();
  });
}

const char* gwatt_meter_notices(const gwatt_meter* meter) {
  return meter != nullptr ? meter->notices.c_str() : "";
}

void gwatt_meter_close(gwatt_meter* meter) { delete meter; }

gwatt_window* gwatt_window_begin(gwatt_meter* meter, const char* name, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    if (meter == nullptr && name == nullptr) {
      throw Error(Failure::usage, "a window needs a meter or a name, and both are NULL");
    }
    auto made = std::make_unique<gwatt_window>();
    if (name != nullptr) {
      made->name = checked_name(name);
      // The job is joined first, so that the window does not measure that.
      metrics::Registry::instance().sharing_state();
    }
    if (meter != nullptr) {
      made->meter = meter->meter.get(meter->settings, current_job(*meter));
      made->window = made->meter->begin();
    }
    made->section_is_open =
        name != nullptr && metrics::Registry::instance().mark_section(name, true);
    return made.release();
  });
}

void gwatt_window_end(gwatt_window* window) {
  if (window == nullptr || window->owner != getpid()) return;
  api::catch_errors(nullptr, [&] {
    if (window->meter) window->meter->end(window->window);
    return window->section_is_open.exchange(false) &&
           metrics::Registry::instance().mark_section(window->name, false);
  });
}

void gwatt_window_free(gwatt_window* window) {
  if (window == nullptr || window->owner != getpid()) return;
  gwatt_window_end(window);
  delete window;
}

gwatt_measurement* gwatt_window_read(gwatt_window* window, gwatt_error* error) {
  return api::catch_errors(error, [&] {
    if (window == nullptr || !window->meter) {
      throw Error(Failure::usage, "the window is NULL, or was begun without a meter");
    }
    if (window->owner != getpid()) {
      throw Error(Failure::usage,
                  "this window was begun before a fork, and is the parent's. "
                  "Begin another in the child");
    }
    return new gwatt_measurement(window->meter->read(window->window),
                                 EnergyMeter::power_mode_of(*window->window));
  });
}
