// Reads the CSV of `nvidia-smi --query-gpu` and of `gwatt stat`, also with headings of people's own
// or none.

#include "lib/text/strings.hpp"
#include "pipeline/formats/csv/column_names.hpp"
#include "pipeline/formats/io/json_records.hpp"
#include "pipeline/formats/rows/row_reader.hpp"

namespace gwatt::app::logs {
namespace {

struct CsvHeader {
  Columns columns;
  bool is_gwatts = true;  ///< All known columns are spelt as gwatt's fields.
  bool is_nvidias = false;
  bool lists_processes = false;
};

CsvHeader header_of(const Cells& headings, char separator) {
  CsvHeader header;
  for (const std::string& heading : headings) {
    const std::optional<NamedColumn> named = recognise_heading(heading);
    header.is_gwatts = header.is_gwatts && (!named || named->spelling == Spelling::gwatt);
    header.is_nvidias = header.is_nvidias || (named && named->spelling == Spelling::nvidia_smi);
    header.lists_processes = header.lists_processes || text::lower(heading) == "pid" ||
                             heading.starts_with("used_gpu_memory [");
  }
  const auto recognise = [&](std::string_view heading) -> std::optional<Column> {
    std::optional<NamedColumn> named = recognise_heading(heading);
    // In someone else's table, a heading such as `sensor.id` means something else.
    if (!named || (named->column.item && !header.is_gwatts)) return std::nullopt;
    if (header.is_gwatts && named->column.role == Column::Role::time)
      named->column.role = Column::Role::unix_time;
    return named->column;
  };
  header.columns = Columns(headings, recognise, separator != ',');
  header.lists_processes = header.lists_processes && !header.columns.has(GpuField::power) &&
                           !header.columns.has(GpuField::temp) &&
                           (header.is_nvidias || !header.columns.has(GpuField::gpu_util) ||
                            contains(headings, "gpu_utilization [%]"));
  return header;
}

// Returns nothing if the line could be the header of any table.
std::optional<CsvHeader> read_csv_header(std::string_view line) {
  if (text::contains(line, "--query")) return std::nullopt;  // The command itself, at a prompt.
  const Cells headings = split_headings(line);
  const char separator = likely_separator(line);
  CsvHeader header = header_of(headings, separator);
  const std::vector<Column>& known = header.columns.known();
  const auto readings = std::ranges::count_if(known, &Column::is_reading);
  const bool has_nvidias_name = std::ranges::any_of(known, [](const Column& column) {
    return !column.has_decimals && column.heading != "index";
  });
  // One word, such as `Temperature`, may be a title.
  const bool is_title = headings.size() == 1 && !has_nvidias_name && line != text::lower(line) &&
                        !text::contains(line, "(") && !text::contains(line, "_");
  const bool is_mostly_known =
      (readings > 0 && 2 * known.size() > headings.size()) || readings > 1 ||
      (known.size() == headings.size() && known.size() > 1 && header.columns.has(GpuField::gpu));
  // nvidia-smi's own separator, a comma and a space, is rare elsewhere.
  const bool as_smi_writes =
      (header.columns.has(GpuField::gpu) || header.columns.has(GpuField::name) ||
       header.columns.has(GpuField::uuid) || header.columns.has(GpuField::pci_address)) &&
      headings.size() > 1 && text::join(headings, ", ") == line &&
      line.find_first_of("ABCDEFGHIJKLNOPQRSTUVXYZ0123456789") == std::string_view::npos;
  const bool is_header = has_nvidias_name || as_smi_writes ||
                         (header.lists_processes && text::lower(line) != "pid") ||
                         (is_mostly_known && !is_title);
  return is_header ? std::optional(std::move(header)) : std::nullopt;
}

// Under --columns, the data begins at the first line that has that many cells and a number.
bool is_csv_start(std::string_view line, const LogOptions& options) {
  if (!options.columns) return read_csv_header(line).has_value();
  const Cells names = split_cells(*options.columns, ',');
  const char separator = likely_separator(line);
  const Cells cells = split_cells(line, separator);
  if (cells.size() < names.size() || !is_blank(cells, names.size())) return false;
  LogClock clock;
  Row row;
  const CellCheck check = header_of(names, separator).columns.read(cells, clock, row);
  return check.good > 0 || (check.bad > 0 && names.size() > 1 &&
                            std::isdigit(static_cast<unsigned char>(cells[0].c_str()[0])) != 0);
}

class CsvReader final : public RowReader {
 public:
  explicit CsvReader(LogInput& input) : RowReader(input) {
    has_own_headings_ = true;
    if (!input.options.columns) column_advice_ = ". --columns can give them other names";
  }

 private:
  std::optional<Cells> split(std::string_view line) override {
    const bool is_first = columns().size() == 0 && !lists_processes_;
    if (input_->options.columns && is_first) {
      separator_ = likely_separator(line);
      take(header_of(split_cells(*input_->options.columns, ','), separator_));
      if (std::ranges::none_of(columns().known(), &Column::is_reading))
        throw Error(Failure::usage,
                    "--columns names no reading that gwatt knows. Use names such as power.draw, or "
                    "those of `gwatt fields`");
    } else if (!line.empty() && line == header_line_) {
      lists_processes_ = false;
      begin_call();
      return std::nullopt;
    } else if (is_first || may_be_header(line)) {
      if (take_header(line)) return std::nullopt;
    }
    Cells cells = split_cells(line, separator_);
    if (lists_processes_ && ends_processes(cells)) lists_processes_ = false;
    if (!lists_processes_) return cells;
    input_->strays.add(line, cells.size() > 1 ? "a list of processes" : "", false);
    return std::nullopt;
  }

  // A list of processes ends at a row that can only be of the GPUs.
  [[nodiscard]] bool ends_processes(const Cells& cells) const {
    if (cells.size() != columns().size()) return false;
    if (cells.size() != process_headings_.size()) return cells.size() > 1;
    return process_headings_.front() != "timestamp" && LogClock().read_line(cells.front());
  }

  bool take_header(std::string_view line) {
    std::optional<CsvHeader> header = read_csv_header(line);
    if (!header) return false;
    lists_processes_ = header->lists_processes;
    if (lists_processes_) process_headings_ = split_headings(line);
    if (lists_processes_) return true;
    header_line_ = line;
    begin_call();
    if (input_->options.columns) return true;
    separator_ = likely_separator(line);
    take(std::move(*header));
    return true;
  }

  void take(CsvHeader header) {
    has_shared_times_ = header.is_gwatts && !input_->options.columns;
    is_nvidias_ = header.is_nvidias;
    if (has_shared_times_) input_->power_advice = "add power to --fields";
    set_columns(std::move(header.columns));
  }

  void complete(Row& row, const Cells& cells) const override {
    if (!has_shared_times_) return complete_logged_gpu(row.gpu, is_nvidias_ ? "nvidia" : "");
    // An empty cell has lost its reason, but a GPU that is not `ok` gives its state as that.
    for (const Reason reason : {Reason::asleep, Reason::stalled, Reason::lost}) {
      if (row.gpu[GpuField::state].text_or("") != name_of(reason)) continue;
      for (const Column& column : columns().known()) {
        if (column.role == Column::Role::gpu_field && cells[column.position].empty())
          row.gpu[column.field] = reason;
      }
    }
    row.has_gpu = complete_stat_gpu(row.gpu);
  }

  [[noreturn]] void refuse_empty() const override {
    if (process_headings_.empty()) RowReader::refuse_empty();
    throw lines_->error_at(1,
                           "this is a list of processes, not of GPUs. Give the output of "
                           "`nvidia-smi --query-gpu=... --format=csv`, or of `nvidia-smi -q -x`");
  }

  std::string header_line_;
  Cells process_headings_;
  char separator_ = ',';
  bool is_nvidias_ = false, lists_processes_ = false;
};

}  // namespace

extern const LogFormat csv_format{is_csv_start, open_reader<CsvReader>,
                                  "add power.draw to --query-gpu"};

}  // namespace gwatt::app::logs
