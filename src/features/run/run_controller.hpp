// The interface of something that acts on a run while it is measured.
#pragma once

#include "pipeline/normalizer.hpp"

namespace gwatt::app {

/// Only `stop` may block. `add` and `take_events` are called on the sampling thread.
class RunController {
 public:
  virtual ~RunController() = default;

  /// This is called before the command starts, and may throw Error.
  virtual void start(const LiveClock& clock) = 0;

  /// Takes a tick whose time is its snapshot's.
  virtual void add(const Tick& tick) = 0;

  /// Returns what is to be recorded and summarised with the next tick.
  virtual std::vector<RunEvent> take_events() = 0;

  /// This is called once the command has ended. Returns false if something could not be undone.
  virtual bool stop() = 0;
};

}  // namespace gwatt::app
