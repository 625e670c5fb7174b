// Reads gwatt's own JSON Lines, in any mixture: a recording, `gwatt top --json`, and `gwatt stat`,
// whose first keys are those of the gpu_stat.py script.

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/recording/recording.hpp"
#include "pipeline/formats/stat/stat_log.hpp"

namespace gwatt::app::logs {
namespace {

constexpr std::size_t max_events_between_snapshots = 100'000;

void check_version(const JsonNode& header) {
  const JsonNode& version = header["version"];
  if (version.type != JsonNode::Type::number || version.number < 1) {
    throw BadLine(
        "the header's `version` must be a number from 1 on. Is this a recording of gwatt's?");
  }
  if (version.number <= recording_version) return;
  throw BadLine("this recording has format version " + text::format_number(version.number) +
                ", and gwatt " GWATT_VERSION " reads up to version " +
                std::to_string(recording_version) + ". Upgrade gwatt");
}

bool is_json_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  line = text::trim(line);
  return line.starts_with('{') && text::trim(line.substr(1)).starts_with('"');
}

class JsonLogReader final : public StatLogReader {
 public:
  using StatLogReader::StatLogReader;

  std::optional<Tick> next() override {
    std::optional<Tick> tick = StatLogReader::next();
    if (!tick && !events_.empty())
      warn("Xid " + std::to_string(std::exchange(events_, {}).back().xid) +
           " follows the last snapshot");
    if (!tick) return tick;
    append_all(tick->snapshot.events, std::exchange(events_, {}));
    tick->snapshot.notices = std::exchange(notices_, {});
    tick->run_events = std::exchange(run_events_, {});
    run_event_values_ = 0;
    return tick;
  }

 private:
  bool parse(std::string_view line) override {
    line_bytes_ = line.size();
    // A power cut may end a recording in the middle of a line, and the next may be appended there.
    if (const auto header = line.rfind(R"({"type": "header")");
        header != std::string_view::npos && line.starts_with('{') && header > 0) {
      warn("a tick is cut off here, and is left out");
      run_events_.clear();
      line.remove_prefix(header);
    }
    line = text::trim(line);
    if (line.ends_with("},")) line.remove_suffix(1);
    const bool is_json = is_json_start(line) || (line == "{" && !lines_->line_was_ended());
    if (is_json) object_ = &json_.parse(line);
    // A job may write objects of its own into the same file.
    if (is_json && (!has_given_any() || object_->find("type") != nullptr ||
                    object_->find("gpus") != nullptr || has_stat_field(*object_)))
      return true;
    input_->strays.add(line);
    return false;
  }

  std::optional<Snapshot> take_parsed() override {
    const JsonNode& object = *object_;
    const JsonNode* const type = object.find("type");
    if (type == nullptr && object.find("gpus") == nullptr) {
      if (!has_stat_field(object))
        throw BadLine("the line has none of gwatt's fields. `gwatt fields` lists them");
      input_->has_power_column = input_->has_power_column || object.find("power") != nullptr ||
                                 object.find("energy") != nullptr;
      if (object.find("missing") == nullptr)
        input_->power_advice = "`gwatt stat` writes one, and the same keys";
      return take_stat_line(read_stat_line(object),
                            object.find("missing") == nullptr && object.find("pci_tx") != nullptr);
    }
    input_->has_power_column = true;
    if (std::optional<Snapshot> of_stat_lines = end_tick()) return of_stat_lines;
    if (type == nullptr || type->text == "snapshot") return read_snapshot(object);
    if (type->text == "summary" || type->text == "usage")
      throw BadLine(
          "this is a summary, which has no readings. Record those with `gwatt run -o FILE`");
    if (type->text == "header") check_version(object);
    if (type->text == "xid") events_.push_back(read_xid(object));
    const JsonNode* const text = object.find("text");
    if (type->text == "notice" && text != nullptr && notices_.size() < 100) {
      notices_.emplace_back(text->text.substr(0, 1000));
    }
    if (auto event = read_run_event(type->text, object)) {
      run_events_.push_back(std::move(*event));
      run_event_values_ += std::max<std::size_t>(object.size, line_bytes_ / 50);
    }
    if (events_.size() + run_event_values_ / 10 > max_events_between_snapshots) {
      throw BadLine(
          "there are more than 100,000 events, or 50 MB of them, without a snapshot. Remove some");
    }
    return std::nullopt;
  }

  JsonLine json_;
  const JsonNode* object_ = nullptr;
  std::size_t line_bytes_ = 0;
  std::vector<XidEvent> events_;
  std::vector<RunEvent> run_events_;
  std::size_t run_event_values_ = 0;  ///< Ten values, or 500 bytes, count as one event.
  std::vector<std::string> notices_;
};

}  // namespace

extern const LogFormat json_lines_format{is_json_start, open_reader<JsonLogReader>,
                                         "add power to --fields"};

}  // namespace gwatt::app::logs
