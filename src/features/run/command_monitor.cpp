#include "features/run/command_monitor.hpp"

#include <sys/resource.h>

#include "lib/os/environment.hpp"
#include "lib/sources/system_root.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

double cpu_seconds_of_reaped_children() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  const auto seconds_of = [](const timeval& time) {
    return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
  };
  return seconds_of(usage.ru_utime) + seconds_of(usage.ru_stime);
}

// A client such as `docker run -d` may be gone before the first look at the processes.
bool begins_with_daemon_client(const std::vector<std::string>& words) {
  const auto program = std::ranges::find_if(words, [](const std::string& word) {
    return word != "sudo" && word != "env" && !word.starts_with('-') && !text::contains(word, "=");
  });
  return program != words.end() && is_daemon_client(base_name(*program));
}

}  // namespace

CommandMonitor::CommandMonitor(const std::string& program, const std::vector<std::string>& words,
                               const ProgressOptions& options)
    : was_running_(false), sources_(counter_sources({&processes_, program, options, words})) {
  if (begins_with_daemon_client(words)) processes_.note_daemon_use();
}

CommandMonitor::CommandMonitor(unsigned pid, const ProgressOptions& options)
    : processes_(pid), was_running_(true), sources_(counter_sources({&processes_, {}, options})) {}

Progress CommandMonitor::progress() {
  // In this order, a child that is reaped meanwhile is missed for a tick rather than counted twice.
  const double reaped = was_running_ ? 0 : cpu_seconds_of_reaped_children();
  const ProcessTree::HostUsage usage = processes_.tree().update();
  cpu_time_ = std::max(cpu_time_, reaped + usage.cpu_seconds);
  for (const auto& source : sources_) {
    has_lost_counts_ = has_lost_counts_ || source->has_lost_counts();
    source->search();
  }
  return {0,
          rounded(cpu_time_, 1000),
          usage.ram_used,
          usage.busiest_cpu_util,
          {},
          counts_.totals(),
          has_lost_counts_,
          true,
          counts_.gauges()};
}

void CommandMonitor::catch_up(bool has_ended) {
  for (const auto& source : sources_) source->catch_up(has_ended);
}

void CommandMonitor::follow_slurm_tasks(const std::vector<std::string>& variables) {
  for (const std::string& variable : variables) {
    if (variable.starts_with("GWATT_RUN=")) processes_.tree().follow_slurm_tasks(variable);
  }
}

std::vector<std::string> CommandMonitor::take_notices() {
  const bool has_srun =
      processes_.tree().has_program([](std::string_view name) { return name == "srun"; });
  const bool has_one_node = os::get_env("SLURM_JOB_NUM_NODES") == "1";
  if (!has_srun || has_one_node || std::exchange(has_told_of_srun_, true)) return {};
  return {
      "This covers only the tasks on this node, and none on other nodes. To measure all, put gwatt "
      "after srun: `srun gwatt run -- CMD`"};
}

void CommandMonitor::note_start() {
  for (const auto& source : sources_) source->note_start();
  counts_.note_start();
}

}  // namespace gwatt::app
