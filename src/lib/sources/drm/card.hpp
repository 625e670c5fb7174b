// The interface for reading one AMD or Intel GPU from the files of its kernel driver.
#pragma once

#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/pci.hpp"

namespace gwatt::drm {

class DrmCard : NonCopyable {
 public:
  DrmCard() = default;
  virtual ~DrmCard() = default;

  /// Finds the files under `/sys/class/drm/cardN` and sets the identity fields, without waking the
  /// GPU. Returns false if expected files are missing. It is called again from time to time.
  virtual bool discover(const std::string& card, const PciDevice& pci, Gpu& identity) = 0;

  /// REQUIRES: the GPU is awake.
  virtual void read(const FieldSet<GpuField>& wanted, Gpu& out) = 0;
};

/// Converts bytes to whole MiB.
inline Value mebibytes(const Value& bytes) { return rounded(scaled(bytes, 1, bytes_per_mib)); }

}  // namespace gwatt::drm
