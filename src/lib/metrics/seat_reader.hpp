// Reads one worker's file. Nothing in it is trusted: root reads other users' files.
#pragma once

#include <stdexcept>

#include "lib/metrics/format.hpp"
#include "lib/metrics/table.hpp"
#include "lib/os/file.hpp"

namespace gwatt::metrics {

/// Says why a file is of no use, in words that follow its name.
struct BadFile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A file that another version of gwatt may be able to read.
struct OtherVersion : BadFile {
  explicit OtherVersion(std::uint32_t version);
};

/// Bounds the time and memory that reading may take, in bytes handled.
class Budget {
 public:
  /// What is spent here is also spent from `outer`.
  explicit Budget(std::size_t bytes, Budget* outer = nullptr) : left_(bytes), outer_(outer) {}

  /// Spends nothing unless there is enough.
  [[nodiscard]] bool try_spend(std::size_t bytes);
  /// Throws BadFile unless there is enough.
  void spend(std::size_t bytes);

 private:
  std::size_t left_;
  Budget* outer_;
};

struct SeatContents {
  SeatHeader header;
  std::vector<Table> tables;  ///< Those of one name differ only in their label names.
};

/// Of a counter's totals: all, or only what the seat's earlier workers left, which never changes.
enum class CounterPart : bool { all, carried };

/// Copies the file rather than mapping it, so that a truncation cannot raise SIGBUS.
/// Throws BadFile.
SeatContents read_seat(const os::Descriptor& file, Budget& budget,
                       CounterPart part = CounterPart::all);

}  // namespace gwatt::metrics
