#pragma once

#include <optional>

#include "model/snapshot.hpp"

namespace gwatt::analysis {

/// Whether a process gives its GPU no work. Absent where a busy GPU does not tell who keeps it so.
inline std::optional<bool> is_idle(const Gpu& gpu, const Process& process) {
  using enum ProcessField;
  // Video work leaves the utilisation at 0.
  if (process[enc_util].number() > 0.0 || process[dec_util].number() > 0.0) return false;
  if (const auto own = process[gpu_util].number()) return *own == 0;
  if (gpu[GpuField::gpu_util].number() == 0.0) return true;
  for (const MigInstance& instance : gpu.mig.items) {
    const auto activity = instance[MigField::sm_activity].number();
    if (activity && instance[MigField::gpu_instance] == process[gpu_instance]) {
      return *activity == 0;
    }
  }
  return std::nullopt;
}

}  // namespace gwatt::analysis
