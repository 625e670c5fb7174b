#pragma once

#include <string>

#include "lib/control/journal.hpp"
#include "lib/os/file.hpp"

namespace gwatt::control {

/// The sole right to one device's journal, and so to the device. Its functions throw Error.
class JournalStore {
 public:
  /// Waits a moment for a guard that is about to finish.
  JournalStore(const World& world, const std::string& device);
  JournalStore(const JournalStore&) = delete;
  JournalStore& operator=(const JournalStore&) = delete;
  ~JournalStore();

  [[nodiscard]] std::optional<Journal> read() const { return Journal::read(path_); }

  /// Whole or not at all.
  void write(const Journal& journal) const;
  void remove() const;

 private:
  bool try_to_lock();
  [[noreturn]] void refuse(int cause) const;

  std::string directory_;
  std::string path_;
  std::string lock_path_;
  os::Descriptor lock_;
};

/// What a second holder is told.
Error held_by(const Journal& journal);

}  // namespace gwatt::control
