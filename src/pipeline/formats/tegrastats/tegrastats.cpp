#include "pipeline/formats/log_reader.hpp"

#include "lib/model/jetson_rails.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"

namespace gwatt::app {
namespace {

using smi::BadCell;

constexpr std::size_t max_line_bytes = 8192;

double number_in(std::string_view digits, std::string_view token) {
  const auto number = text::parse_number(digits);
  // The limit is halved, since the free memory is the difference of two such numbers.
  if (!number || std::abs(*number) > max_reading / 2) {
    throw BadCell(token, "is not as tegrastats writes it. Correct or remove the line");
  }
  return *number;
}

// The date is month first, whatever the locale.
Value read_time(std::string_view words, const Value& previous) {
  words = text::trim(words);
  if (words.starts_with('[') && words.ends_with(']')) words = words.substr(1, words.size() - 2);
  if (words.size() < 10 || words[2] != '-' || words[5] != '-')
    return smi::read_timestamp(words, previous);
  const std::string date(words.substr(0, 10));
  return smi::read_timestamp(
      date.substr(6) + "-" + date.substr(0, 5) + std::string(words.substr(10)), previous);
}

void read_ram(std::string_view token, Host& host) {  // 2257/30536MB
  const std::size_t slash = token.find('/');
  host[HostField::ram_used] = number_in(token.substr(0, slash), token);
  host[HostField::ram_total] =
      number_in(token.substr(slash + 1, token.find('M') - slash - 1), token);
}

void read_cpus(std::string_view token, Host& host) {  // [1%@729,off]
  double online = 0;
  double total = 0;
  for (const std::string_view core : text::split(token.substr(1, token.find(']') - 1), ',')) {
    if (core == "off") continue;
    total += number_in(core.substr(0, core.find('%')), token);
    ++online;
  }
  host[HostField::cpu_count] = online;
  host[HostField::cpu_util] = rounded(total / online, 10);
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
    read_ram(token, host);
  } else if (key == "CPU" && token.starts_with('[')) {
    read_cpus(token, host);
  } else if (key == "GR3D_FREQ" || key == "GR3D") {
    read_load_and_clock(token, gpu[GpuField::gpu_util], gpu[GpuField::gpu_clock]);
  } else if (key == "EMC_FREQ" || key == "EMC") {
    read_load_and_clock(token, gpu[GpuField::mem_bandwidth_util], gpu[GpuField::mem_clock]);
  } else {
    return read_rail(key, token, host);
  }
  return true;
}

Snapshot read_line(std::string_view line, const Value& previous_time) {
  if (line.size() > max_line_bytes)
    throw BadCell(line,
                  "is longer than the limit of 8192 bytes for a line of tegrastats. Remove it");
  Snapshot snapshot;
  const std::size_t start = line.find("RAM ");
  snapshot.time = read_time(line.substr(0, start), previous_time);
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
  return snapshot;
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

class TegrastatsReader : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (const auto raw = lines_->next()) {
      const std::string line = text::with_plain_spaces(*raw);
      if (!is_tegrastats_line(line) && is_shell_noise(line)) continue;
      if (!lines_->line_was_ended() && !ending_.empty() && ending_of(line) != ending_) {
        warn("skipped the last line, which is cut off");
        continue;
      }
      try {
        if (!is_tegrastats_line(line))
          throw BadCell(line, "is not a line of tegrastats. Remove it");
        Snapshot snapshot = read_line(line, time_);
        time_ = snapshot.time;
        ending_ = ending_of(line);
        return Tick{std::move(snapshot)};
      } catch (const BadCell& bad) {
        throw lines_->error(bad.what());
      }
    }
    return std::nullopt;
  }

 private:
  Value time_;
  std::string ending_;
};

}  // namespace

bool is_tegrastats_line(std::string_view line) {
  const std::size_t start = line.find("RAM ");
  if (start == std::string_view::npos) return false;
  const std::string_view size = line.substr(start + 4, line.find(' ', start + 4) - start - 4);
  return size.ends_with("MB") && text::contains(size, "/");
}

std::unique_ptr<LogReader> read_tegrastats(LineReader& lines, Warn warn) {
  return std::make_unique<TegrastatsReader>(lines, std::move(warn));
}

}  // namespace gwatt::app
