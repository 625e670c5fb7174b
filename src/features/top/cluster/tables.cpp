#include "features/top/cluster/tables.hpp"

#include <algorithm>

#include "features/exporter/series.hpp"
#include "features/table/gpu_cells.hpp"
#include "features/table/rows.hpp"
#include "features/top/cluster/totals.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

using enum Align;
constexpr int extra = TableColumn::extra;

constexpr std::size_t usual_name_width = 28, usual_marks_width = 16, bar_width = 10,
                      max_job_width = 60;
constexpr std::size_t usual_model_width = 9, max_names = 8;

Line memory_cell(const Value& mebibytes) {
  constexpr double tebibyte = 1024 * 1024;
  const double amount = mebibytes.number_or(0);
  return amount < tebibyte ? amount_cell(mebibytes, text::memory)
                           : Line(text::three_digits(amount / tebibyte) + " TiB");
}

Line power_cell(const Value& watts) {
  return watts.number() < 999.5
             ? cell(watts, " W")
             : amount_cell(watts, [](double amount) { return text::with_si_prefix(amount, "W"); });
}

Line util_cell(const Value& percent) {
  return cell(percent, "%", percent.number() >= 0.5 ? Tone::good : Tone::plain);
}

Line idle_cell(const Value& seconds) {
  const double time = seconds.number_or(0);
  if (time < 5) return {};
  return {text::brief_duration(time), time >= 60 ? Tone::warning : Tone::plain};
}

template <class Names>
Line listed(const Names& names) {
  Line line;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == max_names) return line.add(", ...", Tone::faint);
    line.add(count > 1 ? ", " : "").add(name);
  }
  return line;
}

Line marks_of(const ClusterHost& host, const Display& display) {
  Line marks;
  for (const ClusterGpu& gpu : host.gpus) marks.add(mark_of(gpu.status, display));
  for (std::size_t i = 0; i < host.gpus_missing + host.gpus_unseen; ++i)
    marks.add(
        mark_of(i < host.gpus_missing ? Availability::faulty : Availability::unknown, display));
  if (marks.width() == 0 && host.exporter_status != ExporterStatus::ok)
    return mark_of(Availability::unknown, display);
  return marks;
}

Line models_of(const ClusterHost& host) {
  if (host.gpus.empty()) return {};
  const Gpu& first = host.gpus.front();
  const bool is_mixed = std::ranges::any_of(
      host.gpus, [&](const Gpu& gpu) { return gpu[GpuField::name] != first[GpuField::name]; });
  return Line(is_mixed ? "mixed: " : "", Tone::faint).add(name_cell(first, 2));
}

std::set<std::string> users_of(const ClusterHost& host) {
  std::set<std::string> users;
  for (const Gpu& gpu : host.gpus) {
    for (const Process& tenant : gpu.processes.items) {
      const std::string* const user = tenant[ProcessField::user].text();
      if (user != nullptr && is_compute_process(tenant)) users.insert(*user);
    }
  }
  return users;
}

// Who has it, or else what keeps it from being free.
Line use_of(const ClusterGpu& gpu, const Display& display) {
  const auto instances = mapped(gpu.free_instances, [&](std::size_t i) {
    return gpu.mig.items[i][MigField::name].text_or("instance");
  });
  Line use(gpu.obstacle, gpu.status == Availability::faulty ? Tone::alarm : Tone::faint);
  if (!instances.empty()) use.add("free: " + text::join(instances, ", "), Tone::good);
  for (const Process& tenant : gpu.processes.items) {
    if (!is_compute_process(tenant)) continue;
    const Line job = job_cell(tenant, max_job_width, display);
    use.add(use.width() > 0 ? "; " : "").add(tenant[ProcessField::user].text_or("?"));
    use.add(job.width() > 0 ? " " : "").add(job);
  }
  return use;
}

Line status_cell(Availability status, const Display& display) {
  const Line mark = mark_of(status, display);
  return Line(mark).add(" ").add(name_of(status),
                                 status == Availability::busy ? Tone::plain : mark.spans()[0].tone);
}

// Such as `node7:0-3,6`, or `5 hosts: node1, ...`.
Line where(const std::vector<HostGpu>& places) {
  std::vector<std::string> hosts;
  for (const HostGpu& place : places) {
    if (hosts.empty() || hosts.back() != place.host->name) hosts.push_back(place.host->name);
  }
  if (hosts.size() > 1)
    return Line(text::counted(hosts.size(), "host") + ": ", Tone::faint).add(listed(hosts));
  const auto indices = mapped(places, [](const HostGpu& place) { return place.gpu->index(); });
  return Line(hosts.front())
      .add(" GPU ", Tone::faint)
      .add(text::number_ranges(indices), Tone::accent);
}

}  // namespace

ClusterTable host_table(std::span<const HostRow> hosts, const Cluster& cluster,
                        const Display& display) {
  ClusterTable table;
  table.columns = {{"Host", left, 0, 0, usual_name_width},
                   {"GPUs", left, 0, 0, usual_marks_width},
                   {"Free", right, 2, 0, 5},
                   {"Model", left, 3, 0, usual_model_width},
                   {"Util", right, 4, 4, 4},
                   {"", left, extra + 1, 0, bar_width},
                   {"Memory", right, 6, 8, 12},
                   {"", left, extra + 1, 0, bar_width},
                   {"Power", right, 5, 7, 8},
                   {"Users", left, extra, 0, 12},
                   {"Note", left, 7, 0, 13}};
  table.sorts = {{0, ListColumn::host},
                 {2, ListColumn::gpu},
                 {4, ListColumn::util},
                 {6, ListColumn::memory},
                 {8, ListColumn::power}};
  const bool is_mixed = !std::ranges::all_of(cluster.hosts, &ClusterHost::simulated);
  for (const HostRow& row : hosts) {
    const ClusterHost& host = *row.host;
    const std::size_t free = host.count(Availability::free);
    Line note(troubles_of(host), Tone::alarm);
    Line name(host.name);
    if (host.simulated && is_mixed) name.add(" (sim)", Tone::warning);
    std::vector<Line>& cells = table.rows.emplace_back(table.columns.size());
    if (!host.gpus.empty()) {
      cells = {{},
               {},
               Line(std::to_string(free), free > 0 ? Tone::good : Tone::faint),
               models_of(host),
               util_cell(row.util),
               bar(row.util, bar_width, Tone::good, display, "━"),
               memory_figure(row.memory, row.memory_total, FigureDetail::brief),
               bar(percent_of(row.memory, row.memory_total), bar_width, Tone::accent, display, "━"),
               power_cell(row.power),
               listed(users_of(host)),
               {}};
    } else if (note.width() == 0) {
      note = {"no GPU", Tone::faint};
    }
    cells[0] = std::move(name);
    cells[1] = marks_of(host, display);
    cells.back() = std::move(note);
  }
  return table;
}

std::size_t min_host_row_width(std::span<const HostRow> hosts) {
  constexpr std::size_t heading = 5, simulation_mark = 6;
  const bool is_mixed =
      !std::ranges::all_of(hosts, [](const HostRow& row) { return row.host->simulated; });
  std::size_t name = heading, marks = heading, model = 0;
  const Value* first_model = nullptr;
  for (const HostRow& row : hosts) {
    const ClusterHost& host = *row.host;
    name =
        std::max(name, text::width(host.name) + (host.simulated && is_mixed ? simulation_mark : 0));
    marks = std::max(marks, host.gpus.size() + host.gpus_missing + host.gpus_unseen);
    if (host.gpus.empty()) continue;
    const Value& own_model = host.gpus.front()[GpuField::name];
    if (first_model == nullptr) first_model = &own_model;
    if (own_model != *first_model) model = 1 + usual_model_width;
  }
  return std::min(name, 2 * usual_name_width) + 1 + std::min(marks, usual_marks_width) + model;
}

ClusterTable gpu_table(std::span<const HostGpu> places, const Display& display) {
  using enum GpuField;
  ClusterTable table;
  table.columns = {{"Host", left, 0, 0, usual_name_width},
                   {"GPU", right, 0, 0, 5},
                   {"Status", left, 0, 0, 10},
                   {"Name", left, 2, 0, usual_model_width},
                   {"Util", right, 3, 4, 4},
                   {"", left, extra + 1, 0, bar_width},
                   {"Memory", right, 3, 7, 9},
                   {"", left, extra + 1, 0, bar_width},
                   {"Power", right, 4, 5, 7},
                   {"Temp", right, 6, 4, 5},
                   {"Throttle", left, extra, 0, 8},
                   {"Use", left, 1, 0, 17}};
  for (const HostGpu& place : places) {
    const ClusterHost& host = *place.host;
    std::vector<Line>& cells = table.rows.emplace_back(table.columns.size());
    if (place.gpu == nullptr) {
      const std::string troubles = troubles_of(host);
      cells[0] = {host.name};
      cells[2] = status_cell(host.gpus_missing > 0 ? Availability::faulty : Availability::unknown,
                             display);
      cells.back() = troubles.empty() ? Line("no GPU", Tone::faint) : Line(troubles, Tone::alarm);
      continue;
    }
    const ClusterGpu& one = *place.gpu;
    cells = {Line(host.name),
             cell(one[gpu], "", Tone::accent),
             status_cell(one.status, display),
             name_cell(one, 2),
             util_cell(one[gpu_util]),
             bar(one[gpu_util], bar_width, Tone::good, display, "━"),
             memory_figure(one[mem_used], one[mem_total], FigureDetail::brief),
             bar(percent_of(one[mem_used], one[mem_total]), bar_width, Tone::accent, display, "━"),
             power_cell(one[power]),
             one[temp].present() ? temperature_cell(one[temp], display) : Line(),
             throttle_mask(one[throttle]) != 0 ? throttle_cell(one[throttle], false) : Line(),
             use_of(one, display)};
  }
  return table;
}

ClusterTable job_table(std::span<const JobRow> jobs, bool by_user, const Display& display) {
  ClusterTable table;
  table.columns = {
      {"Job", left, 0, 0, 16},     {"User", left, 0, 0, 10}, {"GPUs", right, 0, 0, 5},
      {"Memory", right, 3, 8, 10}, {"Util", right, 1, 4, 5}, {"Power", right, 4, 7, 8},
      {"Idle", right, 2, 6, 7},    {"Age", right, 6, 6, 7},  {"Where", left, 2, 0, 20}};
  for (const ListColumn sort : sort_columns) table.sorts.emplace(table.sorts.size(), sort);
  if (by_user) {
    std::swap(table.columns[0], table.columns[1]);
    std::swap(table.sorts[0], table.sorts[1]);
  }
  for (const JobRow& row : jobs) {
    Line name = by_user ? listed(row.jobs) : job_cell(*row.first, max_job_width, display);
    if (name.width() == 0) name = {"(no job)", Tone::faint};
    table.rows.push_back({name.clipped(max_job_width, display),
                          row.users.empty() ? cell(Reason::error) : listed(row.users),
                          Line(std::to_string(row.places.size())), memory_cell(row.memory),
                          util_cell(row.util), power_cell(row.power), idle_cell(row.idle),
                          row.age.present() ? amount_cell(row.age, text::brief_duration) : Line(),
                          where(row.places)});
    if (by_user) std::swap(table.rows.back()[0], table.rows.back()[1]);
  }
  return table;
}

Panel ClusterTable::panel(const Display& display, const ViewState* view) && {
  std::optional<std::size_t> marked;
  for (const auto& [i, sort] : sorts) {
    if (view == nullptr || sort != view->sort) continue;
    marked = i;
    columns[i].heading += descends(*view) ? display.pick("▼", "v") : display.pick("▲", "^");
    // The GPUs' marks already show the usual order.
    if (sort != ListColumn::gpu) columns[i].rank = std::min(columns[i].rank, 1);
  }
  const ColumnLayout layout = fit(display.columns);
  Panel panel{lines(layout, display, marked), {}};
  for (const auto& [i, sort] : sorts) {
    if (layout.has(i)) panel.regions.push_back({0, layout.start_of(i), 1, layout[i], sort});
  }
  return panel;
}

std::string render_table(const Cluster& cluster, const ViewState& view, const Display& display) {
  std::string table = Line(local_time(cluster.time))
                          .add(simulation_remark(cluster), Tone::warning)
                          .add("  ")
                          .add(cluster.server, Tone::strong)
                          .render(display);
  table += render(totals_lines(cluster, 1000, display), display);
  const ClusterLists lists = lists_of(cluster, view);
  const auto add = [&](const Table& rows) {
    if (rows.rows.empty()) return;
    table += '\n';
    table += render(rows.lines(rows.fit(display.columns), display), display);
  };
  add(host_table(lists.hosts, cluster, display));
  add(gpu_table(lists.places, display));
  add(job_table(lists.jobs, view.grouping == Grouping::user, display));
  if (lists.hosts.empty() && !cluster.hosts.empty()) table += "\nNo host matches the filter\n";
  return table;
}

}  // namespace gwatt::app
