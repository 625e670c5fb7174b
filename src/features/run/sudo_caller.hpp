// The user who started gwatt through sudo, as whom its commands run.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace gwatt::app {

struct SudoCaller {
  uid_t uid;
  gid_t gid;
  std::vector<gid_t> groups;
  std::vector<std::string> variables;  ///< These NAME=VALUE entries give the name and the home.

  /// Returns nothing unless this process is root's and another user called sudo.
  static std::optional<SudoCaller> find();

  /// Makes this process the user's for good. It may be called between fork and exec.
  [[nodiscard]] bool switch_to() const;
};

/// Calls `action` with the user, if there is one, as the effective one, who so owns any new files.
void with_euid_of(const std::optional<SudoCaller>& user, const std::function<void()>& action);

}  // namespace gwatt::app
