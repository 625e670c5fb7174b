#include "pipeline/allocations/slurm_jobs.hpp"

#include "lib/os/environment.hpp"
#include "lib/os/host_name.hpp"
#include "lib/owners/batch_job.hpp"
#include "lib/owners/proc_files.hpp"
#include "pipeline/allocations/slurm_config.hpp"

namespace gwatt::app {
namespace {

constexpr os::Duration node_poll_interval = 15s, stepless_poll_interval = 5s, retry_interval = 10s;

// slurmd is given its node's name with -N where several share a host.
std::string node_named_by(const SystemRoot& root, unsigned slurmd) {
  const std::string line = read_command(root, slurmd, "").text_or("");
  const std::size_t option = line.find(" -N");
  const auto words = text::words(
      std::string_view(line).substr(option == std::string::npos ? line.size() : option + 3));
  return words.empty() ? "" : std::string(words.front());
}

std::string node_of_this_host(const AskSlurm& ask) {
  const std::string aliases = ask({"scontrol", "show", "aliases"}).text_or("");
  const std::vector<std::string_view> names = text::words(aliases);
  return names.empty() ? os::short_host_name() : std::string(names.front());
}

}  // namespace

SlurmJobs::SlurmJobs(const SystemRoot& root, AskSlurm ask)
    : root_(root),
      ask_(std::move(ask)),
      daemons_(root, "slurm"),
      node_(os::get_env("SLURMD_NODENAME").value_or("")) {}

// Returns whether this may be a compute node. Under hidepid, no process of root's can be seen.
bool SlurmJobs::find_steps(Steps& steps) {
  bool has_slurmd = false;
  for (const ProcessStat& daemon : daemons_.find()) {
    if (daemon.short_name == "slurmd" && read_uid(root_, daemon.pid).text_or("") == "0") {
      has_slurmd = true;
      if (node_.empty()) node_ = node_named_by(root_, daemon.pid);
    } else if (const std::optional<SlurmStep> step = read_slurm_step(root_, daemon.pid)) {
      std::set<unsigned>& lasting = steps[step->job];
      if (step->step == "batch" || step->step == "extern") lasting.insert(daemon.pid);
      has_extern_steps_ = has_extern_steps_ || step->step == "extern";
    }
  }
  return has_slurmd || !steps.empty() || !node_.empty() ||
         (root_.is_real() && is_hidden_process(1) && !root_.exists("/proc/1/stat"));
}

Listing<DeviceAllocation> SlurmJobs::read(os::Instant now) {
  Steps steps;
  if (!find_steps(steps)) return {};
  if (node_.empty()) node_ = node_of_this_host(ask_);
  forget_ended(steps, now);
  for (const auto& [id, lasting] : steps) {
    if (!jobs_.contains(id) && now >= retry_at_ && node_gpus_.missing != Reason::unsupported)
      learn(id, now);
    const auto known = jobs_.find(id);
    if (known == jobs_.end()) continue;
    known->second.check_at = now;
    if (known->second.lasting_step == 0 && !lasting.empty())
      known->second.lasting_step = *lasting.begin();
  }
  if (now >= std::max(poll_at_, retry_at_)) poll_node(now);
  return listing(steps);
}

void SlurmJobs::forget_ended(const Steps& steps, os::Instant now) {
  const auto has_ended = [&](const std::string& id, KnownJob& job) {
    const auto own = steps.find(id);
    if (job.lasting_step != 0) return own == steps.end() || !own->second.contains(job.lasting_step);
    if (own != steps.end()) return false;
    if (job.positions.empty()) return true;
    if (now < std::max(job.check_at, retry_at_)) return false;
    job.check_at = now + stepless_poll_interval;
    const Listing<ListedJob> listed = list_slurm_jobs(ask_, "--jobs=" + id);
    return !has_failed(listed.missing, now) &&
           std::ranges::none_of(listed.items, [&](const ListedJob& one) {
             return !one.is_completing && one.allocation[AllocationField::job] == Value(id) &&
                    one.allocation[AllocationField::start] ==
                        job.allocation[AllocationField::start];
           });
  };
  for (auto entry = jobs_.begin(); entry != jobs_.end();) {
    const bool is_over = has_ended(entry->first, entry->second);
    if (is_over && has_hidden_jobs_) poll_at_ = now;
    entry = is_over ? jobs_.erase(entry) : std::next(entry);
  }
}

void SlurmJobs::learn(const std::string& id, os::Instant now) {
  Listing<ListedJob> listed = list_slurm_jobs(ask_, "--jobs=" + id);
  if (has_failed(listed.missing, now)) return;
  for (ListedJob& job : listed.items) {
    if (job.allocation[AllocationField::job] == Value(id)) return learn(std::move(job), now);
  }
  // It has just ended, or is private. Only the node then shows whether it has GPUs.
  jobs_.try_emplace(id);
  poll_at_ = now;
}

void SlurmJobs::learn(ListedJob job, os::Instant now) {
  Listing<std::size_t> gpus{{}, std::nullopt};
  if (!job.is_completing) gpus = list_gpus_of_job(ask_, job, node_);
  if (has_failed(gpus.missing, now)) return;
  if (!gpus.items.empty()) poll_at_ = std::min(poll_at_, now + node_poll_interval);
  job.allocation[AllocationField::node] = node_;
  const std::string id = job.allocation[AllocationField::job].text_or("");
  jobs_[id] = {std::move(job.allocation), std::move(gpus.items), 0, now + stepless_poll_interval};
}

// The controller reads all of its jobs to list a node's, so that is done only after a change.
void SlurmJobs::poll_node(os::Instant now) {
  NodeGpus gpus = read_node_gpus(ask_, node_);
  if (gpus.missing != Reason::unsupported && has_failed(gpus.missing, now)) return;
  const NodeGpus before = std::exchange(node_gpus_, std::move(gpus));
  if (node_gpus_.count != before.count || devices_.empty())
    devices_ =
        read_slurm_devices(root_, find_slurm_conf(root_).value_or(""), node_, node_gpus_.count);
  const bool has_changed = !has_hidden_jobs_ || node_gpus_.used != before.used;
  const bool is_settled = node_gpus_.used == known_gpus() || !has_changed || list_node(now);
  has_hidden_jobs_ = is_settled && !failure_ && node_gpus_.used > known_gpus();
  const bool needs_polls = !has_extern_steps_ || node_gpus_.used > 0 || failure_;
  poll_at_ = now + (needs_polls && node_gpus_.count > 0 ? node_poll_interval : os::Duration(5min));
}

// A job that was cancelled is over for Slurm while its processes may still take minutes to end.
bool SlurmJobs::list_node(os::Instant now) {
  Listing<ListedJob> listed = list_slurm_jobs(ask_, "--nodelist=" + node_);
  if (has_failed(listed.missing, now)) return false;
  std::set<std::string> running;
  bool is_settled = true;
  for (ListedJob& job : listed.items) {
    const std::string id = job.allocation[AllocationField::job].text_or("");
    is_settled = is_settled && !job.is_completing;
    if (!job.is_completing) running.insert(id);
    if (!jobs_.contains(id) && !failure_) learn(std::move(job), now);
  }
  for (auto& [id, job] : jobs_) {
    if (!running.contains(id)) job.positions.clear();
  }
  return is_settled;
}

std::size_t SlurmJobs::known_gpus() const {
  std::size_t count = 0;
  for (const auto& [id, job] : jobs_) count += job.positions.size();
  return count;
}

bool SlurmJobs::has_failed(std::optional<Reason> missing, os::Instant now) {
  failure_ = missing;
  if (missing) retry_at_ = std::max(now, os::Clock::now()) + retry_interval;
  return missing.has_value();
}

Listing<DeviceAllocation> SlurmJobs::listing(const Steps& steps) const {
  if (!node_gpus_.missing && node_gpus_.count == 0) return {};
  if (node_gpus_.missing) return {{}, steps.empty() || !failure_ ? Reason::unsupported : failure_};
  Listing<DeviceAllocation> found{{}, std::nullopt};
  std::set<std::size_t> unexplained;
  if (has_hidden_jobs_)
    unexplained = {node_gpus_.used_positions.begin(), node_gpus_.used_positions.end()};
  if (has_hidden_jobs_ && unexplained.empty()) found.missing = Reason::no_permission;
  const auto add = [&](std::size_t position, const Allocation& allocation) {
    if (position >= devices_.size() || devices_[position].device.empty()) {
      found.missing = Reason::error;
      return;
    }
    const DeviceAllocation& device = devices_[position];
    found.items.push_back({device.device, allocation});
    found.items.back().allocation[AllocationField::gpu_instance] =
        device.allocation[AllocationField::gpu_instance];
  };
  for (const auto& [id, job] : jobs_) {
    for (const std::size_t position : job.positions)
      add(position, job.allocation), unexplained.erase(position);
  }
  for (const std::size_t position : unexplained) add(position, {});
  for (const auto& [id, lasting] : steps) {
    if (!jobs_.contains(id)) found.missing = failure_.value_or(Reason::pending);
  }
  return found;
}

}  // namespace gwatt::app
