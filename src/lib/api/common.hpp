// Helpers for the functions that libgwatt exports, from which no exception may escape.
#pragma once

#include <unistd.h>

#include <atomic>
#include <exception>
#include <memory>
#include <string>

#include "gwatt/gwatt.h"
#include "lib/model/generic.hpp"

struct gwatt_text {
  std::string content;
};

namespace gwatt::api {

/// Stores the exception's kind and message in `error`, unless that is null.
void describe(const std::exception& exception, gwatt_error* error);

/// Returns the function's result. If it throws, returns zero and stores the exception in `error`.
template <class Function>
auto catch_errors(gwatt_error* error, const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& exception) {
    describe(exception, error);
    return decltype(function())();
  }
}

/// Keeps a separate instance of an object for each process. An instance that a fork inherited is
/// never touched again, not even to destroy it, since another thread may have been using it.
template <class Object>
class PerProcess : NonCopyable {
 public:
  ~PerProcess() {
    if (exists()) delete owned_.load();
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
