#include "lib/metrics/worker_file_reader.hpp"

#include <sys/stat.h>

#include <map>

#include "lib/metrics/exposition.hpp"

namespace gwatt::metrics {
namespace {

void require(bool holds) {
  if (!holds) throw BadFile("is damaged");
}

template <class Plain>
Plain take(std::string_view& bytes) {
  Plain plain{};
  require(bytes.size() >= sizeof plain);
  bytes.copy(reinterpret_cast<char*>(&plain), sizeof plain);
  bytes.remove_prefix(sizeof plain);
  return plain;
}

struct ParsedRecord {
  RecordHeader header;
  std::string_view payload;
  std::span<Word64> words;
};

template <class Visit>
void for_each_record(std::vector<Word64>& file, const Visit& visit) {
  const std::string_view bytes(reinterpret_cast<const char*>(file.data()),
                               file.size() * sizeof(Word64));
  for (std::size_t offset = sizeof(WorkerFileHeader); offset < bytes.size();) {
    std::string_view rest = bytes.substr(offset);
    const auto header = take<RecordHeader>(rest);
    const std::size_t words = words_offset(offset, header);
    offset = words + header.word_count * sizeof(Word64);
    require(offset <= bytes.size());
    visit(ParsedRecord{header, rest.substr(0, header.payload_size),
                       std::span(file).subspan(words / sizeof(Word64), header.word_count)});
  }
}

class WorkerFileParser {
 public:
  WorkerFileParser(ByteBudget& budget, CounterPart part) : budget_(budget), part_(part) {}

  void add_page(ParsedRecord record) {
    const auto page = take<SlotIndex>(record.payload);
    require(page < max_pages && record.words.size() == page_words);
    require(pages_.copies(page * page_words).size() <= max_page_tables);
    pages_.add(page, record.words.data());
  }

  void add_metric(const ParsedRecord& record) {
    budget_.spend(2048 + 32 * record.payload.size());
    std::optional<MetricDefinition> definition = parse_metric_payload(record.payload);
    if (!definition) throw BadFile("is damaged");
    MetricTable table(std::move(*definition));
    const MetricDefinition& made = table.definition();
    auto& of_that_name = current_[table.names().metric];
    // Totals with other label names are kept beside the new ones, so that the sum does not fall.
    if (!of_that_name.empty()) {
      const MetricDefinition& earlier = of_that_name.begin()->second->definition();
      const bool may_stay = is_cumulative(made.kind)
                                ? earlier.kind == made.kind && earlier.edges == made.edges
                                : same_shape(earlier, made);
      if (!may_stay || earlier.name != made.name) of_that_name.clear();
    }
    MetricTable*& current = of_that_name[made.labels];
    if (current == nullptr) {
      current = &all_.emplace_back(std::move(table));
    } else {
      current->update_definition(made);
    }
    by_number_.push_back(current);
  }

  void add_series(ParsedRecord record) {
    const auto head = take<SeriesRecordHeader>(record.payload);
    require(head.metric < by_number_.size() && record.payload.size() <= max_label_bytes);
    MetricTable& table = *by_number_[head.metric];
    const MetricDefinition& definition = table.definition();
    const bool is_overflow = head.is_overflow != 0;
    const auto values = unpack_texts(record.payload);
    if (!values || values->size() != (is_overflow ? 0 : definition.labels.size())) {
      throw BadFile("is damaged");
    }
    SeriesRow row = is_overflow ? SeriesRow() : table.labelled_row(*values);
    if (is_overflow) row.labels = overflow_labels;
    row.is_overflow = is_overflow;
    row.values = record.payload;
    row.totals.resize(total_count(definition));
    const bool has_value = read_value(definition, head.slot, record.words, row);
    budget_.spend(row.memory_size());
    if (has_value) table.add(std::move(row));
  }

  std::vector<MetricTable> finish() {
    std::vector<MetricTable> tables;
    for (auto& [name, of_that_name] : current_) {
      for (auto& [labels, table] : of_that_name) tables.push_back(std::move(*table));
    }
    return tables;
  }

 private:
  bool read_value(const MetricDefinition& definition, SlotIndex slot, std::span<Word64> words,
                  SeriesRow& row) {
    if (slot != SeriesRecordHeader::no_slot) {
      if (part_ == CounterPart::inherited) return false;
      const SlotIndex count = slot_count(definition);
      require(count > 0 && slot <= max_slots - count && (count == 1 || slot % 4 == 0));
      for (SlotIndex done = 0; done < count + page_words - 1; done += page_words) {
        const SlotIndex probe = slot + std::min(done, count - 1);
        budget_.spend(pages_.copies(probe).size() * std::min(count, page_words));
      }
      pages_.read_totals(slot, row.totals);
    } else if (definition.kind == MetricKind::string_gauge) {
      require(words.size() == text_words);
      std::optional<std::string> text = load_text(words.data());
      if (!text) return false;  // Both buffers changed while they were copied.
      row.text = std::move(*text);
    } else {
      require(words.size() == row.totals.size());
      std::ranges::copy(words, row.totals.begin());
    }
    return true;
  }

  ByteBudget& budget_;
  CounterPart part_;
  PageCopies pages_;
  std::deque<MetricTable> all_;
  std::vector<MetricTable*> by_number_;
  std::map<std::string, std::map<std::vector<std::string>, MetricTable*>> current_;
};

}  // namespace

UnsupportedVersion::UnsupportedVersion(std::uint32_t version)
    : BadFile("has format version " + std::to_string(version) + ", and this gwatt reads version " +
              std::to_string(format_version)) {}

bool ByteBudget::try_spend(std::size_t bytes) {
  if (bytes > left_ || (outer_ != nullptr && bytes > outer_->left_)) return false;
  left_ -= bytes;
  if (outer_ != nullptr) outer_->left_ -= bytes;
  return true;
}

void ByteBudget::spend(std::size_t bytes) {
  if (!try_spend(bytes))
    throw BadFile("is past the limit on reading one user's metrics. Use fewer labels");
}

WorkerFileContents read_worker_file(const os::Descriptor& file, ByteBudget& budget,
                                    CounterPart part) {
  WorkerFileHeader header;
  if (os::read_at(file, 0, &header, sizeof header) != sizeof header) throw BadFile("is cut short");
  require(header.magic == worker_file_magic);
  if (header.version != format_version) throw UnsupportedVersion(header.version);
  struct stat status{};
  require(fstat(file.get(), &status) == 0);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > max_worker_file_size) throw BadFile("is larger than any that gwatt writes");
  require(header.committed >= sizeof header && header.committed % sizeof(Word64) == 0);
  if (header.committed > size) throw BadFile("is cut short");

  budget.spend(header.committed);
  std::vector<Word64> words(header.committed / sizeof(Word64));
  if (os::read_at(file, 0, words.data(), header.committed) != header.committed) {
    throw BadFile("is cut short");
  }
  WorkerFileParser parser(budget, part);
  for_each_record(words, [&](const ParsedRecord& record) {
    require(record.header.checksum == checksum_of(record.header, record.payload));
    if (record.header.type == RecordType::page) parser.add_page(record);
  });
  for_each_record(words, [&](const ParsedRecord& record) {
    if (record.header.type == RecordType::metric) parser.add_metric(record);
    if (record.header.type == RecordType::series) parser.add_series(record);
  });
  return {header, parser.finish()};
}

}  // namespace gwatt::metrics
