#include "pipeline/formats/log_reader.hpp"

#include <algorithm>

#include "lib/model/jetson_rails.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/io/ranges.hpp"
#include "pipeline/formats/io/timestamp.hpp"

namespace gwatt::app {
namespace {

using smi::BadCell;
using Words = std::vector<std::string_view>;

constexpr std::size_t longest_line = 8192;
constexpr std::size_t nowhere = std::string_view::npos;

double number_in(std::string_view digits, std::string_view token) {
  const auto number = text::parse_number(digits);
  // Halved, since the free memory is the difference of two.
  if (!number || std::abs(*number) > largest_number / 2) {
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
  if (const std::size_t percent = token.find('%'); percent != nowhere) {
    load = range_checked(number_in(token.substr(0, percent), token), 0, 100);
  }
  const std::size_t at = token.find('@');
  if (at == nowhere) return;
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
  if (name == "pmic") return;  // A constant.
  Sensor& sensor = host.sensors.emplace_back();
  sensor[SensorField::name] = name;
  sensor[SensorField::temp] = degrees == -256 ? Reason::asleep : Value(degrees);
  if (name == "gpu") gpu[GpuField::temp] = sensor[SensorField::temp];
}

// 933/933, 3150mW/2971mW, or one or three of those. Only the first is of this moment.
bool read_rail(std::string_view label, std::string_view token, Host& host) {
  const bool plain =
      text::contains(token, "/") && token.find_first_not_of("0123456789/") == nowhere;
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
  if (line.size() > longest_line)
    throw BadCell(line,
                  "is longer than the limit of 8192 bytes for a line of tegrastats. Remove it");
  Snapshot snapshot;
  const std::size_t start = line.find("RAM ");
  snapshot.time = read_time(line.substr(0, start), previous_time);
  Gpu& gpu = snapshot.gpus.emplace_back();
  const Words words = text::words(line.substr(start));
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

// The last word without its digits, which is the same in every whole line of a log.
std::string ending_of(std::string_view line) {
  const Words words = text::words(line);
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
      const bool whole = lines_->line_was_ended() || ending_.empty() || ending_of(line) == ending_;
      if (!whole) {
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
  if (start == nowhere) return false;
  const std::string_view size = line.substr(start + 4, line.find(' ', start + 4) - start - 4);
  return size.ends_with("MB") && text::contains(size, "/");
}

std::unique_ptr<LogReader> read_tegrastats(LineReader& lines, Warn warn) {
  return std::make_unique<TegrastatsReader>(lines, std::move(warn));
}

}  // namespace gwatt::app
