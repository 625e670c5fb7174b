#include "pipeline/hosts/remote_shell.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <csignal>
#include <random>

#include "lib/model/error.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration max_login_time = 20s;
constexpr std::size_t max_ssh_error_bytes = 4096, max_reason_bytes = 200;

// Only the worker's own PID is signalled, since some servers do not give a session its own group.
constexpr std::string_view prelude = R"sh(
ask() { trap 'kill -9 $! 2>/dev/null; exit' TERM; "$@" 2>&1 & wait $!; printf '\n%s %s\n' "$mark" $?; }
worker= last=
trap 'kill $worker 2>/dev/null; eval "$last"' EXIT
trap exit HUP INT PIPE TERM
tools=
for tool in gwatt nvidia-smi; do command -v $tool >/dev/null 2>&1 && tools="$tools $tool"; done
printf '\n%s%s\n' "$mark" "$tools"
)sh";

std::string random_mark() {
  std::random_device random;
  return "gwatt-" + std::to_string(random()) + "-" + std::to_string(random());
}

}  // namespace

// In single quotes, csh acts on `!` and on a line's end, and fish on some backslashes. So printf
// gets all but the plainest bytes in octal.
std::vector<std::string> ssh_command(const std::string& destination, std::string_view script,
                                     const std::vector<std::string>& options) {
  std::string command = "exec sh -c 'eval \"$(printf \"";
  for (const unsigned char byte : script) {
    if (byte < 128 && (std::isalnum(byte) != 0 || byte == ' ' || byte == '/' || byte == '.')) {
      command += static_cast<char>(byte);
    } else {
      command += {'\\', static_cast<char>('0' + byte / 64), static_cast<char>('0' + byte / 8 % 8),
                  static_cast<char>('0' + byte % 8)};
    }
  }
  std::vector<std::string> words{"ssh"};
  // As the master of shared connections, this ssh would take the user's others with it.
  for (const char* const option :
       {"BatchMode=yes", "ConnectTimeout=10", "ControlMaster=no", "ClearAllForwardings=yes",
        "ForwardX11=no", "RemoteCommand=none"}) {
    words.insert(words.end(), {"-o", option});
  }
  append_all(words, options);
  words.insert(words.end(), {"--", destination, command + "\")\"'"});
  return words;
}

std::string shell_words(const std::vector<std::string>& words) {
  return text::join(mapped(words, text::shell_quote), " ");
}

RemoteShell::SshProcess::~SshProcess() {
  if (pid == 0) return;
  kill(-pid, SIGTERM);
  os::reap(pid, 50ms);
}

RemoteShell::RemoteShell(const std::string& destination, const Options& options)
    : stop_(options.stop), mark_(random_mark()) {
  std::vector<std::string> ssh_options{"-T", "-a"};
  if (options.gives_up_on_silence)
    append_all(ssh_options,
               std::array{"-o", "ServerAliveInterval=5", "-o", "ServerAliveCountMax=3"});
  {
    auto [stream, their_stream] = os::socket_pair(SOCK_STREAM);
    auto [errors, their_errors] = os::socket_pair(SOCK_STREAM);
    stream_ = std::move(stream);
    errors_ = std::move(errors);
    pid_t pid = 0;
    if (const int failure = os::spawn_detached(
            pid, ssh_command(destination, "exec sh", ssh_options),
            {{their_stream.get(), 0}, {their_stream.get(), 1}, {their_errors.get(), 2}}, environ)) {
      throw Error(Failure::failed, "cannot start ssh: " + os::describe_errno(failure) +
                                       ". Install OpenSSH's client");
    }
    ssh_.pid = pid;
  }
  send("mark=" + mark_ + "\n" + std::string(remote_path_setting) + std::string(prelude));
  // Start-up files may print anything first.
  const os::Instant deadline = os::Clock::now() + max_login_time;
  while (next_line(deadline)) {
  }
  has_gwatt_ = text::contains(last_words_, "gwatt");
  has_nvidia_smi_ = text::contains(last_words_, "nvidia-smi");
}

// A failure shows as the end of the stream, together with ssh's reason.
void RemoteShell::send(const std::string& script) {
  ::send(stream_.get(), script.data(), script.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
}

void RemoteShell::start(const std::vector<std::string>& words) {
  send("ask " + shell_words(words) + " </dev/null & worker=$!\n");
}

void RemoteShell::at_exit(const std::string& script) {
  send("last=" + text::shell_quote(script) + "\n");
}

RemoteShell::Reply RemoteShell::run(const std::vector<std::string>& words, os::Instant deadline,
                                    std::string_view unwanted) {
  start(words);
  Reply reply;
  while (const std::optional<std::string_view> line = next_line(deadline)) {
    if (!unwanted.empty() && text::contains(*line, unwanted)) continue;
    reply.output.append(*line) += '\n';
    if (reply.output.size() > max_reply_bytes)
      throw Error(Failure::failed, "its reply is past the limit of 16 MiB");
  }
  reply.status = text::parse_integer<int>(text::trim(last_words_)).value_or(1);
  send("worker=\n");
  return reply;
}

std::optional<std::string_view> RemoteShell::next_line(os::Instant deadline) {
  std::size_t end = 0;
  while ((end = unread_.find('\n', searched_)) == std::string::npos) {
    unread_.erase(0, std::exchange(position_, 0));
    searched_ = unread_.size();
    if (unread_.size() > max_reply_bytes)
      throw Error(Failure::failed, "a line of its reply is past the limit of 16 MiB");
    receive(deadline);
  }
  const std::string_view line = std::string_view(unread_).substr(position_, end - position_);
  searched_ = position_ = end + 1;
  if (!line.starts_with(mark_)) return line;
  last_words_ = line.substr(mark_.size());
  return std::nullopt;
}

// Returns false at their end.
bool RemoteShell::read_errors() {
  std::array<char, max_ssh_error_bytes> bytes{};
  const ssize_t size = recv(errors_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size <= 0) return false;
  ssh_errors_.append(bytes.data(), static_cast<std::size_t>(size));
  ssh_errors_.erase(0, ssh_errors_.size() - std::min(ssh_errors_.size(), max_ssh_error_bytes));
  return true;
}

void RemoteShell::receive(os::Instant deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(
      std::min<os::Duration>(deadline - os::Clock::now(), 1h));
  if (left <= 0s) throw Error(Failure::absent, "it does not answer");
  std::array<pollfd, 3> watched{
      {{stream_.get(), POLLIN, 0}, {errors_.get(), POLLIN, 0}, {stop_, POLLIN, 0}}};
  poll(watched.data(), watched.size(), static_cast<int>(left.count()));
  if (watched[2].revents != 0) throw Error(Failure::failed, "it is no longer asked");
  if (watched[1].revents != 0 && !read_errors()) errors_ = {};
  if (watched[0].revents == 0) return;
  std::array<char, 16384> bytes{};
  const ssize_t size = recv(stream_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT);
  if (size <= 0) fail_as_closed();
  unread_.append(bytes.data(), static_cast<std::size_t>(size));
}

void RemoteShell::fail_as_closed() {
  const os::Instant deadline = os::Clock::now() + 200ms;
  while (errors_ && os::Clock::now() < deadline && os::wait_readable(errors_.get(), deadline) &&
         read_errors()) {
  }
  const std::string_view said = text::trim(ssh_errors_);
  std::string reason(
      text::utf8_prefix(text::trim(said.substr(said.rfind('\n') + 1)), max_reason_bytes));
  if (reason.ends_with('.')) reason.pop_back();
  if (text::contains(reason, "Host key verification failed"))
    throw Error(Failure::no_permission, reason + ". Log in once with ssh, which says more");
  if (text::contains(said, "Permission denied (") ||
      text::contains(said, "authentication failures"))
    throw Error(Failure::no_permission,
                reason + ". gwatt needs a key or an agent, as it cannot prompt");
  throw Error(Failure::absent, reason.empty() ? "the connection has ended" : reason);
}

}  // namespace gwatt::app
