#include "lib/os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <system_error>

namespace gwatt::os {
namespace {

Reason reason_for_errno(int number) {
  if (number == EACCES || number == EPERM) return Reason::no_permission;
  if (number == ENOENT || number == ENOTDIR) return Reason::unsupported;
  return number == ESRCH ? Reason::lost : Reason::error;
}

struct DirectoryCloser {
  void operator()(DIR* directory) const { closedir(directory); }
};

std::vector<std::string> names_in(DIR* stream, std::string_view prefix, std::size_t max_names) {
  std::vector<std::string> names;
  const std::unique_ptr<DIR, DirectoryCloser> directory(stream);
  while (directory && names.size() < max_names) {
    const dirent* const entry = readdir(directory.get());
    if (entry == nullptr) break;
    const std::string_view name = entry->d_name;
    if (name != "." && name != ".." && name.starts_with(prefix)) names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

Value read_file(const std::string& path, std::size_t limit) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOCTTY));
  if (!file) return reason_for_errno(errno);
  std::string content;
  std::array<char, 4096> block{};
  while (content.size() < limit) {
    const ssize_t count =
        read(file.get(), block.data(), std::min(block.size(), limit - content.size()));
    if (count == 0) break;
    if (count > 0) {
      content.append(block.data(), static_cast<std::size_t>(count));
    } else if (errno != EINTR) {
      return reason_for_errno(errno);
    }
  }
  return content;
}

std::vector<std::string> list_directory(const std::string& path) {
  return names_in(opendir(path.c_str()), "", SIZE_MAX);
}

std::vector<std::string> list_directory(const Descriptor& directory, std::string_view prefix,
                                        std::size_t max_names) {
  const int copy = openat(directory.get(), ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  DIR* const stream = copy >= 0 ? fdopendir(copy) : nullptr;
  if (copy >= 0 && stream == nullptr) close(copy);
  return names_in(stream, prefix, max_names);
}

std::size_t read_at(const Descriptor& file, std::size_t offset, void* buffer, std::size_t size) {
  std::size_t done = 0;
  while (done < size) {
    const ssize_t count = pread(file.get(), static_cast<char*>(buffer) + done, size - done,
                                static_cast<off_t>(offset + done));
    if (count > 0) {
      done += static_cast<std::size_t>(count);
    } else if (count == 0 || errno != EINTR) {
      break;
    }
  }
  return done;
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

std::optional<std::string> real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) return std::nullopt;
  return resolved.data();
}

// This uses stat(), since access() would ignore a service's capabilities.
bool belongs_to_root(std::string path) {
  for (bool is_top = false; !is_top; path.erase(is_top ? 0 : path.rfind('/'))) {
    is_top = path.empty();
    struct stat status{};
    if (lstat(is_top ? "/" : path.c_str(), &status) != 0 || status.st_uid != 0) return false;
    // /nix/store is sticky, so the group that may write there cannot replace root's entries.
    const mode_t writers =
        S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0 ? S_IWOTH : S_IWGRP | S_IWOTH;
    if ((status.st_mode & writers) != 0) return false;
  }
  return true;
}

bool exists(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0;
}

bool wait_readable(int descriptor, Instant deadline) {
  return wait_for(descriptor, POLLIN, deadline);
}

bool wait_for(int descriptor, short events, Instant deadline) {
  pollfd watch{descriptor, events, 0};
  while (true) {
    const Duration left = std::max(deadline - Clock::now(), Duration::zero());
    const auto seconds = std::chrono::floor<std::chrono::seconds>(left);
    const timespec timeout{seconds.count(), (left - seconds).count()};
    const int ready = ppoll(&watch, 1, &timeout, nullptr);
    if (ready >= 0 || errno != EINTR) return ready > 0;
  }
}

int write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

bool is_out_of_space(int cause) { return cause == ENOSPC || cause == EDQUOT || cause == EFBIG; }

Descriptor create_file(const std::string& path, const NewFile& file) {
  Descriptor created(openat(file.directory, path.c_str(),
                            O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!created) return created;
  const bool has_group =
      !file.group || fchown(created.get(), static_cast<uid_t>(-1), *file.group) == 0;
  // Some file systems have no modes, so this may fail.
  fchmod(created.get(), has_group ? file.mode : file.mode & ~mode_t{S_IRWXG});
  return created;
}

int replace_file(const std::string& path, const std::string& temp_path, std::string_view bytes,
                 const ReplaceOptions& options) {
  const int directory = options.file.directory;
  unlinkat(directory, temp_path.c_str(), 0);
  Descriptor file = create_file(temp_path, options.file);
  if (!file) return errno;
  if (options.locked != nullptr) flock(file.get(), LOCK_EX | LOCK_NB);
  int failure = write_all(file.get(), bytes);
  // NFS tells of a full disk only at a sync, or when a descriptor is closed.
  if (failure == 0 && (options.syncs ? fdatasync(file.get()) : close(dup(file.get()))) != 0)
    failure = errno;
  if (failure == 0 && renameat(directory, temp_path.c_str(), directory, path.c_str()) != 0)
    failure = errno;
  if (failure != 0) unlinkat(directory, temp_path.c_str(), 0);
  if (failure == 0 && options.locked != nullptr) *options.locked = std::move(file);
  return failure;
}

Descriptor open_pidfd(int pid) {
  // Old headers lack this number, which is the same on every architecture.
  constexpr long pidfd_open_call = 434;
  return Descriptor(static_cast<int>(syscall(pidfd_open_call, pid, 0)));
}

std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace gwatt::os
