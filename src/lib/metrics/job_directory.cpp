#include "lib/metrics/job_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>

#include "lib/metrics/launch.hpp"
#include "lib/metrics/seat_reader.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/newer_linux.hpp"

namespace gwatt::metrics {
namespace {

// Its time is when the job was first seen without a process.
constexpr const char* end_mark = "ended";

// O_NONBLOCK, or a pipe or a lease in a file's place would hang the caller.
constexpr int safe_flags = O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY;

struct flock range_of(std::size_t byte, short type) {
  struct flock range{};
  range.l_type = type;
  range.l_whence = SEEK_SET;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return range;
}

[[noreturn]] void refuse_opening() {
  if (errno == ELOOP) throw BadFile("is a symbolic link");
  throw BadFile("cannot be opened: " + os::describe_errno(errno));
}

Life life_of_launcher(const os::Descriptor& job_file, const ProcessId& leaving) {
  try {
    const auto header = read_job_header(job_file);
    if (!header) return Life::ended;
    if (header->launcher.pid == 0) return Life::unknown;
    return header->launcher == leaving ? Life::ended : life_of(header->launcher);
  } catch (const OtherVersion&) {
    throw;
  } catch (const BadFile&) {
    return Life::unknown;
  }
}

}  // namespace

std::string runtime_path() {
  const std::string named = os::variable("GWATT_RUNTIME_DIR").value_or("");
  return named.empty() ? "/dev/shm" : named;
}

unsigned part_of_job(std::string_view directory_name) {
  const std::string_view last = directory_name.substr(directory_name.rfind('.') + 1);
  return text::parse_integer<std::uint16_t>(last).value_or(0);
}

os::Descriptor open_runtime_directory(const std::string& path) {
  return os::Descriptor(::open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

bool try_lock(const os::Descriptor& file, std::size_t byte, Lock lock) {
  struct flock range = range_of(byte, lock == Lock::shared ? F_RDLCK : F_WRLCK);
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
  if (size == 0 || header.magic == Magic{}) return std::nullopt;
  if (header.magic != job_magic) throw BadFile("is damaged");
  if (header.version != format_version) throw OtherVersion(header.version);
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
    refuse_opening();
  }
  struct stat own{};
  struct stat outer{};
  if (fstat(job.descriptor(), &own) != 0 || fstat(runtime.get(), &outer) != 0) refuse_opening();
  if (own.st_dev != outer.st_dev) throw BadFile("is a mount point");
  job.owner_ = own.st_uid;
  job.is_private_ = (own.st_mode & 077) == 0;
  return job;
}

os::Descriptor JobDirectory::open_file(const std::string& name, int flags) const {
  os::Descriptor file(openat(descriptor(), name.c_str(), flags | safe_flags, 0600));
  if (!file && errno == ENOENT) return file;
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0) refuse_opening();
  if (!S_ISREG(status.st_mode)) throw BadFile("is not a plain file");
  if (status.st_nlink > 1) throw BadFile("has a second name");
  if (status.st_uid != owner_) throw BadFile("does not belong to the directory's owner");
  return file;
}

bool JobDirectory::settle(const ProcessId& leaving) const {
  const bool may_remove = (geteuid() == 0 || geteuid() == owner_) &&
                          faccessat(descriptor(), ".", W_OK, AT_EACCESS) == 0;
  const os::Descriptor job_file = open_file("job", may_remove ? O_RDWR : O_RDONLY);
  if (!job_file) {
    if (may_remove) unlinkat(runtime_->get(), name_.c_str(), AT_REMOVEDIR);
    return false;
  }
  if (is_locked(job_file, membership_byte)) return true;
  if (life_of_launcher(job_file, leaving) == Life::running) return true;
  if (may_remove && !try_lock(job_file, membership_byte, Lock::alone)) return true;
  // Asked again, since the job's first process may have come and gone before the lock was had.
  const Life launcher = life_of_launcher(job_file, leaving);
  if (launcher == Life::running) return true;
  struct stat status{};
  // Another has removed it meanwhile, and what is in the directory now is a new job's.
  if (fstat(job_file.get(), &status) != 0 || status.st_nlink == 0) return false;
  if (launcher == Life::unknown && (is_in_grace_period(may_remove) || is_part_of_living_job()))
    return true;
  if (may_remove) remove();
  return false;
}

void JobDirectory::clear_end_mark() const { unlinkat(descriptor(), end_mark, 0); }

bool JobDirectory::is_in_grace_period(bool may_mark) const {
  struct stat mark{};
  if (fstatat(descriptor(), end_mark, &mark, AT_SYMLINK_NOFOLLOW) != 0) {
    return may_mark && mknodat(descriptor(), end_mark, S_IFREG | 0600, 0) == 0;
  }
  const double age = os::unix_time() - static_cast<double>(mark.st_mtim.tv_sec);
  return std::abs(age) < os::to_seconds(grace_period);  // The clock may have stepped back.
}

// A part that went before the rest would make the job's totals fall.
bool JobDirectory::is_part_of_living_job() const {
  struct stat whole{};
  return part_of_job(name_) != 0 &&
         fstatat(runtime_->get(), name_.substr(0, name_.rfind('.')).c_str(), &whole,
                 AT_SYMLINK_NOFOLLOW) == 0 &&
         whole.st_uid == owner_;
}

void JobDirectory::remove() const {
  for (const std::string& name : os::list_directory(directory_, "", 4 * most_seats)) {
    if (name != "job") unlinkat(descriptor(), name.c_str(), 0);
  }
  unlinkat(descriptor(), "job", 0);
  unlinkat(runtime_->get(), name_.c_str(), AT_REMOVEDIR);
}

void tidy(const os::Descriptor& runtime, const std::string& name, const ProcessId& leaving) {
  try {
    if (const auto job = JobDirectory::open(runtime, name)) std::ignore = job->settle(leaving);
  } catch (const BadFile&) {  // NOLINT(bugprone-empty-catch): `gwatt metrics` reports it.
  }
}

}  // namespace gwatt::metrics
