#include "cli/feed.hpp"

#include <utility>

#include <sys/stat.h>
#include "analysis/privacy.hpp"
#include "cli/console.hpp"
#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::cli {

std::optional<std::string> SourceOptions::plain_file() const {
  std::string path = from == "-" ? "/dev/stdin" : from.value_or("");
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return path;
}

std::optional<GpuSelection> live_selection(const SourceOptions& options) {
  if (options.from) throw Error(Failure::usage, "a file has no settings. Leave out --from");
  if (!options.gpus) return std::nullopt;
  return GpuSelection(*options.gpus);
}

Feed::Feed(const SourceOptions& options, Query query, Warn warn)
    : warn_(warn ? std::move(warn) : [](const std::string& message) { tell(message); }),
      settings_(options.settings),
      query_(std::move(query)) {
  if (options.gpus) selection_.emplace(*options.gpus);
  if (options.from) {
    log_ = std::make_unique<LogFile>(
        *options.from, [warn = warn_](const std::string& warning) { warn("warning: " + warning); });
    if (selection_) file_selection_.emplace(*selection_);
    return;
  }
  monitor_.emplace(settings_);
  select_live_gpus();
}

void Feed::select_live_gpus() {
  if (!selection_ || !monitor_) return;
  const GpuSelection& selection = *selection_;
  Monitor& monitor = *monitor_;
  const Snapshot present = monitor.sample(selection.query());
  tell_once(present.notices);
  query_.gpus = monitor.resolve(selection, present);
}

void Feed::warm_up() {
  if (monitor_) monitor_->warm_up(query_);
}

std::optional<Snapshot> Feed::next() {
  if (monitor_) return monitor_->sample(query_);
  constexpr int snapshots_before_warning = 10;
  for (int passed = 1; auto snapshot = log_->next(); ++passed) {
    analysis::mask_secrets(*snapshot);
    if (!file_selection_ || file_selection_->filter(*snapshot)) return snapshot;
    // A pipe may never end.
    const auto mismatch =
        passed == snapshots_before_warning ? file_selection_->unmatched() : std::nullopt;
    if (mismatch) warn_("warning: waiting for a GPU that --gpu names");
    passed = std::min(passed, snapshots_before_warning);
  }
  if (auto mismatch = file_selection_ ? file_selection_->unmatched() : std::nullopt) {
    throw std::move(*mismatch);
  }
  return std::nullopt;
}

Snapshot Feed::sample(Query query) {
  query.gpus = query_.gpus;
  return monitor_ ? monitor_->sample(query) : Snapshot();
}

std::optional<std::vector<int>> Feed::usable_gpus() {
  if (!monitor_ || !os::get_env("CUDA_VISIBLE_DEVICES")) return std::nullopt;
  const GpuSelection visible("visible");
  return monitor_->usable_gpus(visible, monitor_->sample(visible.query()));
}

Snapshot Feed::latest() {
  if (monitor_) return monitor_->sample(query_);
  Snapshot last;
  while (auto snapshot = next()) {
    // A recording has a notice once, however long it holds.
    if (snapshot->gpus.empty() && snapshot->notices.empty()) snapshot->notices = last.notices;
    last = std::move(*snapshot);
  }
  return last;
}

void Feed::explain(const Snapshot& snapshot) {
  const bool was_empty = std::exchange(was_empty_, snapshot.gpus.empty());
  if (!snapshot.gpus.empty()) {
    tell_once(snapshot.notices);
  } else if (live() || !was_empty || !snapshot.notices.empty()) {
    tell_once({why_no_gpu(snapshot)});
  }
  for (const XidEvent& event : snapshot.events) {
    warn_("GPU " + std::to_string(event.gpu) + " raised Xid " + std::to_string(event.xid));
  }
}

void Feed::tell_once(const std::vector<std::string>& messages) {
  constexpr std::size_t most_remembered = 1000;
  if (told_.size() > most_remembered) told_.clear();
  for (const std::string& message : messages) {
    if (told_.insert(message).second) warn_(message);
  }
}

std::string Feed::why_no_gpu(const Snapshot& snapshot) const {
  if (query_.gpus ? query_.gpus->empty() : file_selection_.has_value())
    return "no GPU is visible through CUDA_VISIBLE_DEVICES";
  if (!live()) {
    const std::string notices = text::join(snapshot.notices, ". ");
    return "no GPU in this part of the file" + (notices.empty() ? "" : ". " + notices);
  }
  std::string cause =
      text::join(snapshot.notices.empty() ? snapshot.hints : snapshot.notices, ". ");
  if (cause.empty()) {
    const bool without_nvml =
        !settings_.sysroot.empty() && settings_.nvml.empty() && !settings_.demo;
    cause = without_nvml ? "The system root has none, and NVML is loaded only if --nvml names it"
                         : "No driver lists one";
  }
  const bool simulating = settings_.demo || snapshot.simulated;
  return "no GPU found. " + cause + (simulating ? "." : ". Try --demo to see simulated GPUs.");
}

}  // namespace gwatt::cli
