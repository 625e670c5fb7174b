// What the exported functions share. No exception may leave them.
#pragma once

#include <exception>
#include <string>

#include "gwatt/gwatt.h"

struct gwatt_text {
  std::string content;
};

namespace gwatt::api {

/// `error` may be null.
void describe(const std::exception& exception, gwatt_error* error);

/// The function's result, or else zero and the exception in `error`.
template <class Function>
auto guarded(gwatt_error* error, const Function& function) -> decltype(function()) {
  try {
    return function();
  } catch (const std::exception& exception) {
    describe(exception, error);
    return decltype(function())();
  }
}

}  // namespace gwatt::api
