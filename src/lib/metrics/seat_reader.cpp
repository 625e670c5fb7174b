#include "lib/metrics/seat_reader.hpp"

#include <sys/stat.h>

#include <algorithm>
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

struct Record {
  RecordHeader header;
  std::string_view payload;
  std::span<Word> words;
};

template <class Visit>
void for_each_record(std::vector<Word>& file, const Visit& visit) {
  const std::string_view bytes(reinterpret_cast<const char*>(file.data()),
                               file.size() * sizeof(Word));
  for (std::size_t offset = sizeof(SeatHeader); offset < bytes.size();) {
    std::string_view rest = bytes.substr(offset);
    const auto header = take<RecordHeader>(rest);
    const std::size_t words = words_offset(offset, header);
    offset = words + header.word_count * sizeof(Word);
    require(offset <= bytes.size());
    visit(Record{header, rest.substr(0, header.payload_size),
                 std::span(file).subspan(words / sizeof(Word), header.word_count)});
  }
}

class Parser {
 public:
  Parser(Budget& budget, CounterPart part) : budget_(budget), part_(part) {}

  void add_page(Record record) {
    const auto page = take<Slot>(record.payload);
    require(page < most_pages && record.words.size() == page_words);
    require(pages_.copies(page * page_words).size() <= most_lanes);
    pages_.add(page, record.words.data());
  }

  void add_metric(const Record& record) {
    budget_.spend(2048 + 32 * record.payload.size());
    std::optional<Definition> definition = parse_metric_payload(record.payload);
    if (!definition) throw BadFile("is damaged");
    Table table(std::move(*definition));
    const Definition& made = table.definition();
    auto& of_that_name = current_[table.names().metric];
    // Totals under other label names can stand beside the new ones, and so need not fall.
    if (!of_that_name.empty()) {
      const Definition& earlier = of_that_name.begin()->second->definition();
      const bool may_stay = adds_up(made.kind)
                                ? earlier.kind == made.kind && earlier.edges == made.edges
                                : same_shape(earlier, made);
      if (!may_stay || earlier.name != made.name) of_that_name.clear();
    }
    Table*& current = of_that_name[made.labels];
    if (current == nullptr) {
      current = &all_.emplace_back(std::move(table));
    } else {
      current->follow(made);
    }
    by_number_.push_back(current);
  }

  void add_series(Record record) {
    const auto head = take<SeriesHead>(record.payload);
    require(head.metric < by_number_.size() && record.payload.size() <= most_label_bytes);
    Table& table = *by_number_[head.metric];
    const Definition& definition = table.definition();
    const bool is_overflow = head.is_overflow != 0;
    const auto values = unpack_texts(record.payload);
    if (!values || values->size() != (is_overflow ? 0 : definition.labels.size())) {
      throw BadFile("is damaged");
    }
    Row row = is_overflow ? Row() : table.labelled_row(*values);
    if (is_overflow) row.labels = overflow_labels;
    row.is_overflow = is_overflow;
    row.values = record.payload;
    row.totals.resize(total_count(definition));
    const bool has_value = read_value(definition, head.slot, record.words, row);
    budget_.spend(row.weight());
    if (has_value) table.add(std::move(row));
  }

  std::vector<Table> finish() {
    std::vector<Table> tables;
    for (auto& [name, of_that_name] : current_) {
      for (auto& [labels, table] : of_that_name) tables.push_back(std::move(*table));
    }
    return tables;
  }

 private:
  bool read_value(const Definition& definition, Slot slot, std::span<Word> words, Row& row) {
    if (slot != SeriesHead::no_slot) {
      if (part_ == CounterPart::carried) return false;
      const Slot count = slot_count(definition);
      require(count > 0 && slot <= most_slots - count && (count == 1 || slot % 4 == 0));
      for (Slot done = 0; done < count + page_words - 1; done += page_words) {
        const Slot probe = slot + std::min(done, count - 1);
        budget_.spend(pages_.copies(probe).size() * std::min(count, page_words));
      }
      pages_.read_totals(slot, row.totals);
    } else if (definition.kind == Kind::string_gauge) {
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

  Budget& budget_;
  CounterPart part_;
  Pages pages_;
  std::deque<Table> all_;
  std::vector<Table*> by_number_;
  std::map<std::string, std::map<std::vector<std::string>, Table*>> current_;
};

}  // namespace

OtherVersion::OtherVersion(std::uint32_t version)
    : BadFile("has format version " + std::to_string(version) + ", and this gwatt reads version " +
              std::to_string(format_version)) {}

bool Budget::try_spend(std::size_t bytes) {
  if (bytes > left_ || (outer_ != nullptr && bytes > outer_->left_)) return false;
  left_ -= bytes;
  if (outer_ != nullptr) outer_->left_ -= bytes;
  return true;
}

void Budget::spend(std::size_t bytes) {
  if (!try_spend(bytes))
    throw BadFile("is past the limit on reading one user's metrics. Use fewer labels");
}

SeatContents read_seat(const os::Descriptor& file, Budget& budget, CounterPart part) {
  SeatHeader header;
  if (os::read_at(file, 0, &header, sizeof header) != sizeof header) throw BadFile("is cut short");
  require(header.magic == seat_magic);
  if (header.version != format_version) throw OtherVersion(header.version);
  struct stat status{};
  require(fstat(file.get(), &status) == 0);
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > largest_seat_file) throw BadFile("is larger than any that gwatt writes");
  require(header.committed >= sizeof header && header.committed % sizeof(Word) == 0);
  if (header.committed > size) throw BadFile("is cut short");

  budget.spend(header.committed);
  std::vector<Word> words(header.committed / sizeof(Word));
  if (os::read_at(file, 0, words.data(), header.committed) != header.committed) {
    throw BadFile("is cut short");
  }
  Parser parser(budget, part);
  for_each_record(words, [&](const Record& record) {
    require(record.header.checksum == checksum_of(record.header, record.payload));
    if (record.header.type == RecordType::page) parser.add_page(record);
  });
  for_each_record(words, [&](const Record& record) {
    if (record.header.type == RecordType::metric) parser.add_metric(record);
    if (record.header.type == RecordType::series) parser.add_series(record);
  });
  return {header, parser.finish()};
}

}  // namespace gwatt::metrics
