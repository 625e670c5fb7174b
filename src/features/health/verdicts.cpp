#include "features/health/verdicts.hpp"

#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using doctor::CheckResult;

constexpr std::size_t id_column = 6, message_column = 28, max_verdict_lines = 20;

Line heading(const CheckResult& result) {
  constexpr std::array tones{Tone::faint, Tone::good, Tone::warning, Tone::alarm};
  const doctor::CheckStatus status = result.verdict.status;
  return Line(name_of(status), tones.at(static_cast<std::size_t>(status)))
      .pad_to(id_column)
      .add(result.id, status >= doctor::CheckStatus::warn ? Tone::strong : Tone::plain);
}

std::string paragraph(Line start, std::size_t indent, const std::string& words, Tone tone,
                      const Display& display) {
  return render(wrapped_lines(words, tone, display, max_verdict_lines, indent, std::move(start)),
                display);
}

std::string problem(const CheckResult& result, const Display& display) {
  const doctor::CheckVerdict& verdict = result.verdict;
  return "\n" + heading(result).render(display) +
         paragraph({}, id_column, verdict.cause, Tone::strong, display) +
         paragraph({}, id_column, verdict.evidence, Tone::plain, display) +
         steps_text(verdict.fix, id_column + 2, display);
}

}  // namespace

std::string steps_text(const std::string& steps, std::size_t indent, const Display& display) {
  std::string lines;
  for (const std::string_view step : text::split(steps, '\n')) {
    const Tone tone = step.starts_with('#') ? Tone::faint : Tone::accent;
    if (!step.empty()) lines += render_uncut({Line().pad_to(indent).add(step, tone)}, display);
  }
  return lines;
}

std::string verdicts_text(const std::vector<CheckResult>& results, bool simulated,
                          bool shows_skipped, const Display& display) {
  std::string passing, problems;
  std::array<std::size_t, 4> counts{};
  for (const CheckResult& result : results) {
    const doctor::CheckStatus status = result.verdict.status;
    ++counts.at(static_cast<std::size_t>(status));
    if (status >= doctor::CheckStatus::warn) {
      problems += problem(result, display);
    } else if (status == doctor::CheckStatus::ok || shows_skipped) {
      passing += paragraph(heading(result), message_column, result.verdict.cause,
                           status == doctor::CheckStatus::ok ? Tone::plain : Tone::faint, display);
    }
  }
  const auto [skipped, passed, warned, failed] = counts;
  std::string summary = warned + failed == 0 ? "Nothing is wrong: "
                                             : std::to_string(failed) + " failed, " +
                                                   text::counted(warned, "warning") + ", ";
  summary += std::to_string(passed) + " passed, " + std::to_string(skipped) +
             (shows_skipped ? " skipped." : " skipped (--all says why).");
  if (failed > 1) summary += " Mend them from the top.";
  if (simulated) summary += " The GPUs are simulated.";
  return passing + problems + "\n" + paragraph({}, 0, summary, Tone::plain, display);
}

}  // namespace gwatt::app
