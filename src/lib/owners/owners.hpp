#pragma once

#include <map>
#include <memory>
#include <string>

#include "lib/model/snapshot.hpp"
#include "lib/os/errands.hpp"
#include "lib/os/file.hpp"
#include "lib/owners/pod_names.hpp"
#include "lib/owners/proc_files.hpp"
#include "lib/sources/counters.hpp"

namespace gwatt {

/// Finds out whose each GPU process is: its user, command, use of the host, container, pod and job.
/// Lookups that can block run as errands, and what is late is reported as `stalled`.
class Owners {
 public:
  explicit Owners(const SystemRoot& root);

  /// The fields that it gives.
  static FieldSet<ProcessField> fields();

  /// Leaves alone a process whose source has given it a user, or a reason to have none. One that
  /// has exited or is hidden keeps its row, with the reason in place of these fields.
  /// A caller that `returns_soon` lets it keep some files open.
  void describe(Snapshot& snapshot, os::Instant deadline, bool returns_soon);

 private:
  struct Lookup;

  struct Known {
    std::optional<Reason> trouble;
    ProcessStat stat;
    Value uid;
    Placement placement;
    std::shared_ptr<Lookup> command, job_number;
    os::Descriptor stat_file;
    os::Instant command_due, identity_due;
    RateMeter cpu_meter;
    Value cpu_ticks_a_second;
  };

  [[nodiscard]] Known identify(unsigned id, bool from_nvml, bool keeps_file);
  [[nodiscard]] Value read_stat_line(unsigned id, os::Descriptor& file, bool keeps_file) const;
  void read_identity(unsigned id, Known& known);
  [[nodiscard]] Placement read_placement(unsigned id);
  [[nodiscard]] Reason why_not_found(unsigned id, Reason reading, bool may_be_foreign) const;
  void fill(const Known& known, const Value& uptime, Process& process);
  void look_up(std::shared_ptr<Lookup>& lookup, std::function<Value()> work);

  SystemRoot root_;
  bool nvml_pids_may_be_foreign_;
  std::map<unsigned, Known> processes_;
  std::map<std::string, std::shared_ptr<Lookup>> user_names_;
  std::map<std::string, Placement> placement_by_mount_namespace_;  ///< For one `describe`.
  PodNames pod_names_;
  os::Errands errands_;
};

}  // namespace gwatt
