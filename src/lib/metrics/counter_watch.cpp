#include "lib/metrics/counter_watch.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "lib/metrics/jobs.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t max_series_per_counter = 100;

std::size_t max_open_worker_files() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return std::min<std::size_t>(128, limit.rlim_cur / 4);
}

struct stat status_of(const os::Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

TotalsByLabels totals_in(const WorkerFileContents& contents) {
  TotalsByLabels totals;
  for (const MetricTable& table : contents.tables) {
    const MetricDefinition& definition = table.definition();
    if (definition.kind != MetricKind::counter) continue;
    double& all = totals[{definition.name, ""}];
    std::size_t series = 0;
    for (const SeriesRow& row : table.rows()) {
      const auto count = static_cast<double>(row.totals.front());
      all += count;
      if (!row.labels.empty() && ++series <= max_series_per_counter)
        totals[{definition.name, row.labels}] += count;
    }
  }
  return totals;
}

}  // namespace

CounterWatch::CounterWatch(os::Descriptor job_file, IsForeignWorker is_foreign_worker)
    : job_file_(std::move(job_file)), is_foreign_worker_(std::move(is_foreign_worker)) {}

bool CounterWatch::is_deleted() const { return status_of(job_file_).st_nlink == 0; }

void CounterWatch::read(const JobDirectory* directory, std::vector<CounterIncrement>& increments) {
  const auto noting_losses = [&](const auto& step) {
    try {
      step();
    } catch (const BadFile&) {
      has_lost_counts_ = true;
    }
  };
  noting_losses([&] {
    const std::optional<JobHeader> header = read_job_header(job_file_);
    is_named_ = header && header->launcher.pid == 0;
    has_lost_counts_ = has_lost_counts_ || (header && header->unshared_workers > 0);
  });
  const std::size_t end = std::min(static_cast<std::size_t>(status_of(job_file_).st_size),
                                   worker_lock_offset(max_worker_slots));
  for (std::size_t worker_slot = slots_taken_; worker_lock_offset(worker_slot) < end;
       ++worker_slot) {
    noting_losses([&] { read_worker_slot(directory, worker_slot, increments); });
    if (directory == nullptr) slots_taken_ = worker_slot + 1;
  }
  for (TrackedWorkerFile& tracked : deleted_)
    noting_losses([&] { read_file(tracked.file, tracked, false, increments); });
}

void CounterWatch::read_worker_slot(const JobDirectory* directory, std::size_t worker_slot,
                                    std::vector<CounterIncrement>& increments) {
  os::Descriptor file = directory != nullptr
                            ? directory->open_file(std::to_string(worker_slot), O_RDONLY)
                            : os::Descriptor();
  if (!file) {
    auto tracked = worker_files_.extract(worker_slot);
    if (tracked && tracked.mapped().file) {
      deleted_.push_back(std::move(tracked.mapped()));
    } else if (tracked || (directory == nullptr &&
                           !contains(deleted_, worker_slot, &TrackedWorkerFile::worker_slot))) {
      has_lost_counts_ = true;
    }
    return;
  }
  const auto [entry, is_first] =
      worker_files_.try_emplace(worker_slot, TrackedWorkerFile{worker_slot});
  TrackedWorkerFile& tracked = entry->second;
  // The previous worker is credited with its final counts, which its successor's file has too.
  if (tracked.file && status_of(tracked.file).st_ino != status_of(file).st_ino)
    read_file(tracked.file, tracked, false, increments);
  read_file(file, tracked, is_first, increments);
  if (worker_slot < max_open_worker_files()) tracked.file = std::move(file);
}

void CounterWatch::read_file(const os::Descriptor& file, TrackedWorkerFile& tracked, bool is_first,
                             std::vector<CounterIncrement>& increments) {
  ByteBudget budget(UserLimits().one_file);
  const WorkerFileContents contents = read_worker_file(file, budget);
  if (std::exchange(tracked.worker, contents.header.process) != contents.header.process)
    tracked.is_foreign = is_foreign_worker_ && is_foreign_worker_(tracked.worker);
  const TotalsByLabels totals = totals_in(contents);
  if (is_first && is_foreign_worker_ && is_named_)
    tracked.totals = totals_in(read_worker_file(file, budget, CounterPart::inherited));
  for (const auto& [key, total] : totals) {
    const auto [before, is_new] = tracked.totals.try_emplace(key, 0);
    const double amount = std::max(total - std::exchange(before->second, total), 0.0);
    if (!tracked.is_foreign && (amount > 0 || is_new || is_first))
      increments.push_back({key.first, key.second, amount, tracked.worker_slot});
  }
}

}  // namespace gwatt::metrics
