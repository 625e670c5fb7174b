#include "features/record/history_directory.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <set>

#include "lib/model/error.hpp"

namespace gwatt::app {
namespace {

constexpr const char* draft_name = "gwatt-history.draft";

struct stat status_of_open(const os::Descriptor& file) {
  struct stat status{};
  fstat(file.get(), &status);
  return status;
}

}  // namespace

HistoryDirectory::HistoryDirectory(std::string path, Retention keep)
    : path_(std::move(path)), keep_(keep) {
  for (std::size_t end = 0; end != std::string::npos;) {
    end = path_.find('/', end + 1);
    if (const std::string part = path_.substr(0, end);
        mkdir(part.c_str(), 0700) != 0 && errno != EEXIST) {
      const int cause = errno;
      if (!os::exists(part)) throw_error(cause);
    }
  }
  directory_ = os::Descriptor(open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC));
  if (!directory_) throw_error(errno);
  lock();
  unlinkat(directory_.get(), draft_name, 0);
  for (const Segment& segment : list_segments(path_)) {
    struct stat status{};
    if (fstatat(directory_.get(), segment.name().c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        S_ISREG(status.st_mode))
      segments_.push_back({segment, static_cast<std::uint64_t>(status.st_size)});
  }
  std::ranges::sort(segments_, {}, &Segment::serial);
}

// The lock's file is for its owner alone, or any reader could keep the writer out.
void HistoryDirectory::lock() {
  lock_ = os::Descriptor(openat(directory_.get(), "gwatt-history.lock",
                                O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!lock_) throw_error(errno);
  // A file system without locks fails in another way, and segments are still never shared.
  if (flock(lock_.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    throw Error(Failure::failed, "another gwatt is writing the history in " + path_ +
                                     ". End it, or name another directory with --history");
  }
  check_history_version(path_);
  const std::string name(history_version_file);
  const os::Descriptor version = os::create_file(name, {directory_.get()});
  if (!version && errno == EEXIST) return;
  if (const int cause = version ? os::write_all(version.get(), history_version_text()) : errno) {
    if (version) unlinkat(directory_.get(), name.c_str(), 0);
    throw_error(cause);
  }
}

mode_t HistoryDirectory::shared_mode() const {
  return status_of_open(directory_).st_mode & (S_IRGRP | S_IROTH);
}

bool HistoryDirectory::is_shared() const { return shared_mode() != 0; }

bool HistoryDirectory::was_disturbed() const {
  if (status_of_open(lock_).st_nlink == 0) return true;
  if (!file_) return false;
  const struct stat status = status_of_open(file_);
  return status.st_nlink == 0 || static_cast<std::uint64_t>(status.st_size) != segment().bytes;
}

void HistoryDirectory::begin_segment(double start, std::optional<double> steady_time,
                                     bool is_shared, std::string_view bytes) {
  segment_file_ = {directory_.get(), 0600 | (is_shared ? shared_mode() : 0)};
  if ((segment_file_.mode & S_IRGRP) != 0) segment_file_.group = status_of_open(directory_).st_gid;
  std::uint64_t serial = 0;
  if (!segments_.empty()) {
    const double seconds = steady_time && steady_time_
                               ? *steady_time - *steady_time_
                               : keep_.seconds_between(segment().start, start);
    serial =
        segment().serial + static_cast<std::uint64_t>(std::max(std::round(seconds * 1000), 1.0));
  }
  segments_.push_back({{start, serial}, 0});
  delete_expired();
  file_ = os::create_file(segment().name(), segment_file_);
  const int cause = file_ ? os::write_all(file_.get(), bytes) : errno;
  segments_.back().bytes = bytes.size();
  if (cause == 0) {
    steady_time_ = steady_time;
    return;
  }
  if (std::exchange(file_, {})) unlinkat(directory_.get(), segment().name().c_str(), 0);
  segments_.pop_back();
  throw_error(cause);
}

void HistoryDirectory::append(std::string_view bytes) {
  if (const int cause = os::write_all(file_.get(), bytes)) {
    // If this fails too, readers pass over the part of a frame.
    [[maybe_unused]] const int result = ftruncate(file_.get(), static_cast<off_t>(segment().bytes));
    throw_error(cause);
  }
  segments_.back().bytes += bytes.size();
}

void HistoryDirectory::end_segment(std::string_view compact) {
  file_ = {};
  if (compact.size() >= segment().bytes) return;
  if (os::replace_file(segment().name(), draft_name, compact, {segment_file_, /*syncs=*/true}) == 0)
    segments_.back().bytes = compact.size();
}

void HistoryDirectory::delete_expired() {
  const std::vector<std::uint64_t> serials = expired_segments(segments_, keep_);
  const std::set<std::uint64_t> expired(serials.begin(), serials.end());
  std::erase_if(segments_, [&](const Segment& one) {
    return expired.contains(one.serial) &&
           (unlinkat(directory_.get(), one.name().c_str(), 0) == 0 || errno == ENOENT);
  });
}

void HistoryDirectory::throw_error(int cause) const {
  const bool is_full = os::is_out_of_space(cause);
  throw Error(cause == EACCES ? Failure::no_permission : Failure::failed,
              "cannot write the history in " + path_ + ": " + os::describe_errno(cause) + ". " +
                  (is_full ? "What is there is whole. Make room, lower --keep, or name" : "Name") +
                  " another directory with --history");
}

}  // namespace gwatt::app
