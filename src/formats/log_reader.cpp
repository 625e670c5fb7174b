#include "formats/log_reader.hpp"

#include <algorithm>

#include "formats/smi_csv.hpp"
#include "formats/smi_xml.hpp"
#include "text/strings.hpp"

namespace gwatt {
namespace {

// Room for a shell's prompt, a login banner or a spreadsheet's title.
constexpr std::size_t longest_preamble = 1000;

}  // namespace

std::unique_ptr<LogReader> open_log(const std::string& path, Warn warn) {
  auto lines = std::make_unique<LineReader>(path);
  std::size_t first_text = 0;
  while (lines->line_number() < longest_preamble) {
    const auto line = lines->next();
    if (!line) break;
    const std::string_view content = text::trim(*line);
    if (first_text == 0 && !content.empty()) first_text = lines->line_number();
    if (content.starts_with('<') || text::contains(content, "<nvidia_smi_log")) {
      lines->put_back();
      return smi::read_xml(std::move(lines), std::move(warn));
    }
    if (smi::is_csv_header(*line)) {
      lines->put_back();
      return smi::read_csv(std::move(lines), std::move(warn));
    }
  }
  const std::string cause =
      first_text == 0 ? "the file is empty" : "this is no log that gwatt knows";
  throw Error(
      Failure::failed,
      lines->locate(first_text, cause + ". It reads the output of `nvidia-smi -q -x`, and of "
                                        "`nvidia-smi --query-gpu=... --format=csv` with "
                                        "its header line"));
}

void complete_logged_gpu(Gpu& logged) {
  using enum GpuField;
  const bool lost = std::ranges::any_of(all_fields<GpuField>(), [&](GpuField field) {
    return logged[field].reason() == Reason::lost;
  });
  logged[state] = std::string(lost ? "lost" : "ok");
  const Value own = std::string("gpu");
  logged[power_scope] = logged[power].present() ? own : logged[power];
  const bool has_memory = logged[mem_total].present() || logged[mem_used].present();
  logged[mem_scope] = has_memory ? own : logged[mem_total];
}

void offer(Value& field, Value candidate) {
  if (field.present()) return;
  if (candidate.present() || field.reason() == Reason::unsupported) field = std::move(candidate);
}

}  // namespace gwatt
