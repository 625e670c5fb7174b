// Looks up the names of users without hanging on a directory server.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "lib/metrics/jobs.hpp"
#include "lib/os/blocking_call_pool.hpp"

namespace gwatt::app {

/// Caches the names of jobs' owners. A directory server may never answer, so it is asked once for
/// each user.
class UserNames {
 public:
  /// Waits up to a second for new users. A user without a name gets the UID as a name.
  std::map<uid_t, std::string> of(const metrics::AllJobMetrics& jobs);

 private:
  struct NameCache {
    std::mutex mutex;
    std::map<uid_t, std::string> names;
  };

  std::shared_ptr<NameCache> cache_ = std::make_shared<NameCache>();
  os::BlockingCallPool lookups_;
};

/// Returns $USER, which saves asking a directory server, or else the name of this user's account.
std::string own_user_name();

}  // namespace gwatt::app
