// Locks, writes and removes one device's journal.
#pragma once

#include <string>

#include "lib/control/journal.hpp"
#include "lib/os/file.hpp"

namespace gwatt::control {

/// Holds the exclusive lock on one device's journal, and so on the device. Its functions throw
/// Error.
class JournalStore : NonCopyable {
 public:
  /// Waits a moment for a guard that is about to finish.
  JournalStore(const TargetMachine& machine, const std::string& device);
  ~JournalStore();

  [[nodiscard]] std::optional<LeaseJournal> read() const { return LeaseJournal::read(path_); }

  /// Replaces the journal atomically.
  void write(const LeaseJournal& journal) const;
  void remove() const;

 private:
  bool try_to_lock();
  [[noreturn]] void throw_journal_error(int cause) const;

  std::string directory_;
  std::string path_;
  std::string lock_path_;
  os::Descriptor lock_;
};

/// Returns the error for a caller who finds the device held.
Error held_by_error(const LeaseJournal& journal);

}  // namespace gwatt::control
