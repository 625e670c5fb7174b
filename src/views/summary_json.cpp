#include "views/summary_json.hpp"

#include "views/bill_data.hpp"
namespace gwatt::views {
namespace {

using namespace analysis;

std::string shares_json(const energy::Shares& shares) {
  JsonObject object;
  object.add_json("estimate", "true");
  object.add("idle", shares.idle);
  object.add("unattributed", shares.unattributed);
  object.add_json("processes", json_array(shares.processes, [](const energy::ProcessShare& share) {
                    JsonObject process;
                    process.add("pid", share.pid);
                    process.add("user", share.user);
                    process.add("command", share.command);
                    process.add("job", share.job);
                    process.add_bool("own", share.own);
                    process.add("energy", share.energy);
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
  object.add("mem_total", gpu.mem_total);
  object.add("peak_temp", gpu.peak_temp);
  object.add("throttled_time", gpu.throttled_time);
  gpu.shares ? object.add_json("shares", shares_json(*gpu.shares)) : object.add("shares", Value());
}

void add_used(const Summary& summary, const energy::Measurement& part, JsonObject& object) {
  const energy::Total used = summary.used(part);
  object.add("used_energy", used.energy);
  object.add("used_energy_error", used.error);
}

std::string counter_json(const Summary& summary, const CounterSummary& counter) {
  const energy::Measurement& whole = summary.measurement;
  JsonObject object;
  object.add("name", counter.name);
  object.add("total", counter.total);
  object.add("rate", per(counter.total, whole.duration.number().value_or(0)));
  object.add("energy_per_unit", per(summary.used(whole).energy, counter.total));
  for (std::size_t part = 0; part < host_parts.size(); ++part) {
    object.add(std::string(host_parts.at(part)) + "_energy_per_unit",
               per(whole.host.at(part).energy, counter.total));
  }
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
  for (energy::GpuReading& reading : shown.gpus) {
    const std::optional<Place>& place = summary.gpus.at(reading.gpu).place;
    if (place && numbers == Numbers::of_hosts) reading.gpu = place->index;
  }
  auto next = summary.measurement.gpus.begin();
  energy::add_measurement(shown, object, [&](int /*shown*/, JsonObject& own) {
    const GpuSummary& gpu = summary.gpus.at(next++->gpu);
    if (gpu.place && numbers == Numbers::running) own.add("host_gpu", gpu.place->index);
    add_gpu(gpu, own);
  });
}

std::string finding_json(const Finding& finding, const std::optional<Place>& place,
                         Numbers numbers) {
  JsonObject object;
  object.add("id", finding.id);
  object.add("gpu", place && numbers == Numbers::of_hosts ? place->index : finding.gpu);
  if (place) object.add("hostname", place->host);
  object.add("title", finding.title);
  object.add("evidence", finding.evidence);
  object.add("advice", finding.advice);
  return object.finish();
}

std::string whole_json(const Summary& summary, Numbers numbers) {
  JsonObject object;
  object.add("type", std::string("summary"));
  object.add("start", summary.start);
  object.add("hostname", summary.hostname);
  object.add("power_mode", summary.power_mode);
  object.add("command", summary.command);
  object.add("exit_status", summary.exit_status);
  object.add("signal", summary.signal);
  add_gpus(summary, numbers, object);
  add_used(summary, summary.measurement, object);
  object.add("cpu_time", summary.cpu_time);
  object.add("peak_ram_used", summary.peak_ram_used);
  object.add_json("sections", json_array(summary.sections, [&](const SectionSummary& section) {
                    JsonObject own;
                    own.add("name", section.name);
                    own.add("count", section.count);
                    energy::add_measurement(section.measurement, own);
                    add_used(summary, section.measurement, own);
                    return own.finish();
                  }));
  object.add_json("counters", json_array(summary.counters, [&](const CounterSummary& counter) {
                    return counter_json(summary, counter);
                  }));
  object.add_json("runs", json_array(summary.runs, [&](const RunSummary& run) {
                    JsonObject own;
                    own.add("exit_status", run.exit_status);
                    energy::add_measurement(run.measurement, own);
                    add_used(summary, run.measurement, own);
                    return own.finish();
                  }));
  object.add_json("repeat", repeats_json(summary));
  if (summary.subject.present()) add_cluster(summary, object);
  object.add_json("findings", json_array(summary.findings, [&](const Finding& finding) {
                    return finding_json(finding, summary.gpus.at(finding.gpu).place, numbers);
                  }));
  object.add_json("notes", json_array(summary.notes, json_string));
  return object.finish();
}

}  // namespace

std::string summary_json(const Summary& summary) { return whole_json(summary, Numbers::of_hosts); }

std::string page_summary_json(const Summary& summary) {
  return whole_json(summary, Numbers::running);
}

}  // namespace gwatt::views
