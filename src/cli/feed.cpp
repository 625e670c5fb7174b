#include "cli/feed.hpp"

#include "cli/console.hpp"
#include "model/error.hpp"
#include "os/environment.hpp"
#include "text/strings.hpp"

namespace gwatt::cli {

Feed::Feed(const SourceOptions& options, Query query)
    : settings_(options.settings), query_(std::move(query)) {
  if (options.gpus) selection_.emplace(*options.gpus, os::variable("CUDA_VISIBLE_DEVICES"));
  if (options.from) {
    log_ = open_log(*options.from, [](const std::string& warning) { tell("warning: " + warning); });
    return;
  }
  monitor_.emplace(settings_);
  select_live_gpus();
}

void Feed::select_live_gpus() {
  if (!selection_ || !monitor_) return;
  const Snapshot present = monitor_->sample(selection_->query());
  tell_once(present.notices);
  query_.gpus = selection_->resolve(present.gpus);
}

void Feed::warm_up() {
  if (monitor_) monitor_->warm_up(query_);
}

std::optional<Snapshot> Feed::next() {
  if (monitor_) return monitor_->sample(query_);
  std::optional<Snapshot> snapshot = log_->next();
  if (snapshot) keep_selected(*snapshot);
  return snapshot;
}

Snapshot Feed::latest() {
  if (monitor_) return monitor_->sample(query_);
  Snapshot last;
  while (auto snapshot = log_->next()) last = std::move(*snapshot);
  keep_selected(last);
  return last;
}

void Feed::keep_selected(Snapshot& snapshot) {
  if (selection_ && !query_.gpus) query_.gpus = selection_->resolve(snapshot.gpus);
  std::erase_if(snapshot.gpus, [&](const Gpu& gpu) { return !query_.wants_gpu(gpu.index()); });
}

void Feed::explain(const Snapshot& snapshot) {
  tell_once(snapshot.gpus.empty() ? std::vector{why_no_gpu(snapshot)} : snapshot.notices);
  for (const XidEvent& event : snapshot.events) {
    tell("GPU " + std::to_string(event.gpu) + " raised Xid " + std::to_string(event.xid));
  }
}

void Feed::tell_once(const std::vector<std::string>& messages) {
  for (const std::string& message : messages) {
    if (told_.insert(message).second) tell(message);
  }
}

std::string Feed::why_no_gpu(const Snapshot& snapshot) const {
  if (query_.gpus && query_.gpus->empty()) return "no GPU is visible through CUDA_VISIBLE_DEVICES";
  if (!live()) return "no GPU in this part of the file";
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
