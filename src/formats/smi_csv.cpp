#include "formats/smi_csv.hpp"

#include <algorithm>
#include <map>

#include "formats/smi_cell.hpp"
#include "formats/smi_csv_columns.hpp"
#include "text/strings.hpp"

namespace gwatt::smi {
namespace {

bool is_blank(const std::vector<std::string>& cells, std::size_t from = 0) {
  return std::all_of(cells.begin() + static_cast<std::ptrdiff_t>(std::min(from, cells.size())),
                     cells.end(), [](const std::string& cell) { return cell.empty(); });
}

// What a terminal or a script leaves between the rows.
bool is_remark(std::string_view line) {
  line = text::trim(line);
  return line.starts_with('#') || line == "^C" || text::contains(line, "--query-gpu");
}

bool ends_in_unit(std::string_view cell) {
  return cell.ends_with("W") || cell.ends_with("%") || cell.ends_with("MiB") ||
         cell.ends_with("MHz") || cell.ends_with("us");
}

// Gathers rows into snapshots: one ends where a GPU comes a second time.
class CsvReader : public LogReader {
 public:
  CsvReader(std::unique_ptr<LineReader> lines, Warn warn)
      : lines_(std::move(lines)), warn_(std::move(warn)) {}

  std::optional<Snapshot> next() override {
    while (true) {
      // A live pipe's snapshot should not wait for the first row of the one after it.
      if (!open_.gpus.empty() && open_.gpus.size() >= last_size_ && lines_->paused())
        return close();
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
      std::optional<Snapshot> whole;
      if (std::ranges::count(open_.gpus, index, &Gpu::index) != 0) whole = close();
      add(std::move(*row), index);
      if (whole) return whole;
    }
  }

 private:
  // Only a line without a digit can be a header, and rows are spared the costly look.
  [[nodiscard]] bool starts_new_table(std::string_view line) const {
    if (!columns_ || line == header_) return true;
    return line.find_first_of("0123456789") == std::string_view::npos && is_csv_header(line);
  }

  void take_header(std::string_view line) {
    if (line != header_) indices_.clear();
    header_ = line;
    columns_ = CsvColumns::from_header(line);
    if (columns_ && columns_->lists_processes()) {
      throw lines_->error(
          "this is a list of processes, not of GPUs. Give the output of "
          "`nvidia-smi --query-gpu=... --format=csv`, or of `nvidia-smi -q -x`");
    }
  }

  std::optional<CsvRow> read_row(std::string_view line) {
    if (!columns_ || is_remark(line)) return std::nullopt;
    const std::vector<std::string> cells = split_cells(line, columns_->separator());
    if (is_blank(cells)) return std::nullopt;
    if (line.starts_with("Unable to determine")) {
      warn_(lines_->locate(lines_->line_number(), "nvidia-smi said: " + cells.front()));
      return std::nullopt;
    }
    const std::size_t expected = columns_->size();
    const bool has_unit = cells.size() >= expected && ends_in_unit(cells[expected - 1]);
    const bool lost_unit = rows_end_in_unit_ && !has_unit && !absence_in(cells.back());
    if (!lines_->line_was_ended() &&
        (cells.size() < expected || lost_unit || cells.back().empty())) {
      return skip_cut_off();
    }
    if (cells.size() < expected || !is_blank(cells, expected)) return refuse_row(cells.size());
    rows_end_in_unit_ = has_unit;
    try {
      CsvRow row = columns_->read(cells, last_time_);
      last_time_ = row.time;
      return row;
    } catch (const BadCell& bad) {
      throw lines_->error(bad.what());
    }
  }

  std::nullopt_t skip_cut_off() {
    if (last_size_ == 0 && open_.gpus.empty()) {
      throw lines_->error("the file is cut off in its first row. Save the whole output");
    }
    warn_(lines_->locate(lines_->line_number(), "skipped the last row, which is cut off"));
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
    if (after) {
      throw Error(Failure::failed,
                  lines_->locate(line, "the row has " + std::to_string(cell_count) +
                                           " cells, but the header has " +
                                           std::to_string(columns_ ? columns_->size() : 0) +
                                           ". Correct or remove it"));
    }
    warn_(lines_->locate(line, "skipped the last line, which is not a row"));
    return std::nullopt;
  }

  int index_of(const CsvRow& row) {
    if (row.gpu[GpuField::gpu].present()) return row.gpu.index();
    const std::string key =
        row.gpu[GpuField::uuid].text_or("") + row.gpu[GpuField::pci_address].text_or("");
    if (key.empty()) return guess_index(row);
    if (indices_.size() > most_gpus_in_log) refuse_gpu_count();
    return indices_.try_emplace(key, static_cast<int>(indices_.size())).first->second;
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
      warn_(lines_->locate(lines_->line_number(),
                           "no column tells GPUs apart, so the rows are read as one GPU over "
                           "time. For several GPUs, add `index` to --query-gpu"));
    }
    return 0;
  }

  void add(CsvRow row, int index) {
    if (open_.gpus.size() == most_gpus_in_log) refuse_gpu_count();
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

  Snapshot close() {
    last_size_ = open_.gpus.size();
    return std::exchange(open_, {});
  }

  std::optional<Snapshot> finish() {
    if (!open_.gpus.empty()) return close();
    if (last_size_ == 0)
      throw lines_->error("the header has no rows below it. Save the whole output");
    return std::nullopt;
  }

  std::unique_ptr<LineReader> lines_;
  Warn warn_;
  std::string header_;
  std::optional<CsvColumns> columns_;
  std::map<std::string, int> indices_;
  Snapshot open_;
  std::size_t last_size_ = 0;
  Value last_time_;
  bool rows_end_in_unit_ = false;
  bool warned_of_guess_ = false;
};

}  // namespace

bool is_csv_header(std::string_view line) { return CsvColumns::from_header(line).has_value(); }

std::unique_ptr<LogReader> read_csv(std::unique_ptr<LineReader> lines, Warn warn) {
  return std::make_unique<CsvReader>(std::move(lines), std::move(warn));
}

}  // namespace gwatt::smi
