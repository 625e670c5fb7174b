#include "lib/sources/nvml/probe/processes.hpp"

#include <algorithm>
#include <tuple>

#include "lib/os/clock.hpp"
#include "lib/sources/nvml/probe/mig.hpp"

namespace gwatt::nvml {
namespace {

using enum ProcessField;

constexpr unsigned max_entries = 1U << 17U;

// A list can grow between the call that sizes it and the one that fills it.
template <class Entry, class Call>
Status fetch_list(std::vector<Entry>& entries, const Call& call) {
  unsigned capacity = 128;
  for (int attempt = 0; attempt < 6; ++attempt) {
    // The buffer is twice the stated size, so that a driver with longer entries cannot overrun it.
    entries.assign(std::size_t{capacity} * 2, Entry{});
    unsigned count = capacity;
    const Status status = call(&count, entries.data());
    if (status != Status::insufficient_size) {
      entries.resize(status == Status::success ? std::min(count, capacity) : 0);
      return status;
    }
    capacity = std::min(std::max(std::min(count, max_entries), capacity) * 2, max_entries);
  }
  entries.clear();
  return Status::insufficient_size;
}

struct ProcessListCalls {
  std::string_view type;
  NvmlFunction<Handle, unsigned*, ProcessV1*> v1;
  NvmlFunction<Handle, unsigned*, ProcessV2*> v2, v3;
};

Status fetch_processes(const ProcessListCalls& calls, bool early_535, Handle of,
                       std::vector<ProcessV2>& entries) {
  const auto fetch = [&](auto& list, const auto& call) {
    return fetch_list(list, [&](unsigned* count, auto* data) { return call(of, count, data); });
  };
  Status status = early_535 ? Status::function_not_found : fetch(entries, calls.v3);
  if (is_unavailable(status)) status = fetch(entries, calls.v2);
  if (!is_unavailable(status)) return status;
  std::vector<ProcessV1> old;
  status = fetch(old, calls.v1);
  for (const ProcessV1& entry : old) entries.push_back({entry.pid, entry.memory, no_u32, no_u32});
  return status;
}

Value instance_id(unsigned id) { return id == no_u32 ? Value() : Value(id); }

class MergedProcessList {
 public:
  explicit MergedProcessList(ProbeDevice& device) : device_(&device) {}

  void add_lists_of(Handle of) {
    const NvmlLibrary& nvml = device_->nvml;
    const std::array<ProcessListCalls, 3> lists{{
        {"compute", nvml.nvmlDeviceGetComputeRunningProcesses,
         nvml.nvmlDeviceGetComputeRunningProcesses_v2,
         nvml.nvmlDeviceGetComputeRunningProcesses_v3},
        {"graphics", nvml.nvmlDeviceGetGraphicsRunningProcesses,
         nvml.nvmlDeviceGetGraphicsRunningProcesses_v2,
         nvml.nvmlDeviceGetGraphicsRunningProcesses_v3},
        {"mps", nvml.nvmlDeviceGetMPSComputeRunningProcesses,
         nvml.nvmlDeviceGetMPSComputeRunningProcesses_v2,
         nvml.nvmlDeviceGetMPSComputeRunningProcesses_v3},
    }};
    for (const ProcessListCalls& list : lists) {
      std::vector<ProcessV2> entries;
      const Status status = device_->check(fetch_processes(list, nvml.early_535, of, entries));
      if (status == Status::success) {
        any_answer_ = true;
      } else if (reason_for(status) != Reason::unsupported) {
        failure_ = reason_for(status);
      }
      for (const ProcessV2& entry : entries) add(entry, list.type);
    }
  }

  /// The list is complete only if every call that exists has answered.
  Listing<Process> take() {
    Listing<Process> listing{{}, std::nullopt};
    for (auto& [key, process] : processes_) listing.items.push_back(std::move(process));
    listing.missing = any_answer_ ? failure_ : failure_.value_or(Reason::unsupported);
    return listing;
  }

 private:
  void add(const ProcessV2& entry, std::string_view list) {
    Process& process = processes_[{entry.pid, entry.gpu_instance, entry.compute_instance}];
    process[pid] = entry.pid;
    process[gpu_instance] = instance_id(entry.gpu_instance);
    process[compute_instance] = instance_id(entry.compute_instance);
    // Each list gives the process's whole memory, so a sum would count it twice.
    const Value memory = mebibytes(entry.memory);
    if (memory.number() > process[mem_used].number()) process[mem_used] = memory;
    const std::string types = process[type].text_or("");
    if (!types.ends_with(list))
      process[type] = types + (types.empty() ? "" : "+") + std::string(list);
  }

  ProbeDevice* device_;
  std::map<std::tuple<unsigned, unsigned, unsigned>, Process> processes_;
  bool any_answer_ = false;
  std::optional<Reason> failure_;
};

// Only users who may manage MIG get the parent GPU's list. Others must ask each instance.
Listing<Process> list_processes(ProbeDevice& device) {
  MergedProcessList whole(device);
  whole.add_lists_of(device.handle);
  Listing<Process> listing = whole.take();
  if (!listing.missing) return listing;
  const Listing<MigHandle> instances = list_mig_handles(device);
  if (instances.items.empty()) return listing;
  MergedProcessList parts(device);
  for (const MigHandle& instance : instances.items) parts.add_lists_of(instance.handle);
  return parts.take();
}

// The driver leaves idle processes out of its samples. But it also charges an MPS client's work to
// the server, and in a container some versions give the samples the host's PIDs.
void fill_utilization(ProbeDevice& device, Status status,
                      const std::map<unsigned, ProcessSample>& samples,
                      std::vector<Process>& processes) {
  const bool shows_work = std::ranges::any_of(
      samples, [](const auto& entry) { return entry.second.sm > 0 && entry.second.sm <= 100; });
  const bool pids_match = std::ranges::any_of(
      processes, [&](const Process& one) { return samples.contains(pid_of(one)); });
  const auto share = [&](unsigned percent) {
    return percent > 100 ? Reason::error : device.value(status, percent);
  };
  for (Process& process : processes) {
    const auto own = samples.find(pid_of(process));
    const bool may_be_misnamed = !pids_match || process[type].text_or("").ends_with("mps");
    if (own == samples.end() && shows_work && may_be_misnamed) continue;
    const ProcessSample sample = own != samples.end() ? own->second : ProcessSample{};
    process[gpu_util] = share(sample.sm);
    process[mem_util] = share(sample.memory);
    process[enc_util] = share(sample.encoder);
    process[dec_util] = share(sample.decoder);
  }
}

void add_utilization(ProbeDevice& device, std::vector<Process>& processes) {
  constexpr double window_seconds = 1.1;  // The driver samples as seldom as once a second.
  const auto since_us = static_cast<std::uint64_t>((os::unix_time() - window_seconds) * 1e6);
  std::vector<ProcessSample> samples;
  Status status = fetch_list(samples, [&](unsigned* count, ProcessSample* data) {
    return device.nvml.nvmlDeviceGetProcessUtilization(device.handle, data, count, since_us);
  });
  if (status == Status::not_found) status = Status::success;  // No process was busy.

  std::map<unsigned, ProcessSample> newest;
  for (const ProcessSample& sample : samples) {
    if (sample.unix_us >= since_us && sample.unix_us >= newest[sample.pid].unix_us) {
      newest[sample.pid] = sample;
    }
  }
  fill_utilization(device, status, newest, processes);
}

void add_simulated_owner(const NvmlLibrary& nvml, Process& process) {
  std::array<char, 512> login{};
  std::array<char, 512> line{};
  const auto id = pid_of(process);
  if (nvml.gwattSimDescribeProcess(id, login.data(), line.data(), line.size()) == Status::success) {
    process[user] = text_in(login);
    process[command] = text_in(line);
  }
}

}  // namespace

Listing<Process> read_processes(ProbeDevice& device, const FieldSet<ProcessField>& wanted) {
  Listing<Process> listing = list_processes(device);
  // Thor gives no utilisation by process, and its lack of samples would read as idleness.
  if (!listing.items.empty() && !device.is_thor &&
      wanted.overlaps({gpu_util, mem_util, enc_util, dec_util})) {
    add_utilization(device, listing.items);
  }
  if (device.nvml.gwattSimDescribeProcess) {
    for (Process& process : listing.items) add_simulated_owner(device.nvml, process);
  }
  return listing;
}

}  // namespace gwatt::nvml
