#include "features/top/draw/gpu_blocks.hpp"

#include <algorithm>
#include <ranges>

#include "features/top/draw/charts.hpp"
#include "lib/health/advice.hpp"
#include "lib/health/xids.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/strings.hpp"
#include "render/cells.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

constexpr std::size_t card_indent = 3;

bool is_offered(const Value& value) { return value.reason() != Reason::unsupported; }

// Empty where the GPU has no such reading, so that a column of those takes no room.
Line labelled_number(std::string_view label, const Value& value, std::size_t digits,
                     std::string_view unit, const Display& display) {
  if (!is_offered(value)) return {};
  const Line number = cell(value);
  return Line(label, Tone::faint)
      .add_fitted(number, std::max(digits, number.width()), Align::right, display)
      .add(value.present() ? unit : std::string(unit.size(), ' '), Tone::faint);
}

// Five columns: the arrow, and KB/s as 940K, 1.2M or 12G.
Line pcie_traffic(std::string_view arrow, const Value& kilobytes, const Display& display) {
  Line amount = absent_cell(kilobytes);
  if (auto number = kilobytes.number()) {
    std::string_view prefixes = "KMGT";
    for (; *number >= 999.5 && prefixes.size() > 1; prefixes.remove_prefix(1)) *number /= 1000;
    amount = Line(text::format_fixed(*number, *number > 0 && *number < 9.95 ? 1 : 0) + prefixes[0]);
  }
  return Line().add_fitted(Line(arrow, Tone::faint).add(amount), 5, Align::right, display);
}

Line pcie_cell(const Gpu& one, std::string_view label, const Display& display) {
  Line line(label, Tone::faint);
  if (!is_offered(one[pci_tx]) && !is_offered(one[pci_rx])) {
    if (!one[pcie_width].present()) return {};
    line.add("gen ", Tone::faint).add(cell(one[pcie_gen]));
    return line.add(" x", Tone::faint).add(cell(one[pcie_width]));
  }
  line.add(pcie_traffic(display.pick("↑", "^"), one[pci_tx], display)).add(" ");
  return line.add(pcie_traffic(display.pick("↓", "v"), one[pci_rx], display));
}

Line joined(const std::vector<Line>& parts) {
  Line line;
  for (const Line& part : parts) {
    if (part.width() > 0) line.add(line.width() > 0 ? ", " : "", Tone::faint).add(part);
  }
  return line;
}

Line faults_of(const Gpu& one, const MachineHistory& history) {
  const auto* const xid = recent_xid(history, one.index());
  const bool shows_xid = xid != nullptr && xid->event.xid != health::xid_unavailable;
  return joined(
      {shows_xid ? Line("Xid " + std::to_string(xid->event.xid), xid_tone(xid->event)) : Line(),
       Line(has_hidden_fault(one) ? health::need_of(one.health_action()) : "",
            health_tone(one.health()))});
}

}  // namespace

Tone xid_tone(const XidEvent& event) {
  const health::XidInfo info = health::xid_info(event.xid);
  return info.is_harmless()                  ? Tone::faint
         : info.status == HealthStatus::fail ? Tone::alarm
                                             : Tone::warning;
}

const MachineHistory::Xid* recent_xid(const MachineHistory& history, int gpu) {
  constexpr double recent_seconds = 15 * 60;
  for (const auto& xid : std::views::reverse(history.xids())) {
    if (xid.event.gpu == gpu && !health::xid_info(xid.event.xid).is_harmless())
      return history.newest().time - xid.seen_at <= recent_seconds ? &xid : nullptr;
  }
  return nullptr;
}

GpuBlocks::GpuBlocks(std::span<const Gpu> gpus, std::size_t width, std::size_t height,
                     bool shows_mig, const Scene& scene)
    : gpus_(gpus),
      width_(width),
      height_(height),
      shows_mig_(shows_mig),
      scene_(scene),
      detail_(width >= 150 ? FigureDetail::full : FigureDetail::brief),
      layout_(part_count, width) {
  if (width < 36) detail_ = FigureDetail::tiny;
  const FigureDetail detail =
      height == 1 ? detail_ : detail_for(saturating_minus(width, card_indent));
  for (const Gpu& one : gpus) {
    gauges_.push_back(gauges_of(one, scene.history.track_of(one).trends, detail));
    cells_.push_back(cells_of(one, gauges_.back()));
  }
  if (height == 1) {
    fit_row();
  } else {
    fit_card();
  }
}

GpuBlocks::Cells GpuBlocks::cells_of(const Gpu& one, const Gauges& gauges) const {
  const Display& display = scene_.display;
  const bool is_card = height_ > 1;
  const auto label = [&](std::string_view words) { return is_card ? words : ""; };
  Cells cells;
  const auto at = [&](Part part) -> Line& { return cells.at(static_cast<std::size_t>(part)); };
  at(Part::index) = cell(one[gpu], "", Tone::accent);
  at(Part::name) = name_cell(one, is_card && width_ >= 110 ? 0 : 2);
  if (is_card) at(Part::name).set_tone(Tone::strong);
  if (gpu_state_cell(one).width() > 0) return cells;
  if (is_offered(one[temp])) at(Part::temp) = temperature_cell(one[temp], display);
  at(Part::fan) = is_offered(one[fan_speed])
                      ? labelled_number(label("fan "), one[fan_speed], 3, "%", display)
                      : labelled_number(label("fan "), one[fan_rpm], 4, " rpm", display);
  at(Part::clock) = labelled_number("", one[gpu_clock], 4, label(" MHz"), display);
  at(Part::mem_clock) = labelled_number(label("mem "), one[mem_clock], 4, label(" MHz"), display);
  at(Part::tensor) = labelled_number(label("tensor "), one[tensor_activity], 3, "%", display);
  at(Part::pcie) = pcie_cell(one, label(width_ >= 76 ? "PCIe " : ""), display);
  if (const Value& joules = scene_.history.track_of(one).energy; joules.present()) {
    at(Part::energy) =
        Line(label("used "), Tone::faint).add_fitted(joules_cell(joules), 7, Align::right, display);
  }
  if (is_card) return cells;
  at(Part::util) = gauges[0].figure;
  at(Part::memory) = gauges[1].figure;
  at(Part::power) = gauges[2].figure;
  return cells;
}

std::size_t GpuBlocks::widest(Part part) const {
  std::size_t width = 0;
  for (const Cells& cells : cells_)
    width = std::max(width, cells.at(static_cast<std::size_t>(part)).width());
  return width;
}

bool GpuBlocks::widen_strips(std::size_t width) {
  ColumnLayout wider = layout_;
  const bool fits = wider.reserve(Part::util_strip, width) &&
                    wider.reserve(Part::memory_strip, width) &&
                    wider.reserve(Part::power_strip, width);
  if (fits) layout_ = std::move(wider);
  return fits;
}

void GpuBlocks::fit_row() {
  const auto ask = [&](Part part, std::size_t least) {
    if (widest(part) > 0) layout_.reserve(part, std::max(widest(part), least));
  };
  const bool is_tiny = detail_ == FigureDetail::tiny;
  layout_.reserve(Part::index, std::max<std::size_t>(widest(Part::index), is_tiny ? 2 : 3));
  layout_.reserve(Part::util, std::max<std::size_t>(widest(Part::util), 4));
  layout_.reserve(Part::memory, std::max<std::size_t>(widest(Part::memory), is_tiny ? 4 : 7));
  layout_.reserve(Part::power, std::max<std::size_t>(widest(Part::power), is_tiny ? 4 : 8));
  layout_.reserve(Part::status, 1);
  ask(Part::temp, 4);
  if (!is_tiny) layout_.reserve(Part::status, 8);
  if (!widen_strips(6) && layout_.reserve(Part::util_strip, 4)) {
    layout_.grow(Part::util_strip, width_);
    return;
  }
  if (layout_.has(Part::util_strip))
    layout_.reserve(Part::name, std::min<std::size_t>(widest(Part::name), 10));
  ask(Part::clock, 4);
  ask(Part::fan, 3);
  ask(Part::tensor, 6);
  ask(Part::pcie, 10);
  layout_.grow(Part::name, std::min<std::size_t>(widest(Part::name), 16));
  widen_strips(10);
  layout_.reserve(Part::status, 14);
  ask(Part::energy, 7);
  ask(Part::mem_clock, 7);
  widen_strips(16);
  layout_.widen_gaps(0);
  layout_.grow(Part::name, std::min<std::size_t>(widest(Part::name), 32));
  layout_.reserve(Part::status, 24);
  if (layout_.has(Part::util_strip)) widen_strips(layout_[Part::util_strip] + layout_.left() / 3);
  layout_.grow(Part::status, width_);
}

void GpuBlocks::fit_card() {
  layout_.reserve(Part::index, std::max(widest(Part::index), card_indent - 1));
  layout_.reserve(Part::name, std::min<std::size_t>(widest(Part::name), 9));
  layout_.reserve(Part::status, 9);
  for (const Part part :
       {Part::temp, Part::clock, Part::fan, Part::tensor, Part::pcie, Part::energy}) {
    layout_.reserve(part, widest(part));
  }
  layout_.grow(Part::name, std::min<std::size_t>(widest(Part::name), 24));
  layout_.widen_gaps(0);
  layout_.grow(Part::name, std::min<std::size_t>(widest(Part::name), 40));
  layout_.reserve(Part::status, 20);
  layout_.reserve(Part::mem_clock, widest(Part::mem_clock));
  layout_.grow(Part::status, width_);
}

// The fullest wording that fits.
Line GpuBlocks::status(const Gpu& one) const {
  const Line fault = faults_of(one, scene_.history);
  const bool has_fault = fault.width() > 0;
  const bool is_held = throttle_mask(one[throttle]) != 0;
  const auto causes = [&](bool every) {
    return is_held ? throttle_cell(one[throttle], every) : Line();
  };
  const std::string holder = scene_.history.holder_of(one);
  const bool is_reserved = !holder.empty();
  const std::size_t instances = shows_mig_ ? 0 : one.mig.items.size();
  if (!has_fault && !is_held && !is_reserved && instances == 0) return {};
  const Line mig = instances > 0 ? Line(std::to_string(instances) + " MIG", Tone::faint) : Line();
  const Line reserved(is_reserved ? "reserved" : "", Tone::faint);
  const Line sentence =
      is_held && height_ > 1 ? Line("throttled: ", Tone::faint).add(causes(true)) : causes(true);
  for (const Line& wording :
       {joined({fault, sentence, is_reserved ? Line("reserved by " + holder, Tone::faint) : Line(),
                mig}),
        joined({fault, sentence, reserved, mig}), joined({fault, causes(true)}),
        joined({fault, causes(false)}),
        has_fault ? fault
        : is_held ? causes(false)
                  : reserved}) {
    const bool says_enough = wording.width() > 0 || !is_reserved;
    if (says_enough && wording.width() <= layout_[Part::status]) return wording;
  }
  if (!has_fault && !is_held) return {"r", Tone::faint};
  return {"!", has_fault ? Tone::alarm : throttle_tone(one[throttle])};
}

Line GpuBlocks::headings() const {
  const bool is_tiny = detail_ == FigureDetail::tiny;
  const std::array<std::string_view, part_count> words{
      is_tiny ? "#" : "GPU",
      "Name",
      "Temp",
      "Fan",
      "MHz",
      "Mem MHz",
      "Util",
      "",
      is_tiny ? "Mem" : "Memory",
      "",
      is_tiny ? "Pwr" : "Power",
      "",
      "Tensor",
      "PCIe",
      "Energy",
      layout_[Part::status] >= 8 ? "Throttle" : ""};
  Line line;
  for (std::size_t i = 0; i < part_count; ++i) {
    const auto part = static_cast<Part>(i);
    const bool is_text = part == Part::name || part == Part::status;
    layout_.put(line, part, Line(words.at(i), Tone::strong), is_text ? Align::left : Align::right,
                scene_.display);
  }
  return line;
}

Line GpuBlocks::first_line(std::size_t position, bool is_selected) const {
  const Display& display = scene_.display;
  const Gpu& one = gpus_[position];
  const Cells& cells = cells_[position];
  Line line;
  layout_.put(line, Part::index, cells[0], Align::right, display);
  layout_.put(line, Part::name, cells[1], Align::left, display);
  if (is_selected)
    line.pad_to(layout_.has(Part::name) ? layout_.start_of(Part::name) + layout_[Part::name] : 0)
        .set_tone(Tone::selected);
  if (const Line trouble = gpu_state_cell(one); trouble.width() > 0) {
    line.pad_to(layout_.start_of(Part::temp));
    const Line fault = recent_xid(scene_.history, one.index()) != nullptr ? status(one) : Line();
    for (const Line& wording : {joined({trouble, fault}), trouble}) {
      if (line.width() + wording.width() <= width_) return line.add(wording);
    }
    return line.add(cell(one[state], "", trouble.spans().front().tone));
  }
  std::size_t strips = 0;
  for (std::size_t i = 2; i + 1 < part_count; ++i) {
    const auto part = static_cast<Part>(i);
    if (!layout_.has(part)) continue;
    const bool is_strip =
        part == Part::util_strip || part == Part::memory_strip || part == Part::power_strip;
    layout_.put(line, part,
                is_strip ? inline_gauge(gauges_[position].at(strips++), layout_[part], display)
                         : cells.at(i),
                Align::right, display);
  }
  if (!layout_.has(Part::status)) return line;
  line.pad_to(layout_.start_of(Part::status));
  const Line words = status(one);
  line.add(words);
  if (height_ == 1) return line;
  // A rule sets a card off from the one above.
  if (words.width() > 0 && line.width() < width_) line.add(" ");
  return line.add(rule("", saturating_minus(width_, line.width()), display));
}

Line GpuBlocks::mig_line(const MigInstance& instance, bool is_last) const {
  using enum MigField;
  const Display& display = scene_.display;
  Line line = Line().pad_to(card_indent);
  line.add(is_last ? display.pick("└ ", "`- ") : display.pick("├ ", "|- "), Tone::faint);
  line.add("MIG ").add(cell(instance[mig])).add(" ");
  line.add_fitted(cell(instance[name]), 11, Align::left, display);
  line.add_fitted(memory_figure(instance[mem_used], instance[mem_total], FigureDetail::full), 14,
                  Align::right, display);
  const Value percent = percent_of(instance[mem_used], instance[mem_total]);
  line.add(" ").add(bar(percent, 10, Tone::accent, display).pad_to(10));
  line.add(labelled_number("  SM ", instance[sm_activity], 3, "%", display));
  const std::string holder = scene_.history.holder_of(instance);
  return line.add(holder.empty() ? "" : "  reserved by " + holder, Tone::faint);
}

std::vector<Line> GpuBlocks::lines(std::size_t position, bool is_selected) const {
  const Gpu& one = gpus_[position];
  std::vector<Line> lines{first_line(position, is_selected)};
  if (shows_mig_) {
    for (const MigInstance& instance : one.mig.items) {
      lines.push_back(mig_line(instance, &instance == &one.mig.items.back()));
    }
  }
  if (height_ > 1) {
    const std::size_t width = saturating_minus(width_, card_indent);
    for (const Line& line : gauge_lines(gauges_[position], width, height_ - 1, scene_)) {
      lines.emplace_back().pad_to(card_indent).add(line);
    }
  }
  for (Line& line : lines) {
    if (line.width() > width_) line = line.clipped(width_, scene_.display);
  }
  return lines;
}

}  // namespace gwatt::app
