#include "features/exporter/own_cost.hpp"

#include <unistd.h>

#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr MetricFamily cpu{"gwatt_exporter_cpu_seconds_total", "counter",
                           "CPU time of the exporter, and of the probe that calls NVIDIA's driver"};
constexpr MetricFamily memory{"gwatt_exporter_resident_memory_bytes", "gauge",
                              "Their resident memory"};

OwnCost::Part part_of(const Value& ticks, const Value& pages) {
  return {scaled(ticks, 1, static_cast<double>(sysconf(_SC_CLK_TCK))).number(),
          scaled(pages, getpagesize()).number()};
}

}  // namespace

OwnCost OwnCost::read() {
  const auto own = parse_stat(os::read_file("/proc/self/stat").text_or(""));
  if (!own) return {};
  OwnCost cost{part_of(own->cpu_ticks, own->resident_pages), {}};
  const std::string children = os::read_file("/proc/thread-self/children").text_or("");
  Value ticks = own->reaped_cpu_ticks;
  Value pages = 0.0;
  for (const std::string_view child : text::words(children)) {
    const auto probe = read_stat(text::parse_integer<unsigned>(child).value_or(0));
    if (!probe) return cost;
    ticks = sum(ticks, probe->cpu_ticks);
    pages = sum(pages, probe->resident_pages);
    cost.probe = part_of(ticks, pages);
  }
  return cost;
}

void OwnCost::write(SampleSet& out) const {
  for (const auto& [name, part] : {std::pair{"exporter", exporter}, {"probe", probe}}) {
    out.add(cpu, Labels().with("process", name), part.cpu_seconds);
    out.add(memory, Labels().with("process", name), part.resident_bytes);
  }
}

}  // namespace gwatt::app
