#include "features/exporter/user_names.hpp"

#include <unistd.h>

#include "lib/os/environment.hpp"
#include "lib/owners/proc_files.hpp"

namespace gwatt::app {

std::map<uid_t, std::string> UserNames::of(const metrics::AllJobMetrics& jobs) {
  std::unique_lock lock(cache_->mutex);
  for (const metrics::JobMetrics& job : jobs.jobs) {
    if (!cache_->names.try_emplace(job.user, std::to_string(job.user)).second) continue;
    lookups_.post([cache = cache_, user = job.user] {
      std::string name = read_user_name(user);
      const std::lock_guard cache_lock(cache->mutex);
      cache->names[user] = std::move(name);
    });
  }
  lock.unlock();
  lookups_.wait(os::Clock::now() + std::chrono::seconds(1));
  lock.lock();
  return cache_->names;
}

std::string own_user_name() {
  const std::string name = os::get_env("USER").value_or("");
  return name.empty() ? read_user_name(getuid()) : name;
}

}  // namespace gwatt::app
