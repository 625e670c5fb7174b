#include "lib/sources/nvml/probe/gpm.hpp"

#include <algorithm>
#include <memory>

namespace gwatt::nvml {
namespace {

GpmActivity absent(Reason reason) { return {reason, reason, reason, reason}; }

Value percentage(const GpmMetric& metric) {
  if (metric.status != Status::success) return reason_for(metric.status);
  if (!std::isfinite(metric.value) || metric.value < 0) return Reason::error;
  return std::round(std::min(metric.value, 100.0) * 10) / 10;
}

}  // namespace

GpmMeter::~GpmMeter() {
  for (GpmSample sample : {earlier_, later_}) {
    if (sample != nullptr) library_->nvmlGpmSampleFree(sample);
  }
}

GpmActivity GpmMeter::read(Handle gpu, std::optional<unsigned> gpu_instance) {
  if (const Status status = take_sample(gpu, gpu_instance); status != Status::success) {
    has_earlier_ = false;
    return absent(reason_for(status));
  }
  GpmActivity activity = has_earlier_ ? compare_samples() : absent(Reason::pending);
  std::swap(earlier_, later_);
  has_earlier_ = true;
  return activity;
}

Status GpmMeter::take_sample(Handle gpu, std::optional<unsigned> gpu_instance) {
  if (later_ == nullptr) {
    GpmSupport support{gpm_version, 0};
    Status status = library_->nvmlGpmQueryDeviceSupport(gpu, &support);
    if (status != Status::success) return status;
    if (support.supported == 0) return Status::not_supported;
    status = library_->nvmlGpmSampleAlloc(&later_);
    if (status != Status::success) return status;
  }
  return gpu_instance ? library_->nvmlGpmMigSampleGet(gpu, *gpu_instance, later_)
                      : library_->nvmlGpmSampleGet(gpu, later_);
}

GpmActivity GpmMeter::compare_samples() const {
  const auto query = std::make_unique<GpmMetrics>();
  query->version = gpm_version;
  query->earlier = earlier_;
  query->later = later_;
  for (const unsigned id : {gpm_sm, gpm_occupancy, gpm_tensor, gpm_dram}) {
    query->metrics.at(query->count++) = {id, Status::unknown, 0, {}};
  }
  if (const Status status = library_->nvmlGpmMetricsGet(query.get()); status != Status::success) {
    return absent(reason_for(status));
  }
  const auto& metrics = query->metrics;
  return {percentage(metrics[0]), percentage(metrics[1]), percentage(metrics[2]),
          percentage(metrics[3])};
}

}  // namespace gwatt::nvml
