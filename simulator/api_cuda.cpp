// The three calls of CUDA's driver that tell in which order it numbers the GPUs.

#include <numeric>

#include "driver.hpp"
#include "lib/os/environment.hpp"

namespace gwatt::nvml {
namespace {

using namespace sim;

constexpr int cuda_success = 0, cuda_invalid_value = 1, cuda_not_initialized = 3;

// The fastest come first, unless CUDA_DEVICE_ORDER says otherwise.
std::vector<unsigned> cuda_order(const Machine& machine) {
  std::vector<unsigned> order(machine.gpu_count);
  std::iota(order.begin(), order.end(), 0);
  if (os::get_env("CUDA_DEVICE_ORDER") == "PCI_BUS_ID") return order;
  std::ranges::sort(
      order, {}, [&](unsigned gpu) { return std::pair(-machine.model_of(gpu).work_watts, gpu); });
  return order;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) {
  const Driver* const driver = Driver::instance();
  return driver != nullptr && driver->config.has_cuda ? cuda_success : cuda_not_initialized;
}

int cuDeviceGetCount(int* count) {
  if (cuInit(0) != cuda_success) return cuda_not_initialized;
  *count = static_cast<int>(Driver::instance()->config.machine.gpu_count);
  return cuda_success;
}

int cuDeviceGetPCIBusId(char* buffer, int size, int device) {
  if (cuInit(0) != cuda_success) return cuda_not_initialized;
  const Machine& machine = Driver::instance()->config.machine;
  if (device < 0 || static_cast<unsigned>(device) >= machine.gpu_count) return cuda_invalid_value;
  const unsigned gpu = cuda_order(machine)[static_cast<std::size_t>(device)];
  const PciInfo info = pci_info_of(machine.model_of(gpu), gpu);
  const Status status = store_text(buffer, static_cast<unsigned>(size), info.legacy_bus_id.data());
  return status == Status::success ? cuda_success : cuda_invalid_value;
}

}  // extern "C"

}  // namespace gwatt::nvml
