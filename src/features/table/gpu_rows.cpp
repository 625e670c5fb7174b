#include "features/table/rows.hpp"

#include "features/table/gpu_cells.hpp"
#include "render/cells.hpp"
#include "render/table.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

struct GpuTableLayout {
  std::size_t bar_width = 0;
  std::size_t gap = 2;
  std::size_t brands_dropped = 0;
  bool every_cause = true;
  std::size_t name_width = 60;
  bool fan_and_perf = true;
};

constexpr auto layouts_richest_first = std::to_array<GpuTableLayout>({
    {.bar_width = 20},
    {.bar_width = 14},
    {.bar_width = 10},
    {.bar_width = 6},
    {},
    {.brands_dropped = 1},
    {.brands_dropped = 2},
    {.brands_dropped = 2, .every_cause = false},
    {.gap = 1, .brands_dropped = 2},
    {.gap = 1, .brands_dropped = 2, .every_cause = false},
    {.gap = 1, .brands_dropped = 2, .every_cause = false, .name_width = 20},
    {.gap = 1, .brands_dropped = 2, .every_cause = false, .name_width = 14},
    {.gap = 1, .brands_dropped = 2, .every_cause = false, .name_width = 16, .fan_and_perf = false},
    {.gap = 1, .brands_dropped = 2, .every_cause = false, .name_width = 8, .fan_and_perf = false},
});

// Each total is padded to the widest, so that the slashes line up.
Line ratio_cell(Line part, const Value& whole, std::size_t whole_width, std::string_view unit) {
  const Line total = cell(whole, "", Tone::faint);
  return part.add("/", Tone::faint)
      .add(total)
      .add(std::string(whole_width - std::min(whole_width, total.width()), ' ') + std::string(unit),
           Tone::faint);
}

class GpuRowBuilder {
 public:
  GpuRowBuilder(const std::vector<Gpu>& gpus, const GpuTableLayout& layout, const Display& display)
      : layout_(layout), display_(display) {
    for (const Gpu& one : gpus) {
      limit_width_ = std::max(limit_width_, cell(one[power_limit]).width());
      total_width_ = std::max(total_width_, cell(one[mem_total]).width());
    }
  }

  [[nodiscard]] std::vector<TableColumn> columns() const {
    const bool all = layout_.fan_and_perf;
    return {{"GPU", Align::right},
            {"Name"},
            {all ? "Fan" : "", Align::right},
            {"Temp", Align::right},
            {all ? "Perf" : ""},
            {"Power", Align::right},
            {"Memory", Align::right},
            {""},
            {"Util", Align::right},
            {""},
            {"Throttle"}};
  }

  [[nodiscard]] std::vector<Line> gpu_row(const Gpu& one) const {
    const Line index = cell(one[gpu], "", Tone::accent);
    const Line title = name_cell(one, layout_.brands_dropped).clipped(layout_.name_width, display_);
    if (const Line trouble = gpu_state_cell(one); trouble.width() > 0)
      return {index, title, trouble};
    const Tone util_tone = one[gpu_util].number() > 0.0 ? Tone::good : Tone::plain;
    return {index,
            title,
            layout_.fan_and_perf ? cell(one[fan_speed], "%") : Line(),
            temperature_cell(one[temp], display_),
            layout_.fan_and_perf ? cell(one[perf_state]) : Line(),
            ratio_cell(watts_cell(one), one[power_limit], limit_width_, " W"),
            memory_cell(one[mem_used], one[mem_total]),
            memory_bar(one[mem_used], one[mem_total]),
            cell(one[gpu_util], "%", util_tone),
            bar(one[gpu_util], layout_.bar_width, Tone::good, display_),
            throttle_cell(one[throttle], layout_.every_cause)};
  }

  [[nodiscard]] std::vector<Line> mig_row(const MigInstance& instance, bool last) const {
    Line title(last ? display_.pick("└ ", "`- ") : display_.pick("├ ", "|- "), Tone::faint);
    title.add("MIG ").add(cell(instance[MigField::mig]));
    if (instance[MigField::name].present()) title.add(" ").add(cell(instance[MigField::name]));
    std::vector<Line> cells(columns().size());
    cells[1] = title.clipped(layout_.name_width, display_);
    cells[6] = memory_cell(instance[MigField::mem_used], instance[MigField::mem_total]);
    cells[7] = memory_bar(instance[MigField::mem_used], instance[MigField::mem_total]);
    return cells;
  }

 private:
  [[nodiscard]] Line memory_cell(const Value& used, const Value& total) const {
    return ratio_cell(cell(used, "", memory_tone(used, total)), total, total_width_, " MiB");
  }

  [[nodiscard]] Line memory_bar(const Value& used, const Value& total) const {
    const Tone tone = memory_tone(used, total);
    return bar(percent_of(used, total), layout_.bar_width,
               tone == Tone::plain ? Tone::accent : tone, display_);
  }

  GpuTableLayout layout_;
  Display display_;
  std::size_t limit_width_ = 0;
  std::size_t total_width_ = 0;
};

}  // namespace

std::vector<Line> gpu_rows(const std::vector<Gpu>& gpus, const Display& display) {
  for (const GpuTableLayout& layout : layouts_richest_first) {
    const GpuRowBuilder maker(gpus, layout, display);
    Table table{maker.columns()};
    for (const Gpu& one : gpus) {
      table.rows.push_back(maker.gpu_row(one));
      for (const MigInstance& instance : one.mig.items)
        table.rows.push_back(maker.mig_row(instance, &instance == &one.mig.items.back()));
    }
    const ColumnLayout columns = table.whole(layout.gap);
    if (columns.width() <= display.columns || &layout == &layouts_richest_first.back())
      return table.lines(columns);
  }
  return {};
}

}  // namespace gwatt::app
