// Reads what `gwatt run` needs of a job: the increments of its counters, and the starts and ends of
// its sections.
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

/// Follows one job from another process. The job's files are kept for as long as this object
/// exists.
class JobWatch : NonCopyable {
 public:
  struct SectionBoundary {
    os::Instant time;
    std::string name;
    bool begins = false;
  };

  /// Starts a job for the programs of one run, which must get `name` as GWATT_JOB and a
  /// RunVariable. A private job ends with the watch, without a grace period. Throws Error or
  /// BadFile.
  static std::unique_ptr<JobWatch> for_run(const std::string& name, bool is_private);

  /// Returns the directories of the jobs that have a living worker for which `is_wanted` is true.
  static std::vector<std::string> find(const std::function<bool(unsigned pid)>& is_wanted);

  /// See CounterWatch for `is_foreign_worker`. Throws BadFile.
  JobWatch(std::string directory_name, IsForeignWorker is_foreign_worker);
  ~JobWatch();

  [[nodiscard]] const std::string& directory_name() const { return directory_name_; }

  /// Also returns true if the files were deleted, since the answer is then unknown.
  [[nodiscard]] bool may_have_workers() const;

  /// Returns what was counted since the last call, under the names that the program declared.
  std::vector<CounterIncrement> take_increments();
  [[nodiscard]] bool has_lost_counts() const;

  /// Returns the starts and ends of sections since the last call. When a process dies, its open
  /// sections end.
  std::vector<SectionBoundary> take_edges();

  /// Returns a message for each reason why the counters or the sections are incomplete.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  using OpenSectionKey = std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, std::string>;

  void open_files();
  [[nodiscard]] bool reserve_for_run();
  void reopen_if_deleted();

  std::string runtime_path_ = runtime_path();
  os::Descriptor runtime_ = open_runtime_directory(runtime_path_);
  std::string directory_name_;
  IsForeignWorker is_foreign_worker_;
  /// The identity is set only if this watch started the job.
  std::optional<JobIdentity> identity_;
  /// This keeps alive the job that all runs of the same name belong to.
  std::optional<JobMembership> named_job_;
  std::optional<JobDirectory> directory_;
  os::Descriptor job_file_;
  std::vector<CounterWatch> counters_;  ///< All but the last watch files that were deleted.
  std::optional<SectionReader> sections_;
  std::vector<SectionRecord> unread_edges_;
  std::map<OpenSectionKey, std::size_t> open_sections_;
  bool has_sections_ = false;
  bool was_deleted_ = false;
};

}  // namespace gwatt::metrics
