// Finds each GPU process's user, command, CPU and RAM use, container, pod and batch job.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/os/blocking_call_pool.hpp"
#include "lib/os/file.hpp"
#include "lib/owners/batch_job.hpp"
#include "lib/owners/pod_names.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/sources/counters.hpp"

namespace gwatt {

/// Look-ups that can block run in a BlockingCallPool, and a late result is reported as `stalled`.
class OwnerResolver {
 public:
  explicit OwnerResolver(const SystemRoot& root);

  /// Returns the fields that `describe` fills in.
  static FieldSet<ProcessField> fields();

  /// Fills in the fields of each process, unless its source has set its user to a value or a
  /// reason. A process that has exited or is hidden stays listed, with the reason in these fields.
  /// A caller that samples often should set `keeps_files_open`.
  void describe(Snapshot& snapshot, os::Instant deadline, bool keeps_files_open);

 private:
  struct AsyncLookup;

  struct CachedProcess {
    std::optional<Reason> failure;
    ProcessStat stat;
    Value uid;
    CgroupPlacement placement;
    std::shared_ptr<AsyncLookup> command, job_number;
    os::Descriptor stat_file;
    os::Instant command_due, identity_due;
    RateMeter cpu_meter;
    Value cpu_ticks_per_second;
  };

  [[nodiscard]] CachedProcess identify(unsigned id, bool from_nvml, bool keeps_file);
  [[nodiscard]] Value read_stat_line(unsigned id, os::Descriptor& file, bool keeps_file) const;
  void read_identity(unsigned id, CachedProcess& cached);
  [[nodiscard]] CgroupPlacement read_placement(unsigned id);
  [[nodiscard]] Reason why_not_found(unsigned id, Reason reading, bool may_be_foreign) const;
  void fill(const CachedProcess& cached, const Value& uptime, Process& process);
  void look_up(std::shared_ptr<AsyncLookup>& lookup, std::function<Value()> work);

  SystemRoot root_;
  bool nvml_pids_may_be_foreign_;
  std::map<unsigned, CachedProcess> processes_;
  std::map<std::string, std::shared_ptr<AsyncLookup>> user_names_;
  /// These two caches last for one call of `describe`.
  JobStarterFinder starters_;
  std::map<std::string, CgroupPlacement> placement_by_mount_namespace_;
  PodNames pod_names_;
  os::BlockingCallPool blocking_calls_;
};

}  // namespace gwatt
