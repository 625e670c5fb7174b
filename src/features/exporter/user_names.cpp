#include "features/exporter/user_names.hpp"

#include <mutex>

#include <unistd.h>

#include "lib/os/environment.hpp"
#include "lib/owners/proc_files.hpp"

namespace gwatt::app {

struct UserNames::Answers {
  std::mutex mutex;
  std::map<uid_t, std::string> names;
};

UserNames::UserNames() : answers_(std::make_shared<Answers>()) {}

std::map<uid_t, std::string> UserNames::of(const metrics::AllJobMetrics& jobs) {
  std::unique_lock lock(answers_->mutex);
  for (const metrics::JobMetrics& job : jobs.jobs) {
    if (!answers_->names.try_emplace(job.user, std::to_string(job.user)).second) continue;
    errands_.post([answers = answers_, user = job.user] {
      std::string name = read_user_name(user);
      const std::lock_guard answering(answers->mutex);
      answers->names[user] = std::move(name);
    });
  }
  lock.unlock();
  errands_.wait(os::Clock::now() + std::chrono::seconds(1));
  lock.lock();
  return answers_->names;
}

std::string own_user_name() {
  const std::string name = os::get_env("USER").value_or("");
  return name.empty() ? read_user_name(getuid()) : name;
}

}  // namespace gwatt::app
