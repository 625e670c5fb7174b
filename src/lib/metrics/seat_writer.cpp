#include "lib/metrics/seat_writer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

#include "lib/metrics/allowance.hpp"
#include "lib/model/error.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t first_size = 32U << 10U;
constexpr std::size_t largest_step = 512U << 10U;

[[noreturn]] void refuse(const std::string& cause) { throw Error(Failure::failed, cause); }

}  // namespace

void reserve(const os::Descriptor& file, std::size_t size) {
  rlimit limit{};
  // Past this limit the kernel would end the program with SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    // Whoever made the file that large has reserved it.
    struct stat status{};
    if (fstat(file.get(), &status) == 0 && std::cmp_greater_equal(status.st_size, size)) return;
    refuse("the limit on file sizes (ulimit -f) is too low");
  }
  int failure = EINTR;
  while (failure == EINTR) failure = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
  if (failure != 0) refuse(os::describe_errno(failure));
}

KeptFile::KeptFile(const os::Descriptor& file) {
  if (fstat(file.get(), &identity_) != 0) refuse(os::describe_errno(errno));
  keep(file);
}

KeptFile::~KeptFile() {
  if (!is(descriptor_)) descriptor_.forget();
}

bool KeptFile::is(const os::Descriptor& file) const {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && status.st_dev == identity_.st_dev &&
         status.st_ino == identity_.st_ino;
}

// Not under the number of a closed standard stream, or it would get the program's output.
void KeptFile::keep(const os::Descriptor& file) {
  descriptor_ = os::Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!descriptor_) refuse(os::describe_errno(errno));
}

const os::Descriptor& KeptFile::descriptor(const std::string& path) {
  if (is(descriptor_)) return descriptor_;
  descriptor_.forget();
  const auto open_for = [&](int access) {
    os::Descriptor opened(open(path.c_str(), access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (!opened) refuse(os::describe_errno(errno));
    if (!is(opened)) refuse("its file was replaced");
    return opened;
  };
  const os::Descriptor read_only = open_for(O_RDONLY);
  fchmod(read_only.get(), S_IRUSR | S_IWUSR);
  const os::Descriptor file = open_for(O_RDWR);
  fchmod(file.get(), S_IRUSR);
  keep(file);
  return descriptor_;
}

bool KeptFile::is_deleted(const std::string& path) const {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return errno == ENOENT;
  return status.st_ino != identity_.st_ino;
}

SeatWriter::SeatWriter(const os::Descriptor& file, std::string path, const SeatHeader& header)
    : path_(std::move(path)), file_(std::make_unique<KeptFile>(file)) {
  mapping_ = os::Mapping(file, largest_seat_file);
  if (!mapping_) refuse(os::describe_errno(errno));
  resize(file, first_size, allowed_bytes(file));
  fchmod(file.get(), S_IRUSR);  // Cut short, it would end the program with SIGBUS.
  std::memcpy(mapping_.data(), &header, sizeof header);
}

std::uint32_t SeatWriter::add_metric(const Definition& definition) {
  append(RecordType::metric, metric_payload(definition), {});
  return metric_count_++;
}

Word* SeatWriter::add_series(SeriesHead head, std::string_view values,
                             std::span<const Word> words) {
  return append(RecordType::series, std::string(bytes_of(head)).append(values), words);
}

Word* SeatWriter::add_page(Slot page) {
  static constexpr std::array<Word, page_words> zeros{};
  return append(RecordType::page, bytes_of(page), zeros);
}

Word* SeatWriter::append(RecordType type, std::string_view payload, std::span<const Word> words) {
  RecordHeader header{type, static_cast<std::uint32_t>(payload.size()),
                      static_cast<std::uint32_t>(words.size()), 0};
  header.checksum = checksum_of(header, payload);
  const std::size_t words_at = words_offset(used_, header);
  const std::size_t end = words_at + words.size_bytes();
  if (end > size_) grow(end);

  char* const file = mapping_.data();
  std::memcpy(file + used_, &header, sizeof header);
  std::ranges::copy(payload, file + used_ + sizeof header);
  auto* const target = reinterpret_cast<Word*>(file + words_at);
  std::ranges::copy(words, target);
  used_ = end;
  auto* const committed = reinterpret_cast<Word*>(file + offsetof(SeatHeader, committed));
  __atomic_store_n(committed, used_, __ATOMIC_RELEASE);
  return target;
}

void SeatWriter::grow(std::size_t needed) {
  if (needed > largest_seat_file) refuse("one process may share at most 64 MiB");
  const os::Descriptor& file = file_->descriptor(path_);
  const std::size_t allowed = allowed_bytes(file);
  const std::size_t step = std::clamp(allowed / 64, first_size, largest_step);
  std::size_t size = size_;
  while (size < needed) size += std::min(size, step);
  // The last quarter is for workers that have yet to start.
  resize(file, std::min(size, largest_seat_file), allowed / 4 * 3);
}

// Counted afterwards, so that workers that grow at the same time see each other's part.
void SeatWriter::resize(const os::Descriptor& file, std::size_t size, std::size_t allowed) {
  if (size <= allowed) reserve(file, size);
  if (size > allowed || jobs_take_more_than(allowed, file, path_)) {
    std::ignore = ftruncate(file.get(), static_cast<off_t>(size_));
    refuse("gwatt's files take at most a sixteenth of that file system, and have reached it");
  }
  size_ = size;
}

}  // namespace gwatt::metrics
