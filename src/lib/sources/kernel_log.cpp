#include "lib/sources/kernel_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

// A record looks like `4,1234,5678901,-;TEXT`. The third number is microseconds since boot.
std::optional<health::KernelMessage> parse_record(std::string_view line) {
  const std::size_t end = line.find(';');
  if (end == std::string_view::npos) return std::nullopt;
  std::optional<health::KernelMessage> message = health::parse_kernel_message(line.substr(end + 1));
  if (!message) return std::nullopt;
  const std::vector<std::string_view> header = text::split(line.substr(0, end), ',');
  const auto microseconds = header.size() > 2 ? text::parse_number(header[2]) : std::nullopt;
  if (!microseconds) return std::nullopt;
  message->time = *microseconds / 1e6;
  return message;
}

}  // namespace

KernelLog::KernelLog(const SystemRoot& root) : root_(root) {
  const int file = open(root.path_of("/dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) failure_ = errno == ENOENT ? Reason::unsupported : Reason::no_permission;
  file_ = os::Descriptor(file);
}

// The log's clock stands still while the machine sleeps, as the monotonic clock does.
double KernelLog::boot_time() const {
  const std::string uptime = root_.is_real() ? "" : root_.text("/proc/uptime").text_or("");
  return os::unix_time() - text::parse_number(uptime.substr(0, uptime.find(' ')))
                               .value_or(os::to_seconds(os::Clock::now().time_since_epoch()));
}

std::vector<health::KernelMessage> KernelLog::read_new() {
  // A driver can write faster than this reads. The next call takes the rest.
  constexpr int max_reads = 200'000;
  std::vector<health::KernelMessage> messages;
  std::array<char, 8192> buffer;  // The kernel refuses a buffer that is smaller than the record.
  for (int reads = 0; file_ && reads < max_reads; ++reads) {
    const ssize_t size = read(file_.get(), buffer.data(), buffer.size());
    if (size < 0 && (errno == EPIPE || errno == EINTR)) continue;  // EPIPE: the log has wrapped.
    if (size < 0 && errno != EAGAIN) failure_ = Reason::error;
    if (size <= 0) break;
    unended_line_.append(buffer.data(), static_cast<std::size_t>(size));
    const std::size_t ended = unended_line_.rfind('\n') + 1;
    for (const std::string_view line :
         text::split(std::string_view(unended_line_).substr(0, ended), '\n')) {
      if (auto message = parse_record(line)) messages.push_back(std::move(*message));
    }
    unended_line_.erase(0,
                        ended > 0 ? ended : unended_line_.size() / buffer.size() * buffer.size());
    has_record_ = true;
  }
  // Some containers have /dev/null in its place, and no kernel has an empty log for long.
  if (file_ && failure_ != Reason::error)
    failure_ = has_record_ ? std::nullopt : std::optional(Reason::unsupported);
  const double booted_at = messages.empty() ? 0 : boot_time();
  for (health::KernelMessage& message : messages) message.time += booted_at;
  return messages;
}

}  // namespace gwatt
