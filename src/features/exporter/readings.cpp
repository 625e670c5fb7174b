#include "features/exporter/readings.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr MetricFamily host_info{series::host_info, "gauge", "What the host is; always 1"};
constexpr MetricFamily simulated{series::simulated, "gauge", "1 if the GPUs are simulated, else 0"};
constexpr MetricFamily gpu_info{series::gpu_info, "gauge", "What the GPU is; always 1"};
constexpr MetricFamily gpu_state{series::gpu_state, "gauge", "1 for the state that the GPU is in"};
constexpr MetricFamily perf_state{series::perf_state, "gauge",
                                  "Performance state, from 0 (fastest) to 15"};
constexpr MetricFamily process_list{series::process_list, "gauge",
                                    "1 if all of its processes could be listed, 0 if some"};
constexpr MetricFamily mig_info{series::mig_info, "gauge", "What the MIG instance is; always 1"};

template <class Field>
Labels with_info(Labels labels, const Record<Field>& record) {
  for (const Field field : all_fields<Field>()) {
    if (is_info_label(field)) labels = labels.with_value(info_of(field).name, record[field]);
  }
  return labels;
}

// Each CPU socket may have a part of the same name.
std::string unique_name(const Value& name, std::map<std::string, int>& uses) {
  const std::string given = name.text_or("unnamed");
  const int use = ++uses[given];
  return use == 1 ? given : given + " #" + std::to_string(use);
}

void add_host(const Snapshot& snapshot, SampleSet& out) {
  const Labels identity =
      Labels().with_value(label::hostname, snapshot.hostname).with("version", GWATT_VERSION);
  out.add(host_info, with_info(identity, snapshot.host), 1);
  out.add(simulated, {}, snapshot.simulated ? 1 : 0);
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
  out.add(gpu_info, with_info(labels, gpu), 1);
  out.add_fields(gpu, labels);
  const std::string present_state = gpu[GpuField::state].text_or("ok");
  for (const std::string_view state : gpu_state_names) {
    out.add(gpu_state, labels.with("state", state), state == present_state ? 1 : 0);
  }
  if (const std::string state = gpu[GpuField::perf_state].text_or(""); state.starts_with('P')) {
    out.add(perf_state, labels, text::parse_number(state.substr(1)));
  }
  if (const std::string* const listed = gpu[GpuField::process_list].text()) {
    out.add(process_list, labels, *listed == "complete" ? 1 : 0);
  }
  for (const MigInstance& instance : gpu.mig.items) {
    const Labels own = labels.with_value("mig", instance[MigField::mig])
                           .with_value("mig_uuid", instance[MigField::uuid]);
    out.add(mig_info, with_info(own, instance), 1);
    out.add_fields(instance, own);
  }
}

}  // namespace

void add_readings(const Snapshot& snapshot, SampleSet& out) {
  add_host(snapshot, out);
  for (const Gpu& gpu : snapshot.gpus) add_gpu(gpu, out);
}

}  // namespace gwatt::app
