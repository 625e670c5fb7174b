#include "metrics/job_watch.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include "metrics/jobs.hpp"
#include "metrics/launch.hpp"
#include "metrics/membership.hpp"
#include "metrics/seat_reader.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t most_jobs = 4096;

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

std::unique_ptr<JobWatch> JobWatch::of_name(const std::string& name, bool is_private) {
  JobIdentity identity = named_job(name);
  if (is_private) identity.launcher = own_process_id();
  const Membership starter(identity);
  return std::make_unique<JobWatch>(identity.directory_name());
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

JobWatch::JobWatch(std::string directory_name) : directory_name_(std::move(directory_name)) {
  const os::Descriptor runtime = open_runtime_directory(runtime_path_);
  const auto job = JobDirectory::open(runtime, directory_name_);
  if (!job) throw BadFile("is gone");
  job_file_ = job->open_file("job", O_RDONLY);
  if (!job_file_ || !try_lock(job_file_, membership_byte, Lock::shared)) throw BadFile("is gone");
  sections_.emplace(*job);
}

JobWatch::~JobWatch() {
  job_file_ = os::Descriptor();
  tidy(open_runtime_directory(runtime_path_), directory_name_, own_process_id());
}

std::map<std::string, double> JobWatch::counters() {
  const Jobs read = read_jobs(runtime_path_, directory_name_);
  lacks_counts_ = read.skipped_files > 0 || read.jobs.empty();
  std::map<std::string, double> totals;
  for (const Job& job : read.jobs) {
    lacks_counts_ = lacks_counts_ || job.unshared_workers > 0;
    for (const auto& [exported, table] : job.tables) {
      if (table.definition().kind != Kind::counter) continue;
      double& total = totals[table.definition().name];
      for (const Row& row : table.rows()) total += static_cast<double>(row.totals.front());
    }
  }
  return totals;
}

std::vector<JobWatch::Edge> JobWatch::take_edges() {
  // Asked before the file is read, so that a process's last words are not taken for missing.
  std::vector<Opener> of_the_dead;
  for (const auto& [opener, count] : open_sections_) {
    const auto& [pid, start_ticks, pid_namespace, name] = opener;
    if (life_of({pid, start_ticks, pid_namespace}) == Life::ended) of_the_dead.push_back(opener);
  }
  std::vector<Edge> edges;
  for (const SectionRecord& record : sections_ ? sections_->take() : std::vector<SectionRecord>()) {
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
  if (lacks_counts_) {
    found.push_back("The counters are incomplete: some could not be shared through " +
                    runtime_path_ + ". GWATT_RUNTIME_DIR names another directory");
  }
  if (sections_ && sections_->has_overflowed()) {
    found.emplace_back("The sections are incomplete: they came too fast. Mark longer stretches");
  }
  return found;
}

}  // namespace gwatt::metrics
