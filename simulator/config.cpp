#include "config.hpp"

#include <algorithm>
#include <stdexcept>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sim {
namespace {

using Text = std::string_view;

[[noreturn]] void expect(const std::string& what) { throw std::invalid_argument("needs " + what); }

unsigned whole(Text value, unsigned most) {
  const auto number = text::parse_integer<unsigned>(value);
  if (!number || *number > most) expect("a whole number up to " + std::to_string(most));
  return *number;
}

double seconds(Text value) {
  const auto number = text::parse_number(value);
  if (!number || *number < 0 || *number > 1e9) expect("a number of seconds");
  return *number;
}

double share(Text percent) {
  const auto number = text::parse_number(percent);
  if (!number || *number < 0 || *number > 50) expect("a percentage up to 50");
  return *number / 100;
}

FaultTargets victims(Text value) {
  if (value == "all" || value.empty()) return {true, std::nullopt};
  if (!text::parse_integer<unsigned>(value)) expect("a GPU's index, or all");
  return {false, whole(value, max_gpus - 1)};
}

std::string word(Text value) {
  if (value.empty()) expect("a value after =");
  return std::string(value);
}

bool is_on(Text value) {
  if (!value.empty() && value != "on" && value != "off") expect("on or off");
  return value != "off";
}

void set_pids(Config& config, Text value) {
  for (const Text pid : text::split(value, ':')) config.real_pids.push_back(whole(pid, ~0U));
}

void set_load(Config& config, Text value) {
  config.load_follows_claims = value == "claims";
  if (!config.load_follows_claims) config.steady_load = whole(value, 100);
}

void set_work(Config& config, Text value) {
  std::vector<std::string> names;
  for (const WorkKind& kind : work_kinds) {
    if (kind.name == value) {
      config.work = kind;
      return;
    }
    names.emplace_back(kind.name);
  }
  expect("one of " + text::join(names, ", "));
}

void set_curve(Config& config, Text value) {
  // Every process reads the file, and gwatt-guard does so from another working directory.
  if (!value.starts_with('/')) expect("an absolute path");
  config.machine.gpu = config.curve.emplace(word(value)).fit(config.machine.gpu);
  config.machine.first_gpu = nullptr;
}

void add_defect(Config& config, Text value) {
  const auto* const name = std::ranges::find(defect_names, value);
  if (name == defect_names.end())
    expect("one of " + text::join({defect_names.begin(), defect_names.end()}, ", "));
  config.faults.defects.set(static_cast<std::size_t>(name - defect_names.begin()));
}

struct Option {
  Text key;
  void (*set)(Config&, Text);
};

constexpr auto options = std::to_array<Option>({
    {"gpus", [](Config& c, Text v) { c.machine.gpu_count = whole(v, max_gpus); }},
    {"processes", [](Config& c, Text v) { c.processes = whole(v, 20000); }},
    {"pids", set_pids},
    {"claims", [](Config& c, Text v) { c.claims_file = word(v); }},
    {"load", set_load},
    {"work", set_work},
    {"curve", set_curve},
    {"noise", [](Config& c, Text v) { c.step_noise = share(v); }},
    {"heat", [](Config& c, Text v) { c.heat_drift = share(v); }},
    {"delay", [](Config& c, Text v) { c.switch_delay = seconds(v); }},
    {"driver", [](Config& c, Text v) { c.driver = word(v); }},
    {"at", [](Config& c, Text v) { c.frozen_at = seconds(v); }},
    {"costs", [](Config& c, Text v) { c.costs = is_on(v); }},
    {"serial", [](Config& c, Text v) { c.serial = is_on(v); }},
    {"calls", [](Config& c, Text v) { c.call_log = word(v); }},
    {"lost", [](Config& c, Text v) { c.faults.lost = victims(v); }},
    {"as",
     [](Config& c, Text v) { c.faults.lost_status = c.faults.denied_status = whole(v, 999); }},
    {"hang", [](Config& c, Text v) { c.faults.hang = victims(v); }},
    {"crash", [](Config& c, Text v) { c.faults.crash = victims(v); }},
    {"denied", [](Config& c, Text v) { c.faults.denied = victims(v); }},
    {"xid", [](Config& c, Text v) { c.faults.xid = whole(v, 999); }},
    {"burst", [](Config& c, Text v) { c.faults.xid_repeats = whole(v, 1000000); }},
    {"recovery", [](Config& c, Text v) { c.faults.recovery_action = whole(v, 99); }},
    {"defect", add_defect},
    {"on", [](Config& c, Text v) { c.faults.on = victims(v); }},
    {"init", [](Config& c, Text v) { c.faults.init_status = whole(v, 999); }},
    {"in", [](Config& c, Text v) { c.faults.only_in = word(v); }},
    {"faults", [](Config& c, Text v) { c.faults_file = word(v); }},
    {"after", [](Config& c, Text v) { c.after = seconds(v); }},
    {"for", [](Config& c, Text v) { c.duration = seconds(v); }},
    {"while", [](Config& c, Text v) { c.while_file = word(v); }},
    {"block", [](Config& c, Text v) { c.block_file = word(v); }},
    {"growing", [](Config& c, Text v) { c.growing_lists = is_on(v); }},
    {"charged", [](Config& c, Text v) { c.charged_pid = whole(v, ~0U); }},
    {"module_only", [](Config& c, Text v) { c.module_only = is_on(v); }},
    {"clock_setting", [](Config& c, Text v) { c.reports_clock_setting = is_on(v); }},
    {"cuda", [](Config& c, Text v) { c.has_cuda = is_on(v); }},
    {"unprivileged", [](Config& c, Text v) { c.unprivileged = is_on(v); }},
    {"unified_answers", [](Config& c, Text v) { c.unified_memory_answers = is_on(v); }},
});

const Machine* find_machine(Text key) {
  const auto found = std::ranges::find(machines(), key, &Machine::key);
  return found != machines().end() ? &*found : nullptr;
}

std::string known_words() {
  std::string list = "Machines:";
  for (const Machine& machine : machines()) list.append(" ").append(machine.key);
  list += ". Options:";
  for (const Option& option : options) list.append(" ").append(option.key);
  return list;
}

void apply(Config& config, Text entry) {
  const Text key = entry.substr(0, entry.find('='));
  const auto* option = std::ranges::find(options, key, &Option::key);
  try {
    if (option == options.end()) throw std::invalid_argument("is unknown. " + known_words());
    option->set(config, entry.substr(std::min(key.size() + 1, entry.size())));
  } catch (const std::invalid_argument& config_error) {
    throw std::invalid_argument("GWATT_SIM: '" + std::string(entry.substr(0, 60)) + "' " +
                                config_error.what());
  }
}

}  // namespace

Faults read_faults(const std::string& path) {
  const std::string entries = os::read_file(path).text_or("");
  Config config{};
  for (const Text entry : text::split(entries, ',')) {
    if (const Text content = text::trim(entry); !content.empty()) apply(config, content);
  }
  return config.faults;
}

Config parse_config(std::string_view text) {
  const std::vector<Text> entries = text::split(text, ',');
  Config config{};
  config.machine = *find_machine(is_early_535_library() ? "early535" : "h100");
  for (const Text entry : entries) {
    if (const Machine* machine = find_machine(text::trim(entry))) config.machine = *machine;
  }
  config.driver = config.machine.driver;
  for (const Text entry : entries) {
    const Text content = text::trim(entry);
    if (!content.empty() && find_machine(content) == nullptr) apply(config, content);
  }
  if (config.machine.long_process_entries != is_early_535_library()) {
    throw std::invalid_argument(
        "GWATT_SIM: early535, and no other machine, needs the library in lib/gwatt/535");
  }
  if (config.load_follows_claims) {
    if (config.claims_file.empty())
      throw std::invalid_argument("GWATT_SIM: load=claims needs claims=FILE");
    config.claimed_load = std::make_shared<ClaimedLoad>(config.claims_file);
  }
  const Faults faults =
      config.faults_file.empty() ? config.faults : read_faults(config.faults_file);
  for (const FaultTargets& fault : {faults.lost, faults.hang, faults.crash, faults.denied,
                                    faults.on.one > 0U ? faults.on : FaultTargets()}) {
    if (fault.one >= config.machine.gpu_count) {
      throw std::invalid_argument("GWATT_SIM: a fault names a GPU that the machine lacks. It has " +
                                  std::to_string(config.machine.gpu_count));
    }
  }
  return config;
}

}  // namespace gwatt::sim
