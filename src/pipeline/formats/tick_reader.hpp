// What --from reads: one file, or the many files of a history.
#pragma once

#include "pipeline/formats/log_options.hpp"
#include "pipeline/tick.hpp"

namespace gwatt::app::logs {

class TickReader {
 public:
  virtual ~TickReader() = default;

  /// See LogReader::next.
  virtual std::optional<Tick> next() = 0;

  /// Returns a share from 0 to 1, or nothing for a pipe.
  [[nodiscard]] virtual std::optional<double> share_read() const = 0;

  /// Ends the reading, and warns of what was passed over if the input's end has not done so.
  virtual const InputRemarks& finish() = 0;
};

}  // namespace gwatt::app::logs
