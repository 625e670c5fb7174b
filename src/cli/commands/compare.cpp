#include "cli/options.hpp"
#include "features/compare/comparison_views.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct CompareOptions {
  std::optional<std::string> first, second, fail_above;
  bool json = false, markdown = false;
};

int run_compare(const SourceOptions& source, const CompareOptions& options) {
  if (!options.first || !options.second || source.from)
    usage_error("name two summaries or recordings. For example: gwatt compare old.json new.json");
  if (options.first == "-" && options.second == "-")
    usage_error("only one file can be standard input");
  if (options.json && options.markdown) usage_error("give --json or --markdown, not both");
  const auto limit = options.fail_above
                         ? std::optional(parse_percent("--fail-above", *options.fail_above))
                         : std::nullopt;
  const auto read = [&](const std::string& file) {
    SourceOptions own = source;
    own.from = file;
    return RunFigures::read(own);
  };
  // The copy of a pipe takes the place of standard input, so that is read first.
  const bool is_second_first = options.second == "-";
  RunFigures first = read(is_second_first ? *options.second : *options.first);
  RunFigures second = read(is_second_first ? *options.first : *options.second);
  if (is_second_first) std::swap(first, second);
  const Comparison comparison = compare_runs(std::move(first), std::move(second), limit);
  const int status = comparison.failures.empty() ? 0 : 1;
  if (options.json) return print_result(comparison_json(comparison) + "\n", status);
  return print_result(options.markdown ? comparison_markdown(comparison)
                                       : comparison_text(comparison, detect_display()),
                      status);
}

}  // namespace

Command compare_command() {
  const auto to = std::make_shared<CompareOptions>();
  return {
      "compare",
      "A B",
      "Two runs side by side, and whether the second is worse",
      "Each is a summary in JSON, a recording or a log.",
      {{"A", "FILE", &to->first, "The run to compare with"},
       {"B", "FILE", &to->second, "The run to judge"},
       json_option(to->json),
       {"--markdown", "", &to->markdown, "Print it as Markdown"},
       {"--fail-above", "PERCENT", &to->fail_above, "Exit 1 if time or energy is this much worse"}},
      {"gwatt compare old.json new.json --fail-above 5"},
      bind_options(run_compare, to)};
}

}  // namespace gwatt::app
