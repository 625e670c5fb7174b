#include "features/pick/free_gpus.hpp"

#include <tuple>

#include "lib/control/conflicts.hpp"
#include "lib/control/reservations.hpp"
#include "lib/health/advice.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

using Fit = GpuCandidate::Fit;

// A desktop, and a driver that counts its own reserve as used, stay below these.
constexpr double max_idle_util = 10;
constexpr double max_unlisted_mib = 1024;
constexpr double max_unlisted_share = 0.1;

// The readings of a GPU or of one of its MIG instances.
struct GpuLoad {
  Value util, used_mib, free_mib;
  bool has_own_memory = true;
  std::vector<Process> jobs = {};
  double listed_mib = 0;                // What the listed processes hold, display servers included.
  std::optional<Reason> unlisted = {};  // Why the list of processes is incomplete, if it is.
};

GpuLoad load_of(const Gpu& gpu) {
  GpuLoad load{gpu[GpuField::gpu_util], gpu[GpuField::mem_used], gpu[GpuField::mem_free]};
  fill_if_absent(load.free_mib, sum(gpu[GpuField::mem_total], scaled(load.used_mib, -1)));
  load.has_own_memory = !gpu.shares_host_memory();
  load.unlisted = gpu.processes.missing;
  for (const Process& process : gpu.processes.items) {
    load.listed_mib += process[ProcessField::mem_used].number_or(0);
    if (is_compute_job(process)) load.jobs.push_back(process);
  }
  return load;
}

GpuLoad load_of(const Gpu& gpu, const MigInstance& instance) {
  GpuLoad load;
  load.used_mib = instance[MigField::mem_used];
  load.free_mib = sum(instance[MigField::mem_total], scaled(load.used_mib, -1));
  load.unlisted = gpu.processes.missing;
  // Compute instances share the memory of their GPU instance, so a neighbour counts.
  for (const Process& process : gpu.processes.items) {
    if (process[ProcessField::gpu_instance] == instance[MigField::gpu_instance])
      load.jobs.push_back(process);
  }
  return load;
}

std::string whole_number(const Value& value) {
  return value.present() ? text::format_fixed(value.number_or(0), 0) : "?";
}

std::string unknown(const std::string& what, std::optional<Reason> reason) {
  return what + " cannot be read (" + std::string(name_of(reason.value_or(Reason::error))) + ")";
}

// Returns an empty text if nothing shows that the GPU is in use.
std::string why_busy(const GpuLoad& load) {
  if (!load.jobs.empty()) return control::describe_users(load.jobs);
  const double used = load.used_mib.number_or(0);
  const double unlisted_mib = used - load.listed_mib;
  const double capacity = used + load.free_mib.number_or(max_unlisted_mib / max_unlisted_share);
  if (load.has_own_memory &&
      unlisted_mib > std::min(max_unlisted_mib, capacity * max_unlisted_share))
    return text::memory(unlisted_mib) + " held by no listed process";
  if (load.util.number() > max_idle_util) return whole_number(load.util) + "% busy";
  return "";
}

// Returns an empty text if the readings suffice to call the GPU free. A reading that the device
// never offers may be absent, as long as the processes or the utilisation are known.
std::string why_unknown(const GpuLoad& load) {
  if (load.has_own_memory && !load.used_mib.present())
    return unknown("its memory", load.used_mib.reason());
  // Only root can list a Jetson's processes.
  const bool never_listed = load.unlisted == Reason::unsupported ||
                            (load.unlisted == Reason::no_permission && !load.has_own_memory);
  if (load.unlisted && !(never_listed && load.util.present()))
    return unknown("its processes", load.unlisted);
  if (!load.util.present() && load.util.reason() != Reason::unsupported)
    return unknown("its utilisation", load.util.reason());
  return "";
}

GpuCandidate with_fit(GpuCandidate candidate, Fit fit, std::string obstacle) {
  candidate.fit = fit;
  candidate.obstacle = std::move(obstacle);
  return candidate;
}

GpuCandidate assessed(GpuCandidate candidate, const GpuLoad& load, const GpuRequest& request) {
  if (!request.free_mib && load.unlisted == Reason::unsupported &&
      load.util.reason() == Reason::unsupported) {
    return with_fit(
        candidate, Fit::never,
        "tells neither its processes nor its utilisation: choose by memory, with --free SIZE");
  }
  const std::string sign = why_busy(load);
  candidate.obstacle = sign.empty() ? why_unknown(load) : sign;
  candidate.shows_use = !sign.empty();
  const bool is_free = candidate.obstacle.empty();
  const auto free = load.free_mib.number();
  if (!free) {
    if (is_free && request.free_mib)
      candidate.obstacle = unknown("its memory", load.free_mib.reason());
    candidate.fit = candidate.obstacle.empty() ? Fit::free : Fit::not_now;
    return candidate;
  }
  const double capacity = *free + load.used_mib.number_or(0);
  if (request.free_mib > capacity && load.used_mib.present())
    return with_fit(candidate, Fit::never, "has only " + text::memory(capacity) + " in all");
  candidate.obstacle += (is_free ? "only " : "; ") + text::memory(*free) + " free";
  if (request.free_mib ? *free < *request.free_mib : !is_free) {
    candidate.has_room = *free > 0;
    return candidate;
  }
  candidate.fit = is_free ? Fit::free : Fit::shared;
  if (is_free) {
    candidate.obstacle.clear();
  } else {
    const double full = capacity > 0 ? 1 - *free / capacity : 1;
    candidate.used_share = (full + scaled(load.util, 1, 100).number_or(full)) / 2;
  }
  return candidate;
}

std::vector<MigInstance> named_instances(const Gpu& gpu, const GpuRequest& request) {
  std::vector<MigInstance> named;
  std::ranges::copy_if(gpu.mig.items, back_inserter(named), [&](const MigInstance& instance) {
    const std::string uuid = text::lower(instance[MigField::uuid].text_or(""));
    const std::string old_name = "MIG-" + gpu[GpuField::uuid].text_or("") + "/" +
                                 whole_number(instance[MigField::gpu_instance]) + "/" +
                                 whole_number(instance[MigField::compute_instance]);
    return std::ranges::any_of(request.named, [&](const std::string& entry) {
      return entry == old_name || (!entry.empty() && uuid.starts_with(text::lower(entry)));
    });
  });
  return named.empty() ? gpu.mig.items : named;
}

std::string verdict_of(const Gpu& gpu) {
  return std::string(health::need_of(gpu.health_action())) + ": " +
         gpu[GpuField::health_reason].text_or("?");
}

// Under MPS, the server is the one process, and any number of clients share it.
bool is_mps(const Process& process) {
  return text::contains(process[ProcessField::type].text_or(""), "mps") ||
         text::contains(process[ProcessField::command].text_or(""), "nvidia-cuda-mps-server");
}

GpuCandidate whole_gpu(const Gpu& gpu) {
  GpuCandidate candidate;
  candidate.gpu = gpu.index();
  candidate.title = "GPU " + std::to_string(gpu.index());
  candidate.uuid = gpu[GpuField::uuid].text_or("");
  candidate.names = control::reservation_names(gpu);
  if (gpu.health() == HealthStatus::warn) candidate.warning = verdict_of(gpu);
  return candidate;
}

// Returns an empty text unless a scheduler has given the GPU, or that instance of it, to another.
std::string why_allocated(const Gpu& gpu, const Value& instance, const GpuRequest& request) {
  std::vector<std::string> holders;
  for (const Allocation& one : gpu.allocations.items) {
    const Value& part = one[AllocationField::gpu_instance];
    if (part.present() && instance.present() && part != instance) continue;
    if (one[AllocationField::job] == Value(request.own_job)) return "";
    holders.push_back(holder_of(one));
  }
  if (!holders.empty()) return "allocated to " + text::join(holders, ", ");
  // Within a job, CUDA_VISIBLE_DEVICES says which GPUs are its own.
  const bool is_unknown = gpu.allocations.missing > Reason::unsupported && request.own_job.empty();
  return is_unknown ? unknown("its allocations", gpu.allocations.missing) : "";
}

GpuCandidate unless_allocated(GpuCandidate candidate, const Gpu& gpu, const Value& instance,
                              const GpuRequest& request) {
  const std::string why = why_allocated(gpu, instance, request);
  if (why.empty() || candidate.fit == Fit::never) return candidate;
  candidate.has_room = false;
  const std::string use = candidate.shows_use ? "; " + candidate.obstacle : "";
  return with_fit(std::move(candidate), Fit::not_now, why + use);
}

GpuCandidate assessed_instance(const Gpu& gpu, const MigInstance& instance,
                               const GpuRequest& request) {
  GpuCandidate candidate = whole_gpu(gpu);
  candidate.names.clear();
  candidate.title += " MIG " + whole_number(instance[MigField::mig]);
  candidate.uuid = instance[MigField::uuid].text_or("");
  if (candidate.uuid.empty())
    return with_fit(candidate, Fit::not_now,
                    unknown("its UUID", instance[MigField::uuid].reason()));
  candidate.names = {candidate.uuid};
  return unless_allocated(assessed(candidate, load_of(gpu, instance), request), gpu,
                          instance[MigField::gpu_instance], request);
}

}  // namespace

std::vector<GpuCandidate> candidates_of(const Gpu& gpu, const GpuRequest& request) {
  const auto none = [&](Fit fit, std::string why) {
    return std::vector{with_fit(whole_gpu(gpu), fit, std::move(why))};
  };
  const std::string state = gpu[GpuField::state].text_or("ok");
  if (gpu.is_denied()) return none(Fit::never, "the driver refuses this user");
  if (gpu[GpuField::compute_mode].text_or("") == "prohibited")
    return none(Fit::never, "its compute mode is prohibited");
  if (gpu.health() == HealthStatus::fail && (state == "ok" || state == "asleep"))
    return none(Fit::not_now, verdict_of(gpu) + ". See `gwatt health`");
  if (state == "asleep") {
    if (request.free_mib)
      return none(Fit::not_now, "asleep, so its memory is unknown: leave out --free");
    return {unless_allocated(with_fit(whole_gpu(gpu), Fit::free, ""), gpu, {}, request)};
  }
  if (state != "ok") return none(Fit::not_now, state + ": look for Xid errors in `dmesg`");

  const Value& mig_mode = gpu[GpuField::mig_mode];
  if (!mig_mode.present() && mig_mode.reason() != Reason::unsupported)
    return none(Fit::not_now, unknown("its state", mig_mode.reason()));
  if (mig_mode.text_or("") != "enabled") {
    GpuCandidate whole =
        unless_allocated(assessed(whole_gpu(gpu), load_of(gpu), request), gpu, {}, request);
    const bool takes_one = gpu[GpuField::compute_mode].text_or("").starts_with("exclusive") &&
                           !std::ranges::any_of(gpu.processes.items, is_mps);
    if (!takes_one || whole.fit == Fit::free || whole.fit == Fit::never) return {whole};
    whole.has_room = false;
    return {with_fit(whole, Fit::not_now, whole.obstacle + "; it takes one process at a time")};
  }
  if (request.count > 1)
    return none(Fit::never, "in MIG mode, and a CUDA process can use only one instance: use -n 1");
  if (gpu.mig.items.empty()) {
    return none(Fit::not_now, gpu.mig.missing ? unknown("its MIG instances", gpu.mig.missing)
                                              : "in MIG mode, with no instance");
  }
  return mapped(named_instances(gpu, request),
                [&](const MigInstance& one) { return assessed_instance(gpu, one, request); });
}

Query free_gpus_query() {
  Query query;
  query.hostname = false;
  query.allocations = true;
  query.host_fields = {HostField::ram_used, HostField::ram_total};
  query.gpu_fields = identity_fields();
  query.gpu_fields.add({GpuField::state, GpuField::gpu_util, GpuField::mem_used, GpuField::mem_free,
                        GpuField::mem_total, GpuField::mem_scope, GpuField::mig_mode,
                        GpuField::health});
  query.process_fields = {ProcessField::pid,  ProcessField::user,     ProcessField::command,
                          ProcessField::type, ProcessField::mem_used, ProcessField::gpu_instance};
  query.mig_fields = {MigField::mig,          MigField::uuid,
                      MigField::gpu_instance, MigField::compute_instance,
                      MigField::mem_used,     MigField::mem_total};
  return query;
}

std::vector<GpuCandidate> candidates_in(const Snapshot& snapshot, const GpuRequest& request) {
  std::vector<GpuCandidate> candidates;
  for (const Gpu& gpu : snapshot.gpus) {
    if (is_nvidia(gpu)) {
      append_all(candidates, candidates_of(gpu, request));
    } else {
      candidates.push_back(with_fit(whole_gpu(gpu), Fit::never,
                                    gpu[GpuField::name].text_or("it") + " is not an NVIDIA GPU"));
    }
  }
  return candidates;
}

std::vector<GpuCandidate> ranked(std::vector<GpuCandidate> candidates) {
  std::erase_if(candidates, [](const GpuCandidate& one) { return one.fit > Fit::shared; });
  std::ranges::sort(candidates, {}, [](const GpuCandidate& one) {
    return std::tuple(one.fit, !one.warning.empty(), one.used_share, one.gpu,
                      std::string_view(one.title));
  });
  return candidates;
}

bool have_uuids(const std::vector<GpuCandidate>& chosen) {
  return !contains(chosen, std::string_view(), &GpuCandidate::uuid);
}

std::string visible_devices(const std::vector<GpuCandidate>& chosen) {
  const bool by_uuid = have_uuids(chosen);
  const auto entry = [&](const GpuCandidate& one) {
    return by_uuid ? text::printable(one.uuid) : std::to_string(one.gpu);
  };
  return text::join(mapped(chosen, entry), ",");
}

}  // namespace gwatt::app
