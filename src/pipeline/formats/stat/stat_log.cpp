#include "pipeline/formats/stat/stat_log.hpp"

#include "pipeline/formats/io/json_line.hpp"

namespace gwatt::app::logs {
namespace {

// Returns whether the GPU's line says which GPU it is.
bool is_named(const Gpu& gpu) {
  return gpu[GpuField::gpu].present() || gpu[GpuField::uuid].present() ||
         gpu[GpuField::pci_address].present();
}

}  // namespace

std::optional<Tick> StatLogReader::next() {
  std::optional<Snapshot> snapshot = read();
  if (!snapshot && !has_given_any_)
    throw lines_->error("the file has no whole snapshot. Record for longer");
  if (!snapshot) return std::nullopt;
  has_given_any_ = true;
  std::ranges::sort(snapshot->gpus, {}, &Gpu::index);
  return Tick{std::move(*snapshot)};
}

std::optional<Snapshot> StatLogReader::read() {
  // Only the next tick's first line tells that a tick is over, unless a pipe pauses.
  while (!looks_whole() || !lines_->paused()) {
    std::optional<std::string_view> line = lines_->next();
    if (!line) break;

    bool is_parsed = false;
    try {
      is_parsed = parse(*line);
      if (auto whole = is_parsed ? take_parsed() : std::nullopt) return whole;
    } catch (const BadLine& problem) {
      if (!is_parsed && looks_whole()) return end_tick();
      if (is_parsed || lines_->line_was_ended() || !has_given_any_)
        throw lines_->error(problem.what());
      warn("the last tick is cut off, and is left out");
      take_open();
    }
  }
  return take_open();
}

std::optional<Snapshot> StatLogReader::take_stat_line(Snapshot line, bool is_from_gpu_stat_py) {
  for (Gpu& gpu : line.gpus) {
    if (is_named(gpu)) continue;
    // gpu_stat.py logs one GPU, and may do so twice in one second.
    if (is_from_gpu_stat_py) gpu[GpuField::gpu] = 0;
    if (!is_from_gpu_stat_py && !line.time.present() && !std::exchange(has_warned_of_names_, true))
      warn("without `gpu` or `time`, the lines count as one GPU over time");
  }
  return add_to_open(std::move(line)) ? std::nullopt : end_tick();
}

std::optional<Snapshot> StatLogReader::end_tick() {
  if (open_) lines_->put_back();
  return take_open();
}

std::optional<Snapshot> StatLogReader::take_open() {
  if (open_) last_gpu_count_ = open_->gpus.size();
  return std::exchange(open_, std::nullopt);
}

double StatLogReader::index_of(const Gpu& gpu) {
  if (!is_named(gpu) || gpu[GpuField::gpu].present()) return gpu.index();
  const std::string name = gpu[GpuField::pci_address].text_or(gpu[GpuField::uuid].text_or(""));
  const std::size_t index =
      indices_.try_emplace(name.substr(0, 100), indices_.size()).first->second;
  if (index < max_gpus_in_log) return static_cast<double>(index);
  throw BadLine("there are more than " + std::to_string(max_gpus_in_log) + " GPUs. Split the file");
}

// Returns false, and adds nothing, if the line begins another tick.
bool StatLogReader::add_to_open(Snapshot line) {
  const bool same_time = line.time.present() && line.time == last_time_;
  if (line.gpus.empty()) {
    last_was_named_ = true;
    if (same_time) return true;  // Each GPU's line has the host's fields again.
    if (open_) return false;
  }
  for (Gpu& gpu : line.gpus) {
    const bool was_named = std::exchange(last_was_named_, is_named(gpu));
    if (same_time && !(was_named && is_named(gpu)))
      throw BadLine("these may be several GPUs, or one GPU several times. Add `gpu` to the fields");
    gpu[GpuField::gpu] = index_of(gpu);
    if (!open_) continue;
    if (open_->time != line.time || contains(open_->gpus, gpu.index(), &Gpu::index)) return false;
    open_->gpus.push_back(std::move(gpu));
  }
  last_time_ = line.time;
  if (!open_) open_ = std::move(line);
  return true;
}

}  // namespace gwatt::app::logs
