#include "driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <cstdio>
#include <stdexcept>
#include <thread>

#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sim {
namespace {

struct Loaded {
  Driver* driver = nullptr;
  std::string config_error;
};

const Loaded& loaded() {
  static const Loaded* const once = [] {
    try {
      return new Loaded{new Driver(parse_config(os::get_env("GWATT_SIM").value_or(""))), ""};
    } catch (const std::invalid_argument& config_error) {
      return new Loaded{nullptr, config_error.what()};
    }
  }();
  return *once;
}

}  // namespace

Driver::Driver(Config configuration)
    : config(std::move(configuration)), store_(config.machine.key) {
  for (unsigned gpu = 0; gpu < max_gpus; ++gpu) {
    *handle_of(gpu) = {gpu, nullptr};
    for (const MigSlice& slice : mig_slices()) *handle_of(gpu, &slice) = {gpu, &slice};
  }
  if (!config.call_log.empty()) {
    call_log_ = os::Descriptor(
        open(config.call_log.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0644));
    if (!call_log_) throw std::invalid_argument("GWATT_SIM: cannot write to " + config.call_log);
  }
}

Driver* Driver::instance() { return loaded().driver; }

const std::string& Driver::config_error() { return loaded().config_error; }

double Driver::now() const {
  return config.frozen_at.value_or(os::to_seconds(os::Clock::now().time_since_epoch()));
}

Handle Driver::handle_of(unsigned gpu, const MigSlice* slice) {
  return &devices_.at(gpu * handles_a_gpu + (slice != nullptr ? slice->slot + 1 : 0));
}

bool Driver::is_handle(Handle handle) const {
  return std::less_equal<>()(devices_.data(), handle) &&
         std::less<>()(handle, devices_.data() + config.machine.gpu_count * handles_a_gpu);
}

Faults Driver::faults() const {
  const double elapsed = os::to_seconds(os::Clock::now() - loaded_at_) - config.after;
  const bool is_their_time = elapsed >= 0 && (!config.duration || elapsed < *config.duration) &&
                             (config.while_file.empty() || os::exists(config.while_file));
  if (!is_their_time) return {};
  if (config.faults_file.empty()) return config.faults;
  try {
    return read_faults(config.faults_file);
  } catch (const std::invalid_argument&) {  // A half-written file is ignored.
    return {};
  }
}

Status Driver::begin_call(std::string_view function, std::optional<unsigned> gpu, Cost cost,
                          bool cached) {
  if (call_log_) {
    const std::string line = std::string(function) + (gpu ? " " + std::to_string(*gpu) : "") + "\n";
    if (write(call_log_.get(), line.data(), line.size()) < 0) return Status::operating_system;
  }
  std::unique_lock lock(one_call_at_a_time_, std::defer_lock);
  if (config.serial && !cached) lock.lock();

  Faults present = faults();
  const auto strikes = [&](const FaultTargets& victims, bool spares_cached = true) {
    const bool named = present.only_in == function;
    return (gpu ? victims.include(*gpu) : victims.all && named) &&
           (named || (present.only_in.empty() && !(cached && spares_cached)));
  };
  if (strikes(present.crash)) std::raise(SIGSEGV);
  // On a file system that never answers, this is a call that not even SIGKILL ends.
  if (strikes(present.hang) && !config.block_file.empty()) os::read_file(config.block_file, 1);
  for (; strikes(present.hang); present = faults()) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
  if (strikes(present.lost, false)) return static_cast<Status>(present.lost_status);
  if (strikes(present.denied)) return static_cast<Status>(present.denied_status);
  if (config.costs && cost > Cost(0)) std::this_thread::sleep_for(cost);
  if (config.claimed_load) config.claimed_load->refresh(now());
  return Status::success;
}

History Driver::history(unsigned gpu) const {
  const History stored = store_.read(gpu);
  return stored.summed_until <= now() ? stored : History{};  // Else it is from another boot.
}

Totals Driver::totals(unsigned gpu, double from, double to) const {
  const History past = history(gpu);
  if (from > 0) return past.between(config, gpu, from, to);
  if (!config.claimed_load) return past.since_boot(config, gpu, to);
  const std::lock_guard lock(own_sums_mutex_);
  OwnSums& own = own_sums_.at(gpu);
  // The last second is summed anew each time, since a change may yet be dated into it.
  if (const double settled = to - 1; settled > own.until) {
    own.totals.add(past.between(config, gpu, own.until, settled), 1);
    own.until = settled;
  }
  Totals sum = past.between(config, gpu, own.until, to);
  sum.add(own.totals, 1);
  return sum;
}

void Driver::set_controls(unsigned gpu, const std::function<void(Controls&)>& edit) {
  store_.change(gpu, [&](History& stored) {
    stored = history(gpu);
    Controls controls = stored.requested();
    edit(controls);
    stored.add_change(config, gpu, now(), controls);
  });
}

void Driver::keep_busy(unsigned gpu, double until) {
  if (config.frozen_at) return;
  store_.change(gpu, [&](History& stored) {
    stored = history(gpu);
    stored.add_work(config, gpu, now(), until);
  });
}

double Device::last_update(double period) const { return std::floor(now / period + 1e-6) * period; }

bool Device::has(Defect defect) const {
  const Faults faults = driver.faults();
  return faults.on.include(index) && faults.defects.test(static_cast<std::size_t>(defect));
}

double Device::driver_version() const {
  const auto parts = text::split(config().driver, '.');
  return text::parse_number(parts.front()).value_or(0) +
         (parts.size() > 1 ? text::parse_number(parts[1]).value_or(0) / 1000 : 0);
}

Load Device::load_at(double time) const {
  const History past = driver.history(index);
  Load load = past.load_at(config(), index, time);
  load.busy =
      operating_point(config(), index, past.controls_at(config().frozen_at.value_or(time)), load)
          .busy;
  return load;
}

OperatingPoint Device::point() const {
  const History past = driver.history(index);
  const double time = last_update();
  return operating_point(config(), index, past.controls_at(config().frozen_at.value_or(time)),
                         past.load_at(config(), index, time));
}

std::vector<Job> Device::jobs() const {
  std::vector<Job> found = jobs_at(config(), index, now);
  if (slice != nullptr) std::erase_if(found, [&](const Job& job) { return job.slice != slice; });
  return found;
}

nvml::PciInfo pci_info_of(const GpuModel& model, unsigned gpu) {
  nvml::PciInfo info{
      {}, model.integrated ? 0xFU : 0U, 0x1A + gpu * 3, 0, model.pci_device_id, 0x10DE, {}};
  std::snprintf(info.legacy_bus_id.data(), info.legacy_bus_id.size(), "%04X:%02X:00.0", info.domain,
                info.bus & 0xFFU);
  std::snprintf(info.bus_id.data(), info.bus_id.size(), "%08X:%02X:00.0", info.domain, info.bus);
  return info;
}

Status store_text(char* buffer, unsigned size, std::string_view text) {
  if (buffer == nullptr) return Status::invalid_argument;
  if (text.size() >= size) return Status::insufficient_size;
  *std::ranges::copy(text, buffer).out = '\0';
  return Status::success;
}

}  // namespace gwatt::sim
