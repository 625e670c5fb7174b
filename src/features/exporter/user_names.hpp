#pragma once

#include <map>
#include <memory>
#include <string>

#include "lib/metrics/jobs.hpp"
#include "lib/os/blocking_call_pool.hpp"

namespace gwatt::app {

/// Names the owners of jobs. A directory server may never answer, and is asked once for each.
class UserNames {
 public:
  UserNames();

  /// Waits up to a second for those that are new. One without a name has its number.
  std::map<uid_t, std::string> of(const metrics::AllJobMetrics& jobs);

 private:
  struct Answers;
  std::shared_ptr<Answers> answers_;
  os::BlockingCallPool errands_;
};

/// USER, which saves asking a directory server; without it, the name of the account.
std::string own_user_name();

}  // namespace gwatt::app
