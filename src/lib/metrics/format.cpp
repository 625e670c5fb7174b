#include "lib/metrics/format.hpp"

#include <algorithm>
#include <cstring>

#include "lib/model/error.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::metrics {
namespace {

static_assert(std::endian::native == std::endian::little);

struct MetricRecordHeader {
  std::uint32_t kind;
  std::uint32_t max_series;
  std::uint32_t edge_count;
};

struct TextBuffer {
  std::uint64_t checksum;  // The checksum covers all members below it.
  std::uint32_t sequence;
  std::uint32_t size;
  std::array<char, max_shared_text_size> bytes;

  [[nodiscard]] std::uint64_t expected_checksum() const {
    return checksum_of(bytes_of(*this).substr(sizeof checksum));
  }
  [[nodiscard]] bool is_intact() const {
    return size <= bytes.size() && checksum == expected_checksum();
  }
};

constexpr std::size_t buffer_words = text_words / 2;
using BufferWords = std::array<Word64, buffer_words>;

std::optional<TextBuffer> newest_buffer(const Word64* words) {
  std::optional<TextBuffer> newest;
  for (const Word64* start : {words, words + buffer_words}) {
    BufferWords copy{};
    std::transform(start, start + buffer_words, copy.begin(), load);
    const auto buffer = std::bit_cast<TextBuffer>(copy);
    if (buffer.is_intact() && (!newest || buffer.sequence == newest->sequence + 1)) newest = buffer;
  }
  return newest;
}

}  // namespace

std::uint32_t checksum_of(const RecordHeader& header, std::string_view payload) {
  const std::string_view fields = bytes_of(header).substr(0, offsetof(RecordHeader, checksum));
  return static_cast<std::uint32_t>(checksum_of(payload, checksum_of(fields)));
}

std::uint64_t checksum_of(const JobHeader& header) {
  return checksum_of(bytes_of(header).substr(0, offsetof(JobHeader, checksum)));
}

void pack_text(std::string& packed, std::string_view text) {
  packed.append(bytes_of(static_cast<std::uint32_t>(text.size()))).append(text);
}

std::optional<std::vector<std::string_view>> unpack_texts(std::string_view packed) {
  std::vector<std::string_view> texts;
  while (!packed.empty()) {
    std::uint32_t size = 0;
    if (packed.size() < sizeof size) return std::nullopt;
    std::memcpy(&size, packed.data(), sizeof size);
    packed.remove_prefix(sizeof size);
    if (packed.size() < size) return std::nullopt;
    texts.push_back(packed.substr(0, size));
    packed.remove_prefix(size);
  }
  return texts;
}

std::string metric_payload(const MetricDefinition& definition) {
  std::string payload(
      bytes_of(MetricRecordHeader{static_cast<std::uint32_t>(definition.kind),
                                  static_cast<std::uint32_t>(definition.max_series),
                                  static_cast<std::uint32_t>(definition.edges.size())}));
  for (const double edge : definition.edges) payload += bytes_of(edge);
  pack_text(payload, definition.name);
  pack_text(payload, definition.description);
  for (const std::string& label : definition.labels) pack_text(payload, label);
  return payload;
}

std::optional<MetricDefinition> parse_metric_payload(std::string_view payload) {
  constexpr std::size_t max_size =
      1024 + max_edges * sizeof(double) + max_name_size + max_description_size + max_label_bytes;
  MetricRecordHeader head{};
  if (payload.size() < sizeof head || payload.size() > max_size) return std::nullopt;
  std::memcpy(&head, payload.data(), sizeof head);
  payload.remove_prefix(sizeof head);
  if (head.kind > 0xFF || payload.size() / sizeof(double) < head.edge_count) return std::nullopt;

  MetricDefinition definition;
  definition.kind = static_cast<MetricKind>(head.kind);
  definition.max_series = head.max_series;
  definition.edges.resize(head.edge_count);
  for (double& edge : definition.edges) {
    std::memcpy(&edge, payload.data(), sizeof edge);
    payload.remove_prefix(sizeof edge);
  }
  const auto texts = unpack_texts(payload);
  if (!texts || texts->size() < 2) return std::nullopt;
  definition.name = texts->at(0);
  definition.description = texts->at(1);
  definition.labels.assign(texts->begin() + 2, texts->end());
  try {
    definition.check();
  } catch (const Error&) {
    return std::nullopt;
  }
  return definition;
}

void store_text(Word64* words, std::string_view text) {
  const auto newest = newest_buffer(words);
  text = text::utf8_prefix(text, max_shared_text_size);
  TextBuffer buffer{
      0, newest ? newest->sequence + 1 : 0, static_cast<std::uint32_t>(text.size()), {}};
  std::ranges::copy(text, buffer.bytes.begin());
  buffer.checksum = buffer.expected_checksum();
  Word64* target = words + buffer.sequence % 2 * buffer_words;
  for (const Word64 word : std::bit_cast<BufferWords>(buffer)) store(*target++, word);
}

std::optional<std::string> load_text(const Word64* words) {
  const auto newest = newest_buffer(words);
  if (!newest) return std::nullopt;
  return std::string(newest->bytes.data(), newest->size);
}

}  // namespace gwatt::metrics
