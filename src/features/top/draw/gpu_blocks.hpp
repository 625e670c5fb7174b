// One GPU on the live screen: as a row under headings, or as a card of several lines.
#pragma once

#include <array>
#include <span>

#include "features/top/draw/gauges.hpp"
#include "render/column_layout.hpp"

namespace gwatt::app {

/// Lays GPUs out alike, in one width.
class GpuBlocks {
 public:
  /// A height of 1 makes rows. `shows_mig` adds a line for each MIG instance.
  GpuBlocks(std::span<const Gpu> gpus, std::size_t width, std::size_t height, bool shows_mig,
            const Scene& scene);

  /// For rows.
  [[nodiscard]] Line headings() const;

  [[nodiscard]] std::vector<Line> lines(std::size_t position, bool is_selected) const;

 private:
  enum class Part : std::uint8_t {
    index,
    name,
    temp,
    fan,
    clock,
    mem_clock,
    util,
    util_strip,
    memory,
    memory_strip,
    power,
    power_strip,
    tensor,
    pcie,
    energy,
    status
  };
  static constexpr std::size_t part_count = 16;
  using Cells = std::array<Line, part_count>;

  [[nodiscard]] Cells cells_of(const Gpu& one, const Gauges& gauges) const;
  [[nodiscard]] std::size_t widest(Part part) const;
  void fit_row();
  void fit_card();
  bool widen_strips(std::size_t width);
  [[nodiscard]] Line status(const Gpu& one) const;
  [[nodiscard]] Line first_line(std::size_t position, bool is_selected) const;
  [[nodiscard]] Line mig_line(const MigInstance& instance, bool is_last) const;

  std::span<const Gpu> gpus_;
  std::size_t width_, height_;
  bool shows_mig_;
  const Scene& scene_;
  FigureDetail detail_;
  std::vector<Gauges> gauges_;
  std::vector<Cells> cells_;
  ColumnLayout layout_;
};

Tone xid_tone(const XidEvent& event);

/// The newest Xid of that GPU that is not harmless, in the last quarter of an hour, or null.
const MachineHistory::Xid* recent_xid(const MachineHistory& history, int gpu);

}  // namespace gwatt::app
