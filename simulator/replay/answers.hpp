// Answers an NVML call from the dump. The types of its arguments decide how, so a new getter with
// numbers as inputs and numbers or structs as outputs needs no code here.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <type_traits>

#include "dump.hpp"

namespace gwatt::replay {

using nvml::Handle;
using nvml::Status;

template <class Argument>
concept Output = std::is_pointer_v<Argument> && !std::is_same_v<Argument, Handle> &&
                 !std::is_same_v<Argument, const char*>;

/// What an argument adds to the call's name in the dump. A handle is only a number here.
template <class Argument>
std::string input_of(Argument argument) {
  if constexpr (std::is_same_v<Argument, Handle>) {
    return " " + std::to_string(reinterpret_cast<std::uintptr_t>(argument));
  } else if constexpr (std::is_same_v<Argument, const char*>) {
    return " " + std::string(argument);
  } else if constexpr (requires { argument->version; }) {
    return " " + std::to_string(argument->version);
  } else if constexpr (Output<Argument>) {
    return "";
  } else {
    return " " + std::to_string(argument);
  }
}

template <class... Inputs>
Answer look_up(const char* function, Inputs... inputs) {
  return Dump::instance().find((std::string(function) + ... + input_of(inputs)));
}

/// Never writes beyond the caller's object, whatever the file holds.
template <class Result>
void copy_output(const Answer& recorded, std::size_t index, Result* result) {
  if (index >= recorded.outputs.size()) return;
  const std::string& bytes = recorded.outputs[index];
  // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle is a pointer.
  std::memcpy(static_cast<void*>(result), bytes.data(), std::min(bytes.size(), sizeof(Result)));
}

template <class... Arguments>
Status answer(const char* function, Arguments... arguments) {
  const Answer recorded = look_up(function, arguments...);
  std::size_t index = 0;
  [[maybe_unused]] const auto fill = [&]<class Argument>([[maybe_unused]] Argument argument) {
    if constexpr (Output<Argument>) copy_output(recorded, index++, argument);
  };
  (fill(arguments), ...);
  return recorded.status;
}

// Texts and lists, whose buffers have a size.
Status answer(const char* function, char* buffer, unsigned size);
Status answer(const char* function, Handle device, char* buffer, unsigned size);
Status answer(const char* function, Handle device, unsigned* count, nvml::ProcessV1* entries);
Status answer(const char* function, Handle device, unsigned* count, nvml::ProcessV2* entries);
Status answer(const char* function, Handle device, nvml::ProcessSample* samples, unsigned* count,
              std::uint64_t since_us);

// Requests for several values, which the dump has one by one.
Status answer(const char* function, Handle device, int count, nvml::FieldValue* fields);
Status answer(const char* function, nvml::GpmMetrics* query);

// Calls on objects that the library owns.
Status answer(const char* function, nvml::EventSet* set);
Status answer(const char* function, nvml::EventSet set);
Status answer(const char* function, Handle device, std::uint64_t types, nvml::EventSet set);
Status answer(const char* function, nvml::EventSet set, nvml::EventData* event, unsigned wait_ms);
Status answer(const char* function, nvml::GpmSample* sample);
Status answer(const char* function, nvml::GpmSample sample);
Status answer(const char* function, Handle device, nvml::GpmSample sample);
Status answer(const char* function, Handle device, unsigned instance, nvml::GpmSample sample);

/// Stores a text with its closing NUL, or reports that the buffer is too small.
Status copy_text(const std::string& text, char* buffer, unsigned size);

}  // namespace gwatt::replay
