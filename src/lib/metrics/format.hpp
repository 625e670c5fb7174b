// The layout of the shared files. docs/metrics-format.md describes it.
#pragma once

#include <array>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "lib/metrics/definition.hpp"
#include "lib/metrics/pages.hpp"
#include "lib/text/checksum.hpp"

namespace gwatt::metrics {

inline constexpr std::uint32_t format_version = 1;

using Magic = std::array<char, 8>;
inline constexpr Magic job_magic{'g', 'w', 'a', 't', 't', 'j', 'o', 'b'};
inline constexpr Magic seat_magic{'g', 'w', 'a', 't', 't', 's', 'e', 't'};

/// Tells a process from every other since boot. A field that is not known is 0.
struct ProcessId {
  std::uint64_t pid = 0;
  std::uint64_t start_ticks = 0;
  std::uint64_t pid_namespace = 0;

  bool operator==(const ProcessId&) const = default;
};

inline constexpr std::size_t longest_job_name = 200;

/// The start of the file `job`. One byte for each seat follows.
struct JobHeader {
  Magic magic = job_magic;
  std::uint32_t version = format_version;
  std::uint32_t name_size = 0;
  ProcessId launcher;  ///< None for a job that GWATT_JOB names.
  std::array<char, longest_job_name> name{};
  std::uint64_t checksum = 0;  ///< Of all that is above.
  Word unshared_workers = 0;   ///< Those that kept some counts to themselves, for lack of room.
};
static_assert(sizeof(JobHeader) == 256);

inline constexpr std::size_t most_seats = 4096 - sizeof(JobHeader);

/// The start of a seat's file. Records follow.
struct SeatHeader {
  Magic magic = seat_magic;
  std::uint32_t version = format_version;
  std::int32_t rank = -1;
  ProcessId process;
  Word committed = sizeof(SeatHeader);  ///< The bytes that are complete, with this header.
};
static_assert(sizeof(SeatHeader) == 48);

inline constexpr std::size_t largest_seat_file = 64U << 20U;

enum class RecordType : std::uint32_t {  // NOLINT(performance-enum-size): it is the file's.
  metric = 1,
  series = 2,
  page = 3
};

/// Followed by a payload that never changes, and then by words that do.
struct RecordHeader {
  RecordType type;
  std::uint32_t payload_size;
  std::uint32_t word_count;
  std::uint32_t checksum;  ///< Of the three fields above and the payload.
};

/// Where the words of a record at this offset begin. A page's get cache lines of their own.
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

/// Adds a text after its 32-bit size.
void pack_text(std::string& packed, std::string_view text);

/// Absent unless the bytes are whole packed texts.
std::optional<std::vector<std::string_view>> unpack_texts(std::string_view packed);

std::string metric_payload(const Definition& definition);
/// Absent unless it is a whole and valid definition.
std::optional<Definition> parse_metric_payload(std::string_view payload);

/// The start of a series' payload. Its label values follow, packed.
struct SeriesHead {
  /// The series' record holds its value.
  static constexpr Slot no_slot = 0xFFFFFFFF;

  std::uint32_t metric;  ///< The number of metric records before its metric's.
  Slot slot;
  std::uint32_t is_overflow;
};

/// A string gauge's words are two buffers that take turns, so that one is always whole.
inline constexpr std::size_t longest_shared_text = 240;
inline constexpr std::size_t text_words = 64;
void store_text(Word* words, std::string_view text);
std::optional<std::string> load_text(const Word* words);

}  // namespace gwatt::metrics
