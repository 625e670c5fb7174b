// The journal, which records a device's settings from before a lease so that they can be restored.
// docs/internals/guard.md describes the file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/control/setting_values.hpp"

namespace gwatt::control {

inline constexpr int journal_version = 1;

/// The real or simulated machine whose devices a lease controls. Both paths are empty for the real
/// one.
struct TargetMachine {
  std::string sysroot;
  std::string nvml;

  [[nodiscard]] bool is_real() const { return sysroot.empty() && nvml.empty(); }

  /// Returns where a guard that this process starts without sudo keeps its journals.
  [[nodiscard]] std::string directory() const;

  /// Returns the path of a device's journal. A simulated machine never shares one with the real
  /// machine.
  [[nodiscard]] std::string journal_path(const std::string& device) const;
};

/// Accepts `jetson`, an NVIDIA GPU's UUID, or a PCI address. None of these can be a path.
bool is_device_id(std::string_view id);

/// Identifies a process by its PID and start time, so that a reused PID is not mistaken for it.
struct JournalProcess {
  unsigned pid = 0;
  std::uint64_t start_ticks = 0;

  /// Returns nothing if the process has ended.
  static std::optional<JournalProcess> of(unsigned pid);
  [[nodiscard]] bool is_running() const;
  bool operator==(const JournalProcess&) const = default;
};

/// The words from which one setting is restored. Each DeviceSetting defines their meaning.
using SavedState = std::vector<std::string>;

struct LeaseJournal {
  JournalProcess holder;
  uid_t user = 0;
  JournalProcess guard;
  SettingValues held;
  std::map<SettingKind, SavedState> saved;

  /// Returns whether no process is left to restore the settings.
  [[nodiscard]] bool is_abandoned() const { return !holder.is_running() && !guard.is_running(); }

  [[nodiscard]] std::string user_name() const;

  /// Returns a phrase such as `process 4242 (train.py) of ada`.
  [[nodiscard]] std::string describe_holder() const;

  [[nodiscard]] std::string text() const;

  /// Returns nothing if there is no journal, or if it is from another boot. Throws Error if it is
  /// damaged.
  static std::optional<LeaseJournal> read(const std::string& path);
};

struct JournalFile {
  std::string device;
  std::string path;
};

/// The list includes the journals that guards keep under sudo.
std::vector<JournalFile> list_journals(const TargetMachine& machine);

}  // namespace gwatt::control
