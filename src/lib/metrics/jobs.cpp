#include "lib/metrics/jobs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

#include "lib/metrics/job_aggregator.hpp"
#include "lib/metrics/job_directory.hpp"
#include "lib/model/error.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t max_notices = 10;
// Time is charged as the number of bytes that could be handled in it.
constexpr std::size_t cost_of_opening = 8192;
constexpr std::size_t cost_per_millisecond = 512U << 10U;

struct UserBudgets {
  explicit UserBudgets(const UserLimits& limits) : reading(limits.reading), output(limits.series) {}

  ByteBudget reading;
  OutputBudget output;
};

// Keeps the job from being removed while it is read, which would make its totals fall.
void lock_against_removal(const os::Descriptor& job_file, ByteBudget& budget) {
  for (int tries = 1; !try_lock(job_file, membership_lock_offset, LockMode::shared); ++tries) {
    if (tries == 100) throw BadFile("stays locked");
    budget.spend(cost_per_millisecond);
    std::this_thread::sleep_for(1ms);
  }
}

class JobsReader {
 public:
  JobsReader(const std::string& path, const UserLimits& limits)
      : path_(path), limits_(limits), runtime_(open_runtime_directory(path)) {
    if (runtime_ || errno == ENOENT) return;
    throw Error(errno == EACCES ? Failure::no_permission : Failure::failed,
                "cannot read " + path + ": " + os::describe_errno(errno) +
                    ". GWATT_RUNTIME_DIR names another directory");
  }

  AllJobMetrics read() {
    for (const std::string& name :
         limits_.only_directories ? *limits_.only_directories
                                  : os::list_directory(runtime_, job_directory_prefix, SIZE_MAX)) {
      noting_errors(name, [&] {
        if (const auto directory = JobDirectory::open(runtime_, name)) {
          noting_errors(name + "/job", [&] { visit(*directory, name); });
        }
      });
    }
    for (auto& [key, sum] : sums_) {
      std::vector<std::string> conflicts;
      const JobMetrics& job = result_.jobs.emplace_back(sum.finish(conflicts));
      for (const std::string& metric : conflicts) {
        note("workers of " + job.name + " give " + metric +
             " different kinds or buckets, and only the newest's is shown");
      }
    }
    return std::move(result_);
  }

 private:
  void note(std::string problem) {
    if (++result_.skipped_files <= max_notices) result_.notices.push_back(std::move(problem));
  }

  template <class Read>
  void noting_errors(const std::string& file, const Read& read) {
    try {
      read();
    } catch (const BadFile& problem) {
      note(path_ + "/" + file + " " + problem.what());
    }
  }

  void visit(const JobDirectory& directory, const std::string& name) {
    UserBudgets& budgets = budgets_by_user_.try_emplace(directory.owner(), limits_).first->second;
    budgets.reading.spend(8 * cost_of_opening);
    if (!directory.keep_or_remove() ||
        limits_.only_user.value_or(directory.owner()) != directory.owner())
      return;
    read_job(directory, name, budgets);
    // The job's last process could not remove it while it was being read.
    std::ignore = directory.keep_or_remove();
  }

  void read_job(const JobDirectory& directory, const std::string& name, UserBudgets& budgets) {
    const os::Descriptor job_file = directory.open_file("job", O_RDONLY);
    if (!job_file) return;
    lock_against_removal(job_file, budgets.reading);
    const auto header = read_job_header(job_file);
    struct stat status{};
    if (!header || fstat(job_file.get(), &status) != 0 || status.st_nlink == 0) return;
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > worker_lock_offset(max_worker_slots))
      throw BadFile("is larger than any that gwatt writes");
    budgets.reading.spend((size - std::min(size, worker_lock_offset(0))) * cost_of_opening);

    // Jobs whose names give the same label are merged, or their series would appear twice.
    const std::string job_name(header->name.data(), header->name_size);
    std::string key;
    text::append_label(key, "", job_name);
    const uid_t user = directory.owner();
    JobAggregator& sum =
        sums_.try_emplace({user, key}, user, job_name, budgets.output).first->second;
    sum.add_unshared_workers(header->unshared_workers);
    // The files are opened by number, since a directory listing can miss one while it is replaced.
    for (std::size_t worker_slot = 0; worker_lock_offset(worker_slot) < size; ++worker_slot) {
      noting_errors(name + "/" + std::to_string(worker_slot), [&] {
        const bool is_alive = is_locked(job_file, worker_lock_offset(worker_slot));
        const os::Descriptor file = directory.open_file(std::to_string(worker_slot), O_RDONLY);
        if (!file) return;
        ByteBudget budget(limits_.one_file, &budgets.reading);
        sum.add_worker(run_number_of(name) * max_worker_slots + worker_slot, is_alive,
                       read_worker_file(file, budget));
      });
    }
  }

  std::string path_;
  UserLimits limits_;
  os::Descriptor runtime_;
  std::map<uid_t, UserBudgets> budgets_by_user_;
  std::map<std::pair<uid_t, std::string>, JobAggregator> sums_;
  AllJobMetrics result_;
};

}  // namespace

AllJobMetrics read_jobs(const std::string& runtime, const UserLimits& limits) {
  return JobsReader(runtime, limits).read();
}

}  // namespace gwatt::metrics
