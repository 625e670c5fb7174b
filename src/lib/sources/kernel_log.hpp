// Reads the running kernel's log, for the Xids from before gwatt started.
#pragma once

#include <vector>

#include "lib/health/kernel_message.hpp"
#include "lib/os/file.hpp"
#include "lib/sources/system_root.hpp"

namespace gwatt {

/// Reads /dev/kmsg, which takes nothing away from its other readers.
class KernelLog {
 public:
  explicit KernelLog(const SystemRoot& root);

  /// Returns the messages about GPUs since the last call. The first call gives all that the kernel
  /// still has.
  std::vector<health::KernelMessage> read_new();

  /// Says why the log cannot be read, if it cannot.
  [[nodiscard]] std::optional<Reason> failure() const { return failure_; }

 private:
  [[nodiscard]] double boot_time() const;

  SystemRoot root_;
  os::Descriptor file_;
  std::optional<Reason> failure_;
  std::string unended_line_;
  bool has_record_ = false;
};

}  // namespace gwatt
