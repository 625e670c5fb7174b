#include "views/cluster/sheets.hpp"

#include <algorithm>

#include "lib/model/throttle.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"
#include "views/cells.hpp"
#include "views/cluster/tally.hpp"
#include "views/gpu_cells.hpp"
#include "views/process_rows.hpp"

namespace gwatt::views::cluster {
namespace {

using enum Align;

constexpr std::size_t enough_name = 28, enough_marks = 16, bar_width = 10, widest_job = 60;
constexpr std::size_t enough_model = 9, most_names = 8;

Line memory_cell(const Value& mebibytes) {
  constexpr double tebibyte = 1024 * 1024;
  const double amount = mebibytes.number().value_or(0);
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
  const double time = seconds.number().value_or(0);
  if (time < 5) return {};
  return {text::brief_duration(time), time >= 60 ? Tone::warning : Tone::plain};
}

template <class Names>
Line listed(const Names& names) {
  Line line;
  std::size_t count = 0;
  for (const std::string& name : names) {
    if (count++ == most_names) return line.add(", ...", Tone::faint);
    line.add(count > 1 ? ", " : "").add(name);
  }
  return line;
}

Line marks_of(const ClusterHost& host, const Display& display) {
  Line marks;
  for (const ClusterGpu& gpu : host.gpus) marks.add(mark_of(gpu.status, display));
  for (std::size_t i = 0; i < host.missing + host.unseen; ++i)
    marks.add(mark_of(i < host.missing ? Status::faulty : Status::unknown, display));
  if (marks.width() == 0 && host.contact != analysis::Contact::ok)
    return mark_of(Status::unknown, display);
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
  std::vector<std::string> instances;
  instances.reserve(gpu.free_instances.size());
  for (const std::size_t i : gpu.free_instances)
    instances.push_back(gpu.mig.items[i][MigField::name].text_or("instance"));
  Line use(gpu.obstacle, gpu.status == Status::faulty ? Tone::alarm : Tone::faint);
  if (!instances.empty()) use.add("free: " + text::join(instances, ", "), Tone::good);
  for (const Process& tenant : gpu.processes.items) {
    if (!is_compute_process(tenant)) continue;
    const Line job = job_cell(tenant, widest_job, display);
    use.add(use.width() > 0 ? "; " : "").add(tenant[ProcessField::user].text_or("?"));
    use.add(job.width() > 0 ? " " : "").add(job);
  }
  return use;
}

Line status_cell(Status status, const Display& display) {
  const Line mark = mark_of(status, display);
  return Line(mark).add(" ").add(name_of(status),
                                 status == Status::busy ? Tone::plain : mark.spans()[0].tone);
}

// Such as `node7:0-3,6`, or `5 hosts: node1, ...`.
Line where(const std::vector<Place>& places) {
  std::vector<std::string> hosts;
  for (const Place& place : places) {
    if (hosts.empty() || hosts.back() != place.host->name) hosts.push_back(place.host->name);
  }
  if (hosts.size() > 1)
    return Line(text::counted(hosts.size(), "host") + ": ", Tone::faint).add(listed(hosts));
  std::vector<int> indices;
  indices.reserve(places.size());
  for (const Place& place : places) indices.push_back(place.gpu->index());
  return Line(hosts.front())
      .add(" GPU ", Tone::faint)
      .add(text::number_ranges(indices), Tone::accent);
}

}  // namespace

Sheet host_sheet(std::span<const HostRow> hosts, const Cluster& cluster, const Display& display) {
  Sheet sheet{{{"Host", left, 0, 0, enough_name, Column::host},
               {"GPUs", left, 0, 0, enough_marks},
               {"Free", right, 2, 0, 5, Column::gpu},
               {"Model", left, 3, 0, enough_model},
               {"Util", right, 4, 4, 4, Column::util},
               {"", left, extra + 1, 0, bar_width},
               {"Memory", right, 6, 8, 12, Column::memory},
               {"", left, extra + 1, 0, bar_width},
               {"Power", right, 5, 7, 8, Column::power},
               {"Users", left, extra, 0, 12},
               {"Note", left, 7, 0, 13}},
              {}};
  const bool is_mixed = !std::ranges::all_of(cluster.hosts, &ClusterHost::simulated);
  for (const HostRow& row : hosts) {
    const ClusterHost& host = *row.host;
    const std::size_t free = host.count(Status::free);
    Line note(troubles_of(host), Tone::alarm);
    Line name(host.name);
    if (host.simulated && is_mixed) name.add(" (sim)", Tone::warning);
    std::vector<Line>& cells = sheet.rows.emplace_back(sheet.columns.size());
    if (!host.gpus.empty()) {
      cells = {{},
               {},
               Line(std::to_string(free), free > 0 ? Tone::good : Tone::faint),
               models_of(host),
               util_cell(row.util),
               bar(row.util, bar_width, Tone::good, display, "━"),
               memory_figure(row.memory, row.memory_total, Detail::brief),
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
  return sheet;
}

std::size_t narrowest_host_row(std::span<const HostRow> hosts) {
  constexpr std::size_t heading = 5, simulation_mark = 6;
  const bool is_mixed =
      !std::ranges::all_of(hosts, [](const HostRow& row) { return row.host->simulated; });
  std::size_t name = heading, marks = heading, model = 0;
  const Value* first_model = nullptr;
  for (const HostRow& row : hosts) {
    const ClusterHost& host = *row.host;
    name =
        std::max(name, text::width(host.name) + (host.simulated && is_mixed ? simulation_mark : 0));
    marks = std::max(marks, host.gpus.size() + host.missing + host.unseen);
    if (host.gpus.empty()) continue;
    const Value& own_model = host.gpus.front()[GpuField::name];
    if (first_model == nullptr) first_model = &own_model;
    if (own_model != *first_model) model = 1 + enough_model;
  }
  return std::min(name, 2 * enough_name) + 1 + std::min(marks, enough_marks) + model;
}

Sheet gpu_sheet(std::span<const Place> places, const Display& display) {
  using enum GpuField;
  Sheet sheet{{{"Host", left, 0, 0, enough_name},
               {"GPU", right, 0, 0, 5},
               {"Status", left, 0, 0, 10},
               {"Name", left, 2, 0, enough_model},
               {"Util", right, 3, 4, 4},
               {"", left, extra + 1, 0, bar_width},
               {"Memory", right, 3, 7, 9},
               {"", left, extra + 1, 0, bar_width},
               {"Power", right, 4, 5, 7},
               {"Temp", right, 6, 4, 5},
               {"Throttle", left, extra, 0, 8},
               {"Use", left, 1, 0, 17}},
              {}};
  for (const Place& place : places) {
    const ClusterHost& host = *place.host;
    std::vector<Line>& cells = sheet.rows.emplace_back(sheet.columns.size());
    if (place.gpu == nullptr) {
      const std::string troubles = troubles_of(host);
      cells[0] = {host.name};
      cells[2] = status_cell(host.missing > 0 ? Status::faulty : Status::unknown, display);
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
             memory_figure(one[mem_used], one[mem_total], Detail::brief),
             bar(percent_of(one[mem_used], one[mem_total]), bar_width, Tone::accent, display, "━"),
             power_cell(one[power]),
             one[temp].present() ? temperature_cell(one[temp], display) : Line(),
             throttle_mask(one[throttle]) != 0 ? throttle_cell(one[throttle], false) : Line(),
             use_of(one, display)};
  }
  return sheet;
}

Sheet job_sheet(std::span<const JobRow> jobs, bool by_user, const Display& display) {
  Sheet sheet{{{"Job", left, 0, 0, 16, Column::job},
               {"User", left, 0, 0, 10, Column::user},
               {"GPUs", right, 0, 0, 5, Column::gpu},
               {"Memory", right, 3, 8, 10, Column::memory},
               {"Util", right, 1, 4, 5, Column::util},
               {"Power", right, 4, 7, 8, Column::power},
               {"Idle", right, 2, 6, 7, Column::idle},
               {"Age", right, 6, 6, 7, Column::age},
               {"Where", left, 2, 0, 20, Column::host}},
              {}};
  if (by_user) std::swap(sheet.columns[0], sheet.columns[1]);
  for (const JobRow& row : jobs) {
    Line name = by_user ? listed(row.jobs) : job_cell(*row.first, widest_job, display);
    if (name.width() == 0) name = {"(no job)", Tone::faint};
    sheet.rows.push_back({name.clipped(widest_job, display),
                          row.users.empty() ? cell(Reason::error) : listed(row.users),
                          Line(std::to_string(row.places.size())), memory_cell(row.memory),
                          util_cell(row.util), power_cell(row.power), idle_cell(row.idle),
                          row.age.present() ? amount_cell(row.age, text::brief_duration) : Line(),
                          where(row.places)});
    if (by_user) std::swap(sheet.rows.back()[0], sheet.rows.back()[1]);
  }
  return sheet;
}

std::string render_table(const Cluster& cluster, const screen::View& view, const Display& display) {
  std::string table = Line(local_time(cluster.time))
                          .add(simulation_remark(cluster), Tone::warning)
                          .add("  ")
                          .add(cluster.server, Tone::strong)
                          .render(display);
  table += render(tally_lines(cluster, 1000, display), display);
  const Lists lists = lists_of(cluster, view);
  const auto add = [&](const Sheet& sheet) {
    if (sheet.rows.empty()) return;
    table += '\n';
    table += render(sheet.laid_out(display).lines, display);
  };
  add(host_sheet(lists.hosts, cluster, display));
  add(gpu_sheet(lists.places, display));
  add(job_sheet(lists.jobs, view.grouping == screen::Grouping::user, display));
  if (lists.hosts.empty() && !cluster.hosts.empty()) table += "\nNo host matches the filter\n";
  return table;
}

}  // namespace gwatt::views::cluster
