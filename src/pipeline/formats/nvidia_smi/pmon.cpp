// Reads the output of `nvidia-smi pmon`, which has a row for each process.

#include "pipeline/formats/log_reader.hpp"
#include "pipeline/formats/nvidia_smi/monitor_header.hpp"

namespace gwatt::app::logs {
namespace {

bool is_pmon_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  const Cells headings = monitor_headings(line);
  return contains(headings, "pid") && contains(headings, "type");
}

struct PmonRow {
  LogTime time;
  int gpu = 0;
  Process process;  // A GPU without processes has a row of dashes.
};

// The rows come in the order of their GPUs. A snapshot ends where the time or that order changes,
// or a process comes again.
class PmonReader final : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (!open_ || open_->snapshot.gpus.size() < last_size_ || !lines_->paused()) {
      const std::optional<std::string_view> line = lines_->next();
      if (!line) break;
      if (is_pmon_start(*line)) headings_ = monitor_headings(*line);
      if (is_pmon_start(*line) || is_monitor_units_line(*line)) continue;
      std::optional<PmonRow> row = read_row(*line);
      if (!row) continue;
      std::optional<Tick> whole = open_ && !continues(*open_, *row) ? close() : std::nullopt;
      add(std::move(*row));
      if (whole) return whole;
    }
    if (!open_ && last_size_ == 0)
      throw lines_->error("the header has no rows below it. Save the whole output");
    return close();
  }

 private:
  std::optional<PmonRow> read_row(std::string_view line) {
    using enum ProcessField;
    static constexpr auto numbers =
        std::to_array<std::pair<std::string_view, ProcessField>>({{"pid", pid},
                                                                  {"sm", gpu_util},
                                                                  {"mem", mem_util},
                                                                  {"enc", enc_util},
                                                                  {"dec", dec_util},
                                                                  {"fb", mem_used}});
    const Cells cells = split_words(line);
    PmonRow row;
    std::string stamp;
    try {
      if (cells.size() < headings_.size()) throw BadCell(line, "is too short");
      for (std::size_t position = 0; position < headings_.size(); ++position) {
        const std::string &heading = headings_[position], &cell = cells[position];
        if (heading == "Date" || heading == "Time") stamp += cell + " ";
        if (heading == "gpu")
          row.gpu = static_cast<int>(std::min<double>(
              read_cell(cell, info_of(GpuField::gpu)).number_or(-1), max_gpus_in_log));
        if (heading == "type") row.process[type] = process_type(cell);
        if (heading == "command" && cell != "-")
          row.process[command] =
              text::join({cells.begin() + static_cast<std::ptrdiff_t>(position), cells.end()}, " ");
        for (const auto& [own, field] : numbers) {
          if (heading == own) row.process[field] = read_cell(cell, info_of(field));
        }
      }
      if (text::contains(stamp, ":")) row.time = clock_.read(stamp);
    } catch (const BadCell&) {
      row.gpu = -1;
    }
    if (row.gpu >= 0) return row;
    input_->strays.add(line);
    return std::nullopt;
  }

  [[nodiscard]] bool continues(const Tick& open, const PmonRow& row) const {
    const int last = open.snapshot.gpus.back().index();
    if (row.time.seconds() != seconds_ || row.gpu != last)
      return row.time.seconds() == seconds_ && row.gpu > last;
    return !pids_.empty() && row.process[ProcessField::pid].present() &&
           !pids_.contains(pid_of(row.process)) && (seconds_ || !input_->strays.has_date());
  }

  void add(PmonRow row) {
    check_room_for_gpu(static_cast<std::size_t>(row.gpu));
    seconds_ = row.time.seconds();
    if (!open_) set_time(open_.emplace(), seconds_ ? row.time : input_->strays.take_date());
    std::vector<Gpu>& gpus = open_->snapshot.gpus;
    if (gpus.empty() || gpus.back().index() != row.gpu) {
      gpus.emplace_back()[GpuField::gpu] = row.gpu;
      gpus.back().processes.missing.reset();
      pids_.clear();
    }
    if (!row.process[ProcessField::pid].present()) return;
    if (++listed_ > max_listed_in_snapshot)
      throw lines_->error("the snapshot has more processes than the limit of 50,000. Remove some");
    pids_.insert(pid_of(row.process));
    gpus.back().processes.items.push_back(std::move(row.process));
  }

  std::optional<Tick> close() {
    if (!open_) return std::nullopt;
    for (Gpu& one : open_->snapshot.gpus) complete_logged_gpu(one);
    last_size_ = open_->snapshot.gpus.size();
    listed_ = 0;
    return std::exchange(open_, std::nullopt);
  }

  Cells headings_;
  LogClock clock_;
  std::optional<Tick> open_;
  std::optional<double> seconds_;
  std::set<unsigned> pids_;  // These are the processes of the last GPU.
  std::size_t last_size_ = 0, listed_ = 0;
};

}  // namespace

extern const LogFormat pmon_format{
    is_pmon_start, open_reader<PmonReader>,
    "pmon has only processes, which `gwatt --from FILE` shows. Log `nvidia-smi dmon` too"};

}  // namespace gwatt::app::logs
