#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

namespace gwatt::api {

/// An object of which each process has its own. One that a fork inherited is never touched again,
/// not even to destroy it: another thread may have been inside it.
template <class Object>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() {
    if (const Held* const held = held_; held != nullptr && held->owner == getpid()) delete held;
  }

  [[nodiscard]] bool exists() const {
    const Held* const held = held_;
    return held != nullptr && held->owner == getpid();
  }

  /// The arguments are the constructor's, should this process have none yet.
  template <class... Arguments>
  const std::shared_ptr<Object>& get(const Arguments&... arguments) {
    Held* present = held_;
    if (present != nullptr && present->owner == getpid()) return present->object;
    auto made = std::make_unique<Held>(Held{getpid(), std::make_shared<Object>(arguments...)});
    return (held_.compare_exchange_strong(present, made.get()) ? made.release() : present)->object;
  }

 private:
  struct Held {
    pid_t owner;
    std::shared_ptr<Object> object;
  };

  std::atomic<Held*> held_ = nullptr;
};

}  // namespace gwatt::api
