#include "features/table/rows.hpp"

#include "lib/text/strings.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

Line labelled(std::string_view label, const std::string& value) {
  return Line(label, Tone::faint).add(" ").add(value);
}

std::vector<Line> host_items(const Host& host) {
  const auto fixed = [&](HostField field, int decimals, double divisor = 1) {
    return text::format_fixed(host[field].number_or(0) / divisor, decimals);
  };
  using enum HostField;
  std::vector<Line> items;
  if (host[cpu_util].present()) items.push_back(labelled("CPU", fixed(cpu_util, 0) + "%"));
  if (host[load_15].present()) {
    items.push_back(
        labelled("load", fixed(load_1, 2) + " " + fixed(load_5, 2) + " " + fixed(load_15, 2)));
    if (host[cpu_count].present()) {
      const std::string_view noun = host[cpu_count].number() == 1.0 ? " CPU" : " CPUs";
      items.back().add(" on " + fixed(cpu_count, 0) + std::string(noun), Tone::faint);
    }
  }
  if (host[ram_used].present()) {
    items.push_back(labelled("RAM", fixed(ram_used, 1, 1024))
                        .add("/" + fixed(ram_total, 1, 1024) + " GiB", Tone::faint));
  }
  for (const auto& [field, label] :
       {std::pair{cpu_power, "CPU power"}, {board_power, "board power"}}) {
    if (host[field].present()) items.push_back(labelled(label, fixed(field, 1) + " W"));
  }
  return items;
}

std::vector<Line> board_items(const Host& host) {
  using enum HostField;
  std::vector<Line> items;
  for (const auto& [field, label] : {std::pair{l4t_release, "L4T"}, {power_mode, "power mode"}}) {
    if (const std::string* words = host[field].text()) items.push_back(labelled(label, *words));
  }
  if (const double events = host[overcurrent_events].number_or(0); events > 0) {
    items.emplace_back("over-current events " + text::format_number(events), Tone::warning);
  }
  return items;
}

template <class Field>
std::vector<Line> reading_items(const std::vector<Record<Field>>& records, Field reading,
                                int decimals, std::string_view unit) {
  std::vector<Line> items;
  for (const Record<Field>& record : records) {
    if (const auto number = record[reading].number()) {
      items.push_back(labelled(record[Field::name].text_or(""),
                               text::format_fixed(*number, decimals).append(unit)));
    }
  }
  return items;
}

}  // namespace

std::vector<Line> version_items(const Snapshot& snapshot) {
  std::vector<Line> items;
  for (const auto& [field, label] :
       {std::pair{GpuField::driver, "driver"}, {GpuField::cuda_version, "CUDA"}}) {
    std::vector<std::string> versions;
    for (const Gpu& gpu : snapshot.gpus) {
      const std::string* const version = gpu[field].text();
      if (version != nullptr && !contains(versions, *version)) versions.push_back(*version);
    }
    if (!versions.empty()) items.push_back(labelled(label, text::join(versions, ", ")));
  }
  return items;
}

std::vector<Line> title_rows(const Snapshot& snapshot, const Display& display) {
  std::vector<Line> items, lines;
  if (const auto time = snapshot.time.number()) items.emplace_back(local_time(*time));
  if (const std::string* host = snapshot.hostname.text()) items.emplace_back(*host, Tone::strong);
  append_all(items, version_items(snapshot));
  if (snapshot.simulated) items.emplace_back("(simulated)", Tone::warning);
  flow(items, display, lines);
  return lines;
}

std::vector<Line> host_rows(const Host& host, const Display& display) {
  std::vector<Line> lines;
  flow(host_items(host), display, lines);
  flow(board_items(host), display, lines);
  // A CPU's power meters are summed above, so only a Jetson's rails are listed.
  if (!host.sensors.empty())
    flow(reading_items(host.rails, RailField::power, 2, " W"), display, lines);
  flow(reading_items(host.sensors, SensorField::temp, 0, display.pick("°C", "C")), display, lines);
  return lines;
}

}  // namespace gwatt::app
