#include "views/gpu_rows.hpp"

#include <algorithm>
#include <span>

#include "model/throttle.hpp"
#include "text/strings.hpp"
#include "views/cells.hpp"

namespace gwatt::views {
namespace {

using enum GpuField;

// What a name can do without, in the order in which it gives them up, two at a time.
constexpr std::array<std::string_view, 4> brands{"NVIDIA ", "AMD ", "GeForce ", "Radeon "};

struct Layout {
  std::size_t bar_width = 0;
  std::size_t gap = 2;
  std::size_t brands_dropped = 0;
  bool every_cause = true;
  std::size_t name_width = 60;
  bool fan_and_perf = true;
};

constexpr auto layouts_richest_first = std::to_array<Layout>({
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

Line name_cell(const Gpu& one, const Layout& layout, const Display& display) {
  if (!one[name].present()) return cell(one[pci_address]).clipped(layout.name_width, display);
  std::string_view shown = *one[name].text();
  for (const std::string_view brand : std::span(brands).first(2 * layout.brands_dropped)) {
    if (shown.starts_with(brand) && !shown.substr(brand.size()).starts_with("GPU"))
      shown.remove_prefix(brand.size());
  }
  return Line(shown).clipped(layout.name_width, display);
}

Line throttle_cell(const Value& causes, const Layout& layout) {
  if (!causes.present()) return absent_cell(causes);
  std::vector<std::string> names = throttle_names(causes);
  if (names.empty()) return {"none", Tone::faint};
  const auto* const gravest =
      std::ranges::find(throttle_causes, names.front(), &ThrottleCause::name);
  const Tone tone =
      gravest != throttle_causes.end() && gravest->alarming ? Tone::alarm : Tone::warning;
  for (std::string& cause : names) std::ranges::replace(cause, '_', ' ');
  if (layout.every_cause) return {text::join(names, ", "), tone};
  const std::string_view label = gravest != throttle_causes.end() ? gravest->label : "unknown";
  return {std::string(label) + (names.size() > 1 ? "+" : ""), tone};
}

Line watts_cell(const Value& watts, Tone tone) {
  const double number = watts.number().value_or(100);
  return number < 9.95 ? Line(text::format_fixed(number, 1), tone) : cell(watts, "", tone);
}

// The slashes line up when every whole is padded to the widest.
Line ratio_cell(Line part, const Value& whole, std::size_t whole_width, std::string_view unit) {
  const Line total = cell(whole, "", Tone::faint);
  return part.add("/", Tone::faint)
      .add(total)
      .add(std::string(whole_width - std::min(whole_width, total.width()), ' ') + std::string(unit),
           Tone::faint);
}

std::string_view trouble_in(const Gpu& one) {
  const std::string condition = one[state].text_or("ok");
  if (condition == "lost") return "lost: the driver cannot reach it";
  if (condition == "stalled") return "stalled: the driver does not answer";
  return condition == "asleep" ? "asleep, and not woken to be read" : "";
}

class RowMaker {
 public:
  RowMaker(const std::vector<Gpu>& gpus, const Layout& layout, const Display& display)
      : layout_(layout), display_(display) {
    for (const Gpu& one : gpus) {
      limit_width_ = std::max(limit_width_, cell(one[power_limit]).width());
      total_width_ = std::max(total_width_, cell(one[mem_total]).width());
    }
  }

  [[nodiscard]] std::vector<Grid::Column> columns() const {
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
    const Line title = name_cell(one, layout_, display_);
    if (const std::string_view trouble = trouble_in(one); !trouble.empty()) {
      return {index, title,
              Line(trouble, trouble.starts_with("asleep") ? Tone::faint : Tone::alarm)};
    }
    const Tone power_tone = tone_for(percent_of(one[power], one[power_limit]), 95, 110);
    const Tone util_tone = one[gpu_util].number() > 0.0 ? Tone::good : Tone::plain;
    return {index,
            title,
            layout_.fan_and_perf ? cell(one[fan_speed], "%") : Line(),
            cell(one[temp], display_.pick("°C", "C"), tone_for(one[temp], 78, 87)),
            layout_.fan_and_perf ? cell(one[perf_state]) : Line(),
            ratio_cell(watts_cell(one[power], power_tone), one[power_limit], limit_width_, " W"),
            memory_cell(one[mem_used], one[mem_total]),
            memory_bar(one[mem_used], one[mem_total]),
            cell(one[gpu_util], "%", util_tone),
            bar(one[gpu_util], layout_.bar_width, Tone::good, display_),
            throttle_cell(one[throttle], layout_)};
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
  static Tone memory_tone(const Value& used, const Value& total) {
    return tone_for(percent_of(used, total), 90, 98);
  }

  [[nodiscard]] Line memory_cell(const Value& used, const Value& total) const {
    return ratio_cell(cell(used, "", memory_tone(used, total)), total, total_width_, " MiB");
  }

  [[nodiscard]] Line memory_bar(const Value& used, const Value& total) const {
    const Tone tone = memory_tone(used, total);
    return bar(percent_of(used, total), layout_.bar_width,
               tone == Tone::plain ? Tone::accent : tone, display_);
  }

  Layout layout_;
  Display display_;
  std::size_t limit_width_ = 0;
  std::size_t total_width_ = 0;
};

Grid lay_out(const std::vector<Gpu>& gpus, const Layout& layout, const Display& display) {
  const RowMaker maker(gpus, layout, display);
  Grid grid(maker.columns());
  for (const Gpu& one : gpus) {
    grid.add_row(maker.gpu_row(one));
    for (const MigInstance& instance : one.mig.items) {
      grid.add_row(maker.mig_row(instance, &instance == &one.mig.items.back()));
    }
  }
  return grid;
}

}  // namespace

std::vector<Line> gpu_rows(const std::vector<Gpu>& gpus, const Display& display) {
  for (const Layout& layout : layouts_richest_first) {
    const Grid grid = lay_out(gpus, layout, display);
    if (grid.width(layout.gap) <= display.columns || &layout == &layouts_richest_first.back()) {
      return grid.lines(layout.gap);
    }
  }
  return {};
}

}  // namespace gwatt::views
