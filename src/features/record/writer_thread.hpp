// Writes ticks on a thread of its own, so that a disk that fails or stalls costs only their file.
#pragma once

#include <memory>

#include "lib/os/clock.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app {

class WriterThread : public Sink {
 public:
  struct Options {
    std::string stalled;          ///< This is the problem to report when too many ticks wait.
    bool tries_again = false;     ///< Otherwise the first problem ends the writing.
    bool waits_for_disk = false;  ///< No tick is then dropped, which suits a file's ticks.
  };

  WriterThread(std::unique_ptr<Sink> writer, Options options);

  void add(Tick tick) override;

  /// Returns why ticks are being lost, or an empty text.
  [[nodiscard]] std::string problem() const;

  /// Waits until the ticks so far have been written, or have failed. Reaching the deadline counts
  /// as a stall.
  void drain(os::Instant deadline = os::Instant::max());

 private:
  struct Queue;

  std::shared_ptr<Queue> queue_;
};

}  // namespace gwatt::app
