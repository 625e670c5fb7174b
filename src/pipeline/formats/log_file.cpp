#include "pipeline/formats/log_file.hpp"

#include "lib/model/power_limit.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/find_format.hpp"

namespace gwatt::app::logs {

namespace {

std::size_t count_listed(const Snapshot& snapshot) {
  std::size_t count = snapshot.host.rails.size() + snapshot.host.sensors.size() +
                      snapshot.host.cores.size() + snapshot.host.engines.size();
  for (const Gpu& one : snapshot.gpus)
    count += one.processes.items.size() + one.mig.items.size() + one.allocations.items.size();
  return count;
}

}  // namespace

LogFile::LogFile(const std::string& path, LogOptions options, Warn warn)
    : input_(path, std::move(options), std::move(warn)) {
  open_reader();
}

LogFile::LogFile(std::in_place_t tag, std::string text, std::string name, Warn warn)
    : input_(tag, std::move(text), std::move(name), std::move(warn)) {
  open_reader();
}

void LogFile::open_reader() {
  format_ = &find_format(input_);
  reader_ = format_->open(input_);
  input_.strays.begin_data();
  input_.lines.on_nul_bytes = [this](bool follows_text) {
    input_.strays.add_nul_bytes(follows_text);
  };
}

LogFile::LogFile(std::in_place_t tag, std::string_view text)
    : LogFile(tag, std::string(text), "its reply", [](const std::string& /*words*/) {}) {}

std::optional<Tick> LogFile::next() {
  constexpr std::size_t enough_to_tell = 10, enough_to_stop = 100'000;
  std::optional<Tick> tick = reader_->next();
  refuse_if_mostly_strange(tick ? enough_to_stop : enough_to_tell);
  if (!tick) {
    finish();
    return tick;
  }
  if (count_listed(tick->snapshot) > max_listed_in_snapshot) {
    throw input_.lines.error(
        "the snapshot has more processes, instances and sensors than the limit of 50,000. Remove "
        "some");
  }
  add_lost_gpus(tick->snapshot);
  reject_impossible_power(tick->snapshot);
  return tick;
}

void LogFile::refuse_if_mostly_strange(std::size_t min_count) const {
  const StrayLines& strays = input_.strays;
  if (format_->allows_any_text || !strays.are_most(min_count)) return;
  throw input_.lines.error_at(strays.first_line(),
                              "most of the file's lines are not readings. The first is here: " +
                                  strays.first_words() + ". Remove them, as with grep");
}

std::optional<int> LogFile::index_of(const LostGpu& lost, const Snapshot& snapshot) const {
  std::optional<int> index = lost.index;
  for (const auto& [known, address] : addresses_) {
    const bool is_missing = !contains(snapshot.gpus, known, &Gpu::index);
    const bool must_be_it =
        addresses_.size() == 1 || (is_missing && addresses_.size() == snapshot.gpus.size() + 1);
    if (address == lost.address || (!index && address.empty() && must_be_it)) index = known;
  }
  return index;
}

// nvidia-smi writes its message in place of the GPU's readings, or before or instead of all of
// them.
void LogFile::add_lost_gpus(Snapshot& snapshot) {
  for (const Gpu& one : snapshot.gpus) {
    if (!addresses_.contains(one.index()))
      addresses_[one.index()] = one[GpuField::pci_address].text_or("");
  }
  std::deque<LostGpu>& messages = input_.strays.lost;
  const std::optional<std::size_t> next_position = reader_->next_position();
  const std::size_t own_position = std::exchange(last_position_, next_position.value_or(0));
  std::erase_if(messages, [&](const LostGpu& lost) {
    if (next_position && lost.position > *next_position) return false;
    const std::optional<int> index = index_of(lost, snapshot);
    Gpu* gpu = index ? find_by(snapshot.gpus, *index, &Gpu::index) : nullptr;
    if (gpu != nullptr && gpu->is(GpuState::lost)) return true;
    const bool may_be_of_next = next_position && lost.position > own_position;
    if ((gpu != nullptr || !index) && may_be_of_next) return false;
    if (index && gpu == nullptr) {
      gpu = &snapshot.gpus.emplace_back();
      (*gpu)[GpuField::gpu] = *index;
      (*gpu)[GpuField::vendor] = std::string("nvidia");
      (*gpu)[GpuField::pci_address] = unless_empty(lost.address.value_or(""));
      gpu->set_state(GpuState::lost);
      sort_by_index(snapshot.gpus);
    } else if (gpu != nullptr && !next_position) {
      (*gpu)[GpuField::state] = std::string("lost");  // These are its last readings.
    } else {
      note_lost(lost);
    }
    return true;
  });
}

void LogFile::note_lost(const LostGpu& lost) {
  input_.remarks.tells_of_lost_gpu = true;
  input_.note("a call of nvidia-smi could not reach GPU " +
              lost.address.value_or(std::to_string(lost.index.value_or(0))) +
              ". Look for its Xid in `dmesg`");
}

void LogFile::reject_impossible_power(Snapshot& snapshot) {
  using enum GpuField;
  for (Gpu& one : snapshot.gpus) {
    if (is_impossible_power(one[power_mean], one[power_limit])) one[power_mean] = Reason::error;
    if (!is_impossible_power(one[power], one[power_limit])) continue;
    if (impossible_count_++ == 0) {
      first_impossible_line_ =
          input_.snapshot_line > 0 ? input_.snapshot_line : input_.lines.line_number();
      first_impossible_ = text::format_fixed(one[power].number_or(0), 0) + " W on GPU " +
                          std::to_string(one.index()) + ", whose power limit is " +
                          text::format_fixed(one[power_limit].number_or(0), 0) + " W";
    }
    one[power] = Reason::error;
  }
}

const InputRemarks& LogFile::finish() {
  InputRemarks& remarks = input_.remarks;
  if (std::exchange(is_finished_, true)) return remarks;
  // A gzipped file that is cut off may well end on a whole line.
  if (input_.lines.compression_was_cut())
    input_.warn(
        input_.lines.locate(input_.lines.line_number(), "the compressed data is cut off here"));
  StrayLines& strays = input_.strays;
  strays.end_data();
  if (strays.size() > 0) {
    const std::string count = "over " + text::counted(strays.size(), "line") + " without readings";
    input_.warn(input_.lines.locate(
        strays.first_line(), "passed " + count + ". The first is here: " + strays.first_words()));
    remarks.notes.push_back("Passed " + count + ", from line " +
                            std::to_string(strays.first_line()) + " on");
  }
  for (const LostGpu& lost : strays.lost) note_lost(lost);
  remarks.tells_of_impossible_power = impossible_count_ > 0;
  if (impossible_count_ > 0) {
    input_.note("left out " + text::counted(impossible_count_, "impossible power reading") +
                    (impossible_count_ > 1 ? ", such as " : ": ") + first_impossible_,
                first_impossible_line_);
  }
  remarks.lacks_power_column = !input_.has_power_column && !format_->power_advice.empty();
  if (remarks.lacks_power_column)
    remarks.notes.push_back(
        "The log has no power column: " +
        std::string(input_.power_advice.empty() ? format_->power_advice : input_.power_advice));
  return remarks;
}

}  // namespace gwatt::app::logs
