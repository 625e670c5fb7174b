#include "features/report/views/summary_views.hpp"

#include "features/report/views/activity_views.hpp"
#include "features/report/views/cost_sentence.hpp"
#include "features/report/views/governor_views.hpp"
#include "features/report/views/summary_caveats.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/strings.hpp"
#include "pipeline/formats/io/writing.hpp"
#include "pipeline/progress/counter_names.hpp"

namespace gwatt::app {
namespace {

auto figures_of(const UserSummary& usage) {
  const auto hours = [](const Value& seconds) { return rounded(scaled(seconds, 1, 3600), 1e9); };
  return std::to_array<std::pair<std::string_view, Value>>({
      {"gpu_hours", hours(usage.held)},
      {"busy_hours", hours(usage.busy)},
      {"unmeasured_hours", hours(usage.unmeasured)},
      {"energy", usage.energy},
      {"idle_energy", usage.idle_energy},
      {"kwh", hours(scaled(usage.energy, 1, 1000))},
      {"allocated_hours", hours(usage.allocated)},
      {"wasted_hours", hours(usage.wasted())},
  });
}

void add_figures(const UserSummary& usage, const CostRates& rates, JsonObject& object) {
  for (const auto& [key, value] : figures_of(usage)) object.add(key, value);
  const ChargedUse use = usage.charged_use();
  object.add("cost", rates.cost(use));
  object.add("co2", rates.co2(use));
}

void add_rates(const Summary& summary, JsonObject& object) {
  const CostRates& rates = summary.rates;
  const JsonObject given = json_object({{"price", rates.price},
                                        {"carbon", rates.carbon},
                                        {"pue", rates.pue},
                                        {"gpu_price", rates.gpu_price}});
  object.add_json("rates", rates.any() ? given.finish() : "null");
  object.add("statement", unless_empty(cost_sentence(summary)));
}

// A bill has these columns only with their rates.
std::vector<std::pair<std::string, Value>> cost_cells(const UserSummary& usage,
                                                      const CostRates& rates) {
  std::vector<std::pair<std::string, Value>> cells;
  const ChargedUse use = usage.charged_use();
  if (rates.has_price()) cells.emplace_back("cost", rates.cost(use));
  if (rates.carbon.present()) cells.emplace_back("co2", rates.co2(use));
  return cells;
}

std::string gauge_summary_json(const GaugeSummary& gauge) {
  return json_object({{"name", gauge.name},
                      {"unit", unless_empty(gauge.is_latency ? "s" : "")},
                      {"mean", gauge.mean},
                      {"min", gauge.min},
                      {"max", gauge.max}})
      .finish();
}

std::vector<double> waste_ranks(const UsageReport& report) {
  std::vector<double> ranks(report.rows.size());
  double rank = 0;
  for (const std::size_t row : report.by_waste()) ranks[row] = ++rank;
  return ranks;
}

Value end_of(const Summary& summary) {
  return rounded(sum(summary.start, summary.measurement.duration), 1000);
}

// Adds the keys that all of a cluster's reports have.
void add_cluster(const Summary& summary, JsonObject& object) {
  object.add("subject", summary.subject);
  object.add_bool("partial", summary.is_partial);
}

std::string users_json(const Summary& summary) {
  return json_array(summary.users, [&](const UserSummary& user) {
    JsonObject own = json_object({{"user", user.user}});
    add_figures(user, summary.rates, own);
    own.add_bool("partial", user.is_partial);
    return own.finish();
  });
}

std::string process_share_json(const energy::ProcessShare& share) {
  const Value& command = share.command;
  const Value name = command.present() ? text::short_command(command.text_or("")) : command;
  JsonObject object =
      json_object({{"pid", share.pid}, {"user", share.user}, {"command", command}, {"name", name}});
  object.add("job", share.job);
  object.add_bool("own", share.own);
  object.add("energy", share.energy);
  object.add("idle_energy", share.idle_energy);
  return object.finish();
}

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
  object.add_json("processes", json_array(shares.processes, process_share_json));
  object.add_json(
      "jobs", json_array(shares.jobs, [](const auto& share) {
        return json_object({{"job", share.first}, {"energy", rounded(share.second, 1e6)}}).finish();
      }));
  return object.finish();
}

void add_gpu(const GpuSummary& gpu, JsonObject& object) {
  if (gpu.place) {
    object.add("hostname", gpu.place->host);
    object.add("held_time", gpu.held);
    object.add("allocated_time", gpu.allocated);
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
  for (const auto& [field, mean] : gpu.means)
    object.add("mean_" + std::string(info_of(field).name), mean);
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
    const auto [gpus, joules] = entry.second;
    return json_object({{"job", entry.first}, {"gpus", gpus}, {"energy", rounded(joules, 1e6)}})
        .finish();
  });
}

// The counter's figures are given per worker, for that many workers.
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
  JsonObject object = json_object({{name_key, counter.name}});
  object.add("source", source_name(counter.source));
  add_per_unit(counter, 1, object);
  object.add_bool("timed", counter.is_timed);
  object.add("workers", unless_zero(counter.workers));
  JsonObject per_worker;
  if (counter.has_figures_per_worker()) add_per_unit(counter, counter.workers, per_worker);
  object.add_json("per_worker", counter.has_figures_per_worker() ? per_worker.finish() : "null");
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
  JsonObject object = json_object({{"count", static_cast<double>(summary.runs.size())}});
  for (const auto& [name, spread] : {std::pair{"duration", repeats->duration},
                                     {"energy", repeats->energy},
                                     {"used_energy", repeats->used_energy}}) {
    object.add(std::string(name) + "_mean", spread.mean);
    object.add(std::string(name) + "_stdev", spread.stdev);
  }
  return object.finish();
}

void add_gpus(const Summary& summary, GpuNumbering numbers, JsonObject& object) {
  energy::Measurement shown = summary.measurement;
  for (energy::GpuEnergy& reading : shown.gpus) {
    const std::optional<GpuLocation>& place = summary.gpus.at(reading.gpu).place;
    if (place && numbers == GpuNumbering::per_host) reading.gpu = place->index;
  }
  auto next = summary.measurement.gpus.begin();
  energy::add_measurement(shown, object, [&](int /*shown*/, JsonObject& own) {
    const GpuSummary& gpu = summary.gpus.at(next++->gpu);
    if (gpu.place && numbers == GpuNumbering::sequential) own.add("host_gpu", gpu.place->index);
    add_gpu(gpu, own);
  });
}

std::string finding_json(const Finding& finding, const Summary& summary, GpuNumbering numbers) {
  const std::optional<GpuLocation>& place =
      finding.gpu ? summary.gpus.at(*finding.gpu).place : std::nullopt;
  JsonObject object = json_object({{"id", finding.id}});
  const std::optional<int> gpu =
      place && numbers == GpuNumbering::per_host ? place->index : finding.gpu;
  object.add("gpu", gpu ? Value(*gpu) : Value());
  if (place) object.add("hostname", place->host);
  object.add("time", sum(summary.start, finding.offset));
  object.add("time_of_day", time_of_day(summary, finding.offset));
  object.add("offset", summary.has_clock ? rounded(finding.offset, 1e6) : Value());
  object.add("title", finding.title);
  object.add("evidence", finding.evidence);
  object.add("advice", finding.advice);
  return object.finish();
}

}  // namespace

std::string summary_json(const Summary& summary, GpuNumbering numbers) {
  JsonObject object = json_object({{"type", std::string("summary")}, {"version", summary_version}});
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
                    JsonObject own =
                        json_object({{"name", section.name}, {"count", section.count}});
                    own.add("power_mode", section.power_mode);
                    energy::add_measurement(section.measurement, own);
                    own.add_json("counters", json_array(section.counters, [](const auto& counter) {
                                   return counter_object("name", counter).finish();
                                 }));
                    return own.finish();
                  }));
  object.add_json("counters", json_array(summary.counters, counter_json));
  object.add_json("gauges", json_array(summary.gauges, gauge_summary_json));
  const ChargedUse use = summary.charged_use();
  object.add("cost", summary.rates.cost(use));
  object.add("energy_cost", summary.rates.energy_cost(use));
  object.add("gpu_cost", summary.rates.gpu_cost(use));
  object.add("co2", summary.rates.co2(use));
  add_rates(summary, object);
  object.add_json("runs", json_array(summary.runs, [&](const RunSummary& run) {
                    JsonObject own = json_object({{"exit_status", run.exit_status}});
                    own.add("power_mode", run.power_mode);
                    energy::add_measurement(run.measurement, own);
                    return own.finish();
                  }));
  object.add_json("repeat", repeats_json(summary));
  object.add_json("governor", governor_json(summary));
  if (summary.subject.present()) {
    add_cluster(summary, object);
    object.add_json("users", users_json(summary));
  }
  add_activity(summary, object);
  object.add_json("findings", json_array(summary.findings, [&](const Finding& finding) {
                    return finding_json(finding, summary, numbers);
                  }));
  object.add_bool("judged", summary.is_judged());
  object.add_json("caveats", json_array(summary_caveats(summary), json_string));
  object.add_json("notes", json_array(summary.notes, json_string));
  return object.finish();
}

std::string usage_report_json(const UsageReport& report) {
  const Summary& summary = report.summary;
  const std::vector<double> ranks = waste_ranks(report);
  const auto row_json = [&](const UsageReport::Row& row) {
    JsonObject own;
    for (std::size_t i = 0; i < report.columns.size(); ++i)
      own.add(report.columns[i], row.names[i]);
    add_figures(row.usage, summary.rates, own);
    own.add("waste_rank", ranks[static_cast<std::size_t>(&row - report.rows.data())]);
    own.add_bool("partial", row.usage.is_partial);
    return own.finish();
  };
  JsonObject object = json_object({{"type", std::string("usage")}, {"version", summary_version}});
  object.add("start", summary.start);
  object.add("end", end_of(summary));
  object.add("duration", summary.measurement.duration);
  object.add_bool("simulated", summary.measurement.simulated);
  add_figures(summary.all_users(), summary.rates, object);
  add_rates(summary, object);
  add_cluster(summary, object);
  object.add("by", report.by);
  if (report.by != "user") object.add_json("users", users_json(summary));
  object.add_json(report.by + "s", json_array(report.rows, row_json));
  object.add_json("notes", json_array(summary.notes, json_string));
  return object.finish();
}

std::string usage_report_csv(const UsageReport& report) {
  const auto line_of = [&](const std::vector<std::string>& names,
                           const std::vector<std::string>& figures, const char* simulated) {
    const auto details = names.begin() + static_cast<std::ptrdiff_t>(report.main_columns);
    std::vector<std::string> cells(names.begin(), details);
    append_all(cells, figures);
    cells.insert(cells.end(), details, names.end());
    if (report.summary.measurement.simulated) cells.emplace_back(simulated);
    return text::join(cells, ",") + "\n";
  };
  std::vector<std::string> figures =
      mapped(figures_of({}), [](const auto& one) { return std::string(one.first); });
  figures.insert(figures.end(), {"waste_rank", "partial", "start", "end"});
  for (const auto& [name, value] : cost_cells({}, report.summary.rates)) figures.push_back(name);
  std::string lines = line_of(report.columns, figures, "simulated");
  const std::vector<double> ranks = waste_ranks(report);
  for (std::size_t position = 0; position < report.rows.size(); ++position) {
    const UsageReport::Row& row = report.rows[position];
    figures = mapped(figures_of(row.usage), [](const auto& one) { return csv_cell(one.second); });
    figures.insert(figures.end(),
                   {csv_cell(ranks[position]), row.usage.is_partial ? "true" : "false",
                    csv_cell(report.summary.start), csv_cell(end_of(report.summary))});
    for (const auto& [name, value] : cost_cells(row.usage, report.summary.rates))
      figures.push_back(csv_cell(value));
    lines += line_of(mapped(row.names, [](const Value& name) { return csv_cell(name); }), figures,
                     "true");
  }
  return lines;
}

}  // namespace gwatt::app
