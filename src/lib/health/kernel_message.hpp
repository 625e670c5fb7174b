// Parses the kernel's messages that tell of an NVIDIA GPU's errors, or of their end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gwatt::health {

struct KernelMessage {
  enum class Kind : std::uint8_t {
    xid,
    switch_xid,    ///< This is an SXid, which is an NVSwitch's error.
    init_failure,  ///< The driver could not start the GPU.
    gpu_reset,     ///< The device's earlier errors are over.
    driver_start,  ///< All earlier errors are over.
    boot,
  };

  Kind kind = Kind::xid;
  std::string device = {};  ///< See `device_key`.
  std::uint64_t code = 0;
  bool is_fatal = false;             ///< Only NVLink's and NVSwitch's messages say so.
  std::string recovery_action = {};  ///< Xid 154 announces this value of the field.
  std::string process = {};          ///< This looks like `python (PID 4242)`, and is untrusted.
  bool precedes_driver_start =
      false;        ///< The driver writes it while it loads, before it says that it has.
  double time = 0;  ///< The reader of the log sets this Unix time.
};

/// Takes a message without its time or level. Returns nothing if it is about something else.
std::optional<KernelMessage> parse_kernel_message(std::string_view text);

/// Returns a PCI address as an Xid gives it, without the function: `0000:3b:00`. The result is
/// empty if the text is no address.
std::string device_key(std::string_view address);

/// Returns the field `recovery_action` for the words of nvidia-smi or of the kernel log.
std::string recovery_action_named(std::string_view words);

/// An admin writes this and a GPU's address to /dev/kmsg, since a reset leaves no message itself.
inline constexpr std::string_view reset_mark = "gwatt: reset ";

}  // namespace gwatt::health
