#include "features/top/draw/panels.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "features/table/gpu_cells.hpp"
#include "features/table/rows.hpp"
#include "features/top/draw/gpu_blocks.hpp"
#include "lib/health/advice.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t name_width = 20;

class DetailsPageWriter {
 public:
  explicit DetailsPageWriter(const Scene& scene) : scene_(scene) {}

  [[nodiscard]] std::size_t chart_height() const {
    return std::clamp<std::size_t>(scene_.rows / 4, 3, 14);
  }

  void add(Line line) { lines_.push_back(std::move(line)); }
  void add(std::vector<Line> lines) { append_all(lines_, std::move(lines)); }

  void add_heading(Line heading) {
    lines_.emplace_back();
    add(std::move(heading));
  }

  void add_text(std::string_view words, Tone tone = Tone::plain) {
    for (const std::string& piece : wrap(words, scene_.display.columns, SIZE_MAX))
      lines_.emplace_back(piece, tone);
  }

  /// Those that have a value in columns; then the others, each under its reason.
  template <class Field>
  void add_fields(const Record<Field>& record, const FieldSet<Field>& skipped) {
    std::vector<Line> known;
    std::map<Reason, std::vector<Line>, std::greater<>> unknown;
    for (const Field field : all_fields<Field>()) {
      if (skipped.has(field)) continue;
      const FieldInfo& info = gwatt::info_of(field);
      if (const auto reason = record[field].reason()) {
        unknown[*reason].push_back(
            Line("  ").add(info.name).pad_to(name_width + 2).add(info.help, Tone::faint));
      } else {
        known.push_back(
            Line(info.name, Tone::faint).pad_to(name_width).add(value_cell(record[field], info)));
      }
    }
    add_heading({"Fields", Tone::strong});
    add_in_columns(known);
    for (auto& [reason, names] : unknown) {
      add_heading(
          Line(in_words(reason), reason == Reason::unsupported ? Tone::strong : Tone::warning)
              .add(": ")
              .add(reason_table.at(static_cast<std::size_t>(reason)).help));
      add(std::move(names));
    }
  }

  std::vector<Line> take() { return std::move(lines_); }

 private:
  [[nodiscard]] Line value_cell(const Value& value, const FieldInfo& info) const {
    const auto number = value.number();
    if (!number) return cell(value);
    if (info.kind == FieldKind::causes) {
      return {throttle_mask(value) == 0 ? "none" : text::join(throttle_names(value), ", ")};
    }
    const std::string_view unit = info.unit == "°C" ? scene_.display.pick("°C", "C") : info.unit;
    return Line(text::format_number(std::round(*number * 1000) / 1000))
        .add(" ")
        .add(unit, Tone::faint);
  }

  // Across, then down. A long entry takes several columns, and one longer than a line wraps.
  void add_in_columns(const std::vector<Line>& entries) {
    constexpr std::size_t column = 39;
    const std::size_t width = scene_.display.columns;
    for (const Line& entry : entries) {
      const std::size_t start = (lines_.back().width() / column + 1) * column;
      if (&entry != entries.data() && start + std::max(entry.width(), column - 1) <= width) {
        lines_.back().pad_to(start).add(entry);
      } else if (entry.width() <= width) {
        add(entry);
      } else {
        std::string words;
        for (const Line::Span& span : entry.spans()) words += span.text;
        add_text(words);
      }
    }
  }

  const Scene& scene_;
  std::vector<Line> lines_;
};

void add_gpu_status(const Gpu& gpu, const Scene& scene, DetailsPageWriter& page) {
  const MachineHistory& history = scene.history;
  if (const Value& joules = history.track_of(gpu).energy; joules.present()) {
    page.add(Line("Energy ", Tone::faint)
                 .add(joules_cell(joules))
                 .add(" in " + text::duration(history.track_of(gpu).seconds) + " of watching",
                      Tone::faint));
  }
  for (const ThrottleCause& cause : throttle_causes) {
    if ((throttle_mask(gpu[GpuField::throttle]) & cause.bit) == 0) continue;
    page.add_text(cause.help, cause.alarming ? Tone::alarm : Tone::warning);
  }
  for (const HealthReason& reason : gpu.health_reasons) {
    if (reason.status >= HealthStatus::warn)
      page.add_text("Health: " + reason.title + ". " + health::evidence_with_age(reason),
                    health_tone(reason.status));
  }
  if (const std::string holder = history.holder_of(gpu); !holder.empty()) {
    page.add_text("Reserved with `gwatt pick` by " + holder);
  }
  if (const auto reason = gpu.processes.missing) {
    page.add_text((gpu.processes.items.empty() ? "Its processes are not known: "
                                               : "Some of its processes are not known: ") +
                      in_words(*reason),
                  Tone::faint);
  }
  std::size_t room = 10;
  for (const auto& xid : std::views::reverse(history.xids())) {
    if (xid.event.gpu != gpu.index() || room == 0) continue;
    page.add(xid_line(xid.event));
    --room;
  }
}

std::vector<Line> gpu_page(const Scene& scene) {
  const std::vector<Gpu>& gpus = scene.history.snapshot().gpus;
  const auto gpu = std::ranges::find(gpus, scene.view.selected.gpu, &Gpu::index);
  if (gpu == gpus.end()) return {Line(), Line("This GPU is no longer listed")};
  DetailsPageWriter page(scene);
  page.add(GpuBlocks({&*gpu, 1}, scene.display.columns, page.chart_height() + 1, true, scene)
               .lines(0, false));
  add_gpu_status(*gpu, scene, page);
  page.add_fields<GpuField>(*gpu, {});
  for (const MigInstance& instance : gpu->mig.items) {
    if (&instance == gpu->mig.items.data()) page.add_heading({"MIG instances", Tone::strong});
    page.add(cell(instance[MigField::mig])
                 .add("  ")
                 .add(cell(instance[MigField::uuid]))
                 .add("  ")
                 .add(cell(instance[MigField::sm_count], " SMs", Tone::faint)));
  }
  return page.take();
}

Line workers_cell(const CounterRate& counter) {
  if (counter.workers() < 2) return {};
  Line line("summed over " + text::format_number(counter.workers()) + " workers", Tone::faint);
  if (const auto each = counter.joules_per_unit().number())
    line.add("; " + text::with_si_prefix(*each * counter.workers(), "J") + " for one in each",
             Tone::faint);
  return line;
}

void add_program(const ProcessRow& row, const Scene& scene, DetailsPageWriter& page) {
  if (row.program == nullptr) {
    page.add_heading({"No counters of its own are shared with this user", Tone::faint});
    return;
  }
  const Display& display = scene.display;
  page.add_heading(Line("Metrics of ", Tone::strong).add(row.program->name, Tone::strong));
  Table counters{
      {{"Counter"}, {"Total", Align::right}, {"Rate", Align::right}, {"Each", Align::right}, {""}}};
  for (const auto& [name, counter] : row.program->counters) {
    const std::string& source = row.program->sources.at(name);
    counters.rows.push_back(
        {Line(name).clipped(display.columns / 3, display), cell(counter.total()),
         rate_cell(counter.per_second(), name, display), joules_cell(counter.joules_per_unit()),
         source.empty() ? workers_cell(counter) : Line("from " + source, Tone::faint)});
  }
  if (!row.program->counters.empty()) page.add(counters.lines());
  Table gauges{{{"Gauge or sampler"}, {"Value"}}};
  bool has_figures = false;
  for (const GaugeReading& figure : row.program->gauges) {
    Line value = gauge_cell(figure.value, figure.observations.has_value());
    if (figure.pid != 0 && figure.pid != pid_of(*row.process))
      value.add("  in PID " + std::to_string(figure.pid), Tone::faint);
    gauges.rows.push_back(
        {Line(figure.name).clipped(display.columns * 2 / 3, display), std::move(value)});
    has_figures = true;
  }
  if (has_figures) page.add(gauges.lines());
}

std::vector<Line> process_page(const Scene& scene) {
  const std::optional<ProcessRow> row = find_process(scene.history, scene.view.selected);
  if (!row) return {Line(), Line("This process is no longer listed")};
  const Process& process = *row->process;
  DetailsPageWriter page(scene);
  page.add(Line("Process ", Tone::strong)
               .add(cell(process[ProcessField::pid], "", Tone::strong))
               .add(" of ")
               .add(cell(process[ProcessField::user]))
               .add(" on GPU ")
               .add(gpu_index_cell(*row->gpu, process)));
  page.add(
      gauge_lines(gauges_of(*row->gpu, process, *row->track, detail_for(scene.display.columns)),
                  scene.display.columns, page.chart_height(), scene));
  page.add(Line("Energy ", Tone::faint)
               .add(energy_cell(*row, scene))
               .add(", its estimated share while watched", Tone::faint));
  if (const Line idle = idle_cell(*row, scene); idle.width() > 0) {
    page.add(Line("It has held memory without using the GPU for ").add(idle));
  }
  page.add_heading({"Command", Tone::strong});
  const Value& command = process[ProcessField::command];
  page.add_text(command.text_or(why_no_command(command)));
  add_program(*row, scene, page);
  page.add_fields(process, {ProcessField::command});
  return page.take();
}

}  // namespace

std::vector<Line> page_lines(const Scene& scene) {
  if (scene.view.page == Page::help) return help_lines(scene);
  if (scene.view.page == Page::job) return job_page(scene);
  return scene.view.page == Page::gpu ? gpu_page(scene) : process_page(scene);
}

}  // namespace gwatt::app
