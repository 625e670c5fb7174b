// A hash table that finds a series by its label values without a lock.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gwatt/gwatt.h"

namespace gwatt::metrics {

struct MetricSeries;

using LabelValues = std::span<const gwatt_bytes>;

/// Any number of threads may call `find` while one thread calls `add`.
class SeriesIndex {
 public:
  SeriesIndex();

  [[nodiscard]] MetricSeries* find(LabelValues values) const;
  void add(MetricSeries& series, LabelValues values);

 private:
  struct HashBucket {
    std::atomic<MetricSeries*> series;
    std::uint64_t hash;
  };
  using HashBuckets = std::vector<HashBucket>;

  static void insert(HashBuckets& buckets, MetricSeries* series, std::uint64_t hash);

  std::atomic<HashBuckets*> current_;
  /// Outgrown tables are kept, since a reader may still be in one.
  std::vector<std::unique_ptr<HashBuckets>> all_;
  std::size_t count_ = 0;
};

}  // namespace gwatt::metrics
