// What a device's settings were before a lease. docs/guard.md describes the file.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "lib/control/knobs.hpp"

namespace gwatt::control {

inline constexpr int journal_version = 1;

/// The machine whose devices are meant. Both are empty for the real one.
struct World {
  std::string sysroot;
  std::string nvml;

  [[nodiscard]] bool is_real() const { return sysroot.empty() && nvml.empty(); }

  /// Where a guard that this process starts itself keeps its journals.
  [[nodiscard]] std::string directory() const;

  /// A device's journal there. Those of a made-up machine never meet the real one's.
  [[nodiscard]] std::string journal_path(const std::string& device) const;
};

/// `jetson`, an NVIDIA GPU's UUID, or a PCI address. None can be a path.
bool is_device_id(std::string_view id);

struct ProcessMark {
  unsigned pid = 0;
  std::uint64_t start_ticks = 0;

  /// Absent if the process has ended.
  static std::optional<ProcessMark> of(unsigned pid);
  [[nodiscard]] bool is_running() const;
  bool operator==(const ProcessMark&) const = default;
};

/// The words that put one knob back.
using Saved = std::vector<std::string>;

struct Journal {
  ProcessMark holder;
  uid_t user = 0;
  ProcessMark guard;
  Values held;
  std::map<Knob, Saved> saved;

  /// Whether nobody is left to put the settings back.
  [[nodiscard]] bool is_abandoned() const { return !holder.is_running() && !guard.is_running(); }

  [[nodiscard]] std::string user_name() const;

  /// Such as `process 4242 (train.py) of ada`.
  [[nodiscard]] std::string holder_in_words() const;

  [[nodiscard]] std::string text() const;

  /// Absent if there is none, or if it is from another boot. Throws Error if it is damaged.
  static std::optional<Journal> read(const std::string& path);
};

struct JournalFile {
  std::string device;
  std::string path;
};

/// With those that guards keep under sudo.
std::vector<JournalFile> list_journals(const World& world);

}  // namespace gwatt::control
