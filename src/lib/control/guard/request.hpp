// Parses and validates the requests that gwatt-guard receives.
#pragma once

#include <string>
#include <string_view>

#include "lib/control/journal.hpp"
#include "lib/control/protocol.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {

/// One request to gwatt-guard. It may come from any user, and is not trusted.
struct GuardRequest {
  enum class RequestVerb : std::uint8_t { describe, hold, override, release, renew };

  static constexpr std::size_t max_size = 256;

  RequestVerb verb = RequestVerb::describe;
  std::string device;
  SettingValues values;

  /// Throws Error if the packet is invalid. A guard serves only one device, so the packet must name
  /// `own_device` unless that is empty.
  static GuardRequest parse(std::string_view packet, std::string_view own_device = "") {
    const std::vector<std::string_view> words = text::words(packet);
    if (words.empty() || words[0] != protocol::version) {
      throw Error(Failure::failed, "this gwatt-guard is from another release. Install gwatt's own");
    }
    const bool is_whole = words.size() >= 3 && packet.size() <= max_size &&
                          is_device_id(words[2]) && (own_device.empty() || own_device == words[2]);
    const auto values = is_whole ? parse_values({words[2].end(), packet.end()}) : std::nullopt;
    if (values) {
      const std::string device(words[2]);
      if (words[1] == "hold") return {RequestVerb::hold, device, *values};
      if (words[1] == "override") return {RequestVerb::override, device, *values};
      if (words[1] == "describe" && values->empty()) return {RequestVerb::describe, device, {}};
      if (words[1] == "renew" && values->empty()) return {RequestVerb::renew, device, {}};
      if (words[1] == "release" && values->empty()) return {RequestVerb::release, device, {}};
    }
    throw Error(Failure::usage, "gwatt-guard does not understand the request");
  }
};

}  // namespace gwatt::control
