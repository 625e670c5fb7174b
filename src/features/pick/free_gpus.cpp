#include "features/pick/free_gpus.hpp"

#include <algorithm>
#include <tuple>

#include "lib/control/conflicts.hpp"
#include "lib/control/reservations.hpp"
#include "lib/text/quantities.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

using Fit = GpuCandidate::Fit;

// A desktop, and a driver that counts its own reserve as used, stay below these.
constexpr double most_idle_util = 10;
constexpr double most_stray_mib = 1024;
constexpr double most_stray_share = 0.1;

// The readings of a GPU or of one of its MIG instances.
struct Use {
  Value util, used_mib, free_mib;
  bool has_own_memory = true;
  std::vector<Process> jobs;
  double listed_mib = 0;  // What the listed processes hold, display servers included.
  std::optional<Reason> unlisted;
};

Use use_of(const Gpu& gpu) {
  Use use;
  use.util = gpu[GpuField::gpu_util];
  use.used_mib = gpu[GpuField::mem_used];
  use.free_mib = gpu[GpuField::mem_free];
  fill_if_absent(use.free_mib, sum(gpu[GpuField::mem_total], scaled(use.used_mib, -1)));
  use.has_own_memory = !gpu.shares_host_memory();
  use.unlisted = gpu.processes.missing;
  for (const Process& process : gpu.processes.items) {
    use.listed_mib += process[ProcessField::mem_used].number_or(0);
    if (is_compute_job(process)) use.jobs.push_back(process);
  }
  return use;
}

Use use_of(const Gpu& gpu, const MigInstance& instance) {
  Use use;
  use.used_mib = instance[MigField::mem_used];
  use.free_mib = sum(instance[MigField::mem_total], scaled(use.used_mib, -1));
  use.unlisted = gpu.processes.missing;
  // Compute instances share the memory of their GPU instance, so a neighbour counts.
  for (const Process& process : gpu.processes.items) {
    if (process[ProcessField::gpu_instance] == instance[MigField::gpu_instance])
      use.jobs.push_back(process);
  }
  return use;
}

std::string whole_number(const Value& value) {
  return value.present() ? text::format_fixed(value.number_or(0), 0) : "?";
}

std::string unknown(const std::string& what, std::optional<Reason> reason) {
  return what + " cannot be read (" + std::string(name_of(reason.value_or(Reason::error))) + ")";
}

// Empty if nothing shows that it is in use.
std::string sign_of_use(const Use& use) {
  if (!use.jobs.empty()) return control::describe_users(use.jobs);
  const double used = use.used_mib.number_or(0);
  const double stray = used - use.listed_mib;
  const double capacity = used + use.free_mib.number_or(most_stray_mib / most_stray_share);
  if (use.has_own_memory && stray > std::min(most_stray_mib, capacity * most_stray_share))
    return text::memory(stray) + " held by no listed process";
  if (use.util.number() > most_idle_util) return whole_number(use.util) + "% busy";
  return "";
}

// Empty if the readings suffice to call it free. One that the device never offers may be left
// out, as long as the processes or the utilisation are known.
std::string gap_in(const Use& use) {
  if (use.has_own_memory && !use.used_mib.present())
    return unknown("its memory", use.used_mib.reason());
  // Only root can list a Jetson's processes.
  const bool never_listed = use.unlisted == Reason::unsupported ||
                            (use.unlisted == Reason::no_permission && !use.has_own_memory);
  if (use.unlisted && !(never_listed && use.util.present()))
    return unknown("its processes", use.unlisted);
  if (!use.util.present() && use.util.reason() != Reason::unsupported)
    return unknown("its utilisation", use.util.reason());
  return "";
}

GpuCandidate refused(GpuCandidate candidate, Fit fit, std::string obstacle) {
  candidate.fit = fit;
  candidate.obstacle = std::move(obstacle);
  return candidate;
}

GpuCandidate judged(GpuCandidate candidate, const Use& use, const GpuRequest& demand) {
  if (!demand.free_mib && use.unlisted == Reason::unsupported &&
      use.util.reason() == Reason::unsupported) {
    return refused(
        candidate, Fit::never,
        "tells neither its processes nor its utilisation: choose by memory, with --free SIZE");
  }
  const std::string sign = sign_of_use(use);
  candidate.obstacle = sign.empty() ? gap_in(use) : sign;
  candidate.shows_use = !sign.empty();
  const bool is_free = candidate.obstacle.empty();
  const auto free = use.free_mib.number();
  if (!free) {
    if (is_free && demand.free_mib)
      candidate.obstacle = unknown("its memory", use.free_mib.reason());
    candidate.fit = candidate.obstacle.empty() ? Fit::free : Fit::not_now;
    return candidate;
  }
  const double capacity = *free + use.used_mib.number_or(0);
  if (demand.free_mib > capacity && use.used_mib.present())
    return refused(candidate, Fit::never, "has only " + text::memory(capacity) + " in all");
  candidate.obstacle += (is_free ? "only " : "; ") + text::memory(*free) + " free";
  if (demand.free_mib ? *free < *demand.free_mib : !is_free) {
    candidate.has_room = *free > 0;
    return candidate;
  }
  candidate.fit = is_free ? Fit::free : Fit::shared;
  if (is_free) {
    candidate.obstacle.clear();
  } else {
    const double full = capacity > 0 ? 1 - *free / capacity : 1;
    candidate.used_share = (full + scaled(use.util, 1, 100).number_or(full)) / 2;
  }
  return candidate;
}

std::vector<MigInstance> named_instances(const Gpu& gpu, const GpuRequest& demand) {
  std::vector<MigInstance> named;
  std::ranges::copy_if(gpu.mig.items, back_inserter(named), [&](const MigInstance& instance) {
    const std::string uuid = text::lower(instance[MigField::uuid].text_or(""));
    const std::string old_name = "MIG-" + gpu[GpuField::uuid].text_or("") + "/" +
                                 whole_number(instance[MigField::gpu_instance]) + "/" +
                                 whole_number(instance[MigField::compute_instance]);
    return std::ranges::any_of(demand.named, [&](const std::string& entry) {
      return entry == old_name || (!entry.empty() && uuid.starts_with(text::lower(entry)));
    });
  });
  return named.empty() ? gpu.mig.items : named;
}

GpuCandidate judged_instance(const Gpu& gpu, const MigInstance& instance,
                             const GpuRequest& demand) {
  GpuCandidate candidate;
  candidate.gpu = gpu.index();
  candidate.title =
      "GPU " + std::to_string(gpu.index()) + " MIG " + whole_number(instance[MigField::mig]);
  candidate.uuid = instance[MigField::uuid].text_or("");
  if (candidate.uuid.empty())
    return refused(candidate, Fit::not_now, unknown("its UUID", instance[MigField::uuid].reason()));
  candidate.names = {candidate.uuid};
  return judged(candidate, use_of(gpu, instance), demand);
}

GpuCandidate whole(const Gpu& gpu) {
  GpuCandidate candidate;
  candidate.gpu = gpu.index();
  candidate.title = "GPU " + std::to_string(gpu.index());
  candidate.uuid = gpu[GpuField::uuid].text_or("");
  candidate.names = control::reservation_names(gpu);
  return candidate;
}

}  // namespace

std::vector<GpuCandidate> candidates_of(const Gpu& gpu, const GpuRequest& demand) {
  const auto none = [&](Fit fit, std::string why) {
    return std::vector{refused(whole(gpu), fit, std::move(why))};
  };
  const std::string state = gpu[GpuField::state].text_or("ok");
  if (state == "asleep") {
    return demand.free_mib
               ? none(Fit::not_now, "asleep, so its memory is unknown: leave out --free")
               : none(Fit::free, "");
  }
  if (state != "ok") return none(Fit::not_now, state + ": look for Xid errors in `dmesg`");

  const Value& mig_mode = gpu[GpuField::mig_mode];
  if (!mig_mode.present() && mig_mode.reason() != Reason::unsupported)
    return none(Fit::not_now, unknown("its state", mig_mode.reason()));
  if (mig_mode.text_or("") != "enabled") return {judged(whole(gpu), use_of(gpu), demand)};
  if (demand.count > 1)
    return none(Fit::never, "in MIG mode, and a CUDA process can use only one instance: use -n 1");
  if (gpu.mig.items.empty()) {
    return none(Fit::not_now, gpu.mig.missing ? unknown("its MIG instances", gpu.mig.missing)
                                              : "in MIG mode, with no instance");
  }
  std::vector<GpuCandidate> instances;
  for (const MigInstance& instance : named_instances(gpu, demand))
    instances.push_back(judged_instance(gpu, instance, demand));
  return instances;
}

Query free_gpus_query() {
  Query query;
  query.hostname = false;
  query.host_fields = {HostField::ram_used, HostField::ram_total};
  query.gpu_fields = identity_fields();
  query.gpu_fields.add({GpuField::state, GpuField::gpu_util, GpuField::mem_used, GpuField::mem_free,
                        GpuField::mem_total, GpuField::mem_scope, GpuField::mig_mode});
  query.process_fields = {ProcessField::pid,  ProcessField::user,     ProcessField::command,
                          ProcessField::type, ProcessField::mem_used, ProcessField::gpu_instance};
  query.mig_fields = {MigField::mig,          MigField::uuid,
                      MigField::gpu_instance, MigField::compute_instance,
                      MigField::mem_used,     MigField::mem_total};
  return query;
}

std::vector<GpuCandidate> candidates_in(const Snapshot& snapshot, const GpuRequest& demand) {
  std::vector<GpuCandidate> candidates;
  for (const Gpu& gpu : snapshot.gpus) {
    if (is_nvidia(gpu)) {
      append_all(candidates, candidates_of(gpu, demand));
    } else {
      candidates.push_back(refused(whole(gpu), Fit::never,
                                   gpu[GpuField::name].text_or("it") + " is not an NVIDIA GPU"));
    }
  }
  return candidates;
}

std::vector<GpuCandidate> ranked(std::vector<GpuCandidate> candidates) {
  std::erase_if(candidates, [](const GpuCandidate& one) { return one.fit > Fit::shared; });
  std::ranges::sort(candidates, {}, [](const GpuCandidate& one) {
    return std::tie(one.fit, one.used_share, one.gpu, one.title);
  });
  return candidates;
}

bool have_uuids(const std::vector<GpuCandidate>& chosen) {
  return std::ranges::none_of(chosen, [](const GpuCandidate& one) { return one.uuid.empty(); });
}

std::string visible_devices(const std::vector<GpuCandidate>& chosen) {
  const bool by_uuid = have_uuids(chosen);
  std::vector<std::string> entries;
  entries.reserve(chosen.size());
  for (const GpuCandidate& one : chosen)
    entries.push_back(by_uuid ? text::printable(one.uuid) : std::to_string(one.gpu));
  return text::join(entries, ",");
}

}  // namespace gwatt::app
