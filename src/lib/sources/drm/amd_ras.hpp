// Reads amdgpu's RAS files, which count a data-centre GPU's errors and its bad memory pages.
#pragma once

#include "lib/model/snapshot.hpp"
#include "lib/os/clock.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt::drm {

/// Each read asks the GPU's firmware, so the counts are renewed only every few seconds.
class AmdRas {
 public:
  static FieldSet<GpuField> fields() {
    using enum GpuField;
    return {ecc_corrected, ecc_uncorrected, retired_pages, remap_pending, remap_failure};
  }

  /// `device` is the card's PCI directory.
  void read(const SystemRoot& root, const std::string& device, Gpu& out);

 private:
  Record<GpuField> counts_;
  os::Instant read_again_at_;
};

}  // namespace gwatt::drm
