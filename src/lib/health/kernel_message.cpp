#include "lib/health/kernel_message.hpp"

#include "lib/health/xids.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::health {
namespace {

using MessageKind = KernelMessage::Kind;

// Returns the text between two marks, or up to the end if the second is missing.
std::string_view between(std::string_view text, std::string_view before, std::string_view after) {
  const std::size_t at = text.find(before);
  if (at == std::string_view::npos) return {};
  text.remove_prefix(at + before.size());
  return text.substr(0, text.find(after));
}

// The PID may be `'<unknown>'`, and old drivers give neither it nor the name.
std::string process_in(std::string_view text) {
  const std::string pid(between(text, ", pid=", ","));
  const std::string name(between(text, ", name=", ",").substr(0, 64));
  if (!text::parse_integer<unsigned>(pid)) return "";
  return name.empty() ? "PID " + pid : name + " (PID " + pid + ")";
}

// The text looks like `NVRM: Xid (PCI:0000:9b:00): 31, pid=7, name=python, ...`.
std::optional<KernelMessage> parse_xid(MessageKind kind, std::string_view text) {
  std::string_view address = between(text, "Xid (", ")");
  if (address.starts_with("PCI:")) address.remove_prefix(4);
  address = address.substr(0, address.find(' '));  // Under MIG, the instance follows.
  const auto code = text::parse_integer<std::uint32_t>(text::trim(between(text, "):", ",")));
  KernelMessage message{kind, device_key(address), code.value_or(0)};
  if (message.device.empty() || message.code == 0) return std::nullopt;
  if (kind == MessageKind::switch_xid) {
    // An SXid's further lines begin with `Severity` or `Data`.
    message.is_fatal = text::contains(text, ", Fatal");
    if (!message.is_fatal && !text::contains(text, ", Non-fatal")) return std::nullopt;
    return message;
  }
  message.process = process_in(text);
  message.is_fatal = message.code >= 144 && message.code <= 150 &&
                     text::contains(text, " Fatal ") && !text::contains(text, " Nonfatal ");
  if (message.code != xid_recovery_action || !text::contains(text, " to 0x")) return message;
  message.recovery_action =
      recovery_action_named(between(text.substr(text.rfind(" to 0x")), "(", ")"));
  const std::string before =
      recovery_action_named(between(between(text, " from 0x", " to 0x"), "(", ")"));
  if (message.recovery_action == "none" && (before.ends_with("reset") || before == "reboot"))
    message.kind = MessageKind::gpu_reset;
  return message;
}

std::optional<KernelMessage> about_device(MessageKind kind, std::string_view address,
                                          std::uint64_t code = 0) {
  KernelMessage message{kind, device_key(address), code};
  return message.device.empty() ? std::nullopt : std::optional(message);
}

}  // namespace

std::optional<KernelMessage> parse_kernel_message(std::string_view text) {
  if (text.starts_with("NVRM: Xid (")) return parse_xid(MessageKind::xid, text);
  if (text.starts_with("nvidia-nvswitch") && text::contains(text, ": SXid ("))
    return parse_xid(MessageKind::switch_xid, text);
  if (text.starts_with("NVRM: GPU ") && text::contains(text, " has fallen off the bus")) {
    const std::string_view address =
        between(text, text.starts_with("NVRM: GPU at ") ? " at " : "GPU ", " ");
    return about_device(MessageKind::xid, address.substr(0, address.find('.')), xid_off_the_bus);
  }
  if (text.starts_with("NVRM: GPU ") && text::contains(text, ": RmInitAdapter failed"))
    return about_device(MessageKind::init_failure, between(text, "GPU ", ": "));
  // This message spans lines. It ends either with "has fallen off the bus" or with "is not
  // supported", and in the second case its first line goes on after the address.
  if (text.starts_with("NVRM: The NVIDIA GPU ")) {
    const std::string_view rest = text::trim(between(text, "NVIDIA GPU ", "\\x0a"));
    if (text::contains(rest, " ") && !rest.ends_with("system has")) return std::nullopt;
    auto message = about_device(MessageKind::xid, rest.substr(0, rest.find(' ')), xid_off_the_bus);
    if (message) message->precedes_driver_start = true;
    return message;
  }
  if (text.starts_with(reset_mark))
    return about_device(MessageKind::gpu_reset, text::trim(text.substr(reset_mark.size())));
  // The kernel has found the device again, after it was removed from the bus.
  if (text.starts_with("pci ") && text::contains(text, ": [10de:"))
    return about_device(MessageKind::gpu_reset, between(text, "pci ", ": "));
  if (text.starts_with("NVRM: loading NVIDIA")) return KernelMessage{MessageKind::driver_start};
  if (text.starts_with("Linux version ")) return KernelMessage{MessageKind::boot};
  return std::nullopt;
}

std::string device_key(std::string_view address) {
  const auto whole = text::canonical_pci_address(std::string(address) +
                                                 (text::contains(address, ".") ? "" : ".0"));
  return whole ? whole->substr(0, whole->rfind('.')) : "";
}

std::string recovery_action_named(std::string_view words) {
  std::string lowered = text::lower(words);
  std::ranges::replace(lowered, '_', ' ');
  for (const auto& [part, action] : {std::pair{"reboot", "reboot"},
                                     {"and reset", "drain_and_reset"},
                                     {"bus reset", "bus_reset"},
                                     {"reset", "reset"},
                                     {"p2p", "drain_p2p"},
                                     {"imex", "recover_imex"}}) {
    if (text::contains(lowered, part)) return action;
  }
  return lowered;
}

}  // namespace gwatt::health
