// Writes the history of `gwatt serve` on a thread of its own.
#pragma once

#include <deque>
#include <mutex>

#include "features/record/history_writer.hpp"
#include "lib/os/steady_condition.hpp"

namespace gwatt::app {

/// A disk that fails or stalls costs only the history. Writing is tried again with each tick.
class HistoryThread : public Sink {
 public:
  /// If it `waits_for_disk`, as suits a file's ticks, none is dropped. Throws Error.
  HistoryThread(HistoryOptions options, Value interval, bool waits_for_disk);

  void add(Tick tick) override;

  /// Returns why ticks are being lost, or an empty text.
  [[nodiscard]] std::string problem() const;

  /// Waits until the ticks so far have been written, or have failed.
  void drain() const;

 private:
  struct Shared {
    void write_all(HistoryWriter& writer);

    std::mutex mutex;
    os::SteadyCondition changed;
    std::deque<Tick> waiting;  ///< The first tick stays here until it has been written.
    std::string problem;
  };

  std::string directory_;
  bool waits_for_disk_;
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace gwatt::app
