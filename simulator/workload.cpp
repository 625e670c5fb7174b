#include "workload.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace gwatt::sim {
namespace {

// A simulated PID encodes its program and its serial number.
constexpr unsigned first_pid = 4'200'000;
constexpr unsigned pids_a_program = 100'000;

enum class Program : std::uint8_t {
  training,
  serving,
  notebook,
  sweep,
  display,
  render,
  client,
  worker
};

constexpr std::array<std::pair<std::string_view, std::string_view>, 8> programs{{
    {"nlp", "python train.py --config 8b.yaml --rank "},
    {"serving", "python -m inference.server --model chat-70b-awq --port 800"},
    {"student", "python -m ipykernel_launcher -f kernel.json"},
    {"vision", "python sweep.py --lr 3e-4 --trial "},
    {"root", "/usr/lib/xorg/Xorg :0 -seat seat0"},
    {"studio", "blender --background scene.blend --render-anim"},
    {"physics", "./md_run --replica "},
    {"batch", "python worker.py --shard "},
}};

Job job(Program program, unsigned serial, unsigned memory_mib, double share) {
  return {first_pid + static_cast<unsigned>(program) * pids_a_program + serial, memory_mib, share};
}

int second_in_cycle(double time) {
  return static_cast<int>(std::fmod(std::floor(std::max(time, 0.0)), cycle_seconds));
}

// A number from 0 to 1 that looks random and is the same in every process.
double jitter(unsigned gpu, int second) {
  std::uint32_t mixed = (gpu * 1009 + static_cast<unsigned>(second) + 1) * 2654435761U;
  mixed = (mixed ^ (mixed >> 15U)) * 2246822519U;
  return (mixed >> 22U) / 1023.0;
}

bool sweep_runs(int second) { return second % 60 < 42; }

Load cluster_load(unsigned gpu, int second) {
  const double noise = jitter(gpu, second);
  switch (gpu % 8) {
    case 4: return {0.25 + 0.5 * noise, 0.6};
    case 6: return sweep_runs(second) ? Load{0.78 + 0.2 * noise, 0.55} : Load{};
    case 5:
    case 7: return {};
    default: return second % 80 >= 76 ? Load{} : Load{1, 0.76 + 0.2 * noise};  // Checkpoints.
  }
}

std::vector<Job> cluster_jobs(unsigned gpu, int second) {
  const auto trial = static_cast<unsigned>(second / 60);
  switch (gpu % 8) {
    case 4: return {job(Program::serving, gpu, 72916, 1)};
    case 5: return {job(Program::notebook, gpu, 18344, 0)};
    case 6:
      if (!sweep_runs(second)) return {};
      return {job(Program::sweep, gpu * 10 + trial, 9120 + 2048 * trial, 1)};
    case 7: return {};
    default: return {job(Program::training, gpu, 68410 + 96 * (gpu % 8), 1)};
  }
}

std::vector<Job> partitioned_jobs(unsigned gpu) {
  if (gpu != 0) {
    std::vector<Job> clients{job(Program::client, gpu * 2, 5210, 0.5),
                             job(Program::client, gpu * 2 + 1, 5210, 0.5)};
    for (Job& client : clients) {
      client.compute = false;
      client.mps = true;
    }
    return clients;
  }
  std::vector<Job> jobs{job(Program::training, 0, 31240, 0.7), job(Program::serving, 0, 14802, 0.3),
                        job(Program::notebook, 0, 2310, 0)};
  for (std::size_t i = 0; i < jobs.size(); ++i) jobs[i].slice = &mig_slices()[i];
  return jobs;
}

std::vector<Job> desktop_jobs(unsigned gpu) {
  std::vector<Job> jobs{job(Program::display, gpu, 412, 0), job(Program::render, gpu, 9870, 1)};
  jobs[0].compute = false;
  jobs[0].graphics = jobs[1].graphics = true;
  return jobs;
}

std::vector<Job> counted_jobs(const Config& config, unsigned gpu) {
  const auto& pids = config.real_pids;
  const unsigned count = config.processes.value_or(static_cast<unsigned>(pids.size()));
  const unsigned max_on_one = count / config.machine.gpu_count + 1;
  std::vector<Job> jobs;
  for (unsigned i = gpu; i < count; i += config.machine.gpu_count) {
    jobs.push_back(job(Program::worker, i, std::min(2048U, 20000 / max_on_one), 0));
    if (!pids.empty()) jobs.back().pid = pids[i % pids.size()];
  }
  for (Job& one : jobs) one.share = 1.0 / static_cast<double>(jobs.size());
  return jobs;
}

std::vector<Job> claimed_jobs(const Config& config, unsigned gpu) {
  std::vector<Job> jobs;
  double demand = 0;
  for (const Claim& claim : read_claims(config.claims_file)) {
    if (claim.gpu != gpu) continue;
    jobs.push_back({claim.pid, claim.memory_mib, static_cast<double>(claim.percent)});
    demand += claim.percent;
  }
  for (Job& one : jobs) one.share /= std::max(demand, 1.0);
  return jobs;
}

constexpr double steady_intensity = 0.7;

Load made_up_load(const Config& config, unsigned gpu, double time) {
  if (config.claimed_load) return {config.claimed_load->at(gpu, time).busy, steady_intensity};
  if (config.steady_load) return {*config.steady_load / 100.0, steady_intensity};
  const int second = second_in_cycle(time);
  switch (config.machine.usage) {
    case Usage::cluster: return cluster_load(gpu, second);
    case Usage::partitioned: return {0.9 + 0.1 * jitter(gpu, second), 0.55};
    case Usage::desktop: break;
  }
  return second % 20 >= 18 ? Load{0.04, 0.2} : Load{0.9 + 0.1 * jitter(gpu, second), 0.8};
}

}  // namespace

Load load_at(const Config& config, unsigned gpu, double time, bool has_real_work) {
  Load load = has_real_work ? Load{1, steady_intensity} : made_up_load(config, gpu, time);
  load.heat +=
      config.heat_drift * std::sin(2 * std::numbers::pi * second_in_cycle(time) / cycle_seconds);
  return load;
}

double load_lasts_until(const Config& config, unsigned gpu, double time) {
  const bool changes_each_second = !config.claimed_load || config.heat_drift > 0;
  return std::min(load_repeats_until(config, gpu, time),
                  changes_each_second ? std::floor(time) + 1 : HUGE_VAL);
}

double load_repeats_until(const Config& config, unsigned gpu, double time) {
  return config.claimed_load ? config.claimed_load->at(gpu, time).end : HUGE_VAL;
}

std::vector<Job> jobs_at(const Config& config, unsigned gpu, double time) {
  if (!config.claims_file.empty()) return claimed_jobs(config, gpu);
  if (config.processes || !config.real_pids.empty()) return counted_jobs(config, gpu);
  switch (config.machine.usage) {
    case Usage::cluster: return cluster_jobs(gpu, second_in_cycle(time));
    case Usage::partitioned: return partitioned_jobs(gpu);
    case Usage::desktop: break;
  }
  return desktop_jobs(gpu);
}

std::optional<JobOwner> owner_of(unsigned pid) {
  if (pid < first_pid || (pid - first_pid) / pids_a_program >= programs.size()) return std::nullopt;
  const auto& [user, command] = programs.at((pid - first_pid) / pids_a_program);
  const bool numbered = command.ends_with(' ') || command.ends_with("800");
  return JobOwner{std::string(user),
                  std::string(command) + (numbered ? std::to_string(pid % pids_a_program) : "")};
}

}  // namespace gwatt::sim
