#include "pipeline/progress/hook/hook_directory.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "lib/model/error.hpp"

namespace gwatt::app {
namespace {

constexpr std::string_view hook_directory_prefix = "gwatt-hook-";
constexpr const char* run_file = "run";
constexpr std::size_t max_hook_directories = 256, max_hook_files = 1024, max_hook_counters = 64;

// Without O_NONBLOCK, a pipe in place of a file would hang the reader.
os::Descriptor open_in(const os::Descriptor& directory, const char* name, int flags = O_RDONLY) {
  return os::Descriptor(
      openat(directory.get(), name, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, 0600));
}

// The kernel gives the holder's PID as this process would name it.
std::optional<unsigned> holder_of_lock(const os::Descriptor& file) {
  struct flock range{};
  range.l_type = F_WRLCK;
  if (fcntl(file.get(), F_GETLK, &range) != 0 || range.l_type == F_UNLCK) return std::nullopt;
  return static_cast<unsigned>(std::max(range.l_pid, 0));
}

}  // namespace

std::optional<HookFile> HookFile::parse(std::string_view bytes) {
  constexpr std::size_t first_counter = 8, counter_size = 8, ring = 256;
  std::array<double, size / sizeof(double)> numbers{};
  if (bytes.size() != size) return std::nullopt;
  std::memcpy(numbers.data(), bytes.data(), size);
  if (numbers[0] != 1) return std::nullopt;
  const auto at = [&](std::size_t position, double max) {
    return range_checked(numbers.at(position), 0, max).number_or(0);
  };
  HookFile file;
  file.rank = std::round(at(1, 1e7));
  const auto counters = static_cast<std::size_t>(at(2, 31));
  for (std::size_t i = 0; i < counters; ++i) {
    const std::size_t start = first_counter + i * counter_size;
    std::string_view label =
        bytes.substr(start * sizeof(double), (counter_size - 1) * sizeof(double));
    label = label.substr(0, label.find('\0'));
    const std::size_t space = label.find(' ');
    const CounterId id{std::string(label.substr(0, space)), std::string(label.substr(space + 1))};
    if (contains(std::array{"steps", "tokens", "samples"}, id.name) && is_from_hook(id.source))
      file.totals[id] = at(start + counter_size - 1, 1e18);
  }
  file.changes = static_cast<std::uint64_t>(at(3, 1e15));
  // The oldest entry may be the one that is being overwritten.
  for (auto i = file.changes - std::min<std::uint64_t>(file.changes, ring_length - 1);
       i < file.changes; ++i) {
    const std::size_t start = ring + 2 * (i % ring_length);
    file.newest_changes.push_back(
        {at(start, 1e9), static_cast<std::size_t>(at(start + 1, trainer_sections.size()))});
  }
  return file;
}

HookDirectory::HookDirectory(std::string name, os::Descriptor directory)
    : name_(std::move(name)), directory_(std::move(directory)) {
  struct stat status{};
  fstat(directory_.get(), &status);
  owner_ = status.st_uid;
}

HookDirectory::~HookDirectory() {
  if (run_lock_) remove();
}

std::string HookDirectory::path() const {
  const std::string runtime = metrics::runtime_path();
  return os::real_path(runtime).value_or(runtime) + "/" + name_;
}

std::unique_ptr<HookDirectory> HookDirectory::create() {
  std::string path = metrics::runtime_path() + "/" + std::string(hook_directory_prefix) + "XXXXXX";
  if (mkdtemp(path.data()) == nullptr) throw Error(Failure::failed, os::describe_errno(errno));
  auto made = std::make_unique<HookDirectory>(path.substr(path.rfind('/') + 1),
                                              metrics::open_runtime_directory(path));
  made->run_lock_ = open_in(made->directory_, run_file, O_RDWR | O_CREAT | O_EXCL);
  if (lockf(made->run_lock_.get(), F_TLOCK, 0) == 0) return made;
  const std::string cause = os::describe_errno(errno);
  made->remove();
  throw Error(Failure::failed, cause);
}

std::vector<std::string> HookDirectory::list() {
  return os::list_directory(metrics::open_runtime_directory(metrics::runtime_path()),
                            hook_directory_prefix, max_hook_directories);
}

std::unique_ptr<HookDirectory> HookDirectory::open(const std::string& name) {
  os::Descriptor directory = open_in(metrics::open_runtime_directory(metrics::runtime_path()),
                                     name.c_str(), O_RDONLY | O_DIRECTORY);
  struct stat status{};
  if (fstat(directory.get(), &status) != 0) return nullptr;
  auto found = std::make_unique<HookDirectory>(name, std::move(directory));
  if (found->run_pid()) return found;
  // A new directory's run may be about to lock it.
  if (found->owner_ == geteuid() && time(nullptr) - status.st_mtime > 10) found->remove();
  return nullptr;
}

std::optional<unsigned> HookDirectory::run_pid() const {
  return holder_of_lock(open_in(directory_, run_file));
}

void HookDirectory::remove() const {
  for (const std::string& file : os::list_directory(directory_, "", SIZE_MAX))
    unlinkat(directory_.get(), file.c_str(), 0);
  rmdir(path().c_str());
}

void HookDirectory::list_files() {
  for (const std::string& file : os::list_directory(directory_, "", max_hook_files)) {
    if (file != run_file && !file.starts_with('.') && writers_.size() < max_hook_files)
      writers_.try_emplace(file);
  }
}

// An ended process's file stays for another tick, for the sake of other readers.
void HookDirectory::search() {
  for (auto entry = writers_.begin(); entry != writers_.end();) {
    int& searches = entry->second.searches_since_end;
    if (searches >= 0) searches = std::min(searches + 1, 2);
    const char* const file = entry->first.c_str();
    if (searches == 2 && run_lock_) unlinkat(directory_.get(), file, 0);
    const bool is_gone = searches == 2 && faccessat(directory_.get(), file, F_OK, 0) != 0;
    entry = is_gone ? writers_.erase(entry) : std::next(entry);
  }
  listed_change_ = {};
}

void HookDirectory::enter_phase(Writer& writer, std::size_t phase, os::Instant time) {
  if (phase == writer.phase) return;
  for (const auto& [one, begins] : {std::pair{writer.phase, false}, {phase, true}}) {
    if (one > 0) edges_.push_back({time, std::string(trainer_sections.at(one - 1)), begins});
  }
  writer.phase = phase;
}

void HookDirectory::read_file(const std::string& name, Writer& writer,
                              const std::function<bool(unsigned pid)>& is_wanted) {
  const os::Descriptor file = open_in(directory_, name.c_str());
  const bool is_deleted = !file && errno == ENOENT;
  // A process locks its file before it writes, and has written all once the lock is gone.
  const std::optional<unsigned> pid = holder_of_lock(file);
  std::string bytes(HookFile::size, '\0');
  bytes.resize(os::read_at(file, 0, bytes.data(), bytes.size()));
  std::optional<HookFile> content = HookFile::parse(bytes);
  const os::Instant now = os::Clock::now();
  if (is_deleted && run_lock_) has_lost_counts_ = true;
  if (is_deleted || (content && !pid)) writer.searches_since_end = 0;
  writer.is_wanted = writer.is_wanted || is_wanted(pid.value_or(0));
  if (content && writer.is_wanted) {
    for (auto& [id, total] : content->totals) {
      const double before = writer.last.totals[id];
      total = std::max(total, before);
      if (totals_by_rank_.size() < max_hook_counters || totals_by_rank_.contains(id))
        totals_by_rank_[id][content->rank] += total - before;
    }
    const auto& changes = content->newest_changes;
    const std::uint64_t unread = content->changes - std::min(content->changes, writer.last.changes);
    has_missed_sections_ = has_missed_sections_ || (run_lock_ && unread > changes.size());
    for (std::size_t i = changes.size() - std::min<std::size_t>(unread, changes.size());
         i < changes.size(); ++i)
      enter_phase(writer, changes[i].phase,
                  std::min(os::Instant(os::from_seconds(changes[i].time)), now));
    writer.last = std::move(*content);
  }
  if (writer.searches_since_end == 0) enter_phase(writer, 0, now);
}

void HookDirectory::read(const std::function<bool(unsigned pid)>& is_wanted, JobCounters& job) {
  struct stat status{};
  fstat(directory_.get(), &status);
  const timespec before = std::exchange(listed_change_, status.st_mtim);
  if (before.tv_sec != listed_change_.tv_sec || before.tv_nsec != listed_change_.tv_nsec)
    list_files();
  for (auto& [name, writer] : writers_) {
    if (writer.searches_since_end < 0) read_file(name, writer, is_wanted);
  }
  for (const auto& [id, by_rank] : totals_by_rank_) {
    const bool counts_once = id.name == "steps";
    double total = 0;
    for (const auto& [rank, own] : by_rank)
      total = counts_once ? std::max(total, own) : total + own;
    job.counters.push_back(
        {id.name, total, counts_once ? 1 : static_cast<double>(by_rank.size()), id.source});
    if (const double growth = total - std::exchange(reported_[id], total); growth > 0)
      job.growth.push_back({id.name, "", growth, id.source});
  }
}

}  // namespace gwatt::app
