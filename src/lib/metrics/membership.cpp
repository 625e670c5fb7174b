#include "lib/metrics/membership.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <thread>

#include "lib/metrics/jobs.hpp"
#include "lib/metrics/launch.hpp"
#include "lib/metrics/worker_file_reader.hpp"
#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::metrics {
namespace {

// Joining has to wait only while another process is removing the job.
constexpr os::Duration join_timeout = 1s;

[[noreturn]] void throw_errno() { throw Error(Failure::failed, os::describe_errno(errno)); }

std::string own_prefix() {
  return std::string(job_directory_prefix) + std::to_string(geteuid()) + "-";
}

// The path is made absolute, since the program may change its working directory later.
std::string absolute(const std::string& path) {
  const std::optional<std::string> resolved = os::real_path(path);
  if (!resolved) throw_errno();
  return *resolved;
}

os::Descriptor open_runtime(const std::string& path, bool removes_finished_jobs) {
  os::Descriptor runtime = open_runtime_directory(path);
  if (!runtime) throw_errno();
  if (!removes_finished_jobs) return runtime;
  for (const std::string& name : os::list_directory(runtime, own_prefix(), max_jobs_listed)) {
    remove_job_if_finished(runtime, name);
  }
  return runtime;
}

// A program that a member of a job starts is part of that job.
JobIdentity job_of_this_launch(const os::Descriptor& runtime) {
  const std::vector<ProcessId> candidates = launchers();
  const auto with_job = std::ranges::find_if(candidates, [&](const ProcessId& launcher) {
    const std::string name = JobIdentity{"", launcher}.directory_name();
    struct stat status{};
    return fstatat(runtime.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           status.st_uid == geteuid();
  });
  const ProcessId launcher = with_job != candidates.end() ? *with_job : candidates.front();
  // The checksum at the end distinguishes containers, whose PIDs are often equal.
  return {std::string(text::utf8_prefix(program_name(launcher), 64)) + "-" +
              std::to_string(launcher.pid) + "-" +
              text::hexadecimal(checksum_of(bytes_of(launcher))).substr(10),
          launcher};
}

// Returns the header that is in force. That is the first process's, unless it is damaged.
JobHeader write_job_header(const os::Descriptor& job_file, const JobIdentity& identity) {
  try {
    if (const auto header = read_job_header(job_file)) return *header;
  } catch (const UnsupportedVersion&) {
    throw;
  } catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): it is written again below.
  }
  JobHeader header;
  header.launcher = identity.launcher;
  header.name_size = static_cast<std::uint32_t>(identity.name.size());
  std::ranges::copy(identity.name, header.name.begin());
  header.checksum = checksum_of(header);
  constexpr std::size_t size = offsetof(JobHeader, unshared_workers);
  if (pwrite(job_file.get(), &header, size, 0) != size) throw_errno();
  return header;
}

// Returns nothing if the slot's file is unreadable, and so must be left alone.
std::optional<std::vector<MetricTable>> totals_left_in(const JobDirectory& job,
                                                       const std::string& worker_slot) {
  try {
    const os::Descriptor file = job.open_file(worker_slot, O_RDONLY);
    ByteBudget budget(UserLimits().one_file);
    return file ? read_worker_file(file, budget).tables : std::vector<MetricTable>();
  } catch (const BadFile&) {
    return std::nullopt;
  }
}

// Readers see the old file or the new one, and both hold the totals.
WorkerFileWriter replace_worker_file(const JobDirectory& job, const std::string& path,
                                     const std::string& worker_slot,
                                     const std::vector<MetricTable>& totals) {
  const std::string temp_name = worker_slot + ".new";
  unlinkat(job.descriptor(), temp_name.c_str(), 0);
  try {
    const os::Descriptor file = job.open_file(temp_name, O_RDWR | O_CREAT | O_EXCL);
    if (!file) throw_errno();
    WorkerFileHeader header;
    header.process = own_process_id();
    header.rank = text::parse_integer<std::int32_t>(os::get_env("RANK").value_or("")).value_or(-1);
    WorkerFileWriter writer(file, path + temp_name, header);
    inherit_totals(totals, writer);
    if (renameat(job.descriptor(), temp_name.c_str(), job.descriptor(), worker_slot.c_str()) != 0) {
      throw_errno();
    }
    writer.renamed_to(path + worker_slot);
    return writer;
  } catch (const std::exception&) {
    unlinkat(job.descriptor(), temp_name.c_str(), 0);
    throw;
  }
}

}  // namespace

JobIdentity named_job(std::string name) {
  if (name.size() > max_job_name_size) {
    const std::string tail = "-" + text::hexadecimal(checksum_of(name));
    name = std::string(text::utf8_prefix(name, max_job_name_size - tail.size())) + tail;
  }
  return {std::move(name), {}, true};
}

std::string JobIdentity::directory_name() const {
  // With the version in it, releases that cannot share a job's files do not block each other.
  const std::uint64_t start = checksum_of(bytes_of(format_version));
  return own_prefix() +
         text::hexadecimal(
             checksum_of(launcher.pid != 0 && !is_named ? bytes_of(launcher) : name, start)) +
         (run_number != 0 ? "." + std::to_string(run_number) : "");
}

std::optional<RunVariable> RunVariable::from_environment() {
  const std::string value = os::get_env("GWATT_RUN").value_or("");
  const std::vector<std::string_view> parts = text::split(value, ':');
  if (parts.size() < 4) return std::nullopt;
  const auto number = [&](std::size_t i) {
    return text::parse_integer<std::uint64_t>(parts[i]).value_or(0);
  };
  RunVariable run{{number(0), number(1), number(2)}, std::string(parts[3])};
  for (std::size_t i = 4; i < parts.size(); ++i)
    run.preexisting_pids.push_back(static_cast<unsigned>(number(i)));
  return run;
}

std::string RunVariable::assignment() const {
  std::string line = "GWATT_RUN=" + std::to_string(process.pid) + ":" +
                     std::to_string(process.start_ticks) + ":" +
                     std::to_string(process.pid_namespace) + ":" + directory_name;
  for (const unsigned pid : preexisting_pids) line += ":" + std::to_string(pid);
  return line;
}

JobMembership::JobMembership(const JobMembership* before)
    : given_path_(runtime_path()),
      runtime_path_(before != nullptr && before->given_path_ == given_path_
                        ? before->runtime_path_
                        : absolute(given_path_)) {
  const os::Descriptor runtime = open_runtime(runtime_path_, before == nullptr);
  if (std::string name = os::get_env("GWATT_JOB").value_or(""); !name.empty()) {
    identity_ = named_job(std::move(name));
    const std::optional<RunVariable> run = RunVariable::from_environment();
    if (run && run->directory_name.starts_with(identity_.directory_name() + "."))
      identity_.run_number = run_number_of(run->directory_name);
  } else {
    identity_ = before != nullptr ? before->identity_ : job_of_this_launch(runtime);
  }
  join(runtime);
}

JobMembership::JobMembership(JobIdentity identity)
    : given_path_(runtime_path()),
      runtime_path_(absolute(given_path_)),
      identity_(std::move(identity)) {
  join(open_runtime(runtime_path_, true));
}

void JobMembership::join(const os::Descriptor& runtime) {
  directory_name_ = identity_.directory_name();
  const os::Instant deadline = os::Clock::now() + join_timeout;
  try {
    while (!try_to_join(runtime)) {
      if (os::Clock::now() > deadline) throw BadFile("cannot be opened and locked");
      std::this_thread::sleep_for(1ms);
    }
  } catch (const std::exception&) {
    remove_job_if_finished(runtime, directory_name_);
    throw;
  }
}

bool JobMembership::try_to_join(const os::Descriptor& runtime) {
  if (mkdirat(runtime.get(), directory_name_.c_str(), 0700) != 0 && errno != EEXIST) {
    throw_errno();
  }
  const auto job = JobDirectory::open(runtime, directory_name_);
  if (!job && errno == ENOENT) return false;
  if (!job || job->owner() != geteuid() || !job->is_private()) {
    throw BadFile("is not this user's alone");
  }
  const os::Descriptor job_file = job->open_file("job", O_RDWR | O_CREAT);
  if (!job_file) return false;
  if (!try_lock(job_file, membership_lock_offset, LockMode::shared)) {
    if (errno != EAGAIN && errno != EACCES) throw_errno();
    return false;
  }
  struct stat status{};
  if (fstat(job_file.get(), &status) != 0 || status.st_nlink == 0) return false;
  reserve(job_file, sizeof(JobHeader));
  const JobHeader header = write_job_header(job_file, identity_);
  identity_.name.assign(header.name.data(), header.name_size);
  job_file_ = os::FileMapping(job_file, sizeof header);
  if (!job_file_) throw_errno();
  job->clear_end_marker();
  return true;
}

JobMembership::WorkerSlot JobMembership::claim_worker_slot() const {
  const os::Descriptor runtime = open_runtime_directory(runtime_path_);
  const auto job = JobDirectory::open(runtime, directory_name_);
  if (!job) throw_errno();
  const os::Descriptor job_file = job->open_file("job", O_RDWR);
  if (!job_file) throw_errno();
  for (std::size_t worker_slot = 0; worker_slot < max_worker_slots; ++worker_slot) {
    if (!try_lock(job_file, worker_lock_offset(worker_slot), LockMode::exclusive)) continue;
    const std::optional<std::vector<MetricTable>> totals =
        totals_left_in(*job, std::to_string(worker_slot));
    if (!totals) {
      unlock(job_file, worker_lock_offset(worker_slot));
      continue;
    }
    // The file's size tells readers how many worker slots there are.
    reserve(job_file, worker_lock_offset(worker_slot) + 1);
    os::FileMapping lock(job_file, sizeof(JobHeader));
    if (!lock) throw_errno();
    lock.exclude_from_forks();
    return {std::move(lock),
            replace_worker_file(*job, job_path() + "/", std::to_string(worker_slot), *totals)};
  }
  throw Error(Failure::failed,
              "none of the job's " + std::to_string(max_worker_slots) + " worker slots is free");
}

void JobMembership::report_unshared() const {
  struct stat status{};
  const bool is_cut_short = stat((job_path() + "/job").c_str(), &status) == 0 &&
                            std::cmp_less(status.st_size, sizeof(JobHeader));
  if (!job_file_ || is_cut_short) return;
  auto* count = reinterpret_cast<Word64*>(job_file_.data() + offsetof(JobHeader, unshared_workers));
  __atomic_fetch_add(count, 1, __ATOMIC_RELAXED);
}

void JobMembership::leave() {
  job_file_ = os::FileMapping();
  remove_job_if_finished(open_runtime_directory(runtime_path_), directory_name_, own_process_id());
}

}  // namespace gwatt::metrics
