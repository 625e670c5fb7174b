#include "features/report/views/summary_tables.hpp"

#include <span>

#include "features/report/views/cost_sentence.hpp"
#include "lib/text/command_name.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

using enum Align;

constexpr std::size_t max_name_width = 30;
constexpr std::size_t max_rows = 20, max_cluster_rows = 64;
constexpr std::size_t max_processes_per_gpu = 3;

Line watts(const Value& value) {
  return amount_cell(value, [](double number) { return text::three_digits(number) + " W"; });
}

std::string mean_in_words(double mean, std::string_view unit) {
  if (unit == "%") return text::percent(mean / 100);
  if (unit == "KB/s" && mean >= 1e4) return text::three_digits(mean / 1024) + " MB/s";
  return text::format_fixed(mean, 0) + " " + std::string(unit);
}

Line name_cell(const std::string& name, const Display& display) {
  return Line(name).clipped(std::max(max_name_width, display.columns / 3), display);
}

// Returns the table's lines, and a last one that counts any rows that were left out.
std::vector<Line> with_rest(const Table& table, std::size_t all, std::size_t shown = max_rows) {
  std::vector<Line> lines = table.lines();
  if (all > shown)
    lines.emplace_back("and " + std::to_string(all - shown) + " more, in the JSON", Tone::faint);
  return lines;
}

std::vector<Line> gpu_row(const energy::GpuEnergy& reading, const GpuSummary& gpu,
                          const Display& display) {
  return {gpu.place ? name_cell(gpu.place->host, display) : Line(),
          Line(std::to_string(gpu.place ? gpu.place->index : reading.gpu), Tone::accent),
          energy_cell(reading.energy, reading.energy_error, display),
          watts(reading.mean_power),
          watts(gpu.peak_power),
          amount_cell(scaled(gpu.mean_gpu_util, 0.01), text::percent),
          amount_cell(gpu.idle_share, text::percent),
          amount_cell(gpu.peak_mem_used, text::memory),
          amount_cell(gpu.throttled_time, text::duration)};
}

// Without a GPU, the energy that a table shows is the host's widest part.
std::optional<std::size_t> part_in_place_of_gpus(const energy::Measurement& whole) {
  if (!whole.gpus.empty()) return std::nullopt;
  for (const std::size_t part : {board_part, cpu_part})
    if (whole.has_host_part(part)) return part;
  return std::nullopt;
}

energy::EnergyTotal shown_energy(const Summary& summary, const energy::Measurement& measurement) {
  const auto part = part_in_place_of_gpus(summary.measurement);
  if (!part) return measurement.job;
  return {measurement.host.at(*part).energy, measurement.host.at(*part).energy_error};
}

std::string energy_heading(const Summary& summary) {
  const auto part = part_in_place_of_gpus(summary.measurement);
  return part ? std::string(host_part_title(*part)) + " energy" : "Energy";
}

// A machine that measures its whole board shows that energy beside the GPUs'.
bool shows_board_column(const Summary& summary) {
  return !summary.measurement.gpus.empty() && summary.measurement.has_host_part(board_part);
}

// A command that was alone on a GPU needs no table of shares.
bool has_several_users(const energy::EnergyShares& shares) {
  return shares.processes.size() > 1 ||
         !std::ranges::all_of(shares.processes, &energy::ProcessShare::own);
}

Line process_cell(const energy::ProcessShare& share) {
  Line line = cell(share.pid);
  if (share.user.present()) line.add(" ").add(share.user.text_or(""));
  if (share.job.present()) line.add(" job ").add(share.job.text_or(""));
  if (share.own) line.add(" (this job)", Tone::faint);
  if (share.command.present()) line.add(" ").add(text::short_command(share.command.text_or("")));
  return line;
}

// The counter's figures are given per worker, for that many workers.
std::vector<Line> counter_row(Line name, const CounterSummary& counter, double workers,
                              const Summary& summary, const Display& display) {
  const auto each = [&](const energy::EnergyTotal& total) {
    return energy_cell(scaled(total.energy, workers), scaled(total.error, workers), display);
  };
  const auto part = part_in_place_of_gpus(summary.measurement);
  const auto count = [](double total) { return text::format_fixed(total, 0); };
  return {std::move(name), amount_cell(per(counter.total, workers), count),
          amount_cell(per(counter.rate, workers),
                      [](double rate) { return text::three_digits(rate) + "/s"; }),
          each(part ? counter.host.at(*part) : counter.energy),
          shows_board_column(summary) ? each(counter.host.at(board_part)) : Line()};
}

std::vector<Line> usage_row(std::vector<Line> cells, const UserSummary& usage, bool shows_allocated,
                            const CostRates& rates) {
  const double held = usage.held.number_or(0);
  cells.push_back(
      shows_allocated ? amount_cell(scaled(usage.allocated, 1, 3600), text::three_digits) : Line());
  cells.emplace_back(text::three_digits(held / 3600));
  cells.push_back(amount_cell(scaled(usage.busy, 1, 3600), text::three_digits));
  for (const Value& energy : {usage.energy, usage.idle_energy})
    cells.push_back(amount_cell(scaled(energy, 1, 3.6e6), text::three_digits));
  cells.push_back(rates.has_price() ? amount_cell(rates.cost(usage.charged_use()), money_in_words)
                                    : Line());
  cells.push_back(
      rates.carbon.present() ? amount_cell(rates.co2(usage.charged_use()), mass_in_words) : Line());
  cells.push_back(usage.unmeasured.number() > 0.0
                      ? amount_cell(per(usage.unmeasured, held), text::percent)
                      : Line());
  cells.emplace_back(usage.is_partial ? "incomplete" : "", Tone::warning);
  return cells;
}

std::vector<Line> usage_table(const std::vector<std::string>& names,
                              const std::vector<UsageReport::Row>& rows, const Summary& summary,
                              const Display& display) {
  // The names of one deployment's pods differ only at the end, and are at most this long.
  constexpr std::size_t max_pod_width = 63;
  if (rows.empty()) return {};
  const UserSummary all = summary.all_users();
  const CostRates& rates = summary.rates;
  Table table{mapped(names, [](const std::string& name) {
    return TableColumn{text::upper(name.substr(0, 1)) + name.substr(1)};
  })};
  const bool has_allocations = all.allocated.present();
  for (const char* const heading :
       {has_allocations ? "Allocated hours" : "", has_allocations ? "Held hours" : "GPU-hours",
        "Busy hours", "kWh", "Of which idle", rates.has_price() ? "Cost" : "",
        rates.carbon.present() ? "CO2e" : ""})
    table.columns.push_back({heading, right});
  table.columns.push_back({all.unmeasured.number() > 0.0 ? "Unmeasured" : "", right});
  table.columns.push_back({""});
  const auto name_or_mark = [&](const Value& name) {
    return name.present() ? Line(name.text_or("")).clipped(max_pod_width, display)
                          : absent_cell(name);
  };
  for (const UsageReport::Row& row : rows)
    table.rows.push_back(
        usage_row(mapped(row.names, name_or_mark), row.usage, has_allocations, rates));
  std::vector<Line> total(names.size());
  total.front() = Line("All", Tone::strong);
  if (rows.size() > 1)
    table.rows.push_back(usage_row(std::move(total), all, has_allocations, rates));
  return table.lines();
}

}  // namespace

std::string_view host_part_title(std::size_t part) {
  return std::array<std::string_view, host_parts.size()>{"CPU", "RAM", "Board"}.at(part);
}

Line energy_cell(const Value& energy, const Value& error, const Display& display) {
  const auto amount = energy.number();
  if (!amount) return absent_cell(energy);
  return Line(text::with_si_prefix(*amount, "J"))
      .add(display.pick(" ± ", " +- "), Tone::faint)
      .add(text::with_si_prefix(error.number_or(0), "J", *amount), Tone::faint);
}

std::vector<Line> sensor_table(const Summary& summary, const Display& display) {
  const energy::Measurement& whole = summary.measurement;
  if (whole.gpus.empty()) return {};
  const std::size_t shown = summary.subject.present() ? max_cluster_rows : SIZE_MAX;
  Table table{{{summary.subject.present() ? "Host" : ""},
               {"GPU", right},
               {"Energy", right},
               {"Mean", right},
               {"Peak", right},
               {"Util", right},
               {"Idle", right},
               {"Peak memory", right},
               {"Throttled", right}}};
  std::vector<std::vector<Line>> unused;
  for (const auto& reading : std::span(whole.gpus).first(std::min(shown, whole.gpus.size()))) {
    (reading.is_counted ? table.rows : unused)
        .push_back(gpu_row(reading, summary.gpus.at(reading.gpu), display));
  }
  if (!unused.empty())
    table.rows.push_back({Line(), Line("Not used by the command:", Tone::faint)});
  append_all(table.rows, std::move(unused));
  return with_rest(table, whole.gpus.size(), shown);
}

// A run's summary keeps to its cost. That of a log also shows what else was logged.
std::vector<Line> other_readings_table(const Summary& summary, const Display& display) {
  constexpr std::array<std::string_view, averaged_fields.size()> headings{
      "Fan", "Clock", "Mem I/O", "SMs", "Tensor", "Encoder", "Decoder", "PCIe out", "PCIe in"};
  if (summary.has_job || summary.subject.present()) return {};
  Table table{{{"GPU", right}, {"Peak temp", right}}};
  for (const std::string_view heading : headings)
    table.columns.push_back({std::string(heading), right, 1});
  bool has_cells = false;
  for (const auto& [index, gpu] : summary.gpus) {
    std::vector<Line>& row = table.rows.emplace_back(1, Line(std::to_string(index), Tone::accent));
    const auto peak = gpu.peak_temp.number();
    row.emplace_back(peak ? text::format_fixed(*peak, 0) + std::string(display.pick("°C", "C"))
                          : "");
    for (const GpuField field : averaged_fields) {
      const auto mean = gpu.means.find(field);
      const bool is_video = field == GpuField::enc_util || field == GpuField::dec_util;
      row.emplace_back(mean == gpu.means.end() || (is_video && mean->second == 0)
                           ? ""
                           : mean_in_words(mean->second, info_of(field).unit));
    }
    has_cells = has_cells || peak || !gpu.means.empty();
  }
  return has_cells ? table.lines(table.fit(display.columns), display) : std::vector<Line>();
}

std::vector<Line> user_table(const Summary& summary, const Display& display) {
  const auto row = [](const UserSummary& user) { return UsageReport::Row{{user.user}, user}; };
  return usage_table({"user"}, mapped(summary.users, row), summary, display);
}

std::vector<Line> usage_report_table(const UsageReport& report, const Display& display) {
  // Of the details, the cluster is needed to tell the rows apart.
  const std::size_t cluster = static_cast<std::size_t>(
      std::ranges::find(report.columns, "cluster") - report.columns.begin());
  const bool has_several = cluster == report.main_columns && cluster < report.columns.size() &&
                           std::ranges::any_of(
                               report.rows,
                               [&](const auto& row) {
                                 return row.names[cluster] != report.rows.front().names[cluster];
                               });
  const std::size_t shown = report.main_columns + (has_several ? 1 : 0);
  std::vector<UsageReport::Row> rows = report.rows;
  for (UsageReport::Row& row : rows) row.names.resize(shown);
  std::vector<std::string> columns = report.columns;
  columns.resize(shown);
  return usage_table(columns, rows, report.summary, display);
}

std::vector<Line> waste_table(const UsageReport& report, const Display& display) {
  constexpr std::size_t max_named = 5;
  Table table{{{"Most wasted"}, {"Hours without work", right}, {"Share", right}}};
  for (const std::size_t position : report.by_waste()) {
    const UsageReport::Row& row = report.rows[position];
    const double wasted = row.usage.wasted();
    if (table.rows.size() == max_named || wasted <= 0) break;
    std::vector<std::string> names =
        mapped(row.names, [](const Value& name) { return name.text_or("-"); });
    names.resize(report.main_columns);
    table.rows.push_back({name_cell(text::join(names, " "), display),
                          Line(text::three_digits(wasted / 3600)),
                          Line(text::percent(wasted / row.usage.taken()))});
  }
  return report.rows.size() > 1 && !table.rows.empty() ? table.lines() : std::vector<Line>();
}

std::vector<Line> rail_table(const Summary& summary, const Display& display) {
  if (summary.measurement.rails.empty()) return {};
  Table table{{{"Rail (they can overlap)"}, {"Energy", right}, {"Mean", right}}};
  for (const energy::RailEnergy& rail : summary.measurement.rails) {
    table.rows.push_back({name_cell(rail.name, display),
                          energy_cell(rail.energy, rail.energy_error, display),
                          watts(rail.mean_power)});
  }
  return table.lines();
}

std::vector<Line> section_table(const Summary& summary, const Display& display) {
  if (summary.sections.empty()) return {};
  Table table{{{"Section"},
               {"Count", right},
               {"Time", right},
               {energy_heading(summary), right},
               {"Mean", right},
               {shows_board_column(summary) ? "Board" : "", right},
               {""}}};
  for (std::size_t row = 0; row < std::min(summary.sections.size(), max_rows); ++row) {
    const SectionSummary& section = summary.sections[row];
    const energy::Measurement& measurement = section.measurement;
    const auto [energy, error] = shown_energy(summary, measurement);
    const energy::QualityFlags flags = measurement.flags();
    const energy::SensorEnergy& board = measurement.host.at(board_part);
    table.rows.push_back(
        {name_cell(section.name, display), cell(section.count),
         amount_cell(measurement.duration, text::duration), energy_cell(energy, error, display),
         watts(per(energy, measurement.duration.number_or(0))),
         shows_board_column(summary) ? energy_cell(board.energy, board.energy_error, display)
                                     : Line(),
         Line(flags.too_short ? "too short" : "", Tone::warning)});
  }
  return with_rest(table, summary.sections.size());
}

std::vector<Line> counter_table(const Summary& summary, const Display& display) {
  constexpr std::size_t max_parts = 6;
  if (summary.counters.empty()) return {};
  Table table{{{"Counter"},
               {"Total", right},
               {"Rate", right},
               {energy_heading(summary) + " per unit", right},
               {shows_board_column(summary) ? "Board" : "", right}}};
  const auto add = [&](const std::string& name, const CounterSummary& counter, double workers = 1) {
    table.rows.push_back(counter_row(name_cell(name, display), counter, workers, summary, display));
  };
  std::size_t left_out = 0;
  for (const RunCounter& counter :
       std::span(summary.counters).first(std::min(summary.counters.size(), max_rows))) {
    add(counter.name, counter);
    if (counter.has_figures_per_worker() && counter.total.present())
      add("  per worker, of " + text::format_number(counter.workers), counter, counter.workers);
    std::size_t parts = 0;
    const auto add_part = [&](const std::string& name, const CounterSummary& part) {
      ++parts <= max_parts ? add(name, part) : void(++left_out);
    };
    for (const CounterSummary& series : counter.labels) add_part("  " + series.name, series);
    for (const SectionSummary& section : summary.sections) {
      if (const auto* const own = find_by(section.counters, counter.name, &CounterSummary::name))
        add_part("  in " + section.name, *own);
    }
  }
  return with_rest(table, std::max(summary.counters.size(), max_rows) + left_out);
}

std::vector<Line> gauge_table(const Summary& summary, const Display& display) {
  if (summary.gauges.empty()) return {};
  Table table{{{"Gauge"}, {"Mean", right}, {"Lowest", right}, {"Highest", right}}};
  for (const GaugeSummary& gauge :
       std::span(summary.gauges).first(std::min(summary.gauges.size(), max_rows))) {
    table.rows.push_back({name_cell(gauge.name, display), gauge_cell(gauge.mean, gauge.is_latency),
                          gauge_cell(gauge.min, gauge.is_latency),
                          gauge_cell(gauge.max, gauge.is_latency)});
  }
  return with_rest(table, summary.gauges.size());
}

std::vector<Line> share_table(const Summary& summary, const Display& display) {
  Table table{{{"GPU", right}, {"Estimated share", right}, {""}}};
  bool has_rows = false;
  for (const auto& [index, gpu] : summary.gpus) {
    if (!gpu.shares || !summary.reading_of(index).is_counted || !has_several_users(*gpu.shares))
      continue;
    has_rows = true;
    const auto add = [&, number = index](double energy, Line who) {
      if (energy < 1e-3) return;
      table.rows.push_back(
          {Line(std::to_string(number), Tone::accent), joules_cell(energy), std::move(who)});
    };
    double rest = 0, own_rest = 0;
    std::size_t shown = 0;
    bool has_own_row = false;
    for (const energy::ProcessShare& share : gpu.shares->processes) {
      if (++shown <= max_processes_per_gpu || (share.own && !has_own_row)) {
        has_own_row = has_own_row || share.own;
        add(share.energy, process_cell(share));
      } else {
        (share.own ? own_rest : rest) += share.energy;
      }
    }
    add(own_rest, Line("the job's other processes", Tone::faint));
    add(rest, Line("other processes", Tone::faint));
    add(gpu.shares->idle, Line("idle", Tone::faint));
    add(gpu.shares->unattributed, Line("unattributed", Tone::faint));
  }
  if (!has_rows) return {};
  return mapped(table.lines(),
                [&](const Line& one) { return one.clipped(display.columns, display); });
}

}  // namespace gwatt::app
