// The outcome of one of the doctor's checks: a status, its cause and evidence, and a fix.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gwatt::doctor {

/// The statuses are in order of rising severity.
enum class CheckStatus : std::uint8_t { skip, ok, warn, fail };

std::string_view name_of(CheckStatus status);

/// Every text may quote untrusted input. In `fix`, that input is quoted for a shell.
struct CheckVerdict {
  CheckStatus status = CheckStatus::skip;
  std::string cause;  ///< This is one sentence. For `ok` and `skip` it is the whole message.
  std::string evidence = {};
  std::string fix = {};  ///< Each line is a command, or advice that starts with `#`.
};

inline CheckVerdict ok(std::string words) { return {CheckStatus::ok, std::move(words)}; }
inline CheckVerdict skip(std::string words) { return {CheckStatus::skip, std::move(words)}; }

/// Returns the most severe status, with the texts of all verdicts that have that status or are
/// warnings. Returns `otherwise` if there are no verdicts.
CheckVerdict merge_verdicts(const std::vector<CheckVerdict>& verdicts, CheckVerdict otherwise);

}  // namespace gwatt::doctor
