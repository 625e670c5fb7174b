// What `gwatt run` reads of a job: its counters' gains and its sections' edges.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "lib/metrics/counter_watch.hpp"
#include "lib/metrics/membership.hpp"
#include "lib/metrics/sections.hpp"

namespace gwatt::metrics {

/// Follows one job from outside. The job's files last for as long as it does.
class JobWatch {
 public:
  struct Edge {
    os::Instant time;
    std::string name;
    bool begins = false;
  };

  /// Starts a job for one run's programs, which have this GWATT_JOB and `run_variable`. One that
  /// `is_private` ends with the watch, rather than waiting for a restart. Throws Error or BadFile.
  static std::unique_ptr<JobWatch> for_run(const std::string& name, bool is_private);

  /// The directories of the jobs that have a living worker among these processes.
  static std::vector<std::string> find(const std::function<bool(unsigned pid)>& is_wanted);

  /// See CounterWatch for `is_outsider`. Throws BadFile.
  JobWatch(std::string directory_name, IsOutsider is_outsider);
  JobWatch(const JobWatch&) = delete;
  JobWatch& operator=(const JobWatch&) = delete;
  ~JobWatch();

  [[nodiscard]] const std::string& directory_name() const { return directory_name_; }

  /// True also where the files are deleted, since they then do not tell.
  [[nodiscard]] bool may_have_workers() const;

  /// What was counted since the last call, by the program's own names.
  std::vector<CounterGain> take_gains();
  [[nodiscard]] bool has_lost_counts() const;

  /// The sections' edges since the last call. A process that has died ends those that it had open.
  std::vector<Edge> take_edges();

  /// What makes the counters or the sections incomplete.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  using Opener = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::string>;

  void open_files();
  [[nodiscard]] bool reserve_for_run();
  void reopen_if_deleted();

  std::string runtime_path_ = runtime_path();
  os::Descriptor runtime_ = open_runtime_directory(runtime_path_);
  std::string directory_name_;
  IsOutsider is_outsider_;
  std::optional<JobIdentity> identity_;  ///< Of a job that this watch has started.
  std::optional<Membership> named_job_;  ///< The one that all runs of that name are parts of.
  std::optional<JobDirectory> directory_;
  os::Descriptor job_file_;
  std::vector<CounterWatch> counters_;  ///< All but the last are of files that were deleted.
  std::optional<SectionReader> sections_;
  std::vector<SectionRecord> unread_edges_;
  std::map<Opener, std::size_t> open_sections_;
  bool has_sections_ = false;
  bool was_deleted_ = false;
};

}  // namespace gwatt::metrics
