// Reads one worker's file. Nothing in the file is trusted, since root reads other users' files.
#pragma once

#include <stdexcept>

#include "lib/metrics/format.hpp"
#include "lib/metrics/metric_table.hpp"
#include "lib/os/file.hpp"

namespace gwatt::metrics {

/// Thrown for an unusable file. The message continues a sentence that starts with the file's name.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Thrown for a file that another version of gwatt may be able to read.
struct UnsupportedVersion : BadFile {
  explicit UnsupportedVersion(std::uint32_t version);
};

/// Limits the time and memory that reading may take, measured in bytes handled.
class ByteBudget {
 public:
  /// What is spent here is also spent from `outer`.
  explicit ByteBudget(std::size_t bytes, ByteBudget* outer = nullptr)
      : left_(bytes), outer_(outer) {}

  /// Returns false and spends nothing if too little is left.
  [[nodiscard]] bool try_spend(std::size_t bytes);
  /// Throws BadFile if too little is left.
  void spend(std::size_t bytes);

 private:
  std::size_t left_;
  ByteBudget* outer_;
};

struct WorkerFileContents {
  WorkerFileHeader header;
  std::vector<MetricTable> tables;  ///< Tables of the same name differ only in their label names.
};

/// Selects all of a counter's total, or only the constant part that was inherited from the slot's
/// earlier workers.
enum class CounterPart : bool { all, inherited };

/// Copies the file rather than mapping it, so that a truncation cannot raise SIGBUS.
/// Throws BadFile.
WorkerFileContents read_worker_file(const os::Descriptor& file, ByteBudget& budget,
                                    CounterPart part = CounterPart::all);

}  // namespace gwatt::metrics
