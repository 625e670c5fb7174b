// Helpers for the functions that libgwatt exports, from which no exception may escape.
#pragma once

#include <exception>
#include <string>

#include "gwatt/gwatt.h"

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

}  // namespace gwatt::api
