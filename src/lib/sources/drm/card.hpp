#pragma once

#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/sources/pci.hpp"

namespace gwatt::drm {

/// The sensors of one GPU, as its kernel driver lays them out.
class Card {
 public:
  Card() = default;
  Card(const Card&) = delete;
  Card& operator=(const Card&) = delete;
  virtual ~Card() = default;

  /// Finds the files under `/sys/class/drm/cardN`, without waking the GPU, and sets what identifies
  /// it. Returns false if some are missing that should come. Called again from time to time.
  virtual bool discover(const std::string& card, const PciDevice& pci, Gpu& identity) = 0;

  /// Called only while the GPU is awake.
  virtual void read(const FieldSet<GpuField>& wanted, Gpu& out) = 0;
};

/// Whole MiB from a count of bytes.
inline Value mebibytes(const Value& bytes) { return rounded(scaled(bytes, 1, bytes_per_mib)); }

}  // namespace gwatt::drm
