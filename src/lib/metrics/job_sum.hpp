#pragma once

#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "lib/metrics/job.hpp"
#include "lib/metrics/seat_reader.hpp"

namespace gwatt::metrics {

/// The memory, and the text, that one user's jobs may take.
struct Room {
  explicit Room(std::size_t bytes) : general(bytes - bytes / 8), reserve(bytes / 8) {}

  Budget general;
  /// For small metrics and overflow series, so that a flood of labels costs only its own detail.
  Budget reserve;
};

/// Adds up the seats of one job.
class JobSum {
 public:
  /// `room` must outlive it.
  JobSum(uid_t user, std::string name, Room& room);

  void add_unshared_workers(Word count) { job_.unshared_workers += count; }

  /// Series that there is no room for are added to the overflow series, or left out if they are
  /// gauges. Then it throws BadFile, after adding all the rest.
  void add_seat(std::size_t seat, bool is_alive, const SeatContents& contents);

  /// Workers may give one name different kinds or edges, as after a change to the program. Then the
  /// living are right, and among those the newest. `disputed` gets names on which the living
  /// differ.
  Job finish(std::vector<std::string>& disputed);

 private:
  using Shape = std::tuple<std::string, Kind, std::vector<double>>;
  using Standing = std::pair<bool, std::uint64_t>;  ///< Whether a worker lives, and when it began.
  struct Candidate {
    Table table;
    Standing standing;
  };

  bool add_table(const Table& table, std::size_t seat, Standing standing);
  bool try_to_add(Table& table, const Row& row);

  Room& room_;
  Job job_;
  std::string name_as_label_;
  std::map<Shape, Candidate> candidates_;
};

}  // namespace gwatt::metrics
