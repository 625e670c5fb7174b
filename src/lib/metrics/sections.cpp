#include "lib/metrics/sections.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/metrics/worker_file_reader.hpp"

namespace gwatt::metrics {
namespace {

constexpr const char* file_name = "sections";
constexpr std::size_t reader_lock_offset = 0;
constexpr std::size_t max_unread_bytes = 8U << 20U;
constexpr std::size_t block_size = 512;

std::uint64_t checksum_of_record(const SectionRecord& record) {
  return checksum_of(bytes_of(record).substr(sizeof record.checksum));
}

std::size_t room_for_unread(const os::Descriptor& file) {
  return std::min(max_unread_bytes, allowed_bytes(file) / 2);
}

// Past the limit on file sizes the kernel would end the program with SIGXFSZ.
bool has_room(const os::Descriptor& file, const struct stat& status, bool begins) {
  rlimit limit{};
  const auto size = static_cast<std::size_t>(status.st_size);
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size + max_unread_bytes > limit.rlim_cur) {
    return false;
  }
  return !begins || static_cast<std::size_t>(status.st_blocks) * block_size < room_for_unread(file);
}

}  // namespace

// The file is opened for each record, since the reader may start late and the program may close
// descriptors that it does not know.
bool write_section_edge(const std::string& job_path, const ProcessId& process,
                        std::string_view name, bool begins) {
  SectionRecord record{0, os::Clock::now().time_since_epoch().count(), process, begins ? 1U : 0U};
  const os::Descriptor file(open((job_path + "/" + file_name).c_str(),
                                 O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  struct stat status{};
  if (!file || !is_locked(file, reader_lock_offset) || fstat(file.get(), &status) != 0 ||
      !has_room(file, status, begins)) {
    return false;
  }
  record.name_size = static_cast<std::uint32_t>(name.copy(record.name.data(), record.name.size()));
  record.checksum = checksum_of_record(record);
  return write(file.get(), &record, sizeof record) == sizeof record;
}

SectionReader::SectionReader(const JobDirectory& job) {
  if (job.owner() != geteuid()) return;
  try {
    file_ = job.open_file(file_name, O_RDWR | O_CREAT);
  } catch (const BadFile&) {
    return;
  }
  struct stat status{};
  if (fstat(file_.get(), &status) != 0) return;
  offset_ =
      static_cast<std::size_t>(status.st_size) / sizeof(SectionRecord) * sizeof(SectionRecord);
  try_lock(file_, reader_lock_offset, LockMode::shared);
}

std::vector<SectionRecord> SectionReader::take() {
  struct stat status{};
  if (!file_ || fstat(file_.get(), &status) != 0) return {};
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size <= offset_) return {};
  has_overflowed_ = has_overflowed_ || static_cast<std::size_t>(status.st_blocks) * block_size >=
                                           room_for_unread(file_);
  constexpr std::size_t record_size = sizeof(SectionRecord);
  std::vector<SectionRecord> records(std::min(size - offset_, 2 * max_unread_bytes) / record_size);
  records.resize(os::read_at(file_, offset_, records.data(), records.size() * record_size) /
                 record_size);
  offset_ += records.size() * record_size;
  // If there is another reader, the newest records are kept, since it may be a few seconds behind.
  const std::size_t margin = is_locked(file_, reader_lock_offset) ? room_for_unread(file_) / 2 : 0;
  if (offset_ > margin) {
    fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
              static_cast<off_t>(offset_ - margin));
  }
  std::erase_if(records, [now = os::Clock::now()](const SectionRecord& record) {
    return record.checksum != checksum_of_record(record) || record.name_size > record.name.size() ||
           record.nanoseconds < 0 || record.time() > now;
  });
  return records;
}

}  // namespace gwatt::metrics
