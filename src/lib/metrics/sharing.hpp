#pragma once

#include <atomic>
#include <optional>
#include <string>

#include "lib/metrics/membership.hpp"
#include "lib/metrics/metric.hpp"

namespace gwatt::metrics {

/// Puts a process's series and pages into its job's files. The first failure ends that for good:
/// what is shared stays so, and the rest is private. The caller holds the registry's lock.
class Sharing {
 public:
  /// Joins the job and takes a seat, unless that has been tried.
  void start();

  /// Does nothing for a series that is shared already. A gauge is shared with its present value.
  void share(Series& series);

  /// Null if the page must be private.
  Word* new_page(Slot page);

  /// See write_section_edge.
  bool mark_section(std::string_view name, bool begins);

  /// Needs no lock.
  [[nodiscard]] bool has_handled(const Series& series) const {
    return series.shared_in.load(std::memory_order_acquire) ==
           generation_.load(std::memory_order_relaxed);
  }

  /// Empty if it has joined none.
  [[nodiscard]] std::string job_name() const;

  /// Why not everything is shared; empty if it is.
  [[nodiscard]] std::string problem() const;

  /// The child stays in its parent's job, and takes a seat of its own when it first writes.
  void after_fork_in_child();

  void at_exit();

 private:
  template <class Write>
  void attempt(const Write& write);

  std::atomic<Generation> generation_ = 1;
  bool started_ = false;
  std::optional<Membership> membership_;
  std::optional<Membership::Seat> seat_;
  std::optional<ProcessId> process_;  ///< Looked up once.
  std::string problem_;
};

}  // namespace gwatt::metrics
