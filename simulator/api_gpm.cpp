// NVML: GPU performance monitoring, which datacenter GPUs have from Hopper on.

#include <span>

#include "driver.hpp"

namespace gwatt::nvml {

struct OpaqueGpmSample {
  os::Instant taken_at;
  double time = 0;
  unsigned gpu = 0;
  double share = 1;  ///< Of the GPU's activity, for a MIG instance.
};

namespace {

using namespace sim;

bool has_gpm(const Device& device) {
  return device.model().datacenter && device.model().cuda_major >= 9;
}

Status take_sample(const Device& device, double share, GpmSample sample) {
  return store_result(sample, OpaqueGpmSample{os::Clock::now(), device.now, device.index, share},
                      has_gpm(device));
}

std::optional<double> percent_of_work(unsigned metric) {
  switch (metric) {
    case gpm_sm: return 100;
    case gpm_occupancy: return 40;
    case gpm_tensor: return 65;
    case gpm_dram: return 45;
    default: return std::nullopt;
  }
}

}  // namespace

extern "C" {

Status nvmlGpmQueryDeviceSupport(Handle handle, GpmSupport* support) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (support == nullptr) return Status::invalid_argument;
    if (support->version != gpm_version) return Status::argument_version_mismatch;
    return store_result(&support->supported, has_gpm(device));
  });
}

Status nvmlGpmSampleAlloc(GpmSample* sample) {
  return sample != nullptr ? store_result(sample, new OpaqueGpmSample) : Status::invalid_argument;
}

Status nvmlGpmSampleFree(GpmSample sample) {
  delete sample;
  return Status::success;
}

Status nvmlGpmSampleGet(Handle handle, GpmSample sample) {
  return device_call({__func__}, handle,
                     [&](const Device& device) { return take_sample(device, 1, sample); });
}

Status nvmlGpmMigSampleGet(Handle handle, unsigned gpu_instance, GpmSample sample) {
  return device_call({__func__}, handle, [&](const Device& device) {
    if (!device.has_mig() ||
        std::ranges::count(mig_slices(), gpu_instance, &MigSlice::gpu_instance) == 0) {
      return Status::invalid_argument;
    }
    const bool busy = std::ranges::any_of(device.jobs(), [&](const Job& job) {
      return job.slice != nullptr && job.slice->gpu_instance == gpu_instance && job.share > 0;
    });
    return take_sample(device, busy ? 1 : 0, sample);
  });
}

Status nvmlGpmMetricsGet(GpmMetrics* query) {
  return system_call(__func__, [&](Driver& driver) {
    if (query == nullptr || query->earlier == nullptr || query->later == nullptr ||
        query->count > query->metrics.size() ||
        query->later->taken_at - query->earlier->taken_at <= std::chrono::milliseconds(100)) {
      return Status::invalid_argument;
    }
    if (query->version != gpm_version) return Status::argument_version_mismatch;
    const double from = query->earlier->time;
    const double to = std::max(query->later->time, from + 0.1);  // Time may be frozen.
    const double work = driver.totals(query->later->gpu, from, to).work_seconds / (to - from);
    for (GpmMetric& metric : std::span(query->metrics.data(), query->count)) {
      const std::optional<double> scale = percent_of_work(metric.id);
      metric.status = scale ? Status::success : Status::not_supported;
      metric.value = scale.value_or(0) * work * query->later->share;
    }
    return Status::success;
  });
}

}  // extern "C"

}  // namespace gwatt::nvml
