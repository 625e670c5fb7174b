// Reads the JSON of `amd-smi metric`, `amd-smi monitor` and `rocm-smi`.

#include "lib/text/strings.hpp"
#include "pipeline/formats/amd/amd_columns.hpp"
#include "pipeline/formats/io/json_line.hpp"
#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::logs {
namespace {

// gwatt's own JSON has one object on each line, and none of these starts.
bool is_amd_json_start(std::string_view line, const LogOptions& /*options*/) {
  std::string start(text::trim(line).substr(0, 40));
  std::erase(start, ' ');
  return start == "{" || start == "[" || start == "[{" ||
         std::ranges::any_of(std::array{R"({"card)", R"({"system":{)", R"({"gpu_data")", R"([{")"},
                             [&](const char* own) { return start.starts_with(own); });
}

// Cuts the outermost objects out of a stream of JSON, so that a list of any length can be read.
class JsonObjects {
 public:
  // Consumes `text` up to the end of an object, and returns whether it found one.
  bool feed(std::string_view& text) {
    if (depth_ == 0) object_.clear();
    while (!text.empty()) {
      const char letter = text.front();
      text.remove_prefix(1);
      if (depth_ == 0 && letter != '{') continue;
      object_ += letter;
      if (std::exchange(is_escaped_, false)) continue;
      is_escaped_ = is_in_text_ && letter == '\\';
      is_in_text_ = is_in_text_ != (letter == '"');
      if (!is_in_text_ && letter == '{') ++depth_;
      if (!is_in_text_ && letter == '}' && --depth_ == 0) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_open() const { return depth_ > 0; }
  [[nodiscard]] const std::string& object() const { return object_; }

 private:
  std::string object_;
  std::size_t depth_ = 0;
  bool is_in_text_ = false, is_escaped_ = false;
};

// One GPU's object, as the CSV of the same command would have it.
struct FlatObject {
  Cells headings, cells;

  // NOLINTNEXTLINE(misc-no-recursion): the parser limits the depth.
  void add_members(const JsonNode& object, const std::string& prefix = {}) {
    const auto text_of = [](const JsonNode& node) {
      return node.type == JsonNode::Type::number ? text::format_number(node.number)
                                                 : std::string(node.text);
    };
    for (const JsonNode& member : object) {
      const JsonNode* const value =
          member.type == JsonNode::Type::object ? member.find("value") : &member;
      if (value == nullptr) {
        // Each clock, and each block that counts errors, has the same keys.
        const bool is_one_of_many = object.key == "clock" || object.key == "ecc_blocks";
        add_members(member, is_one_of_many ? std::string(member.key.substr(0, 100)) + "_" : prefix);
      } else if (value->type != JsonNode::Type::list && headings.size() < max_cells) {
        headings.push_back(prefix + std::string(member.key));
        cells.push_back(text_of(*value));
        if (value != &member && value->type == JsonNode::Type::number)
          cells.back().append(" ").append(member["unit"].text);
      }
    }
  }
};

class AmdJsonReader final : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (ready_.empty()) {
      const bool looks_whole = open_ && rest_.empty() && !objects_.is_open() &&
                               open_->snapshot.gpus.size() >= last_size_;
      if ((looks_whole && lines_->paused()) || (rest_.empty() && !next_line())) return finish();
      if (!objects_.is_open()) object_line_ = lines_->line_number();
      const bool has_object = objects_.feed(rest_);
      if (objects_.object().size() > LineReader::max_line_bytes)
        throw lines_->error(
            "no object ends within the limit of 16 MiB. Is this the JSON of amd-smi or rocm-smi?");
      if (has_object) read_object();
    }
    Tick tick = std::move(ready_.front());
    ready_.pop_front();
    return tick;
  }

 private:
  bool next_line() {
    while (const std::optional<std::string_view> line = lines_->next()) {
      rest_ = text::trim(*line);
      const bool is_punctuation = rest_.find_first_not_of("[], ") == std::string_view::npos;
      const bool opens =
          text::trim(rest_.substr(std::min(rest_.find_first_not_of("[], "), rest_.size())))
              .starts_with('{') &&
          !rest_.starts_with("{'");
      if (objects_.is_open() || is_punctuation || opens) return true;
      input_->strays.add(*line);
    }
    rest_ = {};
    if (objects_.is_open() && !open_ && last_size_ == 0)
      throw lines_->error("the JSON is cut off in its first object. Save the whole output");
    if (std::exchange(objects_, {}).is_open()) {
      warn("skipped the last snapshot's end, which is cut off");
      if (open_ && open_->snapshot.gpus.size() < last_size_) open_.reset();
    }
    return false;
  }

  void read_object() {
    const JsonNode* object = nullptr;
    try {
      object = &json_.parse(objects_.object());
    } catch (const BadLine&) {
      throw lines_->error(
          "the object that ends here is not JSON, or is past the limits on its values and its "
          "nesting. Remove it");
    }
    const std::size_t before = gpus_read_;
    if (object->find("gpu") != nullptr) add(*object, {}, *object);
    for (const JsonNode& one : (*object)["gpu_data"]) add(one, {}, *object);
    for (const JsonNode& card : *object) {
      if (card.key.starts_with("card") && card.type == JsonNode::Type::object)
        add(card, card.key, *object);
    }
    if (gpus_read_ == 0) {
      throw lines_->error_at(
          object_line_,
          "this JSON is not from amd-smi or rocm-smi. If it is gwatt's, put each object on one "
          "line with `jq -c .`");
    }
    if (gpus_read_ == before) input_->strays.add("{...}");
  }

  void add(const JsonNode& object, std::string_view card, const JsonNode& outer) {
    FlatObject flat{{"device"}, {std::string(card)}};
    if (card.empty()) flat = {};
    flat.add_members(object);
    if (&outer != &object && outer["timestamp"].type == JsonNode::Type::number)
      flat.headings.emplace_back("timestamp"),
          flat.cells.push_back(text::format_number(outer["timestamp"].number));
    Columns columns = amd_columns(flat.headings);
    if (std::ranges::none_of(columns.known(), &Column::is_reading)) return;
    tidy_amd_cells(columns, flat.cells);
    Row row;
    const CellCheck check = columns.read(flat.cells, clock_, row);
    if (check.bad > 0) throw lines_->error("in the object that ends here, " + check.problem);
    if (!row.gpu[GpuField::gpu].present()) return;
    check_room_for_gpu(static_cast<std::size_t>(row.gpu[GpuField::gpu].number_or(0)));
    input_->has_power_column = input_->has_power_column || columns.has(GpuField::power);
    ++gpus_read_;
    if (open_ && contains(open_->snapshot.gpus, row.gpu.index(), &Gpu::index))
      ready_.push_back(close());
    if (ready_.size() > max_gpus_in_log)
      throw lines_->error("the object has more snapshots than the limit of 1024. Split it");
    if (!open_)
      set_time(open_.emplace(), row.time.seconds() ? row.time : input_->strays.take_date());
    complete_logged_gpu(row.gpu, "amd");
    open_->snapshot.gpus.push_back(std::move(row.gpu));
  }

  Tick close() {
    Tick tick = std::exchange(open_, std::nullopt).value_or(Tick());
    sort_by_index(tick.snapshot.gpus);
    last_size_ = tick.snapshot.gpus.size();
    return tick;
  }

  std::optional<Tick> finish() {
    if (open_) return close();
    if (last_size_ == 0)
      throw lines_->error(
          "the JSON has no GPU's readings. Give the output of `amd-smi metric --json` or `rocm-smi "
          "-a --json`");
    return std::nullopt;
  }

  std::string_view rest_;
  JsonObjects objects_;
  JsonLine json_;
  LogClock clock_;
  std::optional<Tick> open_;
  std::deque<Tick> ready_;
  std::size_t last_size_ = 0, gpus_read_ = 0, object_line_ = 0;
};

}  // namespace

extern const LogFormat amd_json_format{is_amd_json_start, open_reader<AmdJsonReader>,
                                       amd_power_advice};

}  // namespace gwatt::app::logs
