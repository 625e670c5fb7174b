#include "lib/metrics/counter_watch.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>

#include "lib/metrics/jobs.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t max_series_a_counter = 100;

std::size_t max_open_seats() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::size_t>(128, limit.rlim_cur / 4);
}

struct stat status_of(const os::Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

template <class Totals>
Totals totals_in(const SeatContents& contents) {
  Totals totals;
  for (const Table& table : contents.tables) {
    const Definition& definition = table.definition();
    if (definition.kind != Kind::counter) continue;
    double& all = totals[{definition.name, ""}];
    std::size_t series = 0;
    for (const Row& row : table.rows()) {
      const auto count = static_cast<double>(row.totals.front());
      all += count;
      if (!row.labels.empty() && ++series <= max_series_a_counter)
        totals[{definition.name, row.labels}] += count;
    }
  }
  return totals;
}

}  // namespace

CounterWatch::CounterWatch(os::Descriptor job_file, IsOutsider is_outsider)
    : job_file_(std::move(job_file)), is_outsider_(std::move(is_outsider)) {}

bool CounterWatch::is_deleted() const { return status_of(job_file_).st_nlink == 0; }

void CounterWatch::read(const JobDirectory* directory, std::vector<CounterGain>& gains) {
  const auto guarded = [&](const auto& step) {
    try {
      step();
    } catch (const BadFile&) {
      has_lost_counts_ = true;
    }
  };
  guarded([&] {
    const std::optional<JobHeader> header = read_job_header(job_file_);
    is_named_ = header && header->launcher.pid == 0;
    has_lost_counts_ = has_lost_counts_ || (header && header->unshared_workers > 0);
  });
  const std::size_t end =
      std::min(static_cast<std::size_t>(status_of(job_file_).st_size), seat_byte(most_seats));
  for (std::size_t seat = seats_taken_; seat_byte(seat) < end; ++seat) {
    guarded([&] { read_seat_at(directory, seat, gains); });
    if (directory == nullptr) seats_taken_ = seat + 1;
  }
  for (SeatFile& known : deleted_) guarded([&] { read_file(known.file, known, false, gains); });
}

void CounterWatch::read_seat_at(const JobDirectory* directory, std::size_t seat,
                                std::vector<CounterGain>& gains) {
  os::Descriptor file = directory != nullptr ? directory->open_file(std::to_string(seat), O_RDONLY)
                                             : os::Descriptor();
  if (!file) {
    auto known = seats_.extract(seat);
    if (known && known.mapped().file) {
      deleted_.push_back(std::move(known.mapped()));
    } else if (known ||
               (directory == nullptr && std::ranges::count(deleted_, seat, &SeatFile::seat) == 0)) {
      has_lost_counts_ = true;
    }
    return;
  }
  const auto [entry, is_first] = seats_.try_emplace(seat, SeatFile{seat});
  SeatFile& known = entry->second;
  // The last worker's final counts are its own, though its successor's file has them too.
  if (known.file && status_of(known.file).st_ino != status_of(file).st_ino)
    read_file(known.file, known, false, gains);
  read_file(file, known, is_first, gains);
  if (seat < max_open_seats()) known.file = std::move(file);
}

void CounterWatch::read_file(const os::Descriptor& file, SeatFile& known, bool is_first,
                             std::vector<CounterGain>& gains) {
  Budget budget(UserLimits().one_file);
  const SeatContents contents = read_seat(file, budget);
  if (std::exchange(known.worker, contents.header.process) != contents.header.process)
    known.is_outsiders = is_outsider_ && is_outsider_(known.worker);
  const Totals totals = totals_in<Totals>(contents);
  if (is_first && is_outsider_ && is_named_)
    known.totals = totals_in<Totals>(read_seat(file, budget, CounterPart::carried));
  for (const auto& [key, total] : totals) {
    const auto [before, is_new] = known.totals.try_emplace(key, 0);
    const double amount = std::max(total - std::exchange(before->second, total), 0.0);
    if (!known.is_outsiders && (amount > 0 || is_new || is_first))
      gains.push_back({key.first, key.second, amount, known.seat});
  }
}

}  // namespace gwatt::metrics
