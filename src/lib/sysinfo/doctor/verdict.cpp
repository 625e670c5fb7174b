#include "lib/sysinfo/doctor/verdict.hpp"
#include <algorithm>
#include <array>
#include "lib/text/strings.hpp"

namespace gwatt::doctor {

namespace {

void append_new(std::string& all, const std::string& more, std::string_view separator) {
  if (!text::contains(all, more)) all.append(all.empty() ? "" : separator).append(more);
}

}  // namespace

std::string_view name_of(CheckStatus status) {
  return std::array{"skip", "ok", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

CheckVerdict merge_verdicts(const std::vector<CheckVerdict>& verdicts, CheckVerdict otherwise) {
  if (verdicts.empty()) return otherwise;
  CheckVerdict all{std::ranges::max(verdicts, {}, &CheckVerdict::status).status, ""};
  for (const CheckVerdict& one : verdicts) {
    if (one.status < std::min(all.status, CheckStatus::warn)) continue;
    append_new(all.cause, one.cause, " ");
    append_new(all.evidence, one.evidence, " ");
    append_new(all.fix, one.fix, "\n");
  }
  return all;
}

}  // namespace gwatt::doctor
