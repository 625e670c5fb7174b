// The directory in which the Python processes of one run keep their counts, and its reader.
// docs/internals/metrics-format.md describes the files.
#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <memory>

#include "lib/metrics/job_watch.hpp"
#include "pipeline/progress/counter_names.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

/// The content of one process's file.
struct HookFile {
  static constexpr std::size_t size = 4096, ring_length = 128;

  double rank = 0;
  std::map<CounterId, double> totals;
  struct PhaseChange {
    double time = 0;        ///< This is in seconds on the monotonic clock.
    std::size_t phase = 0;  ///< This is 0, or one more than a position in `trainer_sections`.
  };
  std::uint64_t changes = 0;
  std::vector<PhaseChange> newest_changes;  ///< The oldest of them comes first.

  /// Returns nothing for a file that is not yet written, or of another version. Whatever gwatt does
  /// not know, and any impossible number, is left out.
  static std::optional<HookFile> parse(std::string_view bytes);
};

class HookDirectory : NonCopyable {
 public:
  /// Makes a directory for this process's run, which goes with the object. Throws Error.
  static std::unique_ptr<HookDirectory> create();

  /// Returns the names of all runs' directories.
  static std::vector<std::string> list();

  /// Returns null if this user may not read it or its run has ended. This user's directory of a run
  /// that was killed is removed.
  static std::unique_ptr<HookDirectory> open(const std::string& name);

  HookDirectory(std::string name, os::Descriptor directory);
  ~HookDirectory();

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::string path() const;
  [[nodiscard]] uid_t owner() const { return owner_; }

  /// Returns the PID of the `gwatt run`, which is 0 if that is in another PID namespace, or nothing
  /// if it has ended. REQUIRES: this is not the directory that this process has made.
  [[nodiscard]] std::optional<unsigned> run_pid() const;

  /// Looks for new processes, and forgets those that have ended.
  void search();

  /// Reads the processes that `is_wanted` accepts, and adds the totals and their growth to `job`.
  /// The ranks' steps count once, and all else is summed.
  void read(const std::function<bool(unsigned pid)>& is_wanted, JobCounters& job);

  std::vector<metrics::JobWatch::SectionBoundary> take_edges() { return std::exchange(edges_, {}); }
  [[nodiscard]] bool has_missed_sections() const { return has_missed_sections_; }
  [[nodiscard]] bool has_lost_counts() const { return has_lost_counts_; }

 private:
  struct Writer {
    bool is_wanted = false;
    int searches_since_end = -1;  ///< This is negative while the process lives.
    HookFile last;
    std::size_t phase = 0;
  };

  void list_files();
  void read_file(const std::string& name, Writer& writer,
                 const std::function<bool(unsigned pid)>& is_wanted);
  void enter_phase(Writer& writer, std::size_t phase, os::Instant time);
  void remove() const;

  std::string name_;
  os::Descriptor directory_;
  os::Descriptor run_lock_;  ///< Only the directory's maker has this.
  uid_t owner_ = 0;
  timespec listed_change_{};
  std::map<std::string, Writer> writers_;
  std::map<CounterId, std::map<double, double>> totals_by_rank_;
  std::map<CounterId, double> reported_;
  std::vector<metrics::JobWatch::SectionBoundary> edges_;
  bool has_missed_sections_ = false, has_lost_counts_ = false;
};

}  // namespace gwatt::app
