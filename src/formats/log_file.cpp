#include "formats/log_file.hpp"

#include <algorithm>
#include <utility>

#include "formats/json_log.hpp"
#include "formats/smi_csv.hpp"
#include "formats/smi_csv_columns.hpp"
#include "formats/smi_xml.hpp"
#include "formats/tegrastats.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

// Room for a shell's prompt, a login banner or a spreadsheet's title.
constexpr std::size_t longest_preamble = 1000;
constexpr std::size_t most_records = 50'000;

std::size_t count_listed(const Snapshot& snapshot) {
  std::size_t count = snapshot.host.rails.size() + snapshot.host.sensors.size();
  for (const Gpu& gpu : snapshot.gpus) count += gpu.processes.items.size() + gpu.mig.items.size();
  return count;
}

std::unique_ptr<LogReader> open_by_content(std::unique_ptr<LineReader> lines, Warn warn) {
  std::size_t first_text = 0;
  bool is_too_wide = false;
  while (lines->line_number() <= longest_preamble) {
    const auto line = lines->next();
    if (!line) break;
    const std::string_view content = text::trim(*line);
    if (first_text == 0 && !content.empty()) first_text = lines->line_number();
    if (starts_json_object(content)) {
      lines->put_back();
      return read_json_log(std::move(lines), std::move(warn));
    }
    if (text::lower(content.substr(0, 14)) == "<!doctype html") {
      throw lines->error("this is a page for a browser. Record readings with `gwatt run -o FILE`");
    }
    if (content.starts_with('<') || text::contains(content, "<nvidia_smi_log")) {
      lines->put_back();
      return smi::read_xml(std::move(lines), std::move(warn));
    }
    if (is_tegrastats_line(text::with_plain_spaces(*line))) {
      lines->put_back();
      return read_tegrastats(std::move(lines), std::move(warn));
    }
    if (auto csv = StatCsv::from_header(*line)) {
      return read_json_log(std::move(lines), std::move(warn), std::move(csv));
    }
    if (smi::is_csv_header(*line)) {
      lines->put_back();
      return smi::read_csv(std::move(lines), std::move(warn));
    }
    const auto separates = [](char one) { return one == ',' || one == ';' || one == '\t'; };
    is_too_wide = is_too_wide ||
                  std::cmp_greater_equal(std::ranges::count_if(*line, separates), smi::most_cells);
  }
  std::string cause = first_text == 0 ? "the file is empty" : "this is no log that gwatt knows";
  if (is_too_wide) cause += ", or it has more columns than the limit of 4096";
  if (lines->line_number() > longest_preamble) cause += ", as far as its first 1000 lines show";
  throw Error(Failure::failed,
              lines->locate(
                  first_text,
                  cause + ". It reads recordings, and the output of `gwatt stat`, of "
                          "`nvidia-smi -q -x`, of `nvidia-smi "
                          "--query-gpu=... --format=csv` with its header line, and of tegrastats"));
}

}  // namespace

LogFile::LogFile(const std::string& path, Warn warn) : warn_(std::move(warn)) {
  auto lines = std::make_unique<LineReader>(path);
  lines_ = lines.get();
  log_ = open_by_content(std::move(lines), warn_);
}

std::optional<Snapshot> LogFile::next() {
  std::optional<Snapshot> snapshot = log_->next();
  if (snapshot && count_listed(*snapshot) > most_records) {
    throw lines_->error(
        "the snapshot has more processes, instances and sensors than the limit of 50,000. Remove "
        "some");
  }
  // A gzipped file that is cut off may well end on a whole line.
  if (!snapshot && lines_->compression_was_cut()) {
    warn_(lines_->locate(lines_->line_number(), "the compressed data is cut off here"));
  }
  return snapshot;
}

std::optional<double> LogFile::share_read() const { return lines_->share_read(); }

}  // namespace gwatt
