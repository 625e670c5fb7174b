#include "features/govern/job_reader.hpp"

#include "lib/control/conflicts.hpp"
#include "lib/energy/attribution.hpp"
#include "lib/energy/power_split.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t remembered_edges = 20;
// Ticks that are further apart than this say nothing of the time between them.
constexpr double max_tick_seconds = 3;
constexpr double seconds_after_neighbour = 10;

// The user's own idle process, such as a notebook, is neither slowed down nor measured.
std::vector<Process> neighbours_on(const Gpu& gpu, const JobPids& job) {
  const auto is_of_job = [&](const Process& process) { return job.may_have(pid_of(process)); };
  const auto own = std::ranges::find_if(gpu.processes.items, is_of_job);
  std::vector<Process> others = gpu.processes.items;
  std::erase_if(others, [&](const Process& process) {
    const Value& user = process[ProcessField::user];
    const bool is_same_user =
        own != gpu.processes.items.end() && user.present() && user == (*own)[ProcessField::user];
    // A Jetson does not report which of its processes only draw.
    const bool may_only_draw = is_nvidia(gpu) && !process[ProcessField::type].present();
    return is_of_job(process) || !energy::holds_gpu(process) || may_only_draw ||
           (is_same_user && energy::is_idle(gpu, process) == true);
  });
  return others;
}

}  // namespace

JobReading JobReader::add(const Tick& tick) {
  JobReading reading{tick.snapshot.time.number_or(0)};
  progress_.add(tick, reading);
  JobPids job;
  for (const RunEvent& event : tick.run_events) {
    if (const auto* const progress = std::get_if<Progress>(&event)) job = progress->job;
  }
  const std::vector<const Gpu*> gpus = gpus_of(tick.snapshot, job);
  // A tick without the job's GPUs, as when the driver is slow, blocks only itself.
  if (const std::vector<int> indices = mapped(gpus, &Gpu::index);
      !indices.empty() && indices != std::exchange(gpus_, indices)) {
    reading.begins_anew = true;
  }
  pids_ = job.own;
  note_obstacle(gpus, job, reading.time);
  reading.joules = read_joules(tick);
  if (gpus.empty()) reading.joules.reset();
  reading.is_blocked = reading.is_blocked || !obstacle_.empty();
  for (const Gpu* const gpu : gpus) {
    if ((*gpu)[GpuField::gpu_util].number() >= 50.0)
      reading.gpu_clock = std::max(reading.gpu_clock, (*gpu)[GpuField::gpu_clock].number());
  }
  return reading;
}

std::vector<const Gpu*> JobReader::gpus_of(const Snapshot& snapshot, const JobPids& job) const {
  std::vector<const Gpu*> gpus;
  for (const Gpu& gpu : snapshot.gpus) {
    const auto is_own = [&](const Process& process) {
      return job.may_have(pid_of(process)) && energy::uses_gpu(process);
    };
    if (std::ranges::any_of(gpu.processes.items, is_own)) gpus.push_back(&gpu);
  }
  if (!gpus.empty() || (!options_.gpus_are_named && snapshot.gpus.size() != 1)) return gpus;
  for (const Gpu& gpu : snapshot.gpus) {
    const bool cannot_list = gpu.processes.missing == Reason::unsupported ||
                             gpu.processes.missing == Reason::no_permission;
    if (cannot_list || (options_.gpus_are_named && options_.ignores_neighbours))
      gpus.push_back(&gpu);
  }
  return gpus;
}

void JobReader::note_obstacle(const std::vector<const Gpu*>& gpus, const JobPids& job,
                              double time) {
  if (time > obstacle_seen_at_ + seconds_after_neighbour) obstacle_.clear();
  for (const Gpu* const gpu : gpus) {
    const std::string title = "GPU " + std::to_string(gpu->index());
    const std::vector<Process> others = neighbours_on(*gpu, job);
    const Value &name = (*gpu)[GpuField::name], &first_name = (*gpus.front())[GpuField::name];
    if (name.present() && first_name.present() && name != first_name) {
      obstacle_ = "the job's GPUs are of different models, and so cannot take one setting";
    } else if (!others.empty() && !options_.ignores_neighbours) {
      obstacle_ = title + " is also " + control::describe_users(others);
    } else {
      continue;
    }
    obstacle_seen_at_ = time;
  }
}

energy::WidestEnergy JobReader::energy_until(const energy::WindowEdge& end) const {
  energy::WindowAccumulator window;
  sensors_.add_window(window, edges_.front(), end);
  energy::Measurement measurement = sensors_.measure(window);
  const auto whole = [](int gpu) { return energy::JobGpus::CountedGpu{gpu, true}; };
  energy::attribute(measurement, {energy::Attribution::device, mapped(gpus_, whole)});
  return measurement.widest();
}

// One tick is too short a window for the sensors, so its joules are the difference of two longer
// windows with one beginning.
std::optional<double> JobReader::read_joules(const Tick& tick) {
  const double time = tick.snapshot.time.number_or(0);
  if (time < sampled_at_) return std::nullopt;
  sensors_.describe(tick.snapshot);
  for (const RunEvent& event : tick.run_events) {
    const auto* const sample = std::get_if<PowerSample>(&event);
    if (sample == nullptr || sample->time < sampled_at_ || sample->time > time) continue;
    sampled_at_ = sample->time;
    sensors_.add(*sample);
  }
  sensors_.add(energy::power_sample_of(tick.snapshot, sampled_at_ = time));
  sensors_.forget_before(time - 2 * energy::context_seconds);
  if (!edges_.empty() && time > edges_.back().time + max_tick_seconds) edges_.clear();
  if (edges_.size() == remembered_edges) edges_.pop_front();
  edges_.push_back(sensors_.edge(time));
  if (edges_.size() < 3 || gpus_.empty()) return std::nullopt;
  const energy::WidestEnergy now = energy_until(edges_.back());
  const energy::WidestEnergy before = energy_until(edges_[edges_.size() - 2]);
  if (now.energy.present()) energy_scope_ = now.scope;
  return sum(now.energy, scaled(before.energy, -1)).number();
}

}  // namespace gwatt::app
