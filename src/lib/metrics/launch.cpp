#include "lib/metrics/launch.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "lib/os/clock.hpp"
#include "lib/os/file.hpp"
#include "lib/os/process_stat.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::metrics {
namespace {

constexpr std::size_t max_ancestors = 64;

// torchrun, DeepSpeed, Accelerate and Lightning set LOCAL_RANK, and MPI sets the others.
constexpr std::array<std::string_view, 3> rank_variables{
    "LOCAL_RANK=", "OMPI_COMM_WORLD_RANK=", "PMI_RANK="};

constexpr std::array<std::string_view, 3> worker_commands{
    "from multiprocessing.spawn import ", "from multiprocessing.forkserver import ",
    "joblib.externals.loky.backend.popen_loky_posix"};

// These programs outlive what they start, or adopt orphans, so their children are not one launch.
constexpr auto not_launchers = std::to_array<std::string_view>(
    {"sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish", "systemd", "init", "tini",
     "docker-init", "dumb-init", "sshd", "slurmstepd", "tmux: server", "screen"});

std::string proc_file(std::uint64_t pid, const char* name, std::size_t limit) {
  return os::read_file(proc_directory(static_cast<unsigned>(pid)) + name, limit).text_or("");
}

std::optional<ProcessStat> stat_of(std::uint64_t pid) {
  return read_stat(static_cast<unsigned>(pid));
}

std::optional<ProcessStat> own_stat() {
  return parse_stat(os::read_file("/proc/self/stat").text_or(""));
}

// Returns the namespace of the PIDs in /proc, or 0 if /proc belongs to an outer namespace.
std::uint64_t namespace_of_proc() {
  struct stat status{};
  const bool is_ours = os::read_link("/proc/self") == std::to_string(getpid());
  return is_ours && stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

ProcessId id_of(const ProcessStat& stat, std::uint64_t pid_namespace) {
  return {stat.pid, static_cast<std::uint64_t>(stat.start_ticks.number_or(0)), pid_namespace};
}

// The parent is compared too, since an orphaned fork has a new parent of which it is not a copy.
bool is_fork_of(const ProcessStat& child, const ProcessStat& parent) {
  return child.forked && (child.short_name == parent.short_name ||
                          (child.stack_start != 0 && child.stack_start == parent.stack_start));
}

bool is_python_worker(const ProcessStat& process) {
  const std::string command = proc_file(process.pid, "/cmdline", 4096);
  return std::ranges::any_of(text::split(command, '\0'), [](std::string_view argument) {
    return std::ranges::any_of(worker_commands,
                               [&](std::string_view start) { return argument.starts_with(start); });
  });
}

bool has_rank(const ProcessStat& process) {
  const std::string environment = proc_file(process.pid, "/environ", 1U << 20U);
  return std::ranges::any_of(text::split(environment, '\0'), [](std::string_view entry) {
    return std::ranges::any_of(rank_variables,
                               [&](std::string_view start) { return entry.starts_with(start); });
  });
}

// Returns the position in `ancestry` of the process that launched `ancestry[worker]` as its worker,
// or `worker` if there is none.
std::size_t launcher_position_of(const std::vector<ProcessStat>& ancestry, std::size_t worker) {
  std::size_t launcher = worker + 1;
  if (launcher == ancestry.size()) return worker;
  if (!is_fork_of(ancestry[worker], ancestry[launcher]) && !is_python_worker(ancestry[worker])) {
    launcher = worker;
    while (launcher < ancestry.size() && has_rank(ancestry[launcher])) ++launcher;
  }
  // Under srun, torchrun has a rank itself but is still the launcher.
  while (launcher > worker &&
         (launcher == ancestry.size() || contains(not_launchers, ancestry[launcher].short_name))) {
    --launcher;
  }
  return launcher;
}

std::string_view last_part(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

ProcessId own_process_id() {
  if (const auto stat = own_stat()) return id_of(*stat, namespace_of_proc());
  const auto now = os::Clock::now().time_since_epoch().count();
  return {static_cast<std::uint64_t>(getpid()), static_cast<std::uint64_t>(now), 0};
}

Liveness liveness_of(const ProcessId& process) {
  const std::uint64_t here = namespace_of_proc();
  if (here == 0 || process.pid_namespace != here) return Liveness::unknown;
  const auto stat = stat_of(process.pid);
  return stat && !stat->ended && id_of(*stat, here) == process ? Liveness::running
                                                               : Liveness::ended;
}

std::vector<ProcessId> launchers() {
  std::vector<ProcessStat> ancestry;
  for (auto stat = own_stat(); stat && ancestry.size() < max_ancestors;
       stat = stat_of(stat->parent)) {
    ancestry.push_back(*stat);
  }
  if (ancestry.empty()) return {own_process_id()};
  const std::uint64_t pid_namespace = namespace_of_proc();
  std::vector<ProcessId> found;
  for (std::size_t position = 0; position < ancestry.size();) {
    const std::size_t launcher = launcher_position_of(ancestry, position);
    if (launcher == position) found.push_back(id_of(ancestry[position], pid_namespace));
    position = std::max(launcher, position + 1);
  }
  return found;
}

std::string program_name(const ProcessId& process) {
  const std::string command = proc_file(process.pid, "/cmdline", 4096);
  const std::vector<std::string_view> arguments = text::split(command, '\0');
  const std::string_view program = last_part(arguments.front());
  for (std::size_t i = 1; i < arguments.size() && program.starts_with("python"); ++i) {
    if (arguments[i] == "-c" || arguments[i] == "-" || arguments[i].empty()) break;
    if (arguments[i] == "-W" || arguments[i] == "-X") {
      ++i;
    } else if (!arguments[i].starts_with('-')) {
      return std::string(last_part(arguments[i]));
    }
  }
  // A program that sets its own title puts all of it into the first argument.
  return program.empty() ? "program" : std::string(program.substr(0, program.find_first_of(" :")));
}

}  // namespace gwatt::metrics
