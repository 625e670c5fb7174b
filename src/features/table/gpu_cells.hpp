// The cells that describe a GPU, in the table and on the live screen.
#pragma once

#include "lib/model/snapshot.hpp"
#include "render/line.hpp"

namespace gwatt::app {

/// `brands_dropped` is 0 for the whole name, 1 without the vendor, 2 without the product line too.
Line name_cell(const Gpu& gpu, std::size_t brands_dropped);

/// Lists every cause in words, or else gives the most serious one in a word.
Line throttle_cell(const Value& causes, bool every_cause);
Tone throttle_tone(const Value& causes);

Line temperature_cell(const Value& degrees, const Display& display);

/// Returns the GPU's power without its unit.
Line watts_cell(const Gpu& gpu);

Tone memory_tone(const Value& used, const Value& total);

/// How much of a figure is spelled out: `67G`, `67/80G` or `66.8/79.6 GiB`.
enum class FigureDetail : std::uint8_t { tiny, brief, full };

Line memory_figure(const Value& used, const Value& total, FigureDetail detail);

/// Says why a GPU has no readings at all, and is empty if it has some.
Line gpu_state_cell(const Gpu& gpu);

Tone health_tone(HealthStatus status);

/// Returns whether a GPU's verdict is a warning or a failure that its state does not show.
bool has_hidden_fault(const Gpu& gpu);

/// Returns a line for each such verdict, with the GPUs that have it.
std::vector<Line> health_rows(const std::vector<Gpu>& gpus, const Display& display);

/// The readings that the table shows.
inline constexpr std::array main_readings{
    GpuField::fan_speed, GpuField::temp,        GpuField::perf_state,
    GpuField::power,     GpuField::power_limit, GpuField::mem_used,
    GpuField::mem_total, GpuField::gpu_util,    GpuField::throttle};

/// Returns footnotes on those readings, such as why one is missing.
std::vector<Line> remark_rows(const std::vector<Gpu>& gpus, const Display& display);

}  // namespace gwatt::app
