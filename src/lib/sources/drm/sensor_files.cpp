#include "lib/sources/drm/sensor_files.hpp"

#include <sys/socket.h>

#include "lib/model/error.hpp"
#include "lib/model/packet.hpp"
#include "lib/sources/attribute_file.hpp"

namespace gwatt::drm {

bool SensorFiles::is_stuck() {
  char byte = 0;
  if (stuck_ && recv(stuck_->socket(), &byte, 1, MSG_DONTWAIT) >= 0) stuck_.reset();
  return stuck_ != nullptr;
}

bool SensorFiles::sample(const std::string& kind, os::Duration timeout,
                         const std::function<void()>& action) {
  constexpr std::size_t max_kinds = 8;
  if (is_stuck()) return false;
  if (paths_by_kind_.size() > max_kinds) paths_by_kind_.clear();
  timeout_ = timeout;
  std::vector<std::string>& paths = paths_by_kind_[kind];
  fetch(std::exchange(paths, {}));
  current_paths_ = &paths;
  if (!stuck_) action();
  current_paths_ = nullptr;
  fetched_.clear();
  return !stuck_;
}

Value SensorFiles::read(const std::string& path) {
  if (stuck_) return Reason::stalled;
  if (current_paths_ == nullptr) return read_attribute(path);
  if (current_paths_->size() < max_attributes_per_request && !contains(*current_paths_, path))
    current_paths_->push_back(path);
  if (!fetched_.contains(path)) fetch({path});
  return stuck_ ? Reason::stalled : fetched_.at(path);
}

// A helper that has been killed is replaced. If none can be started, the files are read in this
// thread despite the risk of a hang.
void SensorFiles::fetch(const std::vector<std::string>& paths) {
  for (int attempt = 0; attempt < 2 && !paths.empty(); ++attempt) {
    if (fetch_through_helper(paths)) return;
    helper_->process.reset();
  }
  for (const std::string& path : paths) fetched_[path] = read_attribute(path);
}

bool SensorFiles::fetch_through_helper(const std::vector<std::string>& paths) {
  std::unique_ptr<os::HelperProcess>& process = helper_->process;
  try {
    if (!process || !process->ours()) {
      process = std::make_unique<os::HelperProcess>(
          helper_->find_program(), std::vector<std::string>{"--files"}, helper_->environment);
    }
  } catch (const Error&) {
    return false;
  }
  PacketWriter request;
  for (const std::string& path : paths) request.put(Value(path));
  const int socket = process->socket();
  if (send(socket, request.bytes().data(), request.bytes().size(), MSG_NOSIGNAL) < 0) return false;
  if (!os::wait_readable(socket, os::Clock::now() + timeout_)) {
    stuck_ = std::move(process);
    return true;
  }
  std::string& buffer = helper_->buffer;
  buffer.resize(std::max(buffer.size(), paths.size() * (attribute_size + 16)));
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (size <= 0) return false;
  PacketReader answer({buffer.data(), static_cast<std::size_t>(size)});
  for (const std::string& path : paths) fetched_[path] = answer.take_value();
  return true;
}

}  // namespace gwatt::drm
