#include "views/table.hpp"

#include <algorithm>
#include <ctime>
#include <map>

#include "text/strings.hpp"
#include "views/cells.hpp"
#include "views/gpu_rows.hpp"
#include "views/process_rows.hpp"

namespace gwatt::views {
namespace {

using enum GpuField;

constexpr std::array shown_readings{fan_speed, temp,      perf_state, power,   power_limit,
                                    mem_used,  mem_total, gpu_util,   throttle};

std::string local_time(double unix_seconds) {
  const auto seconds = static_cast<std::time_t>(unix_seconds);
  std::tm fields{};
  std::array<char, 32> text{};
  tzset();
  localtime_r(&seconds, &fields);
  return {text.data(), std::strftime(text.data(), text.size(), "%Y-%m-%d %H:%M:%S", &fields)};
}

Line labelled(std::string_view label, const std::string& value) {
  return Line(label, Tone::faint).add(" ").add(value);
}

// Side by side, on as many lines as they need.
void flow(const std::vector<Line>& items, const Display& display, std::vector<Line>& lines) {
  for (const Line& item : items) {
    if (&item == items.data() || lines.back().width() + 2 + item.width() > display.columns) {
      lines.push_back(item);
    } else {
      lines.back().add("  ").add(item);
    }
  }
}

std::vector<Line> title_items(const Snapshot& snapshot) {
  std::vector<Line> items;
  if (const auto time = snapshot.time.number()) items.emplace_back(local_time(*time));
  if (const std::string* host = snapshot.hostname.text()) items.emplace_back(*host, Tone::strong);
  for (const auto& [field, label] : {std::pair{driver, "driver"}, {cuda_version, "CUDA"}}) {
    for (const Gpu& one : snapshot.gpus) {
      if (!one[field].present()) continue;
      items.push_back(labelled(label, one[field].text_or("")));
      break;
    }
  }
  if (snapshot.simulated) items.emplace_back("(simulated)", Tone::warning);
  return items;
}

std::vector<Line> host_items(const Host& host) {
  const auto fixed = [&](HostField field, int decimals, double divisor = 1) {
    return text::format_fixed(host[field].number().value_or(0) / divisor, decimals);
  };
  using enum HostField;
  std::vector<Line> items;
  if (host[cpu_util].present()) items.push_back(labelled("CPU", fixed(cpu_util, 0) + "%"));
  if (host[load_15].present()) {
    items.push_back(
        labelled("load", fixed(load_1, 2) + " " + fixed(load_5, 2) + " " + fixed(load_15, 2)));
    if (host[cpu_count].present()) {
      const std::string_view noun = host[cpu_count].number() == 1.0 ? " CPU" : " CPUs";
      items.back().add(" on " + fixed(cpu_count, 0) + std::string(noun), Tone::faint);
    }
  }
  if (host[ram_used].present()) {
    items.push_back(labelled("RAM", fixed(ram_used, 1, 1024))
                        .add("/" + fixed(ram_total, 1, 1024) + " GiB", Tone::faint));
  }
  return items;
}

// What the marks in a GPU's row leave unsaid.
std::vector<std::string> remarks_on(const Gpu& one) {
  if (one[state].text_or("ok") != "ok") return {};
  std::map<Reason, std::vector<std::string>> unread;
  for (const GpuField field : shown_readings) {
    if (const auto reason = one[field].reason()) unread[*reason].emplace_back(info_of(field).name);
  }
  const bool blank = unread[Reason::unsupported].empty() && unread.size() == 2 &&
                     unread.rbegin()->second.size() == shown_readings.size();
  if (one.processes.missing) unread[*one.processes.missing].emplace_back("processes");
  unread.erase(Reason::unsupported);
  std::vector<std::string> remarks;
  remarks.reserve(unread.size() + 1);
  for (const auto& [reason, names] : unread) {
    remarks.push_back(in_words(reason) + (blank ? "" : " for " + text::join(names, ", ")));
  }
  if (one[mem_scope].text_or("") == "shared") remarks.emplace_back("its memory is the host's RAM");
  return remarks;
}

void add_remarks(const std::vector<Gpu>& gpus, const Display& display, std::vector<Line>& lines) {
  std::map<std::string, std::vector<std::string>> concerned;
  for (const Gpu& one : gpus) {
    for (const std::string& remark : remarks_on(one)) {
      concerned[remark].push_back(std::to_string(one.index()));
    }
  }
  for (const auto& [remark, indices] : concerned) {
    const std::string sentence = "GPU " + text::join(indices, ", ") + ": " + remark;
    for (const std::string& piece : wrap(sentence, display.columns, 4)) {
      lines.emplace_back(piece, Tone::faint);
    }
  }
}

void add_section(const std::vector<Line>& section, std::vector<Line>& lines) {
  if (!lines.empty() && !section.empty()) lines.emplace_back();
  lines.insert(lines.end(), section.begin(), section.end());
}

}  // namespace

Query table_query() {
  Query query;
  query.host_fields = FieldSet<HostField>::all();
  query.gpu_fields = identity_fields();
  query.gpu_fields.add({state, mem_scope});
  for (const GpuField field : shown_readings) query.gpu_fields.add(field);
  query.process_fields = {ProcessField::pid, ProcessField::user, ProcessField::command,
                          ProcessField::mem_used};
  query.mig_fields = {MigField::mig, MigField::name, MigField::mem_used, MigField::mem_total};
  return query;
}

std::string render_table(const Snapshot& snapshot, const Display& display) {
  std::vector<Line> lines;
  flow(title_items(snapshot), display, lines);
  flow(host_items(snapshot.host), display, lines);
  if (!snapshot.gpus.empty()) add_section(gpu_rows(snapshot.gpus, display), lines);
  add_remarks(snapshot.gpus, display, lines);
  add_section(process_rows(snapshot.gpus, display), lines);
  std::string table;
  for (const Line& line : lines) table += line.render(display);
  return table;
}

}  // namespace gwatt::views
