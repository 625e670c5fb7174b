#include "lib/owners/proc_files.hpp"

#include <pwd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>

#include "lib/text/secrets.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

constexpr std::size_t max_command_size = 16384;

}  // namespace

Value read_uid(const SystemRoot& root, unsigned pid) {
  Value status = root.file(proc_directory(pid) + "/status");
  if (!status.present()) return status;
  const auto ids = text::words(text::line_after(*status.text(), "Uid:").value_or(""));
  return ids.empty() ? Reason::error : Value(std::string(ids.front()));
}

bool has_nvidia_device_open(const SystemRoot& root, unsigned pid) {
  return std::ranges::any_of(
      root.entries(proc_directory(pid) + "/fd"), [&](const std::string& path) {
        const std::string target = root.link(path).value_or("");
        return target.starts_with("/dev/nvidia") || target == "/dev/dxg";  // WSL2 uses /dev/dxg.
      });
}

// Without the kernel's driver the library is a simulator, whose PIDs are from this namespace. A
// copied tree has no /dev to check.
bool nvml_pids_may_be_foreign(const SystemRoot& root) {
  return root.has_own_pids() && (!root.is_real() || root.exists("/proc/driver/nvidia") ||
                                 root.exists("/dev/nvidiactl") || root.exists("/dev/dxg"));
}

// With hidepid, /proc hides other users' processes. Signal 0 has no effect, and still shows whether
// one exists.
bool is_hidden_process(unsigned pid) {
  const auto target = static_cast<pid_t>(pid);
  return target > 0 && kill(target, 0) != 0 && errno == EPERM;
}

Value read_command(const SystemRoot& root, unsigned pid, const std::string& short_name) {
  std::string line = root.file(proc_directory(pid) + "/cmdline", max_command_size).text_or("");
  line.erase(line.find_last_not_of(std::string_view("\0 ", 2)) + 1);
  if (line.empty()) return short_name;  // A process that is exiting has no command line.
  const std::vector<std::string_view> words = text::split(line, '\0');
  return text::join(text::without_secrets(std::vector<std::string>(words.begin(), words.end())),
                    " ");
}

std::string read_user_name(const SystemRoot& root, const std::string& uid) {
  if (!root.is_real()) {
    const std::string accounts = root.file("/etc/passwd", 1U << 24U).text_or("");
    for (const std::string_view line : text::split(accounts, '\n')) {
      const std::vector<std::string_view> parts = text::split(line, ':');
      if (parts.size() > 2 && parts[2] == uid) return std::string(parts[0]);
    }
    return uid;
  }
  passwd account{};
  passwd* found = nullptr;
  std::string storage(16384, '\0');
  if (const auto id = text::parse_integer<uid_t>(uid)) {
    getpwuid_r(*id, &account, storage.data(), storage.size(), &found);
  }
  return found != nullptr ? found->pw_name : uid;
}

std::string read_user_name(unsigned uid) {
  return read_user_name(SystemRoot(), std::to_string(uid));
}

Value read_variable(const SystemRoot& root, unsigned pid, std::string_view name) {
  const Value environment = root.file(proc_directory(pid) + "/environ", 1U << 20U);
  if (!environment.present()) return environment.reason().value_or(Reason::error);
  for (const std::string_view entry : text::split(*environment.text(), '\0')) {
    if (entry.starts_with(name) && entry.substr(name.size()).starts_with('='))
      return std::string(entry.substr(name.size() + 1));
  }
  return {};
}

}  // namespace gwatt
