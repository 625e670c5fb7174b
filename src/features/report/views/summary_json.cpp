#include "features/report/views/summary_views.hpp"

#include "features/report/views/summary_caveats.hpp"
#include "lib/text/command_name.hpp"

namespace gwatt::app {
namespace {

std::string shares_json(const energy::EnergyShares& shares) {
  JsonObject object;
  object.add_json("estimate", "true");
  object.add("idle", shares.idle);
  object.add("unattributed", shares.unattributed);
  std::array<double, 2> others_and_own{};
  for (const energy::ProcessShare& share : shares.processes)
    others_and_own.at(share.own ? 1 : 0) += share.energy;
  object.add("own", rounded(others_and_own[1], 1e6));
  object.add("others", rounded(others_and_own[0], 1e6));
  object.add_json("processes", json_array(shares.processes, [](const energy::ProcessShare& share) {
                    JsonObject process;
                    process.add("pid", share.pid);
                    process.add("user", share.user);
                    process.add("command", share.command);
                    process.add("name", share.command.present()
                                            ? text::short_command(share.command.text_or(""))
                                            : share.command);
                    process.add("job", share.job);
                    process.add_bool("own", share.own);
                    process.add("energy", share.energy);
                    process.add("idle_energy", share.idle_energy);
                    return process.finish();
                  }));
  object.add_json("jobs", json_array(shares.jobs, [](const auto& share) {
                    JsonObject job;
                    job.add("job", share.first);
                    job.add("energy", rounded(share.second, 1e6));
                    return job.finish();
                  }));
  return object.finish();
}

void add_gpu(const GpuSummary& gpu, JsonObject& object) {
  if (gpu.place) {
    object.add("hostname", gpu.place->host);
    object.add("held_time", gpu.held);
    object.add("idle_energy", gpu.idle_energy);
  }
  object.add("name", gpu.name);
  object.add("uuid", gpu.uuid);
  gpu.used ? object.add_bool("used", *gpu.used) : object.add("used", Value());
  object.add("peak_power", gpu.peak_power);
  object.add("mean_gpu_util", gpu.mean_gpu_util);
  object.add("idle_share", gpu.idle_share);
  object.add("peak_mem_used", gpu.peak_mem_used);
  object.add("device_peak_mem_used", gpu.place ? gpu.peak_mem_used : gpu.device_peak_mem_used);
  object.add("mem_total", gpu.mem_total);
  object.add("peak_temp", gpu.peak_temp);
  object.add("throttled_time", gpu.throttled_time);
  gpu.shares ? object.add_json("shares", shares_json(*gpu.shares)) : object.add("shares", Value());
}

std::string jobs_json(const Summary& summary) {
  std::map<std::string, std::pair<double, double>> gpus_and_joules;
  for (const auto& [index, gpu] : summary.gpus) {
    if (!gpu.shares) continue;
    for (const auto& [job, joules] : gpu.shares->jobs) {
      ++gpus_and_joules[job].first;
      gpus_and_joules[job].second += joules;
    }
  }
  return json_array(gpus_and_joules, [](const auto& entry) {
    JsonObject job;
    job.add("job", entry.first);
    job.add("gpus", entry.second.first);
    job.add("energy", rounded(entry.second.second, 1e6));
    return job.finish();
  });
}

// `workers` divides the counter among them.
void add_per_unit(const CounterSummary& counter, double workers, JsonObject& object) {
  object.add("total", per(counter.total, workers));
  object.add("rate", per(counter.rate, workers));
  object.add("energy_per_unit", scaled(counter.energy.energy, workers));
  object.add("energy_per_unit_error", scaled(counter.energy.error, workers));
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    object.add(std::string(host_parts.at(part)) + "_energy_per_unit",
               scaled(counter.host.at(part).energy, workers));
  }
}

JsonObject counter_object(std::string_view name_key, const CounterSummary& counter) {
  JsonObject object;
  object.add(name_key, counter.name);
  add_per_unit(counter, 1, object);
  object.add_bool("timed", counter.is_timed);
  object.add("workers", unless_zero(counter.workers));
  JsonObject per_worker;
  if (counter.workers > 1) add_per_unit(counter, counter.workers, per_worker);
  object.add_json("per_worker", counter.workers > 1 ? per_worker.finish() : "null");
  return object;
}

std::string counter_json(const RunCounter& counter) {
  JsonObject object = counter_object("name", counter);
  object.add_json("series", json_array(counter.labels, [](const CounterSummary& series) {
                    return counter_object("labels", series).finish();
                  }));
  return object.finish();
}

std::string repeats_json(const Summary& summary) {
  const std::optional<Repeats> repeats = summary.repeats();
  if (!repeats) return "null";
  JsonObject object;
  object.add("count", static_cast<double>(summary.runs.size()));
  const auto add = [&](const std::string& name, const Spread& spread) {
    object.add(name + "_mean", spread.mean);
    object.add(name + "_stdev", spread.stdev);
  };
  add("duration", repeats->duration);
  add("energy", repeats->energy);
  add("used_energy", repeats->used_energy);
  return object.finish();
}

enum class Numbers : std::uint8_t { of_hosts, running };

void add_gpus(const Summary& summary, Numbers numbers, JsonObject& object) {
  energy::Measurement shown = summary.measurement;
  for (energy::GpuEnergy& reading : shown.gpus) {
    const std::optional<GpuLocation>& place = summary.gpus.at(reading.gpu).place;
    if (place && numbers == Numbers::of_hosts) reading.gpu = place->index;
  }
  auto next = summary.measurement.gpus.begin();
  energy::add_measurement(shown, object, [&](int /*shown*/, JsonObject& own) {
    const GpuSummary& gpu = summary.gpus.at(next++->gpu);
    if (gpu.place && numbers == Numbers::running) own.add("host_gpu", gpu.place->index);
    add_gpu(gpu, own);
  });
}

std::string finding_json(const Finding& finding, const Summary& summary, Numbers numbers) {
  const std::optional<GpuLocation>& place = summary.gpus.at(finding.gpu).place;
  JsonObject object;
  object.add("id", finding.id);
  object.add("gpu", place && numbers == Numbers::of_hosts ? place->index : finding.gpu);
  if (place) object.add("hostname", place->host);
  object.add("time", sum(summary.start, finding.offset));
  object.add("time_of_day", time_of_day(summary, finding.offset));
  object.add("offset", summary.has_clock ? rounded(finding.offset, 1e6) : Value());
  object.add("title", finding.title);
  object.add("evidence", finding.evidence);
  object.add("advice", finding.advice);
  return object.finish();
}

std::string whole_json(const Summary& summary, Numbers numbers) {
  JsonObject object;
  object.add("type", std::string("summary"));
  object.add("version", summary_version);
  object.add("start", summary.start);
  object.add("hostname", summary.hostname);
  object.add("power_mode", summary.power_mode);
  object.add("command", summary.command);
  object.add("exit_status", summary.exit_status);
  object.add("signal", summary.signal);
  add_gpus(summary, numbers, object);
  object.add("attribution_label", unless_empty(attribution_label(summary)));
  object.add("partial_energy", summary.partial_energy());
  object.add("mean_gpu_util", summary.mean_gpu_util());
  object.add_json("jobs", jobs_json(summary));
  object.add("cpu_time", summary.cpu_time);
  object.add("peak_ram_used", summary.peak_ram_used);
  object.add_json("sections", json_array(summary.sections, [&](const SectionSummary& section) {
                    JsonObject own;
                    own.add("name", section.name);
                    own.add("count", section.count);
                    energy::add_measurement(section.measurement, own);
                    own.add_json("counters", json_array(section.counters, [](const auto& counter) {
                                   return counter_object("name", counter).finish();
                                 }));
                    return own.finish();
                  }));
  object.add_json("counters", json_array(summary.counters, counter_json));
  object.add_json("runs", json_array(summary.runs, [&](const RunSummary& run) {
                    JsonObject own;
                    own.add("exit_status", run.exit_status);
                    energy::add_measurement(run.measurement, own);
                    return own.finish();
                  }));
  object.add_json("repeat", repeats_json(summary));
  if (summary.subject.present()) add_cluster(summary, object);
  object.add_json("findings", json_array(summary.findings, [&](const Finding& finding) {
                    return finding_json(finding, summary, numbers);
                  }));
  object.add_bool("judged", summary.is_judged());
  object.add_json("caveats", json_array(all_caveats(summary), json_string));
  object.add_json("notes", json_array(summary.notes, json_string));
  return object.finish();
}

}  // namespace

std::string summary_json(const Summary& summary) { return whole_json(summary, Numbers::of_hosts); }

std::string page_summary_json(const Summary& summary) {
  return whole_json(summary, Numbers::running);
}

}  // namespace gwatt::app
