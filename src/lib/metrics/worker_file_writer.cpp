#include "lib/metrics/worker_file_writer.hpp"

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>

#include "lib/metrics/job_directory.hpp"
#include "lib/model/error.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t initial_size = 32U << 10U;
constexpr std::size_t max_growth_step = 512U << 10U;

[[noreturn]] void throw_failure(const std::string& cause) { throw Error(Failure::failed, cause); }

constexpr std::size_t inherited_rows_per_max_series = 4;
constexpr std::size_t max_inherited_bytes = max_worker_file_size / 4;

std::size_t bytes_in_file(const SeriesRow& row) {
  return sizeof(RecordHeader) + sizeof(SeriesRecordHeader) + row.values.size() +
         (row.totals.size() + 1) * sizeof(Word64);
}

void inherit_table(const MetricTable& table, WorkerFileWriter& writer, std::size_t& bytes_left) {
  const MetricDefinition& definition = table.definition();
  const std::uint32_t metric = writer.add_metric(definition);
  std::size_t rows_left = inherited_rows_per_max_series * definition.max_series;
  std::vector<Word64> overflow;
  for (const SeriesRow& row : table.rows()) {
    if (!row.is_overflow && rows_left > 0 && bytes_in_file(row) <= bytes_left) {
      writer.add_series({metric, SeriesRecordHeader::no_slot, 0}, row.values, row.totals);
      bytes_left -= bytes_in_file(row);
      --rows_left;
    } else {
      overflow.resize(row.totals.size());
      add_totals(overflow, row.totals);
    }
  }
  if (!overflow.empty()) writer.add_series({metric, SeriesRecordHeader::no_slot, 1}, "", overflow);
}

}  // namespace

void reserve(const os::Descriptor& file, std::size_t size) {
  rlimit limit{};
  // Past this limit the kernel would end the program with SIGXFSZ.
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur) {
    // A file that is large enough already was reserved by the process that grew it.
    struct stat status{};
    if (fstat(file.get(), &status) == 0 && std::cmp_greater_equal(status.st_size, size)) return;
    throw_failure("the limit on file sizes (ulimit -f) is too low");
  }
  int failure = EINTR;
  while (failure == EINTR) failure = posix_fallocate(file.get(), 0, static_cast<off_t>(size));
  if (failure != 0) throw_failure(os::describe_errno(failure));
}

ReopenableFile::ReopenableFile(const os::Descriptor& file) {
  if (fstat(file.get(), &identity_) != 0) throw_failure(os::describe_errno(errno));
  keep(file);
}

ReopenableFile::~ReopenableFile() {
  if (!is_same_file(descriptor_)) descriptor_.forget();
}

bool ReopenableFile::is_same_file(const os::Descriptor& file) const {
  struct stat status{};
  return fstat(file.get(), &status) == 0 && status.st_dev == identity_.st_dev &&
         status.st_ino == identity_.st_ino;
}

// The descriptor must not take the number of a closed standard stream, or the file would get the
// program's output.
void ReopenableFile::keep(const os::Descriptor& file) {
  descriptor_ = os::Descriptor(fcntl(file.get(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  if (!descriptor_) throw_failure(os::describe_errno(errno));
}

const os::Descriptor& ReopenableFile::descriptor(const std::string& path) {
  if (is_same_file(descriptor_)) return descriptor_;
  descriptor_.forget();
  const auto open_for = [&](int access) {
    os::Descriptor opened(open(path.c_str(), access | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
    if (!opened) throw_failure(os::describe_errno(errno));
    if (!is_same_file(opened)) throw_failure("its file was replaced");
    return opened;
  };
  const os::Descriptor read_only = open_for(O_RDONLY);
  fchmod(read_only.get(), S_IRUSR | S_IWUSR);
  const os::Descriptor file = open_for(O_RDWR);
  fchmod(file.get(), S_IRUSR);
  keep(file);
  return descriptor_;
}

bool ReopenableFile::is_deleted(const std::string& path) const {
  struct stat status{};
  if (lstat(path.c_str(), &status) != 0) return errno == ENOENT;
  return status.st_ino != identity_.st_ino;
}

WorkerFileWriter::WorkerFileWriter(const os::Descriptor& file, std::string path,
                                   const WorkerFileHeader& header)
    : path_(std::move(path)), file_(std::make_unique<ReopenableFile>(file)) {
  mapping_ = os::FileMapping(file, max_worker_file_size);
  if (!mapping_) throw_failure(os::describe_errno(errno));
  resize(file, initial_size, allowed_bytes(file));
  // The file is read-only, since truncating it would end the program with SIGBUS.
  fchmod(file.get(), S_IRUSR);
  std::memcpy(mapping_.data(), &header, sizeof header);
}

std::uint32_t WorkerFileWriter::add_metric(const MetricDefinition& definition) {
  append(RecordType::metric, metric_payload(definition), {});
  return metric_count_++;
}

Word64* WorkerFileWriter::add_series(SeriesRecordHeader head, std::string_view values,
                                     std::span<const Word64> words) {
  return append(RecordType::series, std::string(bytes_of(head)).append(values), words);
}

Word64* WorkerFileWriter::add_page(SlotIndex page) {
  static constexpr std::array<Word64, page_words> zeros{};
  return append(RecordType::page, bytes_of(page), zeros);
}

Word64* WorkerFileWriter::append(RecordType type, std::string_view payload,
                                 std::span<const Word64> words) {
  RecordHeader header{type, static_cast<std::uint32_t>(payload.size()),
                      static_cast<std::uint32_t>(words.size()), 0};
  header.checksum = checksum_of(header, payload);
  const std::size_t words_at = words_offset(used_, header);
  const std::size_t end = words_at + words.size_bytes();
  if (end > size_) grow(end);

  char* const file = mapping_.data();
  std::memcpy(file + used_, &header, sizeof header);
  std::ranges::copy(payload, file + used_ + sizeof header);
  auto* const target = reinterpret_cast<Word64*>(file + words_at);
  std::ranges::copy(words, target);
  used_ = end;
  auto* const committed = reinterpret_cast<Word64*>(file + offsetof(WorkerFileHeader, committed));
  __atomic_store_n(committed, used_, __ATOMIC_RELEASE);
  return target;
}

void WorkerFileWriter::grow(std::size_t needed) {
  if (needed > max_worker_file_size) throw_failure("one process may share at most 64 MiB");
  const os::Descriptor& file = file_->descriptor(path_);
  const std::size_t allowed = allowed_bytes(file);
  const std::size_t step = std::clamp(allowed / 64, initial_size, max_growth_step);
  std::size_t size = size_;
  while (size < needed) size += std::min(size, step);
  // The last quarter of the limit is kept for workers that have not started yet.
  resize(file, std::min(size, max_worker_file_size), allowed / 4 * 3);
}

// Usage is checked after growing, so that workers that grow at once see each other's files.
void WorkerFileWriter::resize(const os::Descriptor& file, std::size_t size, std::size_t allowed) {
  if (size <= allowed) reserve(file, size);
  if (size > allowed || job_files_exceed(allowed, file, path_)) {
    std::ignore = ftruncate(file.get(), static_cast<off_t>(size_));
    throw_failure(
        "gwatt's files take at most a sixteenth of that file system, and have reached it");
  }
  size_ = size;
}

void inherit_totals(const std::vector<MetricTable>& tables, WorkerFileWriter& writer) {
  // The smallest metrics go first, so that a metric with too many series loses only its own.
  std::multimap<std::size_t, const MetricTable*> by_size;
  for (const MetricTable& table : tables) {
    std::size_t size = 0;
    for (const SeriesRow& row : table.rows()) size += bytes_in_file(row);
    if (is_cumulative(table.definition().kind)) by_size.emplace(size, &table);
  }
  std::size_t bytes_left = max_inherited_bytes;
  for (const auto& [size, table] : by_size) inherit_table(*table, writer, bytes_left);
}

}  // namespace gwatt::metrics
