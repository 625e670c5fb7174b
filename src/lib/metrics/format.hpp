// The layout of the files through which processes share their metrics.
// docs/internals/metrics-format.md describes it.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/pages.hpp"
#include "lib/text/checksum.hpp"

namespace gwatt::metrics {

inline constexpr std::uint32_t format_version = 1;

using FileMagic = std::array<char, 8>;
inline constexpr FileMagic job_magic{'g', 'w', 'a', 't', 't', 'j', 'o', 'b'};
inline constexpr FileMagic worker_file_magic{'g', 'w', 'a', 't', 't', 's', 'e', 't'};

/// Identifies a process uniquely since boot. An unknown field is 0.
struct ProcessId {
  std::uint64_t pid = 0;
  std::uint64_t start_ticks = 0;
  std::uint64_t pid_namespace = 0;

  bool operator==(const ProcessId&) const = default;
};

inline constexpr std::size_t max_job_name_size = 200;

/// The start of the file `job`. One byte follows for each worker slot, which its worker locks.
struct JobHeader {
  FileMagic magic = job_magic;
  std::uint32_t version = format_version;
  std::uint32_t name_size = 0;
  ProcessId launcher;  ///< The launcher is all zeros for a job that GWATT_JOB names.
  std::array<char, max_job_name_size> name{};
  std::uint64_t checksum = 0;  ///< The checksum covers all members above it.
  /// Counts the workers that could not share all their counts, for lack of space.
  Word64 unshared_workers = 0;
};
static_assert(sizeof(JobHeader) == 256);

inline constexpr std::size_t max_worker_slots = 4096 - sizeof(JobHeader);

/// The start of a worker's file. Records follow it.
struct WorkerFileHeader {
  FileMagic magic = worker_file_magic;
  std::uint32_t version = format_version;
  std::int32_t rank = -1;
  ProcessId process;
  /// Counts the bytes that are completely written, including this header.
  Word64 committed = sizeof(WorkerFileHeader);
};
static_assert(sizeof(WorkerFileHeader) == 48);

inline constexpr std::size_t max_worker_file_size = 64U << 20U;

enum class RecordType : std::uint32_t {  // NOLINT(performance-enum-size): it is the file's.
  metric = 1,
  series = 2,
  page = 3
};

/// The start of a record. A payload that never changes follows it, and then the words that do
/// change.
struct RecordHeader {
  RecordType type;
  std::uint32_t payload_size;
  std::uint32_t word_count;
  std::uint32_t checksum;  ///< The checksum covers the three members above and the payload.
};

/// Returns where the words of the record at `offset` begin. A page's words are aligned to a cache
/// line.
constexpr std::size_t words_offset(std::size_t offset, const RecordHeader& header) {
  const std::size_t alignment = header.type == RecordType::page ? 64 : 8;
  return (offset + sizeof header + header.payload_size + alignment - 1) / alignment * alignment;
}

using text::checksum_of;
std::uint32_t checksum_of(const RecordHeader& header, std::string_view payload);
std::uint64_t checksum_of(const JobHeader& header);

template <class Plain>
std::string_view bytes_of(const Plain& plain) {
  static_assert(std::is_trivially_copyable_v<Plain>);
  return {reinterpret_cast<const char*>(&plain), sizeof plain};
}

/// Appends the text's 32-bit size and then the text.
void pack_text(std::string& packed, std::string_view text);

/// Returns nothing unless the bytes are a sequence of complete packed texts.
std::optional<std::vector<std::string_view>> unpack_texts(std::string_view packed);

std::string metric_payload(const MetricDefinition& definition);
/// Returns nothing unless the payload is a complete and valid definition.
std::optional<MetricDefinition> parse_metric_payload(std::string_view payload);

/// The start of a series record's payload. The packed label values follow it.
struct SeriesRecordHeader {
  /// This slot number means that the series' own record holds its value.
  static constexpr SlotIndex no_slot = 0xFFFFFFFF;

  /// This is the position of the series' metric among the file's metric records.
  std::uint32_t metric;
  SlotIndex slot;
  std::uint32_t is_overflow;
};

/// A string gauge's words are two buffers that are written in turn, so that one is always intact.
inline constexpr std::size_t max_shared_text_size = 240;
inline constexpr std::size_t text_words = 64;
void store_text(Word64* words, std::string_view text);
std::optional<std::string> load_text(const Word64* words);

}  // namespace gwatt::metrics
