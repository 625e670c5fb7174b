#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::doctor {

/// The gravest last.
enum class Status : std::uint8_t { skip, ok, warn, fail };

std::string_view name_of(Status status);

/// All of it may quote others' text. That in `fix` is quoted for a shell.
struct Verdict {
  Status status = Status::skip;
  std::string cause;  ///< A sentence; for `ok` and `skip`, all that there is to say.
  std::string evidence = {};
  std::string fix = {};  ///< Commands, a line each, with `#` before advice.
};

inline Verdict ok(std::string words) { return {Status::ok, std::move(words)}; }
inline Verdict skip(std::string words) { return {Status::skip, std::move(words)}; }

/// The gravest status, with all that was said at that level or as a warning; `otherwise` for none.
Verdict merged(const std::vector<Verdict>& verdicts, Verdict otherwise);

}  // namespace gwatt::doctor
