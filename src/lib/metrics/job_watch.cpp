#include "lib/metrics/job_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>

#include "lib/metrics/launch.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t most_jobs = 4096;
constexpr unsigned max_runs_of_a_name = 256;

bool has_worker(const JobDirectory& job, const std::function<bool(unsigned)>& is_wanted) {
  const os::Descriptor job_file = job.open_file("job", O_RDONLY);
  struct stat status{};
  if (!job_file || fstat(job_file.get(), &status) != 0) return false;
  const std::size_t end = std::min(static_cast<std::size_t>(status.st_size), seat_byte(most_seats));
  for (std::size_t seat = 0; seat_byte(seat) < end; ++seat) {
    if (!is_locked(job_file, seat_byte(seat))) continue;
    SeatHeader header;
    const os::Descriptor file = job.open_file(std::to_string(seat), O_RDONLY);
    if (os::read_at(file, 0, &header, sizeof header) == sizeof header &&
        is_wanted(static_cast<unsigned>(header.process.pid)) &&
        life_of(header.process) == Life::running) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::unique_ptr<JobWatch> JobWatch::for_run(const std::string& name, bool is_private) {
  JobIdentity identity = named_job(name);
  if (is_private) identity.launcher = own_process_id();
  std::optional<Membership> whole(std::in_place, identity);
  for (unsigned part = 1; part <= max_runs_of_a_name; ++part) {
    if (!is_private) identity.part = part;
    const Membership starter(identity);
    auto watch = std::make_unique<JobWatch>(identity.directory_name(), nullptr);
    if (!watch->reserve_for_run()) continue;
    watch->identity_ = identity;
    if (!is_private) watch->named_job_ = std::move(whole);
    return watch;
  }
  throw BadFile("has too many runs of that name at once");
}

// Workers that have outlived their run would count for the next.
bool JobWatch::reserve_for_run() {
  const auto anybody = [](unsigned) { return true; };
  return directory_ && try_lock(job_file_, run_byte, Lock::alone) &&
         !has_worker(*directory_, anybody);
}

std::vector<std::string> JobWatch::find(const std::function<bool(unsigned)>& is_wanted) {
  const os::Descriptor runtime = open_runtime_directory(runtime_path());
  std::vector<std::string> found = os::list_directory(runtime, job_directory_prefix, most_jobs);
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

JobWatch::JobWatch(std::string directory_name, IsOutsider is_outsider)
    : directory_name_(std::move(directory_name)), is_outsider_(std::move(is_outsider)) {
  open_files();
}

void JobWatch::open_files() {
  std::optional<JobDirectory> job = JobDirectory::open(runtime_, directory_name_);
  if (!job) throw BadFile("is gone");
  os::Descriptor job_file = job->open_file("job", is_outsider_ ? O_RDONLY : O_RDWR);
  if (!job_file || !try_lock(job_file, membership_byte, Lock::shared)) throw BadFile("is gone");
  counters_.emplace_back(job->open_file("job", O_RDONLY), is_outsider_);
  if (sections_) std::ranges::move(sections_->take(), back_inserter(unread_edges_));
  sections_.emplace(*job);
  job_file_ = std::move(job_file);
  directory_ = std::move(job);
}

JobWatch::~JobWatch() {
  // Tidying needs descriptors of its own.
  counters_.clear();
  sections_.reset();
  job_file_ = os::Descriptor();
  tidy(runtime_, directory_name_, own_process_id());
  if (named_job_) named_job_->leave();
}

bool JobWatch::may_have_workers() const {
  return was_deleted_ || !directory_ || has_worker(*directory_, [](unsigned) { return true; });
}

// Workers that start after a deletion make the files anew, and sections need a reader's file.
void JobWatch::reopen_if_deleted() {
  constexpr std::size_t max_deletions = 16;
  if (directory_ && !counters_.back().is_deleted()) return;
  was_deleted_ = true;
  directory_.reset();
  if (counters_.size() > max_deletions) return;
  try {
    const auto starter = identity_ ? std::optional<Membership>(*identity_) : std::nullopt;
    open_files();
    if (identity_) std::ignore = reserve_for_run();
  } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): the next call tries again.
  }
}

std::vector<CounterGain> JobWatch::take_gains() {
  reopen_if_deleted();
  std::vector<CounterGain> gains;
  for (CounterWatch& files : counters_)
    files.read(directory_ && &files == &counters_.back() ? &*directory_ : nullptr, gains);
  return gains;
}

bool JobWatch::has_lost_counts() const {
  return (identity_ && !directory_) ||
         std::ranges::any_of(counters_, &CounterWatch::has_lost_counts);
}

std::vector<JobWatch::Edge> JobWatch::take_edges() {
  // Asked before the file is read, so that a process's last words are not taken for missing.
  std::vector<Opener> of_the_dead;
  for (const auto& [opener, count] : open_sections_) {
    const auto& [pid, start_ticks, pid_namespace, name] = opener;
    if (life_of({pid, start_ticks, pid_namespace}) == Life::ended) of_the_dead.push_back(opener);
  }
  std::vector<Edge> edges;
  if (sections_) std::ranges::move(sections_->take(), back_inserter(unread_edges_));
  std::pair<ProcessId, bool> last_asked;
  for (const SectionRecord& record : std::exchange(unread_edges_, {})) {
    if (is_outsider_ && record.process != last_asked.first)
      last_asked = {record.process, is_outsider_(record.process)};
    if (last_asked.second && record.begins != 0) continue;
    has_sections_ = true;
    const auto [pid, start_ticks, pid_namespace] = record.process;
    const Opener opener{pid, start_ticks, pid_namespace, record.name_text()};
    if (record.begins != 0) {
      ++open_sections_[opener];
    } else if (const auto open = open_sections_.find(opener); open == open_sections_.end()) {
      continue;
    } else if (--open->second == 0) {
      open_sections_.erase(open);
    }
    edges.push_back({record.time(), std::string(record.name_text()), record.begins != 0});
  }
  for (const Opener& opener : of_the_dead) {
    const auto open = open_sections_.extract(opener);
    if (!open) continue;
    edges.insert(edges.end(), open.mapped(), {os::Clock::now(), std::get<std::string>(opener)});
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
