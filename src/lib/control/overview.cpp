#include "lib/control/overview.hpp"

#include <future>

#include "lib/control/guard_link.hpp"
#include "lib/sources/jetson/board.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {
namespace {

std::optional<double> pinned_jetson_clock(const SystemRoot& root) {
  const std::string devfreq = jetson::find_board(root).devfreq;
  const Value floor = root.number(devfreq + "/min_freq");
  if (floor != root.number(devfreq + "/max_freq")) return std::nullopt;
  return scaled(floor, 1, 1e6).number();
}

Overview read_overview(const World& world, const Device& device) {
  Overview overview{device, {}, {}, {}};
  try {
    if (device.id.empty()) throw Error(Failure::absent, "the GPU does not answer");
    for (const JournalFile& file : list_journals(world)) {
      try {
        if (file.device == device.id && !overview.lease) overview.lease = Journal::read(file.path);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): each knob tells of it.
      }
    }
    overview.knobs = GuardLink(world, device.id).describe();
    const bool may_be_leased =
        !overview.knobs.at(static_cast<std::size_t>(Knob::gpu_clock)).choices ||
        (overview.lease && overview.lease->held.contains(Knob::gpu_clock));
    if (device.id == "jetson" && !may_be_leased)
      overview.pinned_clock = pinned_jetson_clock(SystemRoot(world.sysroot));
  } catch (const Error& error) {
    overview.knobs.assign(knobs.size(), {std::nullopt, {}, error.failure(), error.what()});
  }
  return overview;
}

Reason reason_for(Failure failure) {
  if (failure == Failure::usage) return Reason::unsupported;
  return failure == Failure::no_permission ? Reason::no_permission : Reason::error;
}

std::string choices_json(const Choices& choices, const Value& actual) {
  JsonObject object;
  object.add("current", actual);
  object.add("min", choices.least);
  object.add("max", choices.most);
  object.add("cap", choices.cap ? Value(*choices.cap) : Value());
  object.add_json("values", choices.steps.empty()
                                ? "null"
                                : json_array(choices.allowed_steps(), text::format_number));
  return object.finish();
}

std::string lease_json(const Journal& journal) {
  JsonObject object;
  object.add("pid", journal.holder.pid);
  object.add("user", journal.user_name());
  object.add_bool("abandoned", journal.is_abandoned());
  for (const auto& [knob, value] : journal.held) object.add(info_of(knob).name, value);
  return object.finish();
}

std::string overview_json(const Overview& overview) {
  JsonObject object;
  object.add("gpu", overview.device.gpu);
  object.add("name", overview.device.name);
  for (const KnobInfo& info : knobs) {
    const KnobState& state = overview.knobs.at(static_cast<std::size_t>(info.knob));
    state.choices ? object.add_json(info.name, choices_json(*state.choices, state.actual))
                  : object.add(info.name, reason_for(state.failure));
  }
  object.add_json("lease", overview.lease ? lease_json(*overview.lease) : "null");
  object.add_json("pinned_clock",
                  overview.pinned_clock ? text::format_number(*overview.pinned_clock) : "null");
  return object.finish();
}

}  // namespace

// Side by side, since each GPU whose driver hangs costs a whole timeout.
std::vector<Overview> read_overviews(const Settings& settings,
                                     const std::optional<Selection>& selection) {
  const World world = world_of(settings);
  std::vector<std::future<Overview>> pending;
  for (const Device& device : find_devices(settings, selection)) {
    pending.push_back(
        std::async(std::launch::async | std::launch::deferred, read_overview, world, device));
  }
  std::vector<Overview> overviews;
  overviews.reserve(pending.size());
  for (std::future<Overview>& one : pending) overviews.push_back(one.get());
  return overviews;
}

std::string overviews_json(const std::vector<Overview>& overviews, bool is_demo) {
  const bool simulated = overviews.empty() ? is_demo : overviews.front().device.simulated;
  JsonObject object;
  object.add_bool("simulated", simulated);
  object.add_json("gpus", json_array(overviews, overview_json));
  return object.finish();
}

}  // namespace gwatt::control
