#include "pipeline/formats/find_format.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/csv/column_names.hpp"
#include "pipeline/formats/csv/missing_header.hpp"

namespace gwatt::app::logs {

extern const LogFormat json_lines_format, amd_json_format, xml_format, query_text_format,
    table_format, dmon_format, pmon_format, dcgmi_format, tegrastats_format, amd_csv_format,
    csv_format;

namespace {

// Of the formats that could begin at one line, the first counts.
constexpr std::array formats{&amd_json_format,   &json_lines_format, &xml_format,
                             &query_text_format, &table_format,      &pmon_format,
                             &dmon_format,       &dcgmi_format,      &tegrastats_format,
                             &amd_csv_format,    &csv_format};

// This leaves room for a shell's prompt, a login banner or a spreadsheet's title.
constexpr std::size_t max_preamble_lines = 1000;

// This holds several outputs of `nvidia-smi -q` for eight GPUs.
constexpr std::size_t bytes_compared = 512U << 10U;

// Returns null if no format begins at the line. If `only` is given, no other counts.
const LogFormat* format_at(std::string_view line, const LogOptions& options,
                           const LogFormat* only = nullptr) {
  const auto* const found = std::ranges::find_if(formats, [&](const LogFormat* format) {
    return (only == nullptr || format == only) && format->is_start(line, options);
  });
  return found != formats.end() ? *found : nullptr;
}

// Leaves the lines at the start of `chosen`, or of the first format if that is null.
const LogFormat& go_to_start(LogInput& input, const LogFormat* chosen) {
  CleanLines& lines = input.lines;
  std::size_t first_text = 0;
  MissingHeader missing_header(input.options);
  bool has_other_format = false;
  std::size_t read = 0;
  for (; chosen != nullptr || read <= max_preamble_lines; ++read) {
    const auto line = lines.next();
    if (!line) break;
    const std::string_view content = text::trim(*line);
    if (first_text == 0 && !content.empty()) first_text = lines.line_number();
    if (text::lower(content.substr(0, 14)) == "<!doctype html")
      throw lines.error("this is a page for a browser. Record readings with `gwatt run -o FILE`");
    // The user's names are for the rows of a CSV, whatever stands above them.
    if (const LogFormat* const format =
            format_at(*line, input.options, input.options.columns ? &csv_format : chosen)) {
      lines.keep_to_this_task(
          [format, &input](auto other) { return format->is_start(other, input.options); });
      lines.put_back();
      return *format;
    }
    const LogFormat* const other =
        input.options.columns ? format_at(*line, input.options) : nullptr;
    has_other_format = has_other_format || (other != nullptr && other != &amd_csv_format);
    input.strays.add(*line);
    missing_header.add(*line, lines.line_number());
  }
  if (has_other_format)
    throw Error(Failure::usage,
                lines.locate(first_text,
                             "this is no CSV, and names its own readings. Leave out --columns"));
  if (const std::string advice = missing_header.advice(); !advice.empty())
    throw lines.error_at(missing_header.line_number(), advice);
  std::string cause = first_text == 0 ? "the file is empty" : "this is no log that gwatt knows";
  if (read > max_preamble_lines) cause += ", as far as its first 1000 lines show";
  throw lines.error_at(
      first_text,
      cause +
          ". It reads recordings, and the output of `gwatt stat`, nvidia-smi, `dcgmi dmon`, "
          "tegrastats, and amd-smi or rocm-smi with --csv or --json");
}

// Returns the formats that begin somewhere in the text, in that order.
std::vector<const LogFormat*> formats_in(std::string_view text) {
  std::vector<const LogFormat*> found;
  CleanLines lines(std::in_place, std::string(text));
  while (const auto line = lines.next()) {
    // CSV's check is the costly one, and the other formats' lines start like this.
    const bool skips_csv = !found.empty() && (line->substr(0, 1).find_first_of("{[<|+ \t") == 0 ||
                                              !may_be_header(*line));
    for (const LogFormat* const format : formats) {
      if ((format == &csv_format && skips_csv) || !format->is_start(*line, {})) continue;
      if (!contains(found, format)) found.push_back(format);
      break;
    }
  }
  return found;
}

struct TrialReading {
  std::size_t snapshots = 0;
  bool has_power = false;

  // A loop of several commands has the same number of each, give or take the one that is cut off.
  [[nodiscard]] bool beats(const TrialReading& earlier) const {
    const auto weight = [](const TrialReading& one) {
      return one.snapshots * (one.has_power ? 2 : 1);
    };
    if (earlier.has_power && earlier.snapshots > 2 && !has_power) return false;
    return 4 * weight(*this) > 5 * weight(earlier);
  }
};

TrialReading try_reading(std::string_view text, const LogFormat& format, LogOptions options) {
  // A file whose GPUs cannot be counted still has the format, and is refused later.
  if (!options.gpu_count) options.gpu_count = 1;
  LogInput input(std::in_place, text, std::move(options));
  TrialReading reading;
  try {
    const std::unique_ptr<LogReader> reader = go_to_start(input, &format).open(input);
    while (reader->next()) ++reading.snapshots;
  } catch (const Error&) {
    if (reading.snapshots == 0) return reading;
  }
  reading.has_power = input.has_power_column || format.power_advice.empty();
  return reading;
}

}  // namespace

const LogFormat& find_format(LogInput& input) {
  const std::string_view text = input.options.columns ? "" : input.lines.look_ahead(bytes_compared);
  const std::vector<const LogFormat*> found = formats_in(text);
  if (found.size() < 2) return go_to_start(input, nullptr);
  const auto readings = mapped(
      found, [&](const LogFormat* format) { return try_reading(text, *format, input.options); });
  std::size_t best = 0, snapshots_above = 0;
  for (std::size_t other = 1; other < found.size(); ++other) {
    if (!readings[other].beats(readings[best])) continue;
    snapshots_above += readings[std::exchange(best, other)].snapshots;
  }
  const LogFormat& format = go_to_start(input, found[best]);
  if (snapshots_above > 1)
    input.note("read the log that starts at line " + std::to_string(input.lines.line_number()) +
               ", and not the shorter output of another command");
  return format;
}

}  // namespace gwatt::app::logs
