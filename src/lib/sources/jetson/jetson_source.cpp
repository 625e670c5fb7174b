#include "lib/sources/jetson/jetson_source.hpp"

#include "lib/model/jetson_rails.hpp"
#include "lib/model/throttle.hpp"
#include "lib/sources/jetson/power_modes.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using enum GpuField;

constexpr double hz_per_mhz = 1e6;

Value gpu_name(const Value& model) {
  std::string title = model.text_or("NVIDIA Jetson");
  for (const std::string_view ending : {" Engineering Reference", " Developer Kit"}) {
    if (const std::size_t at = title.find(ending); at != std::string::npos)
      title.erase(at, ending.size());
  }
  return title;
}

Value highest_in(const Value& table) {
  if (!table.present()) return table;
  double highest = 0;
  for (const std::string_view word : text::words(*table.text())) {
    const auto hz = text::parse_integer<std::uint64_t>(word);
    if (!hz) return Reason::error;
    highest = std::max(highest, static_cast<double>(*hz));
  }
  return highest / hz_per_mhz;
}

// Each release has one of these paths. Those under /sys/kernel/debug need root.
Value first_clock(const SystemRoot& root, std::initializer_list<const char*> paths) {
  Value clock;
  for (const char* path : paths) {
    if (!clock.present()) fill_if_absent(clock, unless_zero(root.number(path, hz_per_mhz, 0, 1e5)));
  }
  return clock;
}

// Returns the processes that hold GPU or multimedia buffers on an nvgpu board. This needs root.
Listing<Process> read_nvmap(const SystemRoot& root, bool in_container) {
  const Value table = root.file("/sys/kernel/debug/nvmap/iovmm/clients", std::size_t{1} << 20U);
  if (!table.present()) return {{}, table.reason()};
  if (!table.text()->starts_with("CLIENT")) return {{}, Reason::error};

  std::map<unsigned, std::pair<std::string, double>> names_and_kib;
  for (const std::string_view line : text::split(*table.text(), '\n')) {
    // The columns CLIENT PROCESS PID SIZE are read from the right, since a name may have spaces.
    const std::vector<std::string_view> words = text::words(line);
    if (words.size() < 4 || !words.back().ends_with('K')) continue;
    const auto id = text::parse_integer<unsigned>(words[words.size() - 2]);
    const auto kib =
        text::parse_integer<std::uint64_t>(words.back().substr(0, words.back().size() - 1));
    if (!id || *id == 0 || !kib) continue;
    auto& [command, total] = names_and_kib[*id];
    command = text::join({words.begin() + 1, words.end() - 2}, " ");
    total += static_cast<double>(*kib);
  }
  Listing<Process> listing{{}, std::nullopt};
  for (const auto& [id, client] : names_and_kib) {
    if (client.second == 0) continue;
    Process& process = listing.items.emplace_back();
    process[ProcessField::pid] = id;
    process[ProcessField::mem_used] = std::round(client.second / 1024);
    process[ProcessField::command] = client.first;
    if (in_container)
      process[ProcessField::user] = Reason::no_permission;  // The PID is the host's.
  }
  return listing;
}

bool is_integrated(const Gpu& listed) {
  const std::string title = listed[name].text_or("");
  return std::ranges::any_of(std::array{"nvgpu", "Tegra", "Orin", "Thor"},
                             [&](const char* word) { return text::contains(title, word); });
}

void fill_from_nvml(Gpu& own, const Gpu& nvml_gpu, bool nvgpu) {
  if (!own[power].present() && nvml_gpu[power].present()) own[power_scope] = nvml_gpu[power_scope];
  for (const GpuField field : all_fields<GpuField>()) {
    // With nvgpu, NVML provides only names, and its failures say nothing about the GPU.
    if (!nvgpu || nvml_gpu[field].present()) fill_if_absent(own[field], nvml_gpu[field]);
  }
  if (nvgpu) return;
  own[state] = nvml_gpu[state];
  own.processes = nvml_gpu.processes;
  own.mig = nvml_gpu.mig;
}

}  // namespace

void JetsonSource::sample(const Query& query, Snapshot& snapshot) {
  if (rescan_.due(os::Clock::now())) rediscover();
  if (board_.is_jetson()) {
    snapshot.host.rails = read_rails(query);
    read_host(query, snapshot.host);
    if (query.engine_fields.has(EngineField::name))
      snapshot.host.engines = read_engines(query.engine_fields);
  }
  if (board_.devfreq.empty()) {
    if (nvml_) nvml_->sample(query, snapshot);
    return;
  }
  Gpu own = read_gpu(query);
  jetson::set_gpu_power(own, snapshot.host.rails);
  if (board_.unread_label && own[power_scope].text_or("board") == "board") {
    own[power] = own[power_scope] = *board_.unread_label;  // The unreadable rail may be the GPU's.
  }
  join_nvml(query, std::move(own), snapshot);
}

void JetsonSource::rediscover() {
  const std::string known_gpu = board_.devfreq;
  board_ = jetson::find_board(root_);
  // A GPU that has vanished stays listed, with the reasons for its missing readings.
  if (board_.devfreq.empty()) board_.devfreq = known_gpu;
  if (board_.incomplete) rescan_.retry_soon();
  name_ = gpu_name(board_.model);
  in_container_ = board_.is_jetson() && root_.has_own_pids();
  engines_.reset();
  rails_.clear();
  for (const jetson::RailFiles& files : board_.rails) {
    Rail& rail = rails_.emplace_back();
    rail[RailField::name] = files.label;
    rail[RailField::scope] = std::string(jetson::rail_scope(files.label));
  }
}

std::vector<Rail> JetsonSource::read_rails(const Query& query) const {
  std::vector<Rail> rails = rails_;
  for (std::size_t i = 0; i < rails.size(); ++i) {
    const jetson::RailFiles& files = board_.rails[i];
    const bool wants_all = query.rails || contains(query.named_rails, files.label);
    const bool needed =
        wants_all || query.rail_power ||
        (query.gpu_fields.has(power) && jetson::needed_for_gpu(files.label, rails_)) ||
        (query.host_fields.has(HostField::board_power) &&
         jetson::needed_for_total(files.label, rails_));
    if (!needed) continue;
    Rail& rail = rails[i];
    if (wants_all || files.power.empty()) {
      rail[RailField::voltage] = root_.number(files.millivolts, 1000, 0, 100);
      rail[RailField::current] = root_.number(files.milliamps, 1000, -1, 1000);
    }
    if (!files.power.empty()) {
      rail[RailField::power] = root_.number(files.power, files.power_units_per_watt, 0, 1e4);
    } else if (const auto amps = rail[RailField::current].number()) {
      // An unloaded shunt can read a step below zero.
      rail[RailField::power] = rounded(scaled(rail[RailField::voltage], std::max(*amps, 0.0)), 1e6);
    } else {
      rail[RailField::power] = rail[RailField::current];
    }
  }
  return rails;
}

void JetsonSource::read_host(const Query& query, Host& host) const {
  using enum HostField;
  host[board] = board_.model;
  host[l4t_release] = board_.release;
  if (query.host_fields.has(board_power)) host[board_power] = jetson::total_power(host.rails);
  if (board_.unread_label) fill_if_absent(host[board_power], *board_.unread_label);
  if (query.host_fields.has(power_mode)) host[power_mode] = jetson::read_power_mode(root_);
  if (query.host_fields.has(overcurrent_events)) host[overcurrent_events] = read_overcurrent();
  if (!query.sensors) return;
  for (const jetson::ZoneFile& zone : board_.zones) {
    Sensor& sensor = host.sensors.emplace_back();
    sensor[SensorField::name] = zone.name;
    sensor[SensorField::temp] = read_zone(zone);
  }
}

std::vector<Engine> JetsonSource::read_engines(const FieldSet<EngineField>& wanted) {
  if (!engines_) engines_ = jetson::find_engines(root_);
  return mapped(*engines_, [&](const jetson::EngineFiles& files) {
    return jetson::read_engine(root_, files, wanted);
  });
}

Value JetsonSource::read_overcurrent() const {
  Value total = board_.overcurrent_counters.empty() ? Value() : Value(0.0);
  for (const std::string& counter : board_.overcurrent_counters)
    total = sum(total, root_.number(counter));
  return total;
}

// A block that is powered off reads -256 degrees on older kernels, and has no data on newer ones.
Value JetsonSource::read_zone(const jetson::ZoneFile& zone) const {
  const Value degrees = root_.number(zone.path, 1000, -256, 250);
  const bool gated = degrees.number() == -256.0 || degrees.reason() == Reason::pending;
  return gated ? Reason::asleep : range_checked(degrees, -100, 250);
}

Gpu JetsonSource::read_gpu(const Query& query) {
  const FieldSet<GpuField>& wanted = query.gpu_fields;
  Gpu out;
  out[gpu] = 0.0;
  out[name] = name_;
  out[vendor] = std::string("nvidia");
  out[compute_capability] = board_.compute_capability;
  out[mem_scope] = std::string("shared");
  out.set_state(GpuState::ok);
  if (wanted.has(gpu_util) && board_.nvgpu) {
    out[gpu_util] = root_.number(board_.devfreq + "/device/load", 10, 0, 100);
  }
  read_clocks(wanted, out);
  const auto* const zone = find_by(board_.zones, "gpu", &jetson::ZoneFile::name);
  if (wanted.has(temp) && zone != nullptr) out[temp] = read_zone(*zone);
  if (wanted.has(fan_speed) && !board_.fan_pwm.empty()) {
    out[fan_speed] = root_.pwm_percent(board_.fan_pwm);
  }
  if (wanted.has(fan_rpm) && !board_.fan_rpm.empty()) out[fan_rpm] = root_.number(board_.fan_rpm);
  if (wanted.has(throttle)) out[throttle] = read_throttle();
  if (query.process_fields.has(ProcessField::pid) && board_.nvgpu) {
    out.processes = read_nvmap(root_, in_container_);
  }
  return out;
}

void JetsonSource::read_clocks(const FieldSet<GpuField>& wanted, Gpu& out) const {
  for (const auto& [field, file] : {std::pair{gpu_clock, "/cur_freq"},
                                    {gpu_clock_floor, "/min_freq"},
                                    {gpu_clock_cap, "/max_freq"}}) {
    if (wanted.has(field)) out[field] = root_.number(board_.devfreq + file, hz_per_mhz, 0, 1e5);
  }
  if (wanted.has(gpu_clock_max)) {
    out[gpu_clock_max] = highest_in(root_.text(board_.devfreq + "/available_frequencies"));
  }
  if (wanted.has(mem_clock)) {
    out[mem_clock] = first_clock(
        root_,
        {"/sys/class/devfreq/bwmgr/cur_freq", "/sys/kernel/debug/bpmp/debug/clk/emc/rate",
         "/sys/kernel/debug/clk/emc/clk_rate", "/sys/kernel/debug/clk/override.emc/clk_rate"});
  }
  if (wanted.has(mem_clock_max)) {
    out[mem_clock_max] = highest_in(root_.text("/sys/class/devfreq/bwmgr/available_frequencies"));
    fill_if_absent(out[mem_clock_max],
                   first_clock(root_, {"/sys/kernel/debug/bpmp/debug/clk/emc/max_rate",
                                       "/sys/kernel/debug/tegra_bwmgr/emc_max_rate"}));
  }
  if (wanted.has(mem_clock_cap)) {
    out[mem_clock_cap] = first_clock(
        root_, {"/sys/kernel/nvpmodel_emc_cap/emc_iso_cap", "/sys/class/devfreq/bwmgr/max_freq",
                "/sys/kernel/nvpmodel_clk_cap/emc"});
  }
}

Value JetsonSource::read_throttle() {
  const Value cooling = board_.cooling_state.empty() ? Value() : root_.number(board_.cooling_state);
  const std::optional<double> events = read_overcurrent().number();
  const std::optional<double> before = std::exchange(overcurrent_before_, events);
  if (before && events > before) {
    return throttle_value(hw_slowdown_bit | (cooling.number() > 0.0 ? sw_thermal_bit : 0));
  }
  return cooling.present() ? throttle_value(cooling.number() > 0.0 ? sw_thermal_bit : 0) : cooling;
}

void JetsonSource::join_nvml(const Query& query, Gpu own, Snapshot& snapshot) {
  if (nvml_) {
    Query all = query;
    all.gpus.reset();
    nvml_->sample(all, snapshot);
  }
  std::vector<Gpu>& gpus = snapshot.gpus;
  auto nvml_gpu = std::ranges::find_if(gpus, is_integrated);
  // On Thor, NVML always lists this GPU, even when it cannot report its name.
  if (nvml_gpu == gpus.end() && gpus.size() == 1 && !board_.nvgpu && !gpus.front()[uuid].present())
    nvml_gpu = gpus.begin();
  const int nvml_index = nvml_gpu != gpus.end() ? nvml_gpu->index() : static_cast<int>(gpus.size());
  if (nvml_gpu != gpus.end()) {
    fill_from_nvml(own, *nvml_gpu, board_.nvgpu);
    gpus.erase(nvml_gpu);
  }
  const auto renumbered = [&](int index) {
    if (index == nvml_index) return 0;
    return index < nvml_index ? index + 1 : index;
  };
  for (Gpu& other : gpus) other[gpu] = renumbered(other.index());
  for (XidEvent& event : snapshot.events) event.gpu = renumbered(event.gpu);
  if (board_.nvgpu) fill_if_absent(own[driver], std::string("nvgpu"));
  gpus.insert(gpus.begin(), std::move(own));
}

}  // namespace gwatt
