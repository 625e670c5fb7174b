#include "lib/control/guard/setting.hpp"

#include <dlfcn.h>

#include <thread>

#include "lib/control/guard/clock_lock_evidence.hpp"
#include "lib/os/clock.hpp"
#include "lib/sources/nvml/library.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

using nvml::Handle;
using nvml::Status;

struct NvmlControlLibrary : nvml::NvmlLibrary {
  using NvmlLibrary::NvmlLibrary;
#define GWATT_RESOLVE(name, ...) nvml::NvmlFunction<__VA_ARGS__> name{dlsym(handle, #name)};
  GWATT_NVML_CONTROL_FUNCTIONS(GWATT_RESOLVE)
#undef GWATT_RESOLVE
};

void check(Status status) {
  if (status == Status::success) return;
  if (status == Status::no_permission) {
    throw Error(Failure::no_permission, "NVIDIA's driver lets only root change it");
  }
  if (nvml::is_unavailable(status)) {
    throw Error(Failure::usage, "NVIDIA's driver does not support that on this GPU");
  }
  const bool is_gone = status == Status::gpu_is_lost || status == Status::not_found;
  throw Error(is_gone ? Failure::absent : Failure::failed,
              "NVIDIA's driver fails with NVML error " + std::to_string(static_cast<int>(status)));
}

// The library stays open, since without persistence mode the settings end with the last client.
const NvmlControlLibrary& started_library(const std::string& path) {
  static const NvmlControlLibrary library = [&] {
    NvmlControlLibrary loaded(path, true);
    check(loaded.start());
    return loaded;
  }();
  return library;
}

class NvmlSetting : public DeviceSetting {
 public:
  NvmlSetting(const NvmlControlLibrary& library, Handle handle) : nvml(library), gpu(handle) {}

 protected:
  const NvmlControlLibrary& nvml;
  Handle gpu;
};

// The saved state is the limit in milliwatts.
class NvmlPowerLimit final : public NvmlSetting {
 public:
  using NvmlSetting::NvmlSetting;

  [[nodiscard]] AllowedValues choices(const SavedState* earlier) const override {
    unsigned min = 0;
    unsigned max = 0;
    check(nvml.nvmlDeviceGetPowerManagementLimitConstraints(gpu, &min, &max));
    const double in_force =
        text::parse_number((earlier != nullptr ? *earlier : save()).at(0)).value_or(max);
    return {min / 1000.0,
            max / 1000.0,
            {},
            in_force < max ? std::optional(in_force / 1000) : std::nullopt};
  }

  [[nodiscard]] Value actual() const override { return milliwatts() / 1000.0; }
  [[nodiscard]] SavedState save() const override { return {std::to_string(milliwatts())}; }

  void set(double value, const SavedState& /*earlier*/) override {
    check(nvml.nvmlDeviceSetPowerManagementLimit(gpu,
                                                 static_cast<unsigned>(std::lround(value * 1000))));
  }

  [[nodiscard]] SavedState state_to_restore(SavedState earlier, double held) const override {
    return held == 0 || std::lround(held * 1000) == milliwatts() ? earlier : save();
  }

  void restore(const SavedState& earlier) override {
    const unsigned wanted = text::parse_integer<unsigned>(earlier.at(0)).value_or(0);
    if (milliwatts() != wanted) check(nvml.nvmlDeviceSetPowerManagementLimit(gpu, wanted));
  }

 private:
  // This reads the configured limit rather than the enforced one, which includes other limiters.
  [[nodiscard]] unsigned milliwatts() const {
    unsigned limit = 0;
    check(nvml.nvmlDeviceGetPowerManagementLimit(gpu, &limit));
    return limit;
  }
};

// NVML cannot report whether a clock is locked, so there is nothing to save.
class NvmlClockLock final : public NvmlSetting {
 public:
  NvmlClockLock(const NvmlControlLibrary& library, Handle handle, bool is_memory)
      : NvmlSetting(library, handle), is_memory_(is_memory) {}

  [[nodiscard]] AllowedValues choices(const SavedState* /*earlier*/) const override {
    // Locks came with Volta, and memory locks with Ampere. Hopper lists its memory clocks, but
    // cannot lock them.
    int major = 0;
    int minor = 0;
    if (nvml.nvmlDeviceGetCudaComputeCapability(gpu, &major, &minor) == Status::success &&
        (is_memory_ ? major < 8 || major == 9 : major < 7))
      check(Status::not_supported);
    if (!is_memory_ && major == 12 && minor == 1) return range_of_gb10();
    AllowedValues memory = listed([&](unsigned* count, unsigned* clocks) {
      return nvml.nvmlDeviceGetSupportedMemoryClocks(gpu, count, clocks);
    });
    if (is_memory_) return memory;
    return listed([&](unsigned* count, unsigned* clocks) {
      return nvml.nvmlDeviceGetSupportedGraphicsClocks(gpu, static_cast<unsigned>(memory.max),
                                                       count, clocks);
    });
  }

  [[nodiscard]] Value actual() const override {
    unsigned clock = 0;
    check(nvml.nvmlDeviceGetClockInfo(gpu, is_memory_ ? nvml::clock_memory : nvml::clock_graphics,
                                      &clock));
    return clock;
  }

  [[nodiscard]] SavedState save() const override { return {"unlocked"}; }

  // The driver's readings lag by up to 0.1 s. The evidence must persist, since it also appears
  // briefly after a job or an unlock.
  [[nodiscard]] std::string foreign_lock() const override {
    const os::Instant begun = os::Clock::now();
    while (true) {
      const std::optional<ClockReading> reading = read_clock();
      const std::string_view sign = reading ? clock_lock_evidence(*reading) : "";
      if (os::Clock::now() >= begun + (sign.empty() ? 100ms : 1500ms)) return std::string(sign);
      std::this_thread::sleep_for(50ms);
    }
  }

  void set(double value, const SavedState& /*earlier*/) override {
    const auto clock = static_cast<unsigned>(value);
    check((is_memory_ ? nvml.nvmlDeviceSetMemoryLockedClocks : nvml.nvmlDeviceSetGpuLockedClocks)(
        gpu, clock, clock));
  }

  void restore(const SavedState& /*earlier*/) override {
    const Status status = (is_memory_ ? nvml.nvmlDeviceResetMemoryLockedClocks
                                      : nvml.nvmlDeviceResetGpuLockedClocks)(gpu);
    // A clock without this call cannot have been locked.
    if (!nvml::is_unavailable(status)) check(status);
  }

 private:
  [[nodiscard]] std::optional<ClockReading> read_clock() const {
    ClockReading reading;
    if (nvml.nvmlDeviceGetCurrentClocksEventReasons(gpu, &reading.reasons) != Status::success &&
        nvml.nvmlDeviceGetCurrentClocksThrottleReasons(gpu, &reading.reasons) != Status::success) {
      return std::nullopt;
    }
    if (reading.reasons == nvml::no_u64) return std::nullopt;
    nvml::Utilization rates{};
    if (nvml.nvmlDeviceGetUtilizationRates(gpu, &rates) == Status::success)
      reading.util = rates.gpu;
    // With an empty buffer, these calls succeed only if there is no process.
    const auto lists_none = [&](const auto& list) {
      unsigned count = 0;
      return list(gpu, &count, nullptr) == Status::success && count == 0;
    };
    reading.has_processes = !lists_none(nvml.nvmlDeviceGetComputeRunningProcesses) ||
                            !lists_none(nvml.nvmlDeviceGetGraphicsRunningProcesses);
    if (nvml.nvmlDeviceGetClockInfo(gpu, nvml::clock_graphics, &reading.clock) == Status::success)
      nvml.nvmlDeviceGetMaxClockInfo(gpu, nvml::clock_graphics, &reading.highest_clock);
    return reading;
  }

  // A GB10 may list no clocks, and still accepts a lock. It idles near this range's lower end.
  [[nodiscard]] AllowedValues range_of_gb10() const {
    constexpr double lowest = 200;
    unsigned highest = 0;
    check(nvml.nvmlDeviceGetMaxClockInfo(gpu, nvml::clock_graphics, &highest));
    return {lowest, static_cast<double>(highest), {}, {}};
  }

  template <class Call>
  static AllowedValues listed(const Call& call) {
    std::array<unsigned, 2048> clocks{};
    unsigned count = clocks.size();
    check(call(&count, clocks.data()));
    return AllowedValues::of_steps(
        {clocks.begin(), clocks.begin() + std::min<std::size_t>(count, clocks.size())});
  }

  bool is_memory_;
};

}  // namespace

std::unique_ptr<DeviceSetting> nvml_setting(const std::string& library, const std::string& uuid,
                                            SettingKind kind) {
  const NvmlControlLibrary& nvml = started_library(library);
  Handle gpu = nullptr;
  check(nvml.find_by_uuid(uuid, &gpu));
  if (kind == SettingKind::power_limit) return std::make_unique<NvmlPowerLimit>(nvml, gpu);
  return std::make_unique<NvmlClockLock>(nvml, gpu, kind == SettingKind::mem_clock);
}

}  // namespace gwatt::control
