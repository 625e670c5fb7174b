#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gwatt/gwatt.h"
#include "lib/metrics/series.hpp"

namespace gwatt::metrics {

using LabelValues = std::span<const gwatt_bytes>;

/// Finds a series by its label values. Any threads may `find`, without a lock, while one adds.
class SeriesIndex {
 public:
  SeriesIndex();

  [[nodiscard]] Series* find(LabelValues values) const;
  void add(Series& series, LabelValues values);

 private:
  struct Entry {
    std::atomic<Series*> series;
    std::uint64_t hash;
  };
  using Entries = std::vector<Entry>;

  static void place(Entries& entries, Series* series, std::uint64_t hash);

  std::atomic<Entries*> current_;
  /// The smaller ones stay, as a reader may still be in one.
  std::vector<std::unique_ptr<Entries>> all_;
  std::size_t count_ = 0;
};

}  // namespace gwatt::metrics
