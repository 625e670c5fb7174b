#include "lib/metrics/job_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>

#include "lib/metrics/launch.hpp"
#include "lib/metrics/worker_file_reader.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/linux_compat.hpp"

namespace gwatt::metrics {
namespace {

// This file's modification time is when the job was first seen without a process.
constexpr const char* end_marker = "ended";

// Without O_NONBLOCK, a pipe or a file lease in place of a file would hang the caller.
constexpr int safe_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

struct flock range_of(std::size_t byte, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

[[noreturn]] void throw_open_error() {
  if (errno == ELOOP) throw BadFile("is a symbolic link");
  throw BadFile("cannot be opened: " + os::describe_errno(errno));
}

Liveness liveness_of_launcher(const os::Descriptor& job_file, const ProcessId& exiting) {
  try {
    const auto header = read_job_header(job_file);
    if (!header) return Liveness::ended;
    if (header->launcher.pid == 0) return Liveness::unknown;
    return header->launcher == exiting ? Liveness::ended : liveness_of(header->launcher);
  } catch (const UnsupportedVersion&) {
    throw;
  } catch (const BadFile&) {
    return Liveness::unknown;
  }
}

std::size_t bytes_of_jobs(const os::Descriptor& runtime, const std::vector<std::string>& jobs) {
  constexpr std::size_t bytes_per_block = 512;
  std::size_t bytes = 0;
  for (const std::string& job : jobs) {
    const os::Descriptor directory(
        openat(runtime.get(), job.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    for (const std::string& name : os::list_directory(directory, "", 2 * max_worker_slots)) {
      struct stat status{};
      if (fstatat(directory.get(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0)
        bytes += static_cast<std::size_t>(status.st_blocks) * bytes_per_block;
    }
  }
  return bytes;
}

}  // namespace

std::string runtime_path() {
  const std::string named = os::get_env("GWATT_RUNTIME_DIR").value_or("");
  return named.empty() ? "/dev/shm" : named;
}

unsigned run_number_of(std::string_view directory_name) {
  const std::string_view last = directory_name.substr(directory_name.rfind('.') + 1);
  return text::parse_integer<std::uint16_t>(last).value_or(0);
}

os::Descriptor open_runtime_directory(const std::string& path) {
  return os::Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool try_lock(const os::Descriptor& file, std::size_t byte, LockMode lock) {
  struct flock range = range_of(byte, lock == LockMode::shared ? F_RDLCK : F_WRLCK);
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0;
}

void unlock(const os::Descriptor& file, std::size_t byte) {
  struct flock range = range_of(byte, F_UNLCK);
  fcntl(file.get(), F_OFD_SETLK, &range);
}

bool is_locked(const os::Descriptor& file, std::size_t byte) {
  struct flock range = range_of(byte, F_WRLCK);
  return fcntl(file.get(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

std::optional<JobHeader> read_job_header(const os::Descriptor& job_file) {
  JobHeader header;
  const std::size_t size = os::read_at(job_file, 0, &header, sizeof header);
  if (size == 0 || header.magic == FileMagic{}) return std::nullopt;
  if (header.magic != job_magic) throw BadFile("is damaged");
  if (header.version != format_version) throw UnsupportedVersion(header.version);
  if (size != sizeof header) throw BadFile("is cut short");
  if (header.checksum != checksum_of(header) || header.name_size > header.name.size()) {
    throw BadFile("is damaged");
  }
  return header;
}

std::optional<JobDirectory> JobDirectory::open(const os::Descriptor& runtime,
                                               const std::string& name) {
  JobDirectory job(
      runtime, name,
      os::Descriptor(openat(runtime.get(), name.c_str(), O_RDONLY | O_DIRECTORY | safe_flags)));
  if (!job.directory_) {
    if (errno == ENOENT || errno == EACCES) return std::nullopt;
    throw_open_error();
  }
  struct stat own{};
  struct stat outer{};
  if (fstat(job.descriptor(), &own) != 0 || fstat(runtime.get(), &outer) != 0) throw_open_error();
  if (own.st_dev != outer.st_dev) throw BadFile("is a mount point");
  job.owner_ = own.st_uid;
  job.is_private_ = (own.st_mode & 077) == 0;
  return job;
}

os::Descriptor JobDirectory::open_file(const std::string& name, int flags) const {
  os::Descriptor file(openat(descriptor(), name.c_str(), flags | safe_flags, 0600));
  if (!file && errno == ENOENT) return file;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) throw_open_error();
  if (!S_ISREG(status.st_mode)) throw BadFile("is not a plain file");
  if (status.st_nlink > 1) throw BadFile("has a second name");
  if (status.st_uid != owner_) throw BadFile("does not belong to the directory's owner");
  return file;
}

bool JobDirectory::keep_or_remove(const ProcessId& exiting) const {
  const bool may_remove = (geteuid() == 0 || geteuid() == owner_) &&
                          faccessat(descriptor(), ".", W_OK, AT_EACCESS) == 0;
  const os::Descriptor job_file = open_file("job", may_remove ? O_RDWR : O_RDONLY);
  if (!job_file) {
    if (may_remove) unlinkat(runtime_->get(), name_.c_str(), AT_REMOVEDIR);
    return false;
  }
  if (is_locked(job_file, membership_lock_offset)) return true;
  if (liveness_of_launcher(job_file, exiting) == Liveness::running) return true;
  if (may_remove && !try_lock(job_file, membership_lock_offset, LockMode::exclusive)) return true;
  // The launcher is checked again, since the job's first process may have come and gone before the
  // lock was taken.
  const Liveness launcher = liveness_of_launcher(job_file, exiting);
  if (launcher == Liveness::running) return true;
  struct stat status{};
  // If another process has removed the job meanwhile, the directory now holds a new job's files.
  if (fstat(job_file.get(), &status) != 0 || status.st_nlink == 0) return false;
  if (launcher == Liveness::unknown && (is_in_grace_period(may_remove) || is_part_of_living_job()))
    return true;
  if (may_remove) remove();
  return false;
}

void JobDirectory::clear_end_marker() const { unlinkat(descriptor(), end_marker, 0); }

bool JobDirectory::is_in_grace_period(bool may_mark) const {
  struct stat mark{};
  if (fstatat(descriptor(), end_marker, &mark, AT_SYMLINK_NOFOLLOW) != 0) {
    return may_mark && mknodat(descriptor(), end_marker, S_IFREG | 0600, 0) == 0;
  }
  const double age = os::unix_time() - static_cast<double>(mark.st_mtim.tv_sec);
  return std::abs(age) < os::to_seconds(grace_period);  // The clock may have stepped back.
}

// Removing one run's directory before the rest of the job would make the job's totals fall.
bool JobDirectory::is_part_of_living_job() const {
  struct stat whole{};
  return run_number_of(name_) != 0 &&
         fstatat(runtime_->get(), name_.substr(0, name_.rfind('.')).c_str(), &whole,
                 AT_SYMLINK_NOFOLLOW) == 0 &&
         whole.st_uid == owner_;
}

void JobDirectory::remove() const {
  for (const std::string& name : os::list_directory(directory_, "", 4 * max_worker_slots)) {
    if (name != "job") unlinkat(descriptor(), name.c_str(), 0);
  }
  unlinkat(descriptor(), "job", 0);
  unlinkat(runtime_->get(), name_.c_str(), AT_REMOVEDIR);
}

void remove_job_if_finished(const os::Descriptor& runtime, const std::string& name,
                            const ProcessId& exiting) {
  try {
    if (const auto job = JobDirectory::open(runtime, name))
      std::ignore = job->keep_or_remove(exiting);
  } catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): `gwatt metrics` reports it.
  }
}

// A tmpfs without a limit reports a size of 0.
std::size_t allowed_bytes(const os::Descriptor& file) {
  struct statvfs system{};
  if (fstatvfs(file.get(), &system) != 0 || system.f_blocks == 0) return SIZE_MAX;
  return system.f_blocks * system.f_frsize / 16;
}

bool job_files_exceed(std::size_t bytes, const os::Descriptor& worker_file,
                      const std::string& path) {
  struct statvfs system{};
  if (fstatvfs(worker_file.get(), &system) != 0 ||
      (system.f_blocks - system.f_bfree) * system.f_frsize <= bytes) {
    return false;
  }
  const os::Descriptor runtime = open_runtime_directory(path.substr(0, path.rfind('/')) + "/..");
  const std::vector<std::string> jobs =
      os::list_directory(runtime, job_directory_prefix, max_jobs_listed);
  if (bytes_of_jobs(runtime, jobs) <= bytes) return false;
  for (const std::string& job : jobs) remove_job_if_finished(runtime, job);
  return bytes_of_jobs(runtime, jobs) > bytes;
}

}  // namespace gwatt::metrics
