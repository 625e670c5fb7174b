// Reads the tables that plain `nvidia-smi` writes, once or in a loop, from driver 340 on.

#include "lib/text/strings.hpp"
#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::logs {
namespace {

bool is_table_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  line = text::trim(line);
  return line.starts_with("| NVIDIA-SMI ");
}

// These two remove what they return from `text`, and allocate nothing.
std::string_view take_word(std::string_view& text) {
  const auto* const begin = std::ranges::find_if(text, [](char one) { return one != ' '; });
  const auto* const end = std::find(begin, text.end(), ' ');
  text = {end, text.end()};
  return {begin, end};
}

std::string_view take_last_word(std::string_view& text) {
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  const std::string_view word = text.substr(text.rfind(' ') + 1);
  text.remove_suffix(word.size());
  return word;
}

// The three parts of a row between its bars. A narrow terminal may have cut the last ones off.
std::array<std::string_view, 3> parts_of(std::string_view row) {
  std::array<std::string_view, 3> parts;
  for (std::string_view& part : parts) {
    row.remove_prefix(std::min<std::size_t>(1, row.size()));
    part = row.substr(0, row.find('|'));
    row.remove_prefix(part.size());
  }
  return parts;
}

// A number counts only with its unit, so that one that is cut off is never read.
Value amount_in(std::string_view cell, std::string_view unit) {
  cell = text::trim(cell);
  if (unit == "MiB" && cell.ends_with("MB")) unit = "MB";
  if (cell.ends_with(unit)) {
    if (const auto number = text::parse_integer<int>(cell.substr(0, cell.size() - unit.size())))
      return *number;
  }
  return absence_in(cell).value_or(Reason::error);
}

// Reads `240W / 350W`, or the words that stand for both.
void read_used_and_total(std::string_view cell, std::string_view unit, Value& used, Value& total) {
  cell = text::trim(cell);
  const std::size_t slash = cell.find('/', cell.starts_with("N/A") ? 2 : 0);
  used = amount_in(cell.substr(0, slash), unit);
  total = slash == std::string_view::npos ? Value(used.reason().value_or(Reason::error))
                                          : amount_in(cell.substr(slash + 1), unit);
}

Value id_in(std::string_view word) {
  const auto id = text::parse_integer<unsigned>(word);
  return id ? Value(*id) : Value();
}

Value version_after(std::string_view line, std::initializer_list<std::string_view> labels) {
  for (const std::string_view label : labels) {
    if (const std::size_t at = line.find(label); at != std::string_view::npos) {
      std::string_view rest = line.substr(at + label.size());
      const std::string_view version = take_word(rest);
      return absence_in(version) ? Value() : Value(std::string(version));
    }
  }
  return {};
}

// The row is like `|   0  NVIDIA L40S    On  |   00000000:11:00.0 Off |      0 |`.
void read_identity_row(std::array<std::string_view, 3> parts, Gpu& out) {
  const std::string_view mode = take_last_word(parts[0]), model = text::trim(parts[0]);
  if (mode == "On" || mode == "Off")
    out[GpuField::persistence_mode] = std::string(mode == "On" ? "enabled" : "disabled");
  out[GpuField::name] = read_cell(model, info_of(GpuField::name));
  out[GpuField::pci_address] = read_cell(take_word(parts[1]), info_of(GpuField::pci_address));
  out[GpuField::ecc_uncorrected] = id_in(text::trim(parts[2]));
}

// The row is like `| N/A   60C    P0   240W /  350W |   20000MiB /  46068MiB |   94%   Default |`.
void read_readings_row(std::array<std::string_view, 3> parts, Gpu& out) {
  using enum GpuField;
  out[fan_speed] = amount_in(take_word(parts[0]), "%");
  out[temp] = amount_in(take_word(parts[0]), "C");
  out[perf_state] = read_cell(take_word(parts[0]), info_of(perf_state));
  read_used_and_total(parts[0], "W", out[power], out[power_limit]);
  read_used_and_total(parts[1], "MiB", out[mem_used], out[mem_total]);
  const bool has_words = text::contains(parts[2], "Not Supported");
  out[gpu_util] = has_words ? Value() : amount_in(take_word(parts[2]), "%");
  for (const auto& [written, mode] : {std::pair{"Default", "default"},
                                      {"Prohibited", "prohibited"},
                                      {"E. Process", "exclusive_process"},
                                      {"E. Thread", "exclusive_thread"}}) {
    if (text::trim(parts[2]) == written) out[compute_mode] = std::string(mode);
  }
}

class TableReader final : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (!open_ || section_ != Section::ended || !lines_->paused()) {
      const std::optional<std::string_view> line = lines_->next();
      has_ended_ = !line;
      if (!line) break;
      const std::string_view row = text::trim(*line);
      if (!is_table_start(row)) {
        if (!read_row(row)) input_->strays.add(*line);
      } else if (std::optional<Tick> whole = close()) {
        lines_->put_back();
        return whole;
      } else {
        begin(row);
      }
    }
    if (std::optional<Tick> whole = close()) return whole;
    if (last_size_ == 0)
      throw lines_->error("the table has no whole GPU. Save the whole output of nvidia-smi");
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> next_position() const override {
    return has_ended_ ? std::nullopt : LogReader::next_position();
  }

 private:
  enum class Section : std::uint8_t { gpus, instances, processes, ended };

  void begin(std::string_view heading) {
    set_time(open_.emplace(), input_->strays.take_date());
    input_->snapshot_line = lines_->line_number();
    open_->snapshot.gpus.reserve(last_size_);
    driver_ = version_after(heading, {"Driver Version:", "KMD Version:"});
    cuda_version_ = version_after(heading, {"CUDA Version:", "CUDA UMD Version:"});
    section_ = Section::gpus;
    is_in_headings_ = true;
    rows_of_gpu_ = listed_ = 0;
    lists_processes_ = false;
  }

  // Returns false if the line is not part of the table.
  bool read_row(std::string_view row) {
    if (!open_ || section_ == Section::ended || row.size() < 2 || (row[0] != '|' && row[0] != '+'))
      return false;
    if (row[1] == '=') is_in_headings_ = false;
    if (row[1] == '=' || row[1] == '-') {
      if (rows_of_gpu_ > 1) rows_of_gpu_ = 0;
      if (section_ == Section::processes && !is_in_headings_ && row[1] == '-')
        section_ = Section::ended;
      return true;
    }
    const bool begins_processes =
        row.starts_with("| Processes:") || row.starts_with("| Compute processes:");
    if (begins_processes || row.starts_with("| MIG devices:")) {
      section_ = begins_processes ? Section::processes : Section::instances;
      has_instance_ids_ = has_types_ = false;
      return is_in_headings_ = true;
    }
    if (is_in_headings_) {
      has_instance_ids_ = has_instance_ids_ || text::contains(row, " GI ");
      has_types_ = has_types_ || text::contains(row, " Type ");
      return true;
    }
    if (section_ == Section::gpus) return read_gpu_row(parts_of(row), open_->snapshot.gpus);
    if (++listed_ > max_listed_in_snapshot)
      throw lines_->error(
          "the table has more processes and instances than the limit of 50,000. Remove some");
    return section_ == Section::instances ? read_instance_row(parts_of(row))
                                          : read_process_row(row);
  }

  bool read_gpu_row(std::array<std::string_view, 3> parts, std::vector<Gpu>& gpus) {
    if (parts[1].empty()) return false;
    if (rows_of_gpu_ == 1) read_readings_row(parts, gpus.back());
    if (const std::string_view mode = text::trim(parts[2]);
        rows_of_gpu_ == 2 && (mode.starts_with("Enabled") || mode.starts_with("Disabled")))
      gpus.back()[GpuField::mig_mode] = std::string(mode[0] == 'E' ? "enabled" : "disabled");
    if (rows_of_gpu_ == 0) {
      const auto index = text::parse_integer<unsigned>(take_word(parts[0]));
      const bool has_address = text::contains(parts[1], ":") || text::contains(parts[1], "N/A") ||
                               text::contains(parts[1], "ERR!");
      if (!index || !has_address ||
          (!gpus.empty() && std::cmp_less_equal(*index, gpus.back().index())))
        return false;
      check_room_for_gpu(*index);
      Gpu& added = gpus.emplace_back();
      added[GpuField::gpu] = *index;
      added[GpuField::driver] = driver_;
      added[GpuField::cuda_version] = cuda_version_;
      read_identity_row(parts, added);
    }
    ++rows_of_gpu_;
    return true;
  }

  Gpu* gpu_named(std::string_view word) {
    if (!open_) return nullptr;
    return find_by(open_->snapshot.gpus, text::parse_integer<int>(word).value_or(-1), &Gpu::index);
  }

  // The row is like `|  0    2   0   0  |   11091MiB / 40448MiB    | 60      0 |  3   0 ...`.
  bool read_instance_row(std::array<std::string_view, 3> parts) {
    Gpu* const owner = gpu_named(take_word(parts[0]));
    if (owner == nullptr) return true;  // The second row is about BAR1.
    owner->mig.missing.reset();
    MigInstance& instance = owner->mig.items.emplace_back();
    for (const MigField field : {MigField::gpu_instance, MigField::compute_instance, MigField::mig})
      instance[field] = id_in(take_word(parts[0]));
    read_used_and_total(parts[1], "MiB", instance[MigField::mem_used],
                        instance[MigField::mem_total]);
    instance[MigField::sm_count] = id_in(take_word(parts[2]));
    return true;
  }

  // The row is like `|    0   N/A  N/A    4242    C   python      2296MiB |`.
  bool read_process_row(std::string_view row) {
    using enum ProcessField;
    const bool is_whole = row.ends_with('|');
    row = row.substr(1, row.size() - (is_whole ? 2 : 1));
    if (text::trim(row).starts_with("No running")) return lists_processes_ = true;
    Gpu* const owner = gpu_named(take_word(row));
    if (owner == nullptr) return false;
    Process process;
    if (has_instance_ids_) process[gpu_instance] = id_in(take_word(row));
    if (has_instance_ids_) process[compute_instance] = id_in(take_word(row));
    process[pid] = id_in(take_word(row));
    if (!process[pid].present()) {
      owner->processes.missing =
          Reason::error;  // This marks the row `Not Supported` until `close`.
      return true;
    }
    process[type] = process_type(has_types_ ? take_word(row) : "C");
    if (is_whole) process[mem_used] = amount_in(take_last_word(row), "MiB");
    row = text::trim(row);
    process[command] =
        row == "N/A" || row == "-" || row == "Not Found" ? Value() : unless_empty(row);
    owner->processes.items.push_back(std::move(process));
    return lists_processes_ = true;
  }

  std::optional<Tick> close() {
    std::optional<Tick> tick = std::exchange(open_, std::nullopt);
    if (!tick) return tick;
    std::vector<Gpu>& gpus = tick->snapshot.gpus;
    if (rows_of_gpu_ == 1 || (has_ended_ && rows_of_gpu_ == 2 && !lines_->line_was_ended()))
      gpus.pop_back();
    if (gpus.empty() ||
        (section_ == Section::gpus && gpus.size() < last_size_ && input_->strays.lost.empty())) {
      if (last_size_ > 0) input_->note("skipped a table that is cut off");
      if (!std::exchange(was_short_, true) || gpus.empty()) return std::nullopt;
    }
    was_short_ = false;
    for (Gpu& one : gpus) {
      // In a container, the list is empty without saying that there are no processes.
      const bool is_complete =
          section_ == Section::ended && lists_processes_ && one.processes.missing != Reason::error;
      one.processes.missing = is_complete ? std::nullopt : std::optional(Reason::unsupported);
      complete_logged_gpu(one);
    }
    last_size_ = gpus.size();
    return tick;
  }

  std::optional<Tick> open_;
  Value driver_, cuda_version_;
  Section section_ = Section::ended;
  std::size_t rows_of_gpu_ = 0, listed_ = 0, last_size_ = 0;
  bool is_in_headings_ = false, has_instance_ids_ = false, has_types_ = false;
  bool lists_processes_ = false, was_short_ = false, has_ended_ = false;
};

}  // namespace

extern const LogFormat table_format{is_table_start, open_reader<TableReader>, {}, true};

}  // namespace gwatt::app::logs
