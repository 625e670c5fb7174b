// Reads the CSV of `amd-smi metric`, `amd-smi monitor` and `rocm-smi`.

#include "lib/text/strings.hpp"
#include "pipeline/formats/amd/amd_columns.hpp"
#include "pipeline/formats/csv/column_names.hpp"
#include "pipeline/formats/rows/row_reader.hpp"

namespace gwatt::app::logs {
namespace {

bool is_amd_csv_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  line = text::trim(line);
  if (line.starts_with("timestamp,") || line.starts_with("time,"))
    line.remove_prefix(line.find(',') + 1);
  if (line.starts_with("device,"))
    return text::contains(line, "(Sensor ") || text::contains(line, "Graphics Package") ||
           text::contains(line, "GPU use (%)") || text::contains(line, "VRAM Total");
  const bool has_amds_name =
      line.starts_with("gpu,") &&
      std::ranges::any_of(
          std::array{",gfx", "socket_power", ",hotspot,", "hotspot_temperature", ",total_vram"},
          [&](const char* own) { return text::contains(line, own); });
  if (!has_amds_name) return false;
  // People's own headings may have such a name too.
  const Cells headings = split_headings(line);
  return std::ssize(amd_columns(headings).known()) >=
         std::ranges::count_if(
             headings, [](const std::string& one) { return recognise_heading(one).has_value(); });
}

class AmdCsvReader final : public RowReader {
 public:
  using RowReader::RowReader;

 private:
  std::optional<Cells> split(std::string_view line) override {
    if (line == header_line_) return std::nullopt;
    if (is_amd_csv_start(line)) {
      header_line_ = line;
      set_columns(amd_columns(split_headings(line)), false);
      return std::nullopt;
    }
    // Some versions write a list without quotes around it.
    std::string plain(line);
    bool is_in_list = false;
    for (char& letter : plain) {
      if (letter == '[' || letter == ']') is_in_list = letter == '[';
      if (letter == ',' && is_in_list) letter = ' ';
    }
    Cells cells = split_cells(plain, ',');
    tidy_amd_cells(columns(), cells);
    return cells;
  }

  void complete(Row& row, const Cells& /*cells*/) const override {
    complete_logged_gpu(row.gpu, "amd");
  }

  std::string header_line_;
};

}  // namespace

extern const LogFormat amd_csv_format{is_amd_csv_start, open_reader<AmdCsvReader>,
                                      amd_power_advice};

}  // namespace gwatt::app::logs
