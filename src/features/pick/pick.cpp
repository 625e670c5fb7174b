#include "features/pick/pick.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include "features/lock/restore.hpp"
#include "features/pick/free_gpus.hpp"
#include "features/pick/reservation.hpp"
#include "features/run/launcher.hpp"
#include "lib/control/devices.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/quantities.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

using namespace std::chrono_literals;
using Fit = GpuCandidate::Fit;
using Candidates = std::vector<GpuCandidate>;

constexpr const char* cuda_variable = "CUDA_VISIBLE_DEVICES";
constexpr os::Duration poll_interval = 1s;

GpuRequest demand_of(const SourceOptions& source, const PickPlan& plan) {
  GpuRequest demand;
  demand.count = plan.count;
  demand.free_mib = plan.free_mib;
  std::string list = source.gpus.value_or("");
  if (text::contains(list, "visible")) list += "," + os::get_env(cuda_variable).value_or("");
  for (const std::string_view entry : text::split(list, ','))
    demand.named.emplace_back(text::trim(entry));
  return demand;
}

std::vector<std::string> names_of(const Candidates& candidates) {
  std::vector<std::string> names;
  for (const GpuCandidate& one : candidates) append_all(names, one.names);
  return names;
}

// Finds the GPUs, and reserves them if there is a command.
class Picker {
 public:
  Picker(SourceOptions source, const PickPlan& plan)
      : source_(std::move(source)),
        follows_variable_(!source_.gpus && !source_.from && os::get_env(cuda_variable)),
        reserves_(!plan.command.empty()),
        patience_(plan.seconds_to_wait) {
    if (follows_variable_) source_.gpus = "visible";
    demand_ = demand_of(source_, plan);
    if (source_.from && (reserves_ || patience_)) {
      throw Error(Failure::usage,
                  "a file's GPUs cannot be waited for or run on. Leave out --from, or else --wait, "
                  "--timeout and the command");
    }
  }

  // The probe has ended when this returns. Throws Error.
  Candidates pick();

  // Whether CUDA may number the chosen GPUs in another way than gwatt does.
  [[nodiscard]] bool depends_on_order(const Candidates& chosen) const {
    return !have_uuids(chosen) && (nvidia_gpus_ > 1 || chosen.front().gpu > 0 || source_.gpus);
  }

  std::optional<Reservation> reservation;  // Absent for a file.

 private:
  void look(Origin& origin, bool is_first);
  std::optional<Candidates> choose();
  void mark_leased(const Snapshot& snapshot);
  void mark_reserved();
  void mark_awaited();
  void join_queue();
  [[nodiscard]] std::string wanted() const;
  [[nodiscard]] std::string remedy() const;
  [[nodiscard]] Error shortage(const std::string& message) const;
  void refuse_the_impossible() const;

  SourceOptions source_;
  bool follows_variable_;
  bool reserves_;
  std::optional<double> patience_;
  GpuRequest demand_;
  std::ptrdiff_t nvidia_gpus_ = 0;
  Candidates candidates_;
  std::set<std::string> reserved_;  // Titles of candidates.
  control::ReservationHolders holders_;
};

Candidates Picker::pick() {
  const os::Instant deadline = os::Clock::now() + os::from_seconds(patience_.value_or(0));
  const std::unique_ptr<Origin> origin = open_origin(source_, warn);
  for (bool is_first = true;; is_first = false) {
    look(*origin, is_first);
    if (auto chosen = choose()) return std::move(*chosen);
    refuse_the_impossible();
    const std::string found =
        "need " + wanted() + ", and found " + std::to_string(ranked(candidates_).size());
    if (!patience_) throw shortage(found + ". " + remedy());
    if (os::Clock::now() >= deadline) {
      throw shortage(found + " after " + text::duration(*patience_) +
                     ". Give a longer --timeout, or ask for less");
    }
    join_queue();
    if (is_first) warn_of(shortage("waiting for " + wanted()));
    const os::Instant next = std::min(os::Clock::now() + poll_interval, deadline);
    reserves_ ? std::this_thread::sleep_until(next) : sleep_until(next);
  }
}

void Picker::look(Origin& origin, bool is_first) {
  const Snapshot snapshot = origin.latest(free_gpus_query());
  if (is_first && snapshot.simulated) warn("these GPUs are simulated");
  origin.explain(snapshot);
  if (is_first) warn_of_dead_leases(source_);
  if (origin.is_live() && !reservation) reservation.emplace(snapshot.simulated);
  nvidia_gpus_ = std::ranges::count_if(snapshot.gpus, is_nvidia);
  candidates_ = candidates_in(snapshot, demand_);
  if (origin.is_live()) mark_leased(snapshot);
}

void Picker::mark_leased(const Snapshot& snapshot) {
  const std::map<int, std::string> leases = control::others_leases(source_.settings, snapshot);
  for (GpuCandidate& one : candidates_) {
    if (one.fit == Fit::never || !leases.contains(one.gpu)) continue;
    one.fit = Fit::not_now;
    one.has_room = false;
    one.obstacle = leases.at(one.gpu) + (one.obstacle.empty() ? "" : "; ") + one.obstacle;
  }
}

std::optional<Candidates> Picker::choose() {
  reserved_.clear();
  const os::Descriptor turn =
      reservation && reserves_ ? reservation->await_turn() : os::Descriptor();
  mark_awaited();
  // Only a launch that went without its turn can get in between, and each takes a GPU away.
  for (std::size_t attempt = 0; attempt <= candidates_.size(); ++attempt) {
    mark_reserved();
    Candidates chosen = ranked(candidates_);
    if (chosen.size() < demand_.count) break;
    chosen.resize(demand_.count);
    if (!reservation || !reserves_ || reservation->take(names_of(chosen))) return chosen;
  }
  return std::nullopt;
}

void Picker::mark_reserved() {
  if (!reservation) return;
  holders_ = reservation->holders();
  for (GpuCandidate& one : candidates_) {
    if (one.fit == Fit::never) continue;
    for (const std::string& name : one.names) {
      if (!holders_.contains(name) && !reservation->is_taken(name)) continue;
      one.fit = Fit::not_now;
      one.has_room = false;
      reserved_.insert(one.title);
    }
  }
}

void Picker::mark_awaited() {
  if (!reservation) return;
  const std::map<std::string, unsigned> awaited = reservation->awaited(names_of(candidates_));
  const auto is_awaited = [&](const std::string& name) { return awaited.contains(name); };
  for (GpuCandidate& one : candidates_) {
    const auto name = std::ranges::find_if(one.names, is_awaited);
    if (one.fit > Fit::shared || name == one.names.end()) continue;
    one.fit = Fit::not_now;
    one.has_room = false;
    if (!one.obstacle.empty()) one.obstacle += "; ";
    one.obstacle +=
        "an earlier launch waits for it (PID " + std::to_string(awaited.at(*name)) + ")";
  }
}

void Picker::join_queue() {
  Candidates possible = candidates_;
  std::erase_if(possible, [](const GpuCandidate& one) { return one.fit == Fit::never; });
  if (reservation) reservation->wait_for(names_of(possible));
}

std::string Picker::wanted() const {
  return std::to_string(demand_.count) + (demand_.free_mib ? " " : " free ") +
         (demand_.count == 1 ? "GPU" : "GPUs") +
         (demand_.free_mib ? " with " + text::memory(*demand_.free_mib) + " free" : "") +
         (follows_variable_ ? " in " + std::string(cuda_variable) : "");
}

std::string Picker::remedy() const {
  std::vector<std::string> ways;
  if (!source_.from) ways.emplace_back("add --wait");
  if (std::ranges::any_of(candidates_, &GpuCandidate::has_room))
    ways.emplace_back(demand_.free_mib ? "lower --free" : "share one with --free SIZE");
  if (!ranked(candidates_).empty()) ways.emplace_back("lower -n");
  return ways.empty() ? "The file ends so:" : "You can " + text::join(ways, ", or ");
}

Error Picker::shortage(const std::string& message) const {
  std::vector<std::string> lines;
  for (const GpuCandidate& one : candidates_) {
    std::vector<std::string> parts;
    if (reserved_.contains(one.title)) {
      const auto name = std::ranges::find_if(
          one.names, [&](const std::string& each) { return holders_.contains(each); });
      parts.push_back(name == one.names.end() ? "reserved"
                                              : "reserved by " + holders_.at(*name).describe());
    }
    if (one.fit <= Fit::shared) parts.emplace_back(one.fit == Fit::free ? "free" : "can be shared");
    if (!one.obstacle.empty()) parts.push_back(one.obstacle);
    lines.push_back(one.title + ": " + text::join(parts, "; "));
  }
  return {Failure::absent, message, std::move(lines)};
}

void Picker::refuse_the_impossible() const {
  const std::string widen = follows_variable_ ? "unset that variable" : "name more with --gpu";
  if (candidates_.empty())
    throw shortage("nothing to pick from" + (source_.gpus ? ". You can " + widen : ""));
  if (nvidia_gpus_ == 0) {
    throw shortage("only NVIDIA GPUs go into " + std::string(cuda_variable) +
                   ", and there is none to pick from. Run `gwatt` to see who uses the others");
  }
  const auto possible = static_cast<std::size_t>(std::ranges::count_if(
      candidates_, [](const GpuCandidate& one) { return one.fit != Fit::never; }));
  if (possible >= demand_.count) return;
  throw shortage("need " + wanted() + ", and " +
                 (possible == 0 ? "none" : "only " + std::to_string(possible)) +
                 " could ever do. Ask for less" + (source_.gpus ? ", or " + widen : ""));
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
  std::vector<std::string> titles;
  titles.reserve(chosen.size());
  for (const GpuCandidate& one : chosen)
    titles.push_back(one.title + (one.fit == Fit::shared ? " (shared)" : ""));
  warn("reserved " + text::join(titles, ", "));

  Launcher launcher(settings);
  reservation.export_token();
  launcher.announce_commands_to(reservation.start_keeper());
  const std::string variable = std::string(cuda_variable) + "=" + visible_devices(chosen);
  const int status = launcher.run(program, command, {variable}).status;
  reservation.release();
  launcher.die_of_ctrl_c(status);
  return status;
}

}  // namespace

int pick_gpus(const SourceOptions& source, const PickPlan& plan) {
  Picker picker(source, plan);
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
