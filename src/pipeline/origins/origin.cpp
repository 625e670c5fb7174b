#include "pipeline/origins/origin.hpp"

#include <sys/stat.h>

#include "lib/health/xids.hpp"
#include "lib/model/error.hpp"
#include "pipeline/origins/machine_origin.hpp"

namespace gwatt::app {

std::unique_ptr<Origin> open_origin(const SourceOptions& options, Warn warn) {
  if (options.from) return open_file(options, std::move(warn));
  return std::make_unique<MachineOrigin>(options, std::move(warn));
}

std::optional<std::string> SourceOptions::plain_file() const {
  std::string path = from == "-" ? "/dev/stdin" : from.value_or("");
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode)))
    return std::nullopt;
  return path;
}

std::optional<GpuSelection> live_selection(const SourceOptions& options) {
  if (!options.is_this_machine())
    throw Error(Failure::usage, "a file has no settings. Leave out --from");
  if (!options.gpus) return std::nullopt;
  return GpuSelection(*options.gpus);
}

Snapshot Origin::latest(const Query& query) {
  Snapshot last;
  while (std::optional<Tick> tick = next(query)) {
    Snapshot& snapshot = tick->snapshot;
    // A recording has a notice once, however long the notice holds.
    if (snapshot.gpus.empty() && snapshot.notices.empty()) snapshot.notices = last.notices;
    last = std::move(snapshot);
    if (is_live()) break;
  }
  return last;
}

void Origin::explain(const Snapshot& snapshot) {
  const bool had_no_gpu = std::exchange(had_no_gpu_, snapshot.gpus.empty());
  if (!snapshot.gpus.empty()) {
    warn_once(snapshot.notices);
  } else if (is_live() || !had_no_gpu || !snapshot.notices.empty()) {
    warn_once({why_no_gpu(snapshot)});
  }
  for (const XidEvent& event : snapshot.events)
    warn_("GPU " + std::to_string(event.gpu) +
          (event.xid == health::xid_unavailable ? ": " : " raised ") +
          health::xid_title(event.xid));
}

void Origin::warn_once(const std::vector<std::string>& messages) {
  constexpr std::size_t max_remembered = 1000;
  if (warned_of_.size() > max_remembered) warned_of_.clear();
  for (const std::string& message : messages) {
    if (warned_of_.insert(message).second) warn_(message);
  }
}

}  // namespace gwatt::app
