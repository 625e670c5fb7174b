#include "pipeline/formats/log_file.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/nvidia_smi/csv_columns.hpp"

namespace gwatt::app {
namespace {

// This leaves room for a shell's prompt, a login banner or a spreadsheet's title.
constexpr std::size_t max_preamble_lines = 1000;
constexpr std::size_t max_records = 50'000;

std::size_t count_listed(const Snapshot& snapshot) {
  std::size_t count = snapshot.host.rails.size() + snapshot.host.sensors.size();
  for (const Gpu& gpu : snapshot.gpus) count += gpu.processes.items.size() + gpu.mig.items.size();
  return count;
}

std::unique_ptr<LogReader> open_by_content(LineReader& lines, const Warn& warn) {
  std::size_t first_text = 0;
  bool is_too_wide = false;
  while (lines.line_number() <= max_preamble_lines) {
    const auto line = lines.next();
    if (!line) break;
    const std::string_view content = text::trim(*line);
    if (first_text == 0 && !content.empty()) first_text = lines.line_number();
    const auto from_this_line = [&](const auto& open) {
      lines.put_back();
      return open(lines, warn);
    };
    if (starts_json_object(content)) return from_this_line(read_json_log);
    if (text::lower(content.substr(0, 14)) == "<!doctype html")
      throw lines.error("this is a page for a browser. Record readings with `gwatt run -o FILE`");
    if (content.starts_with('<') || text::contains(content, "<nvidia_smi_log"))
      return from_this_line(smi::read_xml);
    if (is_tegrastats_line(text::with_plain_spaces(*line))) return from_this_line(read_tegrastats);
    if (is_stat_csv_header(*line)) return from_this_line(read_stat_csv);
    if (smi::is_csv_header(*line)) return from_this_line(smi::read_csv);
    const auto separates = [](char one) { return one == ',' || one == ';' || one == '\t'; };
    is_too_wide = is_too_wide ||
                  std::cmp_greater_equal(std::ranges::count_if(*line, separates), smi::max_cells);
  }
  std::string cause = first_text == 0 ? "the file is empty" : "this is no log that gwatt knows";
  if (is_too_wide) cause += ", or it has more columns than the limit of 4096";
  if (lines.line_number() > max_preamble_lines) cause += ", as far as its first 1000 lines show";
  cause +=
      ". It reads recordings, and the output of `gwatt stat`, of `nvidia-smi -q -x`, of "
      "`nvidia-smi --query-gpu=... --format=csv` with its header line, and of tegrastats";
  throw lines.error_at(first_text, cause);
}

}  // namespace

LogFile::LogFile(const std::string& path, Warn warn)
    : warn_(std::move(warn)), lines_(path), log_(open_by_content(lines_, warn_)) {}

std::optional<Tick> LogFile::next() {
  std::optional<Tick> tick = log_->next();
  if (tick && count_listed(tick->snapshot) > max_records) {
    throw lines_.error(
        "the snapshot has more processes, instances and sensors than the limit of 50,000. Remove "
        "some");
  }
  // A gzipped file that is cut off may well end on a whole line.
  if (!tick && lines_.compression_was_cut()) {
    warn_(lines_.locate(lines_.line_number(), "the compressed data is cut off here"));
  }
  return tick;
}

}  // namespace gwatt::app
