#include "features/run/sudo_caller.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <climits>
#include <memory>

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

std::optional<SudoCaller> SudoCaller::find() {
  const std::optional<unsigned> uid = os::uid_of_sudo_caller();
  if (!uid || *uid == 0) return std::nullopt;
  const passwd* const entry = getpwuid(*uid);
  const gid_t gid = text::parse_integer<unsigned>(os::get_env("SUDO_GID").value_or(""))
                        .value_or(entry != nullptr ? entry->pw_gid : *uid);
  SudoCaller user{*uid, gid, {gid}, {}};
  if (entry == nullptr) return user;
  const std::string name = entry->pw_name;
  user.variables = {"USER=" + name, "LOGNAME=" + name, std::string("HOME=") + entry->pw_dir};
  int count = NGROUPS_MAX;
  user.groups.resize(NGROUPS_MAX, gid);
  user.groups.resize(getgrouplist(name.c_str(), gid, user.groups.data(), &count) < 0
                         ? 1
                         : static_cast<std::size_t>(count));
  return user;
}

bool SudoCaller::switch_to() const {
  if (setgroups(groups.size(), groups.data()) == 0 && setgid(gid) == 0 && setuid(uid) == 0)
    return true;
  os::write_all(STDERR_FILENO, "gwatt: cannot run the command as the user who called sudo\n");
  return false;
}

void with_euid_of(const std::optional<SudoCaller>& user, const std::function<void()>& action) {
  if (!user || seteuid(user->uid) != 0) return action();
  const std::unique_ptr<const SudoCaller, void (*)(const SudoCaller*)> back_to_root(
      &*user, [](const SudoCaller*) { std::ignore = seteuid(0); });
  action();
}

}  // namespace gwatt::app
