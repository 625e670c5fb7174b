#include "lib/control/permission.hpp"

#include <unistd.h>

#include "lib/monitor/settings.hpp"
#include "lib/os/file.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

constexpr const char* installed_guard = "/usr/local/libexec/gwatt-guard";

// Other characters have a special meaning in sudoers.
bool is_plain(const std::string& text) {
  return text::lower(text).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789/._-") ==
         std::string::npos;
}

}  // namespace

std::string guard_for_sudo() {
  return os::belongs_to_root(installed_guard) ? installed_guard : find_guard();
}

Error sudo_refused_error(const std::string& cause) {
  const std::string guard = guard_for_sudo();
  const std::string message = cause + ". Use `sudo gwatt lock`, which runs the command as you. Or ";
  if (!os::belongs_to_root(guard) || !is_plain(guard)) {
    return {
        Failure::no_permission,
        message + "have a copy of the guard installed that only root can change, and try again:",
        {"sudo install -D -o root -g root -m 755 " + text::shell_quote(guard) + " " +
         installed_guard}};
  }
  const std::string uid = std::to_string(getuid());
  const std::string user = read_user_name(SystemRoot(), uid);
  return {Failure::no_permission,
          message + "have this line added with `visudo -f /etc/sudoers.d/gwatt`:",
          {(is_plain(user) && user != uid ? user : "#" + uid) + " ALL=(root) NOPASSWD: " + guard +
           " \"\""}};
}

Error permission_error(const std::string& cause, bool is_real) {
  return {Failure::no_permission,
          cause + (is_real ? ". Root is refused too: a container needs CAP_SYS_ADMIN, and /sys "
                             "mounted for writing"
                           : ". Run it as root: with --demo, --nvml or --sysroot gwatt does not "
                             "try sudo")};
}

}  // namespace gwatt::control
