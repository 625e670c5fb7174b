#include "formats/json_log.hpp"

#include <algorithm>
#include <utility>

#include "formats/json_records.hpp"
#include "formats/recording.hpp"
#include "formats/run_lines.hpp"
#include "formats/stat_ticks.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

constexpr std::size_t most_between_snapshots = 100'000;

void check_version(const JsonNode& header) {
  const JsonNode* const version = header.find("version");
  if (version == nullptr || version->type != JsonNode::Type::number || version->number < 1) {
    throw BadLine(
        "the header's `version` must be a number from 1 on. Is this a recording of gwatt's?");
  }
  if (version->number <= recording_version) return;
  throw BadLine("this recording has format version " + text::format_number(version->number) +
                ", and gwatt " GWATT_VERSION " reads up to version " +
                std::to_string(recording_version) + ". Upgrade gwatt");
}

class JsonLog final : public LogReader {
 public:
  JsonLog(std::unique_ptr<LineReader> lines, Warn warn, std::optional<StatCsv> csv)
      : lines_(std::move(lines)), warn_(std::move(warn)), csv_(std::move(csv)) {}

  std::optional<Snapshot> next() override {
    std::optional<Snapshot> snapshot = read();
    if (!snapshot && !any_)
      throw lines_->error("the file has no whole snapshot. Record for longer");
    if (!snapshot && !events_.empty()) {
      warn("Xid " + std::to_string(std::exchange(events_, {}).back().xid) +
           " follows the last snapshot");
    }
    if (!snapshot) return snapshot;
    any_ = true;
    snapshot->events.insert(snapshot->events.end(), events_.begin(), events_.end());
    events_.clear();
    snapshot->run_events = std::exchange(run_events_, {});
    run_event_values_ = 0;
    snapshot->notices = std::exchange(notices_, {});
    std::ranges::sort(snapshot->gpus, {}, &Gpu::index);
    return snapshot;
  }

 private:
  std::optional<Snapshot> read() {
    // Only the next tick's first line tells that a tick of `stat` is over, unless a pipe pauses.
    while (!ticks_.looks_whole() || !lines_->paused()) {
      const auto line = lines_->next();
      if (!line) break;
      const JsonNode* object = nullptr;
      try {
        object = object_in(*line);
        if (object == nullptr) continue;
        if (auto whole = take(*object, line->size())) return whole;
      } catch (const BadLine& problem) {
        if (object == nullptr && ticks_.looks_whole()) return end_tick();
        const bool is_cut_off = object == nullptr && !lines_->line_was_ended();
        if (!is_cut_off || !any_) throw lines_->error(problem.what());
        warn("the last tick is cut off, and is left out");
        ticks_.take();
      }
    }
    return ticks_.take();
  }

  // Null for a line that holds none.
  const JsonNode* object_in(std::string_view line) {
    if (line.starts_with("^C")) line.remove_prefix(2);
    // A recording that a power cut ended in the middle of a line, with the next one appended.
    if (const auto header = line.rfind(R"({"type": "header")");
        header != std::string_view::npos && !csv_ && line.starts_with('{') && header > 0) {
      warn("a tick is cut off here, and is left out");
      run_events_.clear();
      line.remove_prefix(header);
    }
    const std::string row = csv_ ? csv_->json_of(line) : "";
    if (!row.empty() && !lines_->line_was_ended() && !std::exchange(warned_of_end_, true)) {
      warn("the last row has no line ending, so its last cell may be cut off");
    }
    const std::string_view content = csv_ ? row : without_noise(line);
    return content.empty() ? nullptr : &json_.parse(content);
  }

  void warn(const std::string& problem) { warn_(lines_->locate(lines_->line_number(), problem)); }

  static std::string_view without_noise(std::string_view line) {
    line = text::trim(line);
    if (line.ends_with("},")) line.remove_suffix(1);
    const bool is_noise =
        !line.starts_with('{') &&
        (is_shell_noise(line) || line.starts_with("gwatt: ") || line.starts_with("```"));
    return is_noise ? "" : line;
  }

  std::optional<Snapshot> take(const JsonNode& object, std::size_t bytes) {
    const JsonNode* const type = object.find("type");
    const bool is_flat = type == nullptr && object.find("gpus") == nullptr;
    if (is_flat) return take_stat_line(object);
    if (ticks_.has_lines()) return end_tick();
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
      run_event_values_ += std::max<std::size_t>(object.size, bytes / 50);
    }
    if (events_.size() + run_event_values_ / 10 > most_between_snapshots) {
      throw BadLine(
          "there are more than 100,000 events, or 50 MB of them, without a snapshot. Remove some");
    }
    return std::nullopt;
  }

  std::optional<Snapshot> end_tick() {
    lines_->put_back();
    return ticks_.take();
  }

  std::optional<Snapshot> take_stat_line(const JsonNode& object) {
    if (!has_stat_field(object)) {
      throw BadLine("the line has none of gwatt's fields. `gwatt fields` lists them");
    }
    Snapshot line = read_stat_line(object);
    // That script tells of one GPU, and may do so twice in one second.
    const bool is_gpu_stat_py =
        object.find("missing") == nullptr && object.find("pci_tx") != nullptr;
    for (Gpu& gpu : line.gpus) {
      if (StatTicks::is_named(gpu)) continue;
      if (is_gpu_stat_py) gpu[GpuField::gpu] = 0;
      if (!is_gpu_stat_py && !line.time.present() && !std::exchange(warned_, true)) {
        warn("without `gpu` or `time`, the lines count as one GPU over time");
      }
    }
    return ticks_.add(std::move(line)) ? std::nullopt : end_tick();
  }

  std::unique_ptr<LineReader> lines_;
  Warn warn_;
  std::optional<StatCsv> csv_;
  JsonLine json_;
  StatTicks ticks_;
  std::vector<XidEvent> events_;
  std::vector<RunEvent> run_events_;
  std::size_t run_event_values_ = 0;  ///< Ten, or 500 bytes, count as one event.
  std::vector<std::string> notices_;
  bool any_ = false;
  bool warned_ = false;
  bool warned_of_end_ = false;
};

}  // namespace

bool starts_json_object(std::string_view line) {
  line = text::trim(line);
  return line == "{" || (line.starts_with('{') && text::trim(line.substr(1)).starts_with('"'));
}

std::unique_ptr<LogReader> read_json_log(std::unique_ptr<LineReader> lines, Warn warn,
                                         std::optional<StatCsv> csv) {
  return std::make_unique<JsonLog>(std::move(lines), std::move(warn), std::move(csv));
}

}  // namespace gwatt
