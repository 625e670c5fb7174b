#include "pipeline/formats/rows/row_reader.hpp"

#include "lib/text/quantities.hpp"

namespace gwatt::app::logs {
namespace {

constexpr std::size_t max_queries_of_snapshot = 16;

}  // namespace

std::optional<Tick> RowReader::next() {
  while (true) {
    // A live pipe's snapshot should not wait for the first row of the one after it.
    if (ahead_.empty() && looks_whole() && lines_->paused()) return close();
    if (ahead_.empty() && !read_ahead()) return finish();
    const bool has_new_header = ahead_.front().header != gathered_header_;
    if (has_new_header || (is_of_one_run_ && ahead_.front().begins_call)) {
      if (auto whole = adds_to_snapshot(ahead_.front()) ? std::nullopt : close()) return whole;
      learn_identities();
    }
    Row& row = ahead_.front();
    const int index = index_of(row);
    std::optional<Tick> whole;
    if (open_ && begins_snapshot(open_->snapshot, row, index)) whole = close();
    add(row, index);
    ahead_.pop_front();
    if (whole) return whole;
  }
}

bool RowReader::looks_whole() const {
  return open_ && (has_given_any_ || unnamed_ || has_shared_times_) &&
         open_->snapshot.gpus.size() >= (unnamed_ ? unnamed_->count : max_size_);
}

std::optional<std::size_t> RowReader::next_position() const {
  if (open_) return open_position_;
  if (!ahead_.empty()) return ahead_.front().position;
  return has_ended_ ? std::nullopt : std::optional(lines_->count());
}

// Returns the first rows under the current header. A pipe may pause that often before they end.
RowRange RowReader::first_rows(int max_pauses) {
  constexpr std::size_t max_rows = 256;
  const auto is_later = [&](const Row& row) { return row.header != gathered_header_; };
  for (int pauses = 0; ahead_.size() < max_rows && !is_later(ahead_.back());) {
    if ((lines_->paused() && ++pauses > max_pauses) || !read_ahead()) break;
  }
  return {ahead_.begin(), std::ranges::find_if(ahead_, is_later)};
}

void RowReader::learn_identities() {
  const Row& first = ahead_.front();
  const bool is_same_header = std::exchange(gathered_header_, first.header) == first.header;
  const std::optional<GpuCount> earlier = std::exchange(unnamed_, std::nullopt);
  indices_.clear();
  added_.clear();
  gpus_seen_ = 0;
  index_column_ = IndexColumn::first;
  is_of_one_run_ = false;
  if (has_own_headings_ && first.gpu[GpuField::gpu].present())
    index_column_ = find_index_column(first_rows(first.other_index.present() ? 2 : 0));
  if (index_column_ == IndexColumn::none) {
    input_->note("passed over the column for the GPU's index, whose values are no indices",
                 first.line);
    ahead_.front().gpu[GpuField::gpu] = Value();
  }
  if (first.names_its_gpu() || !first.has_gpu) return;
  if (input_->options.gpu_count) {
    unnamed_ = {*input_->options.gpu_count};
    return;
  }
  const RowRange rows = first_rows(2);
  const std::optional<RowRange> run = first_run_of(rows);
  unnamed_ = count_gpus(run.value_or(rows));
  is_of_one_run_ = run || is_same_header;
  if (!run && is_same_header && earlier) unnamed_ = earlier;
  if (unnamed_->certainty == GpuCount::Certainty::ambiguous) {
    throw lines_->error_at(
        rows[rows.size() > 1 ? 1 : 0].line,
        "these may be several GPUs, or one GPU several times: the rows come " +
            std::to_string(unnamed_->count) +
            " at a time, and no column tells them apart. Give the number of GPUs with "
            "--gpu-count, and next time add `index` to --query-gpu");
  }
  if (unnamed_->certainty == GpuCount::Certainty::assumed) {
    input_->note(
        "no column tells GPUs apart, so the rows are read as one GPU over time. For several GPUs, "
        "give --gpu-count, or add `index` to --query-gpu",
        rows.front().line);
  }
}

// A script may ask for some of a snapshot's readings with one query, and for the rest with another.
bool RowReader::adds_to_snapshot(const Row& row) const {
  const std::optional<double> seconds = row.time.seconds();
  return open_ && !unnamed_ && !has_shared_times_ && row.gpu[GpuField::gpu].present() &&
         !open_headers_.empty() && open_headers_.size() < max_queries_of_snapshot &&
         !contains(open_headers_, row.header) &&
         (!seconds || !last_seconds_ || std::abs(*seconds - *last_seconds_) < 1);
}

bool RowReader::begins_snapshot(const Snapshot& open, const Row& row, int index) const {
  const std::optional<double> seconds = row.time.seconds();
  if (row.hostname != open.hostname || (!row.has_gpu && !seconds)) return true;
  if (!unnamed_)
    return contains(added_, index) || (has_shared_times_ && seconds && seconds != last_seconds_);
  const bool is_late = seconds && last_seconds_ &&
                       std::abs(*seconds - *last_seconds_) > unnamed_->max_seconds_within;
  return open.gpus.size() >= unnamed_->count || row.begins_call || is_late;
}

int RowReader::index_of(const Row& row) {
  const Value& given =
      index_column_ == IndexColumn::second ? row.other_index : row.gpu[GpuField::gpu];
  if (const auto number = range_checked(given, 0, HUGE_VAL).number();
      number && index_column_ != IndexColumn::none) {
    check_room_for_gpu(static_cast<std::size_t>(std::min<double>(*number, max_gpus_in_log)));
    return static_cast<int>(*number);
  }
  std::optional<int> index;
  std::vector<std::string> keys;
  for (const GpuField field : {GpuField::uuid, GpuField::pci_address}) {
    if (const std::string* key = row.gpu[field].text()) keys.push_back(key->substr(0, 100));
    if (!keys.empty() && indices_.contains(keys.back())) index = indices_[keys.back()];
  }
  if (unnamed_ || !row.has_gpu) return -1;
  // A lost GPU cannot say which it is, but its row keeps its place.
  if (keys.empty() && max_size_ > 0)
    return static_cast<int>((open_ ? open_->snapshot.gpus.size() : 0) % max_size_);
  if (!index) check_room_for_gpu(static_cast<std::size_t>(gpus_seen_));
  const int found = index ? *index : gpus_seen_++;
  for (const std::string& key : keys) {
    if (indices_.size() < 2 * max_gpus_in_log) indices_[key] = found;
  }
  return found;
}

void RowReader::add(Row& row, int index) {
  if (!open_) {
    Snapshot& first = open_.emplace().snapshot;
    first.host = std::move(row.host);
    first.hostname = std::move(row.hostname);
    first.simulated = row.is_simulated;
    first.gpus.reserve(last_size_);
    open_position_ = row.position;
    open_line_ = row.line;
    open_headers_.clear();
    added_.clear();
    last_seconds_.reset();
  }
  if (row.begins_call) open_headers_.push_back(row.header);
  if (!last_seconds_) set_time(*open_, row.time);
  if (row.time.seconds()) last_seconds_ = row.time.seconds();
  if (!row.has_gpu) return;
  std::vector<Gpu>& gpus = open_->snapshot.gpus;
  check_room_for_gpu(gpus.size());
  row.gpu[GpuField::gpu] = unnamed_ ? static_cast<int>(gpus.size()) : index;
  added_.push_back(index);
  Gpu* const same =
      open_headers_.size() > 1 ? find_by(gpus, row.gpu.index(), &Gpu::index) : nullptr;
  if (same == nullptr) return gpus.push_back(std::move(row.gpu));
  for (const GpuField field : all_fields<GpuField>())
    fill_if_absent((*same)[field], row.gpu[field]);
}

// Returns nothing if no snapshot is open, or if its rows cannot be told apart.
std::optional<Tick> RowReader::close() {
  std::optional<Tick> tick = std::exchange(open_, std::nullopt);
  if (!tick) return tick;
  std::vector<Gpu>& gpus = tick->snapshot.gpus;
  if (unnamed_ && gpus.size() < unnamed_->count) {
    const std::set<int>& lost = input_->strays.lost_indices;
    if (gpus.size() + lost.size() != unnamed_->count) {
      ++incomplete_;
      return std::nullopt;
    }
    int index = 0;
    for (Gpu& one : gpus) {
      while (lost.contains(index)) ++index;
      one[GpuField::gpu] = index++;
    }
  }
  sort_by_index(gpus);
  last_size_ = gpus.size();
  max_size_ = std::max(max_size_, last_size_);
  has_given_any_ = true;
  input_->snapshot_line = open_line_;
  return tick;
}

std::optional<Tick> RowReader::finish() {
  const bool is_short = open_ && open_->snapshot.gpus.size() < last_size_;
  if (is_short && was_cut_off_) open_.reset();
  if (is_short && !was_cut_off_ && !unnamed_ && input_->strays.lost.empty())
    warn("the last snapshot has fewer GPUs than the one before, and may be cut off");
  if (std::optional<Tick> last = close()) return last;
  if (incomplete_ > 0) {
    const std::string words = text::counted(std::exchange(incomplete_, 0), "snapshot") +
                              " with fewer than " +
                              std::to_string(unnamed_.value_or(GpuCount()).count) +
                              " rows, since no column tells which GPU is missing";
    if (!has_given_any_) throw lines_->error("the file has only " + words + ". Check --gpu-count");
    input_->note("left out " + words);
  }
  if (!has_given_any_) refuse_empty();
  return std::nullopt;
}

}  // namespace gwatt::app::logs
