#include "lib/metrics/jobs.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <thread>

#include "lib/metrics/job_directory.hpp"
#include "lib/metrics/job_sum.hpp"
#include "lib/model/error.hpp"
#include "lib/text/prometheus.hpp"

namespace gwatt::metrics {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t most_notices = 10;
// In bytes that could be handled in that time.
constexpr std::size_t cost_of_opening = 8192;
constexpr std::size_t cost_of_a_millisecond = 512U << 10U;

struct Allowance {
  explicit Allowance(const UserLimits& limits) : reading(limits.reading), room(limits.series) {}

  Budget reading;
  Room room;
};

// Keeps the job from being removed half way through its reading, which would make its totals fall.
void hold(const os::Descriptor& job_file, Budget& budget) {
  for (int tries = 1; !try_lock(job_file, membership_byte, Lock::shared); ++tries) {
    if (tries == 100) throw BadFile("stays locked");
    budget.spend(cost_of_a_millisecond);
    std::this_thread::sleep_for(1ms);
  }
}

class Reader {
 public:
  Reader(const std::string& path, const UserLimits& limits)
      : path_(path), limits_(limits), runtime_(open_runtime_directory(path)) {
    if (runtime_ || errno == ENOENT) return;
    throw Error(errno == EACCES ? Failure::no_permission : Failure::failed,
                "cannot read " + path + ": " + os::describe_errno(errno) +
                    ". GWATT_RUNTIME_DIR names another directory");
  }

  Jobs read() {
    for (const std::string& name : os::list_directory(runtime_, job_directory_prefix, SIZE_MAX)) {
      guarded(name, [&] {
        if (const auto directory = JobDirectory::open(runtime_, name)) {
          guarded(name + "/job", [&] { visit(*directory, name); });
        }
      });
    }
    for (auto& [key, sum] : sums_) {
      std::vector<std::string> disputed;
      const Job& job = result_.jobs.emplace_back(sum.finish(disputed));
      for (const std::string& metric : disputed) {
        note("workers of " + job.name + " give " + metric +
             " different kinds or buckets, and only the newest's is shown");
      }
    }
    return std::move(result_);
  }

 private:
  void note(std::string problem) {
    if (++result_.skipped_files <= most_notices) result_.notices.push_back(std::move(problem));
  }

  template <class Read>
  void guarded(const std::string& file, const Read& read) {
    try {
      read();
    } catch (const BadFile& problem) {
      note(path_ + "/" + file + " " + problem.what());
    }
  }

  void visit(const JobDirectory& directory, const std::string& name) {
    Allowance& allowance = allowances_.try_emplace(directory.owner(), limits_).first->second;
    allowance.reading.spend(8 * cost_of_opening);
    if (!directory.settle() || limits_.only_user.value_or(directory.owner()) != directory.owner())
      return;
    read_job(directory, name, allowance);
    std::ignore = directory.settle();  // Its last process could not, while it was being read.
  }

  void read_job(const JobDirectory& directory, const std::string& name, Allowance& allowance) {
    const os::Descriptor job_file = directory.open_file("job", O_RDONLY);
    if (!job_file) return;
    hold(job_file, allowance.reading);
    const auto header = read_job_header(job_file);
    struct stat status{};
    if (!header || fstat(job_file.get(), &status) != 0 || status.st_nlink == 0) return;
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > seat_byte(most_seats)) throw BadFile("is larger than any that gwatt writes");
    allowance.reading.spend((size - std::min(size, seat_byte(0))) * cost_of_opening);

    // Names that read alike are one job, or its series would appear twice.
    const std::string job_name(header->name.data(), header->name_size);
    std::string key;
    text::append_label(key, "", job_name);
    const uid_t user = directory.owner();
    JobSum& sum = sums_.try_emplace({user, key}, user, job_name, allowance.room).first->second;
    sum.add_unshared_workers(header->unshared_workers);
    // By number, since a listing can miss a file while it is replaced.
    for (std::size_t seat = 0; seat_byte(seat) < size; ++seat) {
      guarded(name + "/" + std::to_string(seat), [&] {
        const bool is_alive = is_locked(job_file, seat_byte(seat));
        const os::Descriptor file = directory.open_file(std::to_string(seat), O_RDONLY);
        if (!file) return;
        Budget budget(limits_.one_file, &allowance.reading);
        sum.add_seat(part_of_job(name) * most_seats + seat, is_alive, read_seat(file, budget));
      });
    }
  }

  std::string path_;
  UserLimits limits_;
  os::Descriptor runtime_;
  std::map<uid_t, Allowance> allowances_;
  std::map<std::pair<uid_t, std::string>, JobSum> sums_;
  Jobs result_;
};

}  // namespace

Jobs read_jobs(const std::string& runtime, const UserLimits& limits) {
  return Reader(runtime, limits).read();
}

}  // namespace gwatt::metrics
