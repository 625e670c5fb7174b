#include "pipeline/formats/log_reader.hpp"

#include <map>

#include "lib/text/strings.hpp"
#include "pipeline/formats/nvidia_smi/csv_columns.hpp"

namespace gwatt::app::smi {
namespace {

// Returns what stays the same in a column: the cell, with one 0 for each integer part and decimal.
std::string shape_of(std::string_view cell) {
  std::string shape;
  bool decimals = false;
  for (const char letter : cell) {
    const bool digit = letter >= '0' && letter <= '9';
    decimals = letter == '.' || (decimals && digit);
    if (!digit || decimals || !shape.ends_with('0')) shape += digit ? '0' : letter;
  }
  return shape;
}

// Gathers rows into snapshots: one ends where a GPU comes a second time.
class CsvReader : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (true) {
      // A live pipe's snapshot should not wait for the first row of the one after it. How many rows
      // make one is known only once a GPU has come twice.
      if (max_rows_ > 0 && open_.gpus.size() >= max_rows_ && lines_->paused()) return close();
      const auto line = lines_->next();
      if (!line) return finish();
      if (starts_new_table(*line)) {
        if (open_.gpus.empty()) {
          take_header(*line);
          continue;
        }
        lines_->put_back();
        return close();
      }
      std::optional<CsvRow> row = read_row(*line);
      if (!row) continue;
      const int index = index_of(*row);
      std::optional<Tick> whole;
      if (contains(open_.gpus, index, &Gpu::index)) whole = close();
      add(std::move(*row), index);
      if (whole) return whole;
    }
  }

 private:
  // Only a line without a digit can be a header, which spares rows the costly check.
  [[nodiscard]] bool starts_new_table(std::string_view line) const {
    if (!columns_ || line == header_) return true;
    return line.find_first_of("0123456789") == std::string_view::npos && is_csv_header(line);
  }

  void take_header(std::string_view line) {
    if (line != header_) {
      indices_.clear();
      gpus_seen_ = 0;
    }
    header_ = line;
    columns_ = CsvColumns::from_header(line);
    if (columns_ && columns_->lists_processes()) {
      throw lines_->error(
          "this is a list of processes, not of GPUs. Give the output of "
          "`nvidia-smi --query-gpu=... --format=csv`, or of `nvidia-smi -q -x`");
    }
  }

  std::optional<CsvRow> read_row(std::string_view line) {
    if (!columns_ || text::contains(line, "--query-gpu")) return std::nullopt;
    const std::vector<std::string> cells = split_cells(line, columns_->separator());
    if (is_blank(cells)) return std::nullopt;
    if (line.starts_with("Unable to determine")) {
      warn("nvidia-smi said: " + cells.front());
      return std::nullopt;
    }
    const CsvColumns& columns = *columns_;
    const std::size_t expected = columns.size();
    const bool fits = cells.size() >= expected && is_blank(cells, expected);
    // With several columns, only a row has the right number of cells.
    if ((!fits || expected == 1 || line.starts_with("# ")) && is_shell_noise(line))
      return std::nullopt;
    if (!lines_->line_was_ended() && is_cut_off(cells, columns)) return skip_cut_off();
    if (!fits) return refuse_row(cells.size());
    last_cell_ = cells[expected - 1];
    try {
      CsvRow row = columns.read(cells, last_time_);
      last_time_ = row.time;
      return row;
    } catch (const BadCell& bad) {
      throw lines_->error(bad.what());
    }
  }

  // Editors may save a whole last row without a newline, so the shape of its last cell decides.
  bool is_cut_off(const std::vector<std::string>& cells, const CsvColumns& columns) {
    const std::size_t expected = columns.size();
    if (cells.size() < expected) return true;
    const std::string& cell = cells[expected - 1];
    const std::string shape = shape_of(cell);
    const std::string usual = shape_of(last_cell_);
    if (shape.size() < usual.size() && usual.starts_with(shape) && columns.separator() == ',')
      return true;
    if (shape == "0" && (last_cell_.empty() || cell.size() < last_cell_.size())) {
      warn("the last row has no line ending, so its last cell may be cut off");
    }
    return false;
  }

  std::nullopt_t skip_cut_off() {
    if (last_size_ == 0 && open_.gpus.empty()) {
      throw lines_->error("the file is cut off in its first row. Save the whole output");
    }
    warn("skipped the last row, which is cut off");
    if (open_.gpus.size() < last_size_) open_ = {};
    return std::nullopt;
  }

  // One stray line at the very end is the shell's next prompt.
  std::nullopt_t refuse_row(std::size_t cell_count) {
    const std::size_t line = lines_->line_number();
    std::optional<std::string_view> after;
    do {
      after = cell_count == 1 ? lines_->next() : "row";
    } while (after && text::trim(*after).empty());
    if (after)
      throw lines_->error_at(line, wrong_cell_count(cell_count, columns_ ? columns_->size() : 0));
    warn("skipped the last line, which is not a row", line);
    return std::nullopt;
  }

  int index_of(const CsvRow& row) {
    if (const auto given = row.gpu[GpuField::gpu].number()) {
      if (*given >= max_gpus_in_log) refuse_gpu_count();
      return row.gpu.index();
    }
    std::optional<int> index;
    std::vector<std::string> keys;
    for (const GpuField field : {GpuField::uuid, GpuField::pci_address}) {
      if (const std::string* key = row.gpu[field].text()) keys.push_back(*key);
      if (!keys.empty() && indices_.contains(keys.back())) index = indices_[keys.back()];
    }
    const bool unreadable = row.gpu[GpuField::uuid].reason() > Reason::unsupported ||
                            row.gpu[GpuField::pci_address].reason() > Reason::unsupported;
    if (keys.empty() && !unreadable) return guess_index(row);
    // A lost GPU cannot say which it is, but its row keeps its place.
    if (keys.empty() && max_rows_ > 0) return static_cast<int>(open_.gpus.size() % max_rows_);
    if (!index && gpus_seen_ == static_cast<int>(max_gpus_in_log)) refuse_gpu_count();
    const int found = index ? *index : gpus_seen_++;
    for (const std::string& key : keys) indices_[key] = found;
    return found;
  }

  // With no column that names the GPU, a row is the next GPU only if something shows that.
  int guess_index(const CsvRow& row) {
    const std::size_t next = open_.gpus.size();
    if (next == 0) return 0;
    if (const auto count = row.gpu_count.number()) {
      return static_cast<double>(next) < *count ? static_cast<int>(next) : 0;
    }
    if (row.gpu[GpuField::name] != open_.gpus.front()[GpuField::name])
      return static_cast<int>(next);
    if (!std::exchange(warned_of_guess_, true)) {
      warn(
          "no column tells GPUs apart, so the rows are read as one GPU over "
          "time. For several GPUs, add `index` to --query-gpu");
    }
    return 0;
  }

  void add(CsvRow row, int index) {
    if (open_.gpus.size() == max_gpus_in_log) refuse_gpu_count();
    if (open_.gpus.empty()) {
      open_.time = row.time;
      open_.hostname = row.hostname;
    }
    row.gpu[GpuField::gpu] = index;
    open_.gpus.push_back(std::move(row.gpu));
  }

  [[noreturn]] void refuse_gpu_count() const {
    throw lines_->error("the file has more GPUs than the limit of 1024. Split it by machine");
  }

  Tick close() {
    last_size_ = open_.gpus.size();
    max_rows_ = std::max(max_rows_, last_size_);
    return {std::exchange(open_, {})};
  }

  std::optional<Tick> finish() {
    if (!open_.gpus.empty() && open_.gpus.size() < last_size_) {
      warn("the last snapshot has fewer GPUs than the one before, and may be cut off");
    }
    if (!open_.gpus.empty()) return close();
    if (last_size_ == 0)
      throw lines_->error("the header has no rows below it. Save the whole output");
    return std::nullopt;
  }

  std::string header_;
  std::optional<CsvColumns> columns_;
  std::map<std::string, int> indices_;
  int gpus_seen_ = 0;
  Snapshot open_;
  std::size_t last_size_ = 0;
  Value last_time_;
  std::size_t max_rows_ = 0;
  std::string last_cell_;
  bool warned_of_guess_ = false;
};

}  // namespace

bool is_csv_header(std::string_view line) { return CsvColumns::from_header(line).has_value(); }

std::unique_ptr<LogReader> read_csv(LineReader& lines, Warn warn) {
  return std::make_unique<CsvReader>(lines, std::move(warn));
}

}  // namespace gwatt::app::smi
