#include "features/pick/pick.hpp"

#include <map>
#include <thread>

#include "features/lock/restore.hpp"
#include "features/pick/free_gpus.hpp"
#include "features/pick/reservation.hpp"
#include "features/run/launcher.hpp"
#include "lib/control/devices.hpp"
#include "lib/os/environment.hpp"
#include "lib/owners/batch_job.hpp"
#include "lib/text/quantities.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using Candidates = std::vector<GpuCandidate>;

constexpr const char* cuda_variable = "CUDA_VISIBLE_DEVICES";
constexpr os::Duration poll_interval = 1s;

GpuRequest request_of(const SourceOptions& source, const PickPlan& plan) {
  GpuRequest request{plan.count, plan.free_mib, {}, own_batch_job()};
  std::string list = source.gpus.value_or("");
  if (text::contains(list, "visible")) list += "," + os::get_env(cuda_variable).value_or("");
  for (const std::string_view entry : text::split(list, ','))
    request.named.emplace_back(text::trim(entry));
  return request;
}

std::vector<std::string> names_of(const Candidates& candidates) {
  std::vector<std::string> names;
  for (const GpuCandidate& one : candidates) append_all(names, one.names);
  return names;
}

// Takes a candidate out of this round, and puts the reason, if any, before its other obstacles.
void set_aside(GpuCandidate& one, const std::string& reason = "") {
  one.fit = GpuCandidate::Fit::not_now;
  one.has_room = false;
  one.obstacle = reason + (reason.empty() || one.obstacle.empty() ? "" : "; ") + one.obstacle;
}

// Finds the GPUs, and reserves them if there is a command.
class GpuPicker {
 public:
  GpuPicker(SourceOptions source, const PickPlan& plan)
      : source_(std::move(source)),
        uses_cuda_variable_(!source_.gpus && source_.is_this_machine() &&
                            os::get_env(cuda_variable)),
        reserves_(!plan.command.empty()),
        timeout_(plan.seconds_to_wait) {
    if (uses_cuda_variable_) source_.gpus = "visible";
    request_ = request_of(source_, plan);
    if (!source_.is_this_machine() && (reserves_ || timeout_)) {
      throw Error(Failure::usage,
                  "a file's GPUs cannot be waited for or run on. Leave out --from, or else --wait, "
                  "--timeout and the command");
    }
  }

  // The probe has ended when this returns. Throws Error.
  Candidates pick();

  // Returns whether CUDA may number the chosen GPUs differently from gwatt.
  [[nodiscard]] bool depends_on_order(const Candidates& chosen) const {
    return !have_uuids(chosen) && (nvidia_gpus_ > 1 || chosen.front().gpu > 0 || source_.gpus);
  }

  std::optional<Reservation> reservation;  // A file's GPUs have none.

 private:
  void read_gpus(Origin& origin, bool is_first);
  std::optional<Candidates> choose();
  void mark_reserved();
  void mark_queued_for();
  [[nodiscard]] std::string describe_request() const;
  [[nodiscard]] std::string advice() const;
  [[nodiscard]] Error shortage_error(const std::string& message) const;
  void check_satisfiable() const;

  // Returns the candidates that fit now or may fit later.
  [[nodiscard]] Candidates possible() const {
    Candidates kept = candidates_;
    std::erase_if(kept,
                  [](const GpuCandidate& one) { return one.fit == GpuCandidate::Fit::never; });
    return kept;
  }

  SourceOptions source_;
  bool uses_cuda_variable_;
  bool reserves_;
  std::optional<double> timeout_;
  GpuRequest request_;
  std::ptrdiff_t nvidia_gpus_ = 0;
  Candidates candidates_;
  std::set<std::string> reserved_;  // These are candidates' titles.
  control::ReservationHolders holders_;
};

Candidates GpuPicker::pick() {
  const os::Instant deadline = os::Clock::now() + os::from_seconds(timeout_.value_or(0));
  const std::unique_ptr<Origin> origin = open_origin(source_, warn);
  for (bool is_first = true;; is_first = false) {
    read_gpus(*origin, is_first);
    if (auto chosen = choose()) {
      for (const GpuCandidate& one : *chosen) {
        if (!one.warning.empty()) warn("warning: " + one.title + " " + one.warning);
      }
      return std::move(*chosen);
    }
    check_satisfiable();
    const std::string found =
        "need " + describe_request() + ", and found " + std::to_string(ranked(candidates_).size());
    if (!timeout_) throw shortage_error(found + ". " + advice());
    if (os::Clock::now() >= deadline) {
      throw shortage_error(found + " after " + text::duration(*timeout_) +
                           ". Give a longer --timeout, or ask for less");
    }
    if (reservation) reservation->join_queue(names_of(possible()));
    if (is_first) warn_of(shortage_error("waiting for " + describe_request()));
    const os::Instant next = std::min(os::Clock::now() + poll_interval, deadline);
    reserves_ ? std::this_thread::sleep_until(next) : sleep_until(next);
  }
}

void GpuPicker::read_gpus(Origin& origin, bool is_first) {
  const Snapshot snapshot = origin.latest(free_gpus_query());
  if (is_first && snapshot.simulated) warn(simulated_words);
  origin.explain(snapshot);
  if (is_first) warn_of_abandoned_leases(source_);
  if (origin.is_live() && !reservation) reservation.emplace(snapshot.simulated);
  nvidia_gpus_ = std::ranges::count_if(snapshot.gpus, is_nvidia);
  candidates_ = candidates_in(snapshot, request_);
  if (!origin.is_live()) return;
  const std::map<int, std::string> leases = control::others_leases(source_.settings, snapshot);
  for (GpuCandidate& one : candidates_) {
    if (one.fit != GpuCandidate::Fit::never && leases.contains(one.gpu))
      set_aside(one, leases.at(one.gpu));
  }
}

std::optional<Candidates> GpuPicker::choose() {
  reserved_.clear();
  const os::Descriptor launch_lock =
      reservation && reserves_ ? reservation->acquire_launch_lock() : os::Descriptor();
  mark_queued_for();
  // Only a launch that gave up on the launch lock can interfere, and each such launch takes a GPU.
  for (std::size_t attempt = 0; attempt <= candidates_.size(); ++attempt) {
    mark_reserved();
    Candidates chosen = ranked(candidates_);
    if (chosen.size() < request_.count) break;
    chosen.resize(request_.count);
    if (!reservation || !reserves_ || reservation->take(names_of(chosen))) return chosen;
  }
  return std::nullopt;
}

void GpuPicker::mark_reserved() {
  if (!reservation) return;
  holders_ = reservation->holders();
  for (GpuCandidate& one : candidates_) {
    if (one.fit == GpuCandidate::Fit::never) continue;
    for (const std::string& name : one.names) {
      if (!holders_.contains(name) && !reservation->is_taken(name)) continue;
      set_aside(one);
      reserved_.insert(one.title);
    }
  }
}

void GpuPicker::mark_queued_for() {
  if (!reservation) return;
  const std::map<std::string, unsigned> earlier_waiters =
      reservation->earlier_waiters(names_of(candidates_));
  const auto is_awaited = [&](const std::string& name) { return earlier_waiters.contains(name); };
  for (GpuCandidate& one : candidates_) {
    const auto name = std::ranges::find_if(one.names, is_awaited);
    if (one.fit > GpuCandidate::Fit::shared || name == one.names.end()) continue;
    set_aside(one);
    if (!one.obstacle.empty()) one.obstacle += "; ";
    one.obstacle +=
        "an earlier launch waits for it (PID " + std::to_string(earlier_waiters.at(*name)) + ")";
  }
}

std::string GpuPicker::describe_request() const {
  return std::to_string(request_.count) + (request_.free_mib ? " " : " free ") +
         (request_.count == 1 ? "GPU" : "GPUs") +
         (request_.free_mib ? " with " + text::memory(*request_.free_mib) + " free" : "") +
         (uses_cuda_variable_ ? " in " + std::string(cuda_variable) : "");
}

std::string GpuPicker::advice() const {
  std::vector<std::string> ways;
  if (source_.is_this_machine()) ways.emplace_back("add --wait");
  if (std::ranges::any_of(candidates_, &GpuCandidate::has_room))
    ways.emplace_back(request_.free_mib ? "lower --free" : "share one with --free SIZE");
  if (!ranked(candidates_).empty()) ways.emplace_back("lower -n");
  return ways.empty() ? "The file ends so:" : "You can " + text::join(ways, ", or ");
}

Error GpuPicker::shortage_error(const std::string& message) const {
  std::vector<std::string> lines;
  for (const GpuCandidate& one : candidates_) {
    std::vector<std::string> parts;
    if (reserved_.contains(one.title)) {
      const auto name = std::ranges::find_if(
          one.names, [&](const std::string& each) { return holders_.contains(each); });
      parts.push_back(name == one.names.end() ? "reserved"
                                              : "reserved by " + holders_.at(*name).describe());
    }
    if (one.fit <= GpuCandidate::Fit::shared)
      parts.emplace_back(one.fit == GpuCandidate::Fit::free ? "free" : "can be shared");
    if (!one.obstacle.empty()) parts.push_back(one.obstacle);
    lines.push_back(one.title + ": " + text::join(parts, "; "));
  }
  return {Failure::absent, message, std::move(lines)};
}

void GpuPicker::check_satisfiable() const {
  const std::string widen = uses_cuda_variable_ ? "unset that variable" : "name more with --gpu";
  if (candidates_.empty())
    throw shortage_error("nothing to pick from" + (source_.gpus ? ". You can " + widen : ""));
  if (nvidia_gpus_ == 0) {
    throw shortage_error(
        "only NVIDIA GPUs go into " + std::string(cuda_variable) +
        ", and there is none to pick from. Run `gwatt` to see who uses the others");
  }
  const std::size_t count = possible().size();
  if (count >= request_.count) return;
  throw shortage_error("need " + describe_request() + ", and " +
                       (count == 0 ? "none" : "only " + std::to_string(count)) + " " +
                       too_small_words + ". Ask for less" + (source_.gpus ? ", or " + widen : ""));
}

std::string program_for_pick(const std::string& name) {
  try {
    return find_program(name);
  } catch (const CannotRun& error) {
    if (!text::parse_integer<unsigned>(name)) throw;
    throw CannotRun(error.status,
                    "command not found: " + name + ". For that many GPUs, give -n " + name);
  }
}

int run_on(const Candidates& chosen, Reservation& reservation, const std::string& program,
           const std::vector<std::string>& command, const MonitorSettings& settings) {
  const auto title = [](const GpuCandidate& one) {
    return one.title + (one.fit == GpuCandidate::Fit::shared ? " (shared)" : "");
  };
  warn("reserved " + text::join(mapped(chosen, title), ", "));

  Launcher launcher(settings);
  reservation.export_token();
  launcher.write_pid_to(reservation.start_holder_process());
  const std::string variable = std::string(cuda_variable) + "=" + visible_devices(chosen);
  const int status = launcher.run(program, command, {variable}).status;
  reservation.release();
  launcher.reraise_ctrl_c(status);
  return status;
}

}  // namespace

int pick_gpus(const SourceOptions& source, const PickPlan& plan) {
  GpuPicker picker(source, plan);
  const std::string program = plan.command.empty() ? "" : program_for_pick(plan.command.front());
  const Candidates chosen = picker.pick();
  if (picker.reservation && !plan.command.empty()) {
    if (picker.depends_on_order(chosen)) setenv("CUDA_DEVICE_ORDER", "PCI_BUS_ID", 1);
    return run_on(chosen, *picker.reservation, program, plan.command, source.settings);
  }
  if (picker.depends_on_order(chosen))
    warn("a UUID is not known, so these are indices. Set CUDA_DEVICE_ORDER=PCI_BUS_ID with them");
  print(visible_devices(chosen) + "\n");
  return 0;
}

}  // namespace gwatt::app
