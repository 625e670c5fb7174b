#include "lib/metrics/job_watch.hpp"

#include <fcntl.h>

#include "lib/metrics/launch.hpp"

namespace gwatt::metrics {
namespace {

constexpr unsigned max_runs_per_name = 256;

bool any_pid(unsigned /*pid*/) { return true; }

bool has_worker(const JobDirectory& job, const std::function<bool(unsigned)>& is_wanted) {
  const os::Descriptor job_file = job.open_file("job", O_RDONLY);
  struct stat status{};
  if (!job_file || fstat(job_file.get(), &status) != 0) return false;
  const std::size_t end =
      std::min(static_cast<std::size_t>(status.st_size), worker_lock_offset(max_worker_slots));
  for (std::size_t worker_slot = 0; worker_lock_offset(worker_slot) < end; ++worker_slot) {
    if (!is_locked(job_file, worker_lock_offset(worker_slot))) continue;
    WorkerFileHeader header;
    const os::Descriptor file = job.open_file(std::to_string(worker_slot), O_RDONLY);
    if (os::read_at(file, 0, &header, sizeof header) == sizeof header &&
        is_wanted(static_cast<unsigned>(header.process.pid)) &&
        liveness_of(header.process) == Liveness::running) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::unique_ptr<JobWatch> JobWatch::for_run(const std::string& name, bool is_private) {
  JobIdentity identity = named_job(name);
  if (is_private) identity.launcher = own_process_id();
  std::optional<JobMembership> named_job_membership(std::in_place, identity);
  for (unsigned run_number = 1; run_number <= max_runs_per_name; ++run_number) {
    if (!is_private) identity.run_number = run_number;
    const JobMembership starter(identity);
    auto watch = std::make_unique<JobWatch>(identity.directory_name(), nullptr);
    if (!watch->reserve_for_run()) continue;
    watch->identity_ = identity;
    if (!is_private) watch->named_job_ = std::move(named_job_membership);
    return watch;
  }
  throw BadFile("has too many runs of that name at once");
}

// A directory with living workers is not reused, since they would count towards the next run.
bool JobWatch::reserve_for_run() {
  return directory_ && try_lock(job_file_, run_lock_offset, LockMode::exclusive) &&
         !has_worker(*directory_, any_pid);
}

std::vector<std::string> JobWatch::find(const std::function<bool(unsigned)>& is_wanted) {
  const os::Descriptor runtime = open_runtime_directory(runtime_path());
  std::vector<std::string> found =
      os::list_directory(runtime, job_directory_prefix, max_jobs_listed);
  std::erase_if(found, [&](const std::string& name) {
    try {
      const auto job = JobDirectory::open(runtime, name);
      return !job || !has_worker(*job, is_wanted);
    } catch (const BadFile&) {
      return true;
    }
  });
  return found;
}

JobWatch::JobWatch(std::string directory_name, IsForeignWorker is_foreign_worker)
    : directory_name_(std::move(directory_name)), is_foreign_worker_(std::move(is_foreign_worker)) {
  open_files();
}

void JobWatch::open_files() {
  std::optional<JobDirectory> job = JobDirectory::open(runtime_, directory_name_);
  if (!job) throw BadFile("is gone");
  os::Descriptor job_file = job->open_file("job", is_foreign_worker_ ? O_RDONLY : O_RDWR);
  if (!job_file || !try_lock(job_file, membership_lock_offset, LockMode::shared))
    throw BadFile("is gone");
  counters_.emplace_back(job->open_file("job", O_RDONLY), is_foreign_worker_);
  if (sections_) append_all(unread_edges_, sections_->take());
  sections_.emplace(*job);
  job_file_ = std::move(job_file);
  directory_ = std::move(job);
}

JobWatch::~JobWatch() {
  // The files are closed first, since removing the job needs descriptors of its own.
  counters_.clear();
  sections_.reset();
  job_file_ = os::Descriptor();
  remove_job_if_finished(runtime_, directory_name_, own_process_id());
  if (named_job_) named_job_->leave();
}

bool JobWatch::may_have_workers() const {
  return was_deleted_ || !directory_ || has_worker(*directory_, any_pid);
}

// Workers that start after a deletion create the files again, and write sections only if a reader
// has the file open.
void JobWatch::reopen_if_deleted() {
  constexpr std::size_t max_deletions = 16;
  if (directory_ && !counters_.back().is_deleted()) return;
  was_deleted_ = true;
  directory_.reset();
  if (counters_.size() > max_deletions) return;
  try {
    const auto starter = identity_ ? std::optional<JobMembership>(*identity_) : std::nullopt;
    open_files();
    if (identity_) std::ignore = reserve_for_run();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next call tries again.
  }
}

std::vector<CounterIncrement> JobWatch::take_increments() {
  reopen_if_deleted();
  std::vector<CounterIncrement> increments;
  for (CounterWatch& files : counters_)
    files.read(directory_ && &files == &counters_.back() ? &*directory_ : nullptr, increments);
  return increments;
}

bool JobWatch::has_lost_counts() const {
  return (identity_ && !directory_) ||
         std::ranges::any_of(counters_, &CounterWatch::has_lost_counts);
}

std::vector<JobWatch::SectionBoundary> JobWatch::take_edges() {
  // Dead processes are found before the file is read, so that their last records are not missed.
  std::vector<OpenSectionKey> orphaned_sections;
  for (const auto& [key, count] : open_sections_) {
    const auto& [pid, start_ticks, pid_namespace, name] = key;
    if (liveness_of({pid, start_ticks, pid_namespace}) == Liveness::ended)
      orphaned_sections.push_back(key);
  }
  std::vector<SectionBoundary> edges;
  if (sections_) append_all(unread_edges_, sections_->take());
  std::pair<ProcessId, bool> last_asked;
  for (const SectionRecord& record : std::exchange(unread_edges_, {})) {
    if (is_foreign_worker_ && record.process != last_asked.first)
      last_asked = {record.process, is_foreign_worker_(record.process)};
    if (last_asked.second && record.begins != 0) continue;
    has_sections_ = true;
    const auto [pid, start_ticks, pid_namespace] = record.process;
    const OpenSectionKey key{pid, start_ticks, pid_namespace, record.name_text()};
    if (record.begins != 0) {
      ++open_sections_[key];
    } else if (const auto open = open_sections_.find(key); open == open_sections_.end()) {
      continue;
    } else if (--open->second == 0) {
      open_sections_.erase(open);
    }
    edges.push_back({record.time(), std::string(record.name_text()), record.begins != 0});
  }
  for (const OpenSectionKey& key : orphaned_sections) {
    const auto open = open_sections_.extract(key);
    if (!open) continue;
    edges.insert(edges.end(), open.mapped(), {os::Clock::now(), std::get<std::string>(key)});
  }
  return edges;
}

std::vector<std::string> JobWatch::problems() const {
  std::vector<std::string> found;
  if (has_lost_counts()) {
    found.push_back("The counters have no figures, since some counts were lost: the files in " +
                    runtime_path_ +
                    " were deleted or had no room (see `df` and `ulimit -f`). "
                    "GWATT_RUNTIME_DIR names another directory");
  }
  if (was_deleted_ && has_sections_) {
    found.push_back("A section's start or end may be missing: the files in " + runtime_path_ +
                    " were deleted meanwhile. `loginctl enable-linger` keeps them at logout");
  }
  if (sections_ && sections_->has_overflowed()) {
    found.emplace_back("The sections are incomplete: they came too fast. Mark longer stretches");
  }
  return found;
}

}  // namespace gwatt::metrics
