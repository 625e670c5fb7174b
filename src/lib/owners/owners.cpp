#include "lib/owners/owners.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <mutex>

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

using enum ProcessField;

// Programs change their titles at any time, and their users and cgroups mostly as they start.
constexpr auto reread_after = std::chrono::seconds(5),
               reread_identity_after = std::chrono::seconds(60);
constexpr std::size_t most_open_files = 64;
constexpr double ticks_a_second = 100;  // In /proc, on every Linux that gwatt runs on.

Value read_uptime(const SystemRoot& root) {
  Value line = root.text("/proc/uptime");
  if (!line.present()) return line;
  const auto seconds = text::parse_number(text::words(*line.text()).front());
  return seconds ? Value(*seconds) : Reason::error;
}

// A source may know a short name even where /proc has nothing.
void withhold(Process& process, Reason reason) {
  for (const ProcessField field : all_fields<ProcessField>()) {
    if (Owners::fields().has(field) && !process[field].present()) process[field] = reason;
  }
}

}  // namespace

struct Owners::Lookup {
  std::mutex mutex;
  Value result = Reason::stalled;
  bool running = false;

  Value get() {
    const std::lock_guard lock(mutex);
    return result;
  }
};

Owners::Owners(const SystemRoot& root)
    : root_(root), nvml_pids_may_be_foreign_(nvml_pids_may_be_foreign(root)), pod_names_(root) {}

FieldSet<ProcessField> Owners::fields() {
  return {user, command, cpu_util, ram_used, age, container, pod, namespace_, job};
}

void Owners::describe(Snapshot& snapshot, os::Instant deadline, bool returns_soon) {
  std::vector<std::pair<Process*, const Known*>> rows;
  std::map<unsigned, Known> seen;
  placement_by_mount_namespace_.clear();
  for (Gpu& gpu : snapshot.gpus) {
    const bool from_nvml = is_nvidia(gpu);
    for (Process& process : gpu.processes.items) {
      if (process[user].reason() != Reason::unsupported) {
        withhold(process, process[user].reason().value_or(Reason::unsupported));
        continue;
      }
      const auto id = pid_of(process);
      const auto [entry, is_new] = seen.try_emplace(id);
      if (is_new)
        entry->second = identify(id, from_nvml, returns_soon && seen.size() <= most_open_files);
      rows.emplace_back(&process, &entry->second);
    }
  }
  errands_.wait(deadline);
  const Value uptime = rows.empty() ? Value() : read_uptime(root_);
  for (const auto& [process, known] : rows) fill(*known, uptime, *process);
  for (const auto& [id, known] : seen) {
    if (!known.trouble) snapshot.process_starts.emplace_back(id, known.stat.start_ticks);
  }
  processes_.swap(seen);
}

// Opening the file costs more than reading it. An open one fails once its process has gone.
Value Owners::read_stat_line(unsigned id, os::Descriptor& file, bool keeps_file) const {
  const std::string path = proc_directory(id) + "/stat";
  if (!keeps_file || !root_.is_real()) {
    file = {};
    return root_.file(path);
  }
  if (!file) file = os::Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 2048> line{};
  const ssize_t size = pread(file.get(), line.data(), line.size(), 0);
  if (size > 0) return std::string(line.data(), static_cast<std::size_t>(size));
  file = {};
  return root_.file(path);
}

Owners::Known Owners::identify(unsigned id, bool from_nvml, bool keeps_file) {
  const bool may_be_foreign = from_nvml && nvml_pids_may_be_foreign_;
  const auto before = processes_.find(id);
  os::Descriptor file =
      before != processes_.end() ? std::move(before->second.stat_file) : os::Descriptor();
  const Value line = read_stat_line(id, file, keeps_file);
  const std::optional<ProcessStat> stat = parse_stat(line.text_or(""));
  Known known;
  if (!stat) {
    known.trouble = why_not_found(id, line.reason().value_or(Reason::error), may_be_foreign);
    return known;
  }
  const bool same = before != processes_.end() && !before->second.trouble &&
                    before->second.stat.start_ticks == stat->start_ticks;
  if (same) known = std::move(before->second);
  const os::Instant now = os::Clock::now();
  const bool renamed = known.stat.short_name != stat->short_name;  // As after an exec.
  known.stat = *stat;
  known.cpu_ticks_a_second = known.cpu_meter.per_second(stat->cpu_ticks, now);
  known.stat_file = std::move(file);
  if (same && !renamed && now < known.command_due) return known;

  known.command_due = now + reread_after;
  if (!same || renamed || now >= known.identity_due) {
    known.identity_due = now + (same && !renamed ? reread_identity_after : reread_after);
    if (may_be_foreign && !has_nvidia_device_open(root_, id)) {
      known.trouble = Reason::no_permission;
      return known;
    }
    read_identity(id, known);
  }
  // Errands run on other threads, and so get a root without the journal.
  look_up(known.command, [root = SystemRoot(root_.path_of("")), id, name = stat->short_name] {
    return read_command(root, id, name);
  });
  return known;
}

void Owners::read_identity(unsigned id, Known& known) {
  const SystemRoot root(root_.path_of(""));
  known.uid = read_uid(root_, id);
  known.placement = read_placement(id);
  if (known.placement.has_sluid() && !known.job_number) {
    look_up(known.job_number, [root, id] { return read_slurm_job_number(root, id); });
  }
  if (const std::string* uid = known.uid.text(); uid != nullptr && !user_names_.contains(*uid)) {
    look_up(user_names_[*uid],
            [root, number = *uid] { return Value(read_user_name(root, number)); });
  }
}

Placement Owners::read_placement(unsigned id) {
  const std::string directory = proc_directory(id);
  const std::string cgroups = root_.file(directory + "/cgroup").text_or("");
  if (!is_cgroup_root(cgroups)) return placement_in_cgroups(cgroups);
  const std::string mounts = root_.link(directory + "/ns/mnt").value_or(directory);
  const auto [entry, is_new] = placement_by_mount_namespace_.try_emplace(mounts);
  if (is_new) entry->second = placement_in_mounts(root_.file(directory + "/mountinfo").text_or(""));
  return entry->second;
}

Reason Owners::why_not_found(unsigned id, Reason reading, bool may_be_foreign) const {
  if (reading != Reason::unsupported) return reading;
  if (may_be_foreign) return Reason::no_permission;
  return root_.is_real() && is_hidden_process(id) ? Reason::no_permission : Reason::lost;
}

void Owners::fill(const Known& known, const Value& uptime, Process& process) {
  if (known.trouble) {
    withhold(process, *known.trouble);
    return;
  }
  if (const std::string* uid = known.uid.text()) process[user] = user_names_.at(*uid)->get();
  offer(process[user], known.uid);
  process[command] = known.command->get();
  process[cpu_util] = rounded(scaled(known.cpu_ticks_a_second, 100, ticks_a_second));
  process[ram_used] = rounded(scaled(known.stat.resident_pages, getpagesize(), bytes_per_mib));
  process[age] = within(sum(uptime, scaled(known.stat.start_ticks, -1, ticks_a_second)), 0, 1e12);
  process[container] = unless_empty(known.placement.container);
  const std::optional<PodName> name = pod_names_.find(known.placement);
  process[pod] = unless_empty(name ? name->name : known.placement.pod_uid);
  if (name) process[namespace_] = name->name_space;
  if (known.job_number) process[job] = known.job_number->get();
  offer(process[job], unless_empty(known.placement.slurm_job));
}

void Owners::look_up(std::shared_ptr<Lookup>& lookup, std::function<Value()> work) {
  if (!lookup) lookup = std::make_shared<Lookup>();
  {
    const std::lock_guard lock(lookup->mutex);
    if (std::exchange(lookup->running, true)) return;
  }
  errands_.post([lookup, work = std::move(work)] {
    Value result = work();
    const std::lock_guard lock(lookup->mutex);
    lookup->result = std::move(result);
    lookup->running = false;
  });
}

}  // namespace gwatt
