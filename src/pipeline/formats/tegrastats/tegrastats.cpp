// Reads the log of a Jetson's tegrastats, of any release: one snapshot a line.

#include "lib/model/jetson_engines.hpp"
#include "lib/model/jetson_rails.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::logs {
namespace {

constexpr std::size_t max_tegrastats_bytes = 8192;
constexpr double max_clock_mhz = 1e5;

double number_in(std::string_view digits, std::string_view token) {
  const auto number = text::parse_number(digits);
  // The limit is halved, since the free memory is the difference of two such numbers.
  if (!number || std::abs(*number) > max_reading / 2) {
    throw BadCell(token, "is not as tegrastats writes it. Correct or remove the line");
  }
  return *number;
}

Value clock_in(std::string_view digits) {
  return unless_zero(range_checked(text::parse_number(digits).value_or(NAN), 0, max_clock_mhz));
}

// The time of tegrastats itself has its month first, whatever the locale. Scripts put times of
// their own before the line, which count if they can be read, since they are often finer.
LogTime read_line_time(std::string_view words, LogClock& clock) {
  constexpr std::string_view punctuation = " \t[]\",;|:-";
  constexpr std::size_t own_length = 19;
  const auto trimmed = [&](std::string_view text) {
    text = text.substr(0, text.find_last_not_of(punctuation) + 1);
    return text.substr(std::min(text.find_first_not_of(punctuation), text.size()));
  };
  words = trimmed(words);
  if (words.find_first_of("0123456789") == std::string_view::npos) return {};
  const std::string own(words.substr(words.size() - std::min(words.size(), own_length)));
  if (own.size() < own_length || own[2] != '-' || own[5] != '-') {
    const std::optional<LogTime> time = clock.read_line(words);
    return time ? *time : clock.read(words);
  }
  const std::string_view before = trimmed(words.substr(0, words.size() - own_length));
  if (const auto time = before.empty() ? std::nullopt : LogClock().read_line(before);
      time && time->date.present())
    return clock.read_line(before).value_or(*time);
  return clock.read(own.substr(6, 4) + "-" + own.substr(0, 5) + own.substr(10));
}

void read_used_and_total(std::string_view token, Value& used, Value& total) {  // 2257/30536MB
  const std::size_t slash = token.find('/');
  used = number_in(token.substr(0, slash), token);
  total = number_in(token.substr(slash + 1, token.find('M') - slash - 1), token);
}

// 14%, 14%@407, 14%@[407,407] or @[314,314,314]. A part that is powered off has the clock 0.
void read_load_and_clock(std::string_view token, Value& load, Value& clock) {
  if (const std::size_t percent = token.find('%'); percent != std::string_view::npos) {
    load = range_checked(number_in(token.substr(0, percent), token), 0, 100);
  }
  const std::size_t at = token.find('@');
  if (at == std::string_view::npos) return;
  std::string_view clocks = token.substr(at + 1);
  if (clocks.starts_with('[')) clocks = clocks.substr(1, clocks.find(']') - 1);
  for (const std::string_view part : text::split(clocks, ',')) {
    clock = std::max(clock.number_or(0), number_in(part, token));
  }
}

void read_cpus(std::string_view token, Host& host) {  // [1%@729,off]
  double online = 0;
  double total = 0;
  host.cores.clear();
  for (const std::string_view part : text::split(token.substr(1, token.find(']') - 1), ',')) {
    Core& core = host.cores.emplace_back();
    core[CoreField::core] = static_cast<double>(host.cores.size() - 1);
    set_powered(core, part != "off");
    if (part == "off") continue;
    const double load = number_in(part.substr(0, part.find('%')), token);
    core[CoreField::util] = range_checked(load, 0, 100);
    if (const std::size_t at = part.find('@'); at != std::string_view::npos)
      core[CoreField::clock] = clock_in(part.substr(at + 1));
    total += load;
    ++online;
  }
  // The oldest releases write one clock for all cores, as in [1%,0%]@102.
  if (const std::size_t end = token.find("]@"); end != std::string_view::npos) {
    for (Core& core : host.cores) {
      if (core[CoreField::util].present()) core[CoreField::clock] = clock_in(token.substr(end + 2));
    }
  }
  host[HostField::cpu_count] = online;
  host[HostField::cpu_util] = rounded(total / online, 10);
}

// An engine is off, 115, 12%, 12%@115, @1600 or @[408,408]. Releases differ much here, so anything
// else costs only this engine's readings.
void read_engine(std::string name, std::string_view token, Host& host) {
  Engine& engine = host.engines.emplace_back();
  engine[EngineField::name] = std::move(name);
  if (token == "off") return set_powered(engine, false);
  Value& load = engine[EngineField::util];
  Value& clock = engine[EngineField::clock];
  try {
    if (token.find_first_of("%@") == std::string_view::npos) clock = number_in(token, token);
    read_load_and_clock(token, load, clock);
    clock = range_checked(clock, 0, max_clock_mhz);
    // A load of 0% without a clock does not tell whether the engine is on.
    if (clock.number() || load.number() > 0.0) set_powered(engine, clock.number() != 0.0);
  } catch (const BadCell&) {
    engine[EngineField::state] = load = clock = Reason::error;
  }
}

void read_sensor(std::string_view token, Host& host, Gpu& gpu) {  // gpu@47.6C, or gpu@47.6C/48.1C
  const std::size_t at = token.find('@');
  const std::string name = jetson::sensor_name(token.substr(0, at));
  const double degrees = number_in(token.substr(at + 1, token.find('C', at) - at - 1), token);
  if (name == "pmic") return;  // This sensor reports a constant.
  Sensor& sensor = host.sensors.emplace_back();
  sensor[SensorField::name] = name;
  sensor[SensorField::temp] = degrees == -256 ? Reason::asleep : Value(degrees);
  if (name == "gpu") gpu[GpuField::temp] = sensor[SensorField::temp];
}

// A rail is 933/933 or 3150mW/2971mW, with one to three numbers. The first is the current power.
bool read_rail(std::string_view label, std::string_view token, Host& host) {
  const bool plain = text::contains(token, "/") &&
                     token.find_first_not_of("0123456789/") == std::string_view::npos;
  if (!plain && !token.ends_with("mW")) return false;
  if (label == "NC") return true;
  Rail& rail = host.rails.emplace_back();
  rail[RailField::name] = std::string(label);
  rail[RailField::scope] = std::string(jetson::rail_scope(label));
  rail[RailField::power] =
      range_checked(number_in(token.substr(0, token.find_first_of("m/")), token) / 1000, 0, 1e4);
  return true;
}

bool read_pair(std::string_view key, std::string_view token, Host& host, Gpu& gpu) {
  if (key == "RAM") {
    read_used_and_total(token, host[HostField::ram_used], host[HostField::ram_total]);
  } else if (key == "SWAP" && token.ends_with("MB") && text::contains(token, "/")) {
    read_used_and_total(token, host[HostField::swap_used], host[HostField::swap_total]);
  } else if (key == "CPU" && token.starts_with('[')) {
    read_cpus(token, host);
  } else if (key == "GR3D_FREQ" || key == "GR3D") {
    read_load_and_clock(token, gpu[GpuField::gpu_util], gpu[GpuField::gpu_clock]);
  } else if (key == "EMC_FREQ" || key == "EMC") {
    read_load_and_clock(token, gpu[GpuField::mem_bandwidth_util], gpu[GpuField::mem_clock]);
  } else if (!read_rail(key, token, host)) {
    std::optional<std::string> engine = jetson::engine_name(key);
    if (engine) read_engine(std::move(*engine), token, host);
    return engine.has_value();
  }
  return true;
}

Tick read_line(std::string_view line, LogClock& clock) {
  if (line.size() > max_tegrastats_bytes)
    throw BadCell(line,
                  "is longer than the limit of 8192 bytes for a line of tegrastats. Remove it");
  Tick tick;
  Snapshot& snapshot = tick.snapshot;
  const std::size_t start = line.find("RAM ");
  set_time(tick, read_line_time(line.substr(0, start), clock));
  if (line.ends_with('"')) line.remove_suffix(1);
  Gpu& gpu = snapshot.gpus.emplace_back();
  const auto words = text::words(line.substr(start));
  for (std::size_t i = 0; i < words.size(); ++i) {
    if (words[i].find('@') > 0 && text::contains(words[i], "@") && words[i].ends_with('C')) {
      read_sensor(words[i], snapshot.host, gpu);
    } else if (i + 1 < words.size() && read_pair(words[i], words[i + 1], snapshot.host, gpu)) {
      ++i;
    }
  }
  gpu[GpuField::gpu] = 0.0;
  gpu[GpuField::name] = std::string("NVIDIA Jetson");
  gpu[GpuField::vendor] = std::string("nvidia");
  gpu[GpuField::mem_scope] = std::string("shared");
  gpu.set_state(GpuState::ok);
  jetson::set_gpu_power(gpu, snapshot.host.rails);
  snapshot.host[HostField::board_power] = jetson::total_power(snapshot.host.rails);
  derive_fields(gpu, snapshot.host);
  return tick;
}

// Returns the last two words without their digits, which are the same in every whole line.
std::string ending_of(std::string_view line) {
  const auto words = text::words(line);
  std::string ending = words.size() > 1
                           ? std::string(words[words.size() - 2]) + " " + std::string(words.back())
                           : "";
  std::erase_if(ending,
                [](char letter) { return letter == '.' || (letter >= '0' && letter <= '9'); });
  return ending;
}

bool is_tegrastats_line(std::string_view line) {
  const std::size_t start = line.find("RAM ");
  if (start == std::string_view::npos) return false;
  const std::string_view size = line.substr(start + 4, line.find(' ', start + 4) - start - 4);
  return size.ends_with("MB") && text::contains(size, "/");
}

class TegrastatsReader final : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (const auto raw = lines_->next()) {
      const std::string line = text::with_plain_spaces(*raw);
      const bool is_whole = is_tegrastats_line(line);
      const bool may_be_cut = is_whole || text::contains(line, "RAM") ||
                              line.find_first_not_of("0123456789-: ") == std::string::npos;
      if (!lines_->line_was_ended() && !ending_.empty() && !line.empty() && may_be_cut &&
          ending_of(line) != ending_) {
        warn("skipped the last line, which is cut off");
      } else if (!is_whole || line.find("MB (lfb") != line.rfind("MB (lfb")) {
        input_->strays.add(line);  // A second start shows that a line was left unfinished.
      } else {
        return read_tick(line);
      }
    }
    if (ending_.empty())
      throw lines_->error("the file has no whole line of tegrastats. Save its whole output");
    return std::nullopt;
  }

 private:
  Tick read_tick(const std::string& line) {
    try {
      Tick tick = read_line(line, clock_);
      if (!tick.snapshot.time.present() && !tick.elapsed)
        set_time(tick, input_->strays.take_date());
      input_->strays.drop_date();
      input_->has_power_column = input_->has_power_column || !tick.snapshot.host.rails.empty();
      ending_ = ending_of(line);
      return tick;
    } catch (const BadCell& bad) {
      throw lines_->error(bad.what());
    }
  }

  LogClock clock_;
  std::string ending_;
};

bool is_tegrastats_start(std::string_view line, const LogOptions& /*options*/) {
  return is_tegrastats_line(text::with_plain_spaces(line));
}

}  // namespace

extern const LogFormat tegrastats_format{is_tegrastats_start, open_reader<TegrastatsReader>,
                                         "run tegrastats with sudo"};

}  // namespace gwatt::app::logs
