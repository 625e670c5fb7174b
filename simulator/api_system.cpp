// NVML: starting, versions, handles and identity.

#include <cstdio>

#include "driver.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;
using namespace std::chrono_literals;

CallTraits identity(const char* function) { return {function, 0us, true, true}; }

std::string uuid_of(unsigned gpu, const MigSlice* slice) {
  const unsigned serial = gpu * 16 + (slice != nullptr ? slice->slot + 1 : 0);
  std::array<char, 48> uuid{};
  std::snprintf(uuid.data(), uuid.size(), "%s-%08x-5100-4000-8000-%012x",
                slice != nullptr ? "MIG" : "GPU", (serial + 1) * 2654435761U, serial);
  return uuid.data();
}

Status attach(Driver& driver, const char* function, unsigned gpu, Handle* handle,
              const MigSlice* slice = nullptr) {
  const Status status =
      driver.begin_call(function, gpu, driver.attached.exchange(true) ? 0ms : 6ms, true);
  return status == Status::success ? store_result(handle, driver.handle_of(gpu, slice)) : status;
}

}  // namespace

extern "C" {

Status nvmlInit_v2() {
  Driver* const driver = Driver::instance();
  if (driver == nullptr) {
    std::fprintf(stderr, "%s\n", Driver::config_error().c_str());
    return Status::unknown;
  }
  const Status status =
      driver->begin_call(__func__, std::nullopt, driver->users == 0 ? 4ms : 0ms, true);
  if (status != Status::success) return status;
  const auto refusal = static_cast<Status>(driver->faults().init_status);
  if (refusal != Status::success) return refusal;
  ++driver->users;
  return Status::success;
}

Status nvmlInitWithFlags(unsigned /*flags*/) { return nvmlInit_v2(); }

Status nvmlShutdown() {
  return system_call(__func__, [](Driver& driver) {
    --driver.users;
    return Status::success;
  });
}

const char* nvmlErrorString(Status status) {
  switch (status) {
    case Status::success: return "Success";
    case Status::uninitialized: return "Uninitialized";
    case Status::invalid_argument: return "Invalid Argument";
    case Status::not_supported: return "Not Supported";
    case Status::no_permission: return "Insufficient Permissions";
    case Status::not_found: return "Not Found";
    case Status::insufficient_size: return "Insufficient Size";
    case Status::driver_not_loaded: return "Driver Not Loaded";
    case Status::timeout: return "Timeout";
    case Status::gpu_is_lost: return "GPU is lost";
    default: return "Unknown Error";
  }
}

Status gwattSimDescribeMistake(char* buffer, unsigned size) {
  return Driver::config_error().empty() ? Status::not_found
                                        : store_text(buffer, size, Driver::config_error());
}

Status nvmlSystemGetDriverVersion(char* buffer, unsigned size) {
  return system_call(
      __func__, [&](Driver& driver) { return store_text(buffer, size, driver.config.driver); });
}

Status nvmlSystemGetNVMLVersion(char* buffer, unsigned size) {
  return system_call(__func__, [&](Driver& driver) {
    return store_text(
        buffer, size,
        std::to_string(driver.config.machine.cuda / 1000) + "." + driver.config.driver);
  });
}

Status nvmlSystemGetCudaDriverVersion(int* version) {
  return system_call(
      __func__, [&](Driver& driver) { return store_result(version, driver.config.machine.cuda); });
}

Status nvmlSystemGetCudaDriverVersion_v2(int* version) {
  return nvmlSystemGetCudaDriverVersion(version);
}

Status nvmlDeviceGetCount_v2(unsigned* count) {
  return system_call(__func__, [&](Driver& driver) {
    return store_result(count, driver.config.machine.gpu_count);
  });
}

Status nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* handle) {
  Driver* const driver = Driver::instance();
  if (driver == nullptr || driver->users == 0) return Status::uninitialized;
  if (index >= driver->config.machine.gpu_count) return Status::invalid_argument;
  return attach(*driver, __func__, index, handle);
}

Status nvmlDeviceGetHandleByUUID(const char* uuid, Handle* handle) {
  return system_call(__func__, [&](Driver& driver) {
    if (uuid == nullptr) return Status::invalid_argument;
    // By nvml.h it fails if any GPU has fallen off the bus.
    const Faults faults = driver.faults();
    for (unsigned gpu = 0; gpu < driver.config.machine.gpu_count; ++gpu) {
      if (faults.lost.include(gpu) && faults.only_in.empty()) return Status::gpu_is_lost;
    }
    for (unsigned gpu = 0; gpu < driver.config.machine.gpu_count; ++gpu) {
      if (uuid_of(gpu, nullptr) == uuid) return attach(driver, "attach", gpu, handle);
      for (const MigSlice& slice : mig_slices()) {
        if (driver.config.has_mig(gpu) && uuid_of(gpu, &slice) == uuid) {
          return attach(driver, "attach", gpu, handle, &slice);
        }
      }
    }
    return Status::not_found;
  });
}

Status nvmlDeviceGetHandleByPciBusId_v2(const char* bus_id, Handle* handle) {
  return system_call(__func__, [&](Driver& driver) {
    const auto wanted = text::canonical_pci_address(bus_id != nullptr ? bus_id : "");
    for (unsigned gpu = 0; wanted && gpu < driver.config.machine.gpu_count; ++gpu) {
      const PciInfo info = pci_info_of(driver.config.machine.model_of(gpu), gpu);
      if (text::canonical_pci_address(info.bus_id.data()) == wanted) {
        return attach(driver, "attach", gpu, handle);
      }
    }
    return wanted ? Status::not_found : Status::invalid_argument;
  });
}

Status nvmlDeviceGetName(Handle handle, char* buffer, unsigned size) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    std::string name(device.model().name);
    if (device.slice != nullptr) name.append(" MIG ").append(device.slice->profile);
    if (device.config().machine.windows_host) name += "\xf8\x95";
    return store_text(buffer, size, name);
  });
}

Status nvmlDeviceGetUUID(Handle handle, char* buffer, unsigned size) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    return store_text(buffer, size, uuid_of(device.index, device.slice));
  });
}

Status nvmlDeviceGetSerial(Handle handle, char* buffer, unsigned size) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    if (!device.model().datacenter) return Status::not_supported;
    return store_text(buffer, size, std::to_string(1650000000000ULL + device.index));
  });
}

Status nvmlDeviceGetPciInfo_v3(Handle handle, PciInfo* info) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    return store_result(info, pci_info_of(device.model(), device.index));
  });
}

Status nvmlDeviceGetIndex(Handle handle, unsigned* index) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    return store_result(index, device.slice != nullptr ? device.slice->slot : device.index);
  });
}

Status nvmlDeviceGetMinorNumber(Handle handle, unsigned* minor) {
  return device_call(identity(__func__), handle,
                     [&](const Device& device) { return store_result(minor, device.index); });
}

Status nvmlDeviceGetCudaComputeCapability(Handle handle, int* major, int* minor) {
  return device_call(identity(__func__), handle, [&](const Device& device) {
    store_result(major, device.model().cuda_major);
    return store_result(minor, device.model().cuda_minor);
  });
}

Status nvmlDeviceGetDisplayActive(Handle handle, unsigned* active) {
  return device_call({__func__}, handle, [&](const Device& device) {
    return store_result(active, device.config().machine.usage == Usage::desktop);
  });
}

Status nvmlDeviceGetDisplayMode(Handle handle, unsigned* connected) {
  return nvmlDeviceGetDisplayActive(handle, connected);
}

// Only Windows has driver models.
Status nvmlDeviceGetDriverModel(Handle /*handle*/, unsigned* /*current*/, unsigned* /*pending*/) {
  return Status::not_supported;
}

Status nvmlDeviceGetDriverModel_v2(Handle handle, unsigned* current, unsigned* pending) {
  return nvmlDeviceGetDriverModel(handle, current, pending);
}

Status nvmlDeviceGetConfComputeMemSizeInfo(Handle /*handle*/, void* /*sizes*/) {
  return Status::not_supported;
}

Status nvmlDeviceGetRunningProcessDetailList(Handle /*handle*/, void* /*list*/) {
  return Status::not_supported;
}

}  // extern "C"

}  // namespace gwatt::nvml
