#include "features/exporter/workload_series.hpp"

#include "lib/energy/sensor_history.hpp"

namespace gwatt::app {
namespace {

constexpr MetricFamily workload_units{"gwatt_workload_units_total", "counter",
                                      "Tokens, steps, samples or requests that a job has done"};
constexpr MetricFamily workload_rate{"gwatt_workload_units_per_second", "gauge",
                                     "Their rate over the last 30 s of work"};
constexpr MetricFamily workload_energy_each{
    "gwatt_workload_joules_per_unit", "gauge",
    "The job's GPU energy for each of them, over the same time"};
constexpr MetricFamily workload_energy{"gwatt_workload_energy_joules_total", "counter",
                                       "The job's share of its GPUs' energy since gwatt found it"};
constexpr MetricFamily workload_requests{"gwatt_workload_requests", "gauge",
                                         "A server's requests that are running, or in its queue"};
constexpr MetricFamily workload_latency{"gwatt_workload_latency_seconds_total", "counter",
                                        "The sum of a server's latencies"};
constexpr MetricFamily workload_observations{"gwatt_workload_latency_observations_total", "counter",
                                             "The number of latencies in that sum"};

}  // namespace

void WorkloadSeries::add(Tick& tick, double time, std::optional<double> seconds) {
  for (const Gpu& gpu : tick.snapshot.gpus) {
    const Value joules =
        energies_[gpu.index()].add(energy::plausible_power(gpu), gpu[GpuField::energy], seconds);
    if (!jobs_.by_id().empty()) jobs_.add_energy(gpu, energy::PowerSplit(gpu), joules);
  }
  if (!tick.counters) return;
  // A recording's counters have no process of this machine.
  std::erase_if(*tick.counters, [](const JobCounters& job) { return job.root_pid == 0; });
  jobs_.add_counters(std::move(*tick.counters), time);
  std::map<unsigned, Labels> before = std::exchange(labels_, {});
  for (const auto& [id, job] : jobs_.by_id()) {
    labels_.insert(before.extract(job.root_pid));
    const Labels of_process =
        Labels().with("pid", std::to_string(job.root_pid)).with("uid", std::to_string(job.uid));
    Labels& labels = labels_.try_emplace(job.root_pid, of_process).first->second;
    for (const Gpu& gpu : tick.snapshot.gpus) {
      for (const Process& process : gpu.processes.items) {
        if (labels.list().size() > of_process.list().size() ||
            jobs_.job_of(pid_of(process)) != &job)
          continue;
        labels = of_process.with_value(label::user, process[ProcessField::user])
                     .with_value(label::slurm_job, process[ProcessField::job])
                     .with_value(label::pod, process[ProcessField::pod]);
      }
    }
  }
}

void WorkloadSeries::write(SampleSet& out) const {
  for (const auto& [id, job] : jobs_.by_id()) {
    const Labels& of_job = labels_.at(job.root_pid);
    if (job.spent.joules > 0)
      out.add(workload_energy, of_job, rounded(job.spent.joules, 1000).number());
    for (const auto& [name, counter] : job.counters) {
      const Labels labels =
          of_job.with("unit", name).with("source", source_name(job.sources.at(name)));
      out.add(workload_units, labels, counter.total());
      out.add(workload_rate, labels, counter.per_second().number());
      out.add(workload_energy_each, labels, counter.joules_per_unit().number());
    }
    for (const GaugeReading& gauge : job.gauges) {
      if (const auto& observed = gauge.observations) {
        out.add(workload_latency, of_job.with("latency", gauge.name), observed->sum);
        out.add(workload_observations, of_job.with("latency", gauge.name), observed->count);
      } else {
        out.add(workload_requests, of_job.with("state", gauge.name), gauge.value.number());
      }
    }
  }
}

}  // namespace gwatt::app
