// Exports each NVML function that gwatt reads with. No function that changes a setting is here.

#include "answers.hpp"

// The list of functions has only the parameters' types. `F` gets each type with a name.
#define GWATT_EACH(F, ...) __VA_OPT__(GWATT_EACH_1(F, __VA_ARGS__))
#define GWATT_EACH_1(F, type, ...) F(type, a) __VA_OPT__(, GWATT_EACH_2(F, __VA_ARGS__))
#define GWATT_EACH_2(F, type, ...) F(type, b) __VA_OPT__(, GWATT_EACH_3(F, __VA_ARGS__))
#define GWATT_EACH_3(F, type, ...) F(type, c) __VA_OPT__(, GWATT_EACH_4(F, __VA_ARGS__))
#define GWATT_EACH_4(F, type, ...) F(type, d) __VA_OPT__(, GWATT_EACH_5(F, __VA_ARGS__))
#define GWATT_EACH_5(F, type, ...) F(type, e) __VA_OPT__(, GWATT_EACH_6(F, __VA_ARGS__))
#define GWATT_EACH_6(F, type) F(type, f)
#define GWATT_PARAMETER(type, name) type name
#define GWATT_ARGUMENT(type, name) name
#define GWATT_REPLAY(function, ...)                                                          \
  Status function(GWATT_EACH(GWATT_PARAMETER, __VA_ARGS__)) {                                \
    return replay::answer(#function __VA_OPT__(, ) GWATT_EACH(GWATT_ARGUMENT, __VA_ARGS__)); \
  }

namespace gwatt::nvml {

#pragma GCC visibility push(default)
extern "C" {

GWATT_NVML_FUNCTIONS(GWATT_REPLAY)

Status gwattSimDescribeMistake(char* buffer, unsigned size) {
  const std::string& mistake = replay::Dump::instance().mistake();
  if (mistake.empty()) return Status::not_found;
  return replay::copy_text(mistake.substr(0, size - 1), buffer, size);
}

// That this function exists marks gwatt's output as simulated. A dump has no owners, but without an
// answer gwatt would look for another machine's PIDs in this one's /proc.
Status gwattSimDescribeProcess(unsigned /*pid*/, char* user, char* command, unsigned size) {
  replay::copy_text("unknown", user, size);
  return replay::copy_text("(replayed)", command, size);
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace gwatt::nvml
