// Checks the kind and the message of an Error.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string_view>

#include "lib/model/error.hpp"

namespace gwatt {

inline testing::AssertionResult is_refused(const std::function<void()>& action, Failure failure,
                                           std::string_view words) {
  try {
    action();
  } catch (const Error& error) {
    const bool has_words = std::string_view(error.what()).find(words) != std::string_view::npos;
    return testing::AssertionResult(error.failure() == failure && has_words)
           << "status " << static_cast<int>(error.failure()) << ": " << error.what();
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

}  // namespace gwatt
