#include "lib/metrics/series_index.hpp"

#include <cstring>

#include "lib/metrics/metric.hpp"

namespace gwatt::metrics {
namespace {

template <class Integer>
std::uint64_t read(const char* bytes) {
  Integer number = 0;
  std::memcpy(&number, bytes, sizeof number);
  return number;
}

// Packs every byte of a text of at most 8 bytes into a word, without a loop or a call.
std::uint64_t read_short(const char* bytes, std::size_t size) {
  using Half = std::uint32_t;
  using Byte = std::uint8_t;
  if (size >= 4) return read<Half>(bytes) | read<Half>(bytes + size - 4) << 32U;
  if (size == 0) return 0;
  return read<Byte>(bytes) | read<Byte>(bytes + size / 2) << 8U |
         read<Byte>(bytes + size - 1) << 16U;
}

std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  const auto product = static_cast<__uint128_t>(hash ^ word) * 0x9E3779B97F4A7C15;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

// The seed is an address, which an attacker who chooses a server's label values does not know.
std::uint64_t hash_of(LabelValues values, const void* seed) {
  auto hash = reinterpret_cast<std::uint64_t>(seed);
  for (auto [bytes, size] : values) {
    hash = std::rotl(hash, 7) + size * 0xD6E8FEB86659FD93;
    for (; size > 8; bytes += 8, size -= 8) hash = mix(hash, read<std::uint64_t>(bytes));
    hash = mix(hash, read_short(bytes, size));
  }
  return hash;
}

// REQUIRES: the series has as many label values as `values`.
bool has_values(const MetricSeries& series, LabelValues values) {
  const char* packed = series.values.data();
  for (const auto [bytes, size] : values) {
    if (read<std::uint32_t>(packed) != size) return false;
    packed += sizeof(std::uint32_t);
    if (size <= 8 ? read_short(packed, size) != read_short(bytes, size)
                  : std::memcmp(packed, bytes, size) != 0) {
      return false;
    }
    packed += size;
  }
  return true;
}

}  // namespace

SeriesIndex::SeriesIndex() { current_ = all_.emplace_back(std::make_unique<HashBuckets>(4)).get(); }

MetricSeries* SeriesIndex::find(LabelValues values) const {
  const std::uint64_t hash = hash_of(values, this);
  const HashBuckets& buckets = *current_.load(std::memory_order_acquire);
  const std::size_t mask = buckets.size() - 1;
  for (std::size_t i = hash & mask;; i = (i + 1) & mask) {
    MetricSeries* const series = buckets[i].series.load(std::memory_order_acquire);
    if (series == nullptr || (buckets[i].hash == hash && has_values(*series, values))) {
      return series;
    }
  }
}

void SeriesIndex::add(MetricSeries& series, LabelValues values) {
  const HashBuckets& buckets = *all_.back();
  if (2 * (count_ + 1) > buckets.size()) {
    HashBuckets& larger = *all_.emplace_back(std::make_unique<HashBuckets>(2 * buckets.size()));
    for (const HashBucket& bucket : buckets) {
      if (MetricSeries* const known = bucket.series.load()) insert(larger, known, bucket.hash);
    }
    current_.store(&larger, std::memory_order_release);
  }
  insert(*all_.back(), &series, hash_of(values, this));
  ++count_;
}

void SeriesIndex::insert(HashBuckets& buckets, MetricSeries* series, std::uint64_t hash) {
  const std::size_t mask = buckets.size() - 1;
  std::size_t i = hash & mask;
  while (buckets[i].series.load(std::memory_order_relaxed) != nullptr) i = (i + 1) & mask;
  buckets[i].hash = hash;
  buckets[i].series.store(series, std::memory_order_release);
}

}  // namespace gwatt::metrics
