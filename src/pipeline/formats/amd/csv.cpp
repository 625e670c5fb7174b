// Reads the CSV of `amd-smi metric`, `amd-smi monitor` and `rocm-smi`.

#include "lib/text/strings.hpp"
#include "pipeline/formats/amd/amd_columns.hpp"
#include "pipeline/formats/csv/column_names.hpp"
#include "pipeline/formats/rows/row_reader.hpp"

namespace gwatt::app::logs {
namespace {

bool is_amd_csv_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  const std::string words = text::lower(line.substr(0, 4096));
  const bool has_amds_name =
      std::ranges::any_of(std::array{"gfx", "socket_power", "hotspot", "total_vram", "(sensor ",
                                     "graphics package", "gpu use (%)", "vram total"},
                          [&](const char* own) { return text::contains(words, own); });
  if (!has_amds_name) return false;
  // People's own headings may have such a name too.
  const Cells headings = split_headings(line);
  const Columns columns = amd_columns(headings);
  const auto is_known_anyway = [](const std::string& one) {
    return recognise_heading(one).has_value();
  };
  return columns.has(GpuField::gpu) && std::ranges::any_of(columns.known(), &Column::is_reading) &&
         std::ssize(columns.known()) >= std::ranges::count_if(headings, is_known_anyway);
}

class AmdCsvReader final : public RowReader {
 public:
  using RowReader::RowReader;

 private:
  std::optional<Cells> split(std::string_view line) override {
    if (line == header_line_) return std::nullopt;
    if (is_amd_csv_start(line)) {
      header_line_ = line;
      separator_ = likely_separator(line);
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
    Cells cells = split_cells(plain, separator_);
    tidy_amd_cells(columns(), cells);
    return cells;
  }

  void complete(Row& row, const Cells& /*cells*/) const override {
    complete_logged_gpu(row.gpu, "amd");
  }

  std::string header_line_;
  char separator_ = ',';
};

}  // namespace

extern const LogFormat amd_csv_format{is_amd_csv_start, open_reader<AmdCsvReader>,
                                      amd_power_advice};

}  // namespace gwatt::app::logs
