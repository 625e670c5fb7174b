// Remembers each device's Xids until they expire or the device is reset.
#pragma once

#include <map>
#include <vector>

#include "lib/health/kernel_message.hpp"
#include "lib/health/xids.hpp"

namespace gwatt::health {

class XidHistory {
 public:
  /// `is_witnessed` says that the message came while the device was being watched. Such a failure
  /// never expires, because a reset would be noticed.
  void add(const KernelMessage& message, bool is_witnessed);

  void forget(const std::string& device);

  /// Notes that the driver asks for no recovery now. If it had asked for a reset or a reboot before
  /// the watching began, that was done, which ended the Xids up to then.
  void note_no_recovery_asked(const std::string& device);

  /// Returns a reason for each of the device's Xids that still counts. `knows_recovery_action` says
  /// that the driver's present request has been read.
  [[nodiscard]] std::vector<HealthReason> reasons(const std::string& device, double now,
                                                  bool knows_recovery_action) const;

  /// Returns the devices that have had an Xid.
  [[nodiscard]] std::vector<std::string> devices() const;

 private:
  struct XidEntry {
    KernelMessage last;
    XidBurst burst;
    double counted_since = 0;
    std::size_t bursts = 0;
    bool is_witnessed = false;
    /// It came along with the driver's request for recovery, and so goes on until that is done.
    bool led_to_request = false;
  };

  void forget_earlier_driver();
  static HealthReason reason_of(const XidEntry& entry, double now);

  std::map<std::string, std::map<std::uint64_t, XidEntry>> devices_;
};

}  // namespace gwatt::health
