#include "os/file.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <memory>
#include <system_error>

namespace gwatt::os {
namespace {

Reason reason_for_errno(int number) {
  if (number == EACCES || number == EPERM) return Reason::no_permission;
  if (number == ENOENT || number == ENOTDIR) return Reason::unsupported;
  return number == ESRCH ? Reason::lost : Reason::error;
}

struct CloseDirectory {
  void operator()(DIR* directory) const { closedir(directory); }
};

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
  std::vector<std::string> names;
  const std::unique_ptr<DIR, CloseDirectory> directory(opendir(path.c_str()));
  if (!directory) return names;
  while (const dirent* entry = readdir(directory.get())) {
    const std::string_view name = entry->d_name;
    if (name != "." && name != "..") names.emplace_back(name);
  }
  std::ranges::sort(names);
  return names;
}

std::optional<std::string> read_link(const std::string& path) {
  std::array<char, PATH_MAX> target{};
  const ssize_t length = readlink(path.c_str(), target.data(), target.size());
  if (length < 0) return std::nullopt;
  return std::string(target.data(), static_cast<std::size_t>(length));
}

bool exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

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

std::string describe_errno(int number) { return std::generic_category().message(number); }

}  // namespace gwatt::os
