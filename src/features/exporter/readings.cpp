#include "features/exporter/readings.hpp"

#include <unistd.h>

#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr MetricFamily cpu_time_family{
    "gwatt_exporter_cpu_seconds_total", "counter",
    "CPU time of the exporter, and of the probe that calls NVIDIA's driver"};
constexpr MetricFamily memory_family{"gwatt_exporter_resident_memory_bytes", "gauge",
                                     "Their resident memory"};

template <class Field>
Labels with_info(Labels labels, const Record<Field>& record) {
  for (const Field field : all_fields<Field>()) {
    if (is_info_label(field)) labels = labels.with_value(info_of(field).name, record[field]);
  }
  return labels;
}

// Repeated names are numbered, since each CPU socket may have a rail or sensor of the same name.
std::string unique_name(const Value& name, std::map<std::string, int>& uses) {
  const std::string given = name.text_or("unnamed");
  const int use = ++uses[given];
  return use == 1 ? given : given + " #" + std::to_string(use);
}

void add_host(const Snapshot& snapshot, SampleSet& out) {
  const Labels identity =
      Labels().with_value(label::hostname, snapshot.hostname).with("version", GWATT_VERSION);
  out.add({series::host_info, "gauge", "What the host is; always 1"},
          with_info(identity, snapshot.host), 1);
  out.add({series::simulated, "gauge", "1 if the GPUs are simulated, else 0"}, {},
          snapshot.simulated ? 1 : 0);
  out.add_fields(snapshot.host, {});
  std::map<std::string, int> uses;
  for (const Rail& rail : snapshot.host.rails) {
    out.add_fields(rail, Labels()
                             .with("rail", unique_name(rail[RailField::name], uses))
                             .with_value("scope", rail[RailField::scope]));
  }
  uses.clear();
  for (const Sensor& sensor : snapshot.host.sensors) {
    out.add_fields(sensor, Labels().with("sensor", unique_name(sensor[SensorField::name], uses)));
  }
}

void add_gpu(const Gpu& gpu, SampleSet& out) {
  const Labels labels = labels_of(gpu);
  out.add({series::gpu_info, "gauge", "What the GPU is; always 1"}, with_info(labels, gpu), 1);
  out.add_fields(gpu, labels);
  const std::string present_state = gpu[GpuField::state].text_or("ok");
  for (const std::string_view state : gpu_state_names) {
    out.add({series::gpu_state, "gauge", "1 for the state that the GPU is in"},
            labels.with("state", state), state == present_state ? 1 : 0);
  }
  if (gpu[GpuField::health].present()) {
    out.add({series::gpu_health, "gauge", "The verdict of `gwatt health`; always 1"},
            labels.with_value("status", gpu[GpuField::health])
                .with_value("action", gpu[GpuField::health_action])
                .with_value("reason", gpu[GpuField::health_reason]),
            1);
  }
  if (const std::string state = gpu[GpuField::perf_state].text_or(""); state.starts_with('P')) {
    out.add({series::perf_state, "gauge", "Performance state, from 0 (fastest) to 15"}, labels,
            text::parse_number(state.substr(1)));
  }
  if (const std::string* const listed = gpu[GpuField::process_list].text()) {
    out.add({series::process_list, "gauge", "1 if all of its processes could be listed, 0 if some"},
            labels, *listed == "complete" ? 1 : 0);
  }
  if (gpu.allocations.missing != Reason::unsupported) {
    out.add({series::allocation_list, "gauge", "1 if the scheduler has told who has it, else 0"},
            labels, gpu.allocations.missing ? 0 : 1);
  }
  for (const MigInstance& instance : gpu.mig.items) {
    const Labels own = labels.with_value("mig", instance[MigField::mig])
                           .with_value("mig_uuid", instance[MigField::uuid]);
    out.add({series::mig_info, "gauge", "What the MIG instance is; always 1"},
            with_info(own, instance), 1);
    out.add_fields(instance, own);
  }
}

}  // namespace

void add_readings(const Snapshot& snapshot, SampleSet& out) {
  add_host(snapshot, out);
  for (const Gpu& gpu : snapshot.gpus) add_gpu(gpu, out);
}

SampleSet read_resource_usage() {
  SampleSet out;
  const auto add = [&](std::string_view process, const Value& ticks, const Value& pages) {
    const Labels labels = Labels().with("process", process);
    out.add(cpu_time_family, labels,
            scaled(ticks, 1, static_cast<double>(sysconf(_SC_CLK_TCK))).number());
    out.add(memory_family, labels, scaled(pages, getpagesize()).number());
  };
  const auto own = parse_stat(os::read_file("/proc/self/stat").text_or(""));
  if (!own) return out;
  add("exporter", own->cpu_ticks, own->resident_pages);
  const std::string children = os::read_file("/proc/thread-self/children").text_or("");
  Value ticks = own->reaped_cpu_ticks;
  std::optional<Value> pages;
  for (const std::string_view child : text::words(children)) {
    const auto probe = read_stat(text::parse_integer<unsigned>(child).value_or(0));
    if (!probe) break;
    ticks = sum(ticks, probe->cpu_ticks);
    pages = sum(pages.value_or(0.0), probe->resident_pages);
  }
  if (pages) add("probe", ticks, *pages);
  return out;
}

}  // namespace gwatt::app
