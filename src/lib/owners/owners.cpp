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
constexpr std::size_t max_open_files = 64;
constexpr double ticks_per_second = 100;  // /proc uses this unit on every Linux that gwatt runs on.

Value read_uptime(const SystemRoot& root) {
  if (root.is_real())
    return std::floor(os::to_seconds(os::time_since_boot()) * ticks_per_second) / ticks_per_second;
  Value line = root.text("/proc/uptime");
  if (!line.present()) return line;
  const auto seconds = text::parse_number(text::words(*line.text()).front());
  return seconds ? Value(*seconds) : Reason::error;
}

// Fields with a value are kept, since a source may know a short name even where /proc has nothing.
void mark_unavailable(Process& process, Reason reason) {
  for (const ProcessField field : all_fields<ProcessField>()) {
    if (OwnerResolver::fields().has(field) && !process[field].present()) process[field] = reason;
  }
}

}  // namespace

struct OwnerResolver::AsyncLookup {
  std::mutex mutex;
  Value result = Reason::stalled;
  bool running = false;

  Value get() {
    const std::lock_guard lock(mutex);
    return result;
  }
};

OwnerResolver::OwnerResolver(const SystemRoot& root)
    : root_(root), nvml_pids_may_be_foreign_(nvml_pids_may_be_foreign(root)), pod_names_(root) {}

FieldSet<ProcessField> OwnerResolver::fields() {
  return {user, command, cpu_util, ram_used, age, container, pod, namespace_, job};
}

void OwnerResolver::describe(Snapshot& snapshot, os::Instant deadline, bool keeps_files_open) {
  std::vector<std::pair<Process*, const CachedProcess*>> rows;
  std::map<unsigned, CachedProcess> seen;
  placement_by_mount_namespace_.clear();
  starters_ = {};
  for (Gpu& gpu : snapshot.gpus) {
    const bool from_nvml = is_nvidia(gpu);
    for (Process& process : gpu.processes.items) {
      if (process[user].reason() != Reason::unsupported) {
        mark_unavailable(process, process[user].reason().value_or(Reason::unsupported));
        continue;
      }
      const auto id = pid_of(process);
      const auto [entry, is_new] = seen.try_emplace(id);
      if (is_new)
        entry->second = identify(id, from_nvml, keeps_files_open && seen.size() <= max_open_files);
      rows.emplace_back(&process, &entry->second);
    }
  }
  blocking_calls_.wait(deadline);
  const Value uptime = rows.empty() ? Value() : read_uptime(root_);
  for (const auto& [process, cached] : rows) fill(*cached, uptime, *process);
  for (const auto& [id, cached] : seen) {
    if (!cached.failure) snapshot.process_starts.emplace_back(id, cached.stat.start_ticks);
  }
  processes_.swap(seen);
}

// The file is kept open, since opening costs more than reading. Reads fail once its process is
// gone.
Value OwnerResolver::read_stat_line(unsigned id, os::Descriptor& file, bool keeps_file) const {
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

OwnerResolver::CachedProcess OwnerResolver::identify(unsigned id, bool from_nvml, bool keeps_file) {
  const bool may_be_foreign = from_nvml && nvml_pids_may_be_foreign_;
  const auto before = processes_.find(id);
  os::Descriptor file =
      before != processes_.end() ? std::move(before->second.stat_file) : os::Descriptor();
  const Value line = read_stat_line(id, file, keeps_file);
  const std::optional<ProcessStat> stat = parse_stat(line.text_or(""));
  CachedProcess cached;
  if (!stat) {
    cached.failure = why_not_found(id, line.reason().value_or(Reason::error), may_be_foreign);
    return cached;
  }
  const bool same = before != processes_.end() && !before->second.failure &&
                    before->second.stat.start_ticks == stat->start_ticks;
  if (same) cached = std::move(before->second);
  const os::Instant now = os::Clock::now();
  const bool renamed = cached.stat.short_name != stat->short_name;  // An exec changes the name.
  cached.stat = *stat;
  cached.cpu_ticks_per_second = cached.cpu_meter.per_second(stat->cpu_ticks, now);
  cached.stat_file = std::move(file);
  if (same && !renamed && now < cached.command_due) return cached;

  cached.command_due = now + reread_after;
  if (!same || renamed || now >= cached.identity_due) {
    cached.identity_due = now + (same && !renamed ? reread_identity_after : reread_after);
    if (may_be_foreign && !has_nvidia_device_open(root_, id)) {
      cached.failure = Reason::no_permission;
      return cached;
    }
    read_identity(id, cached);
  }
  // The look-up runs on another thread, so it gets a root without the read log.
  look_up(cached.command, [root = SystemRoot(root_.path_of("")), id, name = stat->short_name] {
    return read_command(root, id, name);
  });
  return cached;
}

void OwnerResolver::read_identity(unsigned id, CachedProcess& cached) {
  const SystemRoot root(root_.path_of(""));
  cached.uid = read_uid(root_, id);
  cached.placement = read_placement(id);
  const bool has_sluid = cached.placement.has_sluid();
  if ((has_sluid || cached.placement.job.empty()) && !cached.job_number) {
    const std::optional<JobStarter> starter = starters_.find(root_, cached.stat.parent);
    if (starter || has_sluid)
      look_up(cached.job_number,
              [root, id, starter] { return read_job_number(root, id, starter); });
  }
  if (const std::string* uid = cached.uid.text(); uid != nullptr && !user_names_.contains(*uid)) {
    look_up(user_names_[*uid],
            [root, number = *uid] { return Value(read_user_name(root, number)); });
  }
}

CgroupPlacement OwnerResolver::read_placement(unsigned id) {
  const std::string directory = proc_directory(id);
  const std::string cgroups = root_.file(directory + "/cgroup").text_or("");
  if (!is_cgroup_root(cgroups)) return placement_in_cgroups(cgroups);
  const std::string mounts = root_.link(directory + "/ns/mnt").value_or(directory);
  const auto [entry, is_new] = placement_by_mount_namespace_.try_emplace(mounts);
  if (is_new) entry->second = placement_in_mounts(root_.file(directory + "/mountinfo").text_or(""));
  return entry->second;
}

Reason OwnerResolver::why_not_found(unsigned id, Reason reading, bool may_be_foreign) const {
  if (reading != Reason::unsupported) return reading;
  if (may_be_foreign) return Reason::no_permission;
  return root_.is_real() && is_hidden_process(id) ? Reason::no_permission : Reason::lost;
}

void OwnerResolver::fill(const CachedProcess& cached, const Value& uptime, Process& process) {
  if (cached.failure) {
    mark_unavailable(process, *cached.failure);
    return;
  }
  if (const std::string* uid = cached.uid.text()) process[user] = user_names_.at(*uid)->get();
  fill_if_absent(process[user], cached.uid);
  process[command] = cached.command->get();
  process[cpu_util] = rounded(scaled(cached.cpu_ticks_per_second, 100, ticks_per_second));
  process[ram_used] = rounded(scaled(cached.stat.resident_pages, getpagesize(), bytes_per_mib));
  process[age] =
      range_checked(sum(uptime, scaled(cached.stat.start_ticks, -1, ticks_per_second)), 0, 1e12);
  process[container] = unless_empty(cached.placement.container);
  const std::optional<PodName> name = pod_names_.find(cached.placement);
  process[pod] = unless_empty(name ? name->name : cached.placement.pod_uid);
  if (name) process[namespace_] = name->name_space;
  if (cached.job_number) process[job] = cached.job_number->get();
  fill_if_absent(process[job], unless_empty(cached.placement.job));
}

void OwnerResolver::look_up(std::shared_ptr<AsyncLookup>& lookup, std::function<Value()> work) {
  if (!lookup) lookup = std::make_shared<AsyncLookup>();
  {
    const std::lock_guard lock(lookup->mutex);
    if (std::exchange(lookup->running, true)) return;
  }
  blocking_calls_.post([lookup, work = std::move(work)] {
    Value result = work();
    const std::lock_guard lock(lookup->mutex);
    lookup->result = std::move(result);
    lookup->running = false;
  });
}

}  // namespace gwatt
