#include "cli/history_options.hpp"

#include "cli/options.hpp"
#include "features/report/time_argument.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

// A time's units are in lower case, so `10m` is minutes and `10M` a size.
void parse_keep(const std::string& typed, Retention& keep) {
  const std::string_view value = text::trim(typed);
  const std::string problem = "--keep '" + typed + "' is no time of 1s or more, such as 30d, " +
                              "and no size of 64K or more, such as 2G";
  if (text::parse_number(value)) usage_error(problem + ". Give it a unit");
  if (const std::optional<double> seconds = parse_offset(value)) {
    if (*seconds < 1) usage_error(problem);
    keep.seconds = *seconds;
    return;
  }
  try {
    keep.bytes = parse_size("--keep", typed) * bytes_per_mib;
  } catch (const Error&) {
    usage_error(problem);
  }
  if (keep.bytes < 65536) usage_error(problem);
}

}  // namespace

std::vector<Option> HistoryArguments::options() {
  return {{"--history", "DIR", &directory, "Keep a rolling history in this directory"},
          {"--keep", "LIMIT", &keep, "Its time or size, such as 7d or 500M (30d, 2 GB)"}};
}

std::optional<HistoryOptions> HistoryArguments::parsed(const SourceOptions& source) const {
  if (!directory && !keep.empty()) usage_error("--keep goes with --history DIR");
  if (!directory) return std::nullopt;
  if (directory->empty() || directory == "-") usage_error("--history needs a directory's name");
  if (!source.is_this_machine() && !source.from)
    usage_error("a history is of one machine. Run gwatt with --history on each");
  if (const auto path = os::real_path(*directory);
      path && path == os::real_path(source.from.value_or("")))
    usage_error("--history names what --from reads. Name another directory");
  HistoryOptions options{*directory};
  for (const std::string& typed : keep) parse_keep(typed, options.keep);
  return options;
}

}  // namespace gwatt::app
