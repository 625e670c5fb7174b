// Keeps a separate instance of an object for each process, across forks.
#pragma once

#include <unistd.h>

#include <atomic>
#include <memory>

#include "lib/model/generic.hpp"

namespace gwatt::api {

/// An instance that a fork inherited is never touched again, not even to destroy it, since another
/// thread may have been using it.
template <class Object>
class PerProcess : NonCopyable {
 public:
  PerProcess() = default;
  ~PerProcess() {
    if (const OwnedObject* const owned = owned_; owned != nullptr && owned->owner == getpid())
      delete owned;
  }

  [[nodiscard]] bool exists() const {
    const OwnedObject* const owned = owned_;
    return owned != nullptr && owned->owner == getpid();
  }

  /// Returns this process's instance, constructing it from `arguments` if there is none yet.
  template <class... Arguments>
  const std::shared_ptr<Object>& get(const Arguments&... arguments) {
    OwnedObject* present = owned_;
    if (present != nullptr && present->owner == getpid()) return present->object;
    auto made = std::make_unique<OwnedObject>(
        OwnedObject{getpid(), std::make_shared<Object>(arguments...)});
    return (owned_.compare_exchange_strong(present, made.get()) ? made.release() : present)->object;
  }

 private:
  struct OwnedObject {
    pid_t owner;
    std::shared_ptr<Object> object;
  };

  std::atomic<OwnedObject*> owned_ = nullptr;
};

}  // namespace gwatt::api
