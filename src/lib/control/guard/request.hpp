#pragma once

#include <string>
#include <string_view>

#include "lib/control/journal.hpp"
#include "lib/control/protocol.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::control {

/// One packet to gwatt-guard, which may be from any user.
struct Request {
  enum class Verb : std::uint8_t { describe, hold, override, release };

  static constexpr std::size_t longest = 256;

  Verb verb = Verb::describe;
  std::string device;
  Values values;

  /// A guard keeps to one device: `own_device`, once it has one. Throws Error.
  static Request parse(std::string_view packet, std::string_view own_device = "") {
    const std::vector<std::string_view> words = text::words(packet);
    if (words.empty() || words[0] != protocol::version) {
      throw Error(Failure::failed, "this gwatt-guard is from another release. Install gwatt's own");
    }
    const bool is_whole = words.size() >= 3 && packet.size() <= longest && is_device_id(words[2]) &&
                          (own_device.empty() || own_device == words[2]);
    const auto values = is_whole ? parse_values({words[2].end(), packet.end()}) : std::nullopt;
    if (values) {
      const std::string device(words[2]);
      if (words[1] == "hold") return {Verb::hold, device, *values};
      if (words[1] == "override") return {Verb::override, device, *values};
      if (words[1] == "describe" && values->empty()) return {Verb::describe, device, {}};
      if (words[1] == "release" && values->empty()) return {Verb::release, device, {}};
    }
    throw Error(Failure::usage, "gwatt-guard does not understand the request");
  }
};

}  // namespace gwatt::control
