// What a summary says of a machine's recording: who held the GPUs, what befell them, and how a
// chosen job ended. In a Summary, all times count seconds from its start.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "lib/model/value.hpp"

namespace gwatt::app {

/// One stretch of time, or several that were merged, from the first's begin to the last's end.
struct Occurrence {
  double begin = 0, end = 0;
  std::size_t count = 1;
  double longest = 0;  ///< Of several stretches, this is the length of the longest.

  [[nodiscard]] double longest_part() const { return count > 1 ? longest : end - begin; }

  /// REQUIRES: `later` does not begin before this one.
  void extend(const Occurrence& later) {
    longest = std::max(longest_part(), later.longest_part());
    end = std::max(end, later.end);
    count += later.count;
  }
};

/// A process on a GPU, from the first reading that lists it to the last. Merged processes are one
/// user's, and keep the values that they have in common.
struct Holding : Occurrence {
  int gpu = 0;
  Value user, pid, program, job;
  /// These say that no reading within the report shows the process arrive, or leave.
  bool begins_earlier = false, ends_later = false;

  [[nodiscard]] auto order() const { return std::pair(begin, pid.number_or(0)); }
  [[nodiscard]] std::string merge_key() const { return user.text_or(""); }
  [[nodiscard]] double importance() const { return end - begin; }
  void merge(const Holding& later);
};

struct MachineEvent : Occurrence {
  /// Only a job's ending has the last three.
  enum class Kind : std::uint8_t { xid, gpu_lost, gpu_stalled, gap, memory_full, ram_full, hang };

  Kind kind = Kind::gap;
  std::optional<int> gpu = {};
  std::uint64_t xid = 0;
  double seconds = 0;       ///< This sums the lengths of the merged events.
  std::string detail = {};  ///< This has the readings behind the last three kinds.

  [[nodiscard]] auto merge_key() const { return std::tuple(kind, gpu, xid); }
  [[nodiscard]] auto order() const { return std::pair(begin, merge_key()); }
  [[nodiscard]] double importance() const;
  void merge(const MachineEvent& later) {
    extend(later);
    seconds += later.seconds;
  }
};

/// A list in the order of time, which `condense` keeps short.
template <class Item>
struct CondensedList {
  std::vector<Item> items;
  std::size_t left_out = 0;  ///< Counts the occurrences that no item stands for.
};

struct Activity {
  std::map<int, CondensedList<Holding>> holders;  ///< The key is the GPU.
  CondensedList<MachineEvent> events;
};

struct JobEnding {
  enum class Outcome : std::uint8_t {
    gone,             ///< A later reading of its GPUs does not list it.
    gpu_silent,       ///< The readings go on, but one of its GPUs gives no list of processes.
    recording_ended,  ///< The file has no later reading.
    still_running,    ///< It goes on beyond the part that the user chose.
  };

  Outcome outcome = Outcome::recording_ended;
  double last_seen = 0;
  std::optional<double> gone_at = {};
  double window = 0;  ///< The evidence is from this many seconds before and after `last_seen`.
  std::vector<MachineEvent> evidence = {};
};

struct ChosenJob {
  std::string name;  ///< This is a text such as `job 7 of ada`, and quotes untrusted text.
  bool leaves_out_absences = false;  ///< See JobTracker.
  JobEnding ending = {};
  bool begins_earlier = false;  ///< It was there from the start of what was read.
};

}  // namespace gwatt::app
