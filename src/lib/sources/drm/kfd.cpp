#include "lib/sources/drm/kfd.hpp"

#include <array>
#include <cstdio>

#include "lib/text/strings.hpp"

namespace gwatt::drm {

std::map<std::string, std::string> read_kfd_addresses(const SystemRoot& root) {
  std::map<std::string, std::string> addresses;
  for (const std::string& node : root.entries("/sys/class/kfd/kfd/topology/nodes")) {
    const std::string id = root.text(node + "/gpu_id").text_or("0");
    if (id == "0") continue;  // The node is a CPU.
    const std::string properties = root.text(node + "/properties").text_or("");
    const auto property = [&](std::string_view key) {
      return text::parse_integer<unsigned>(text::line_after(properties, key).value_or(""));
    };
    const auto location = property("location_id ");
    if (!location) continue;
    // A partition's number takes the place of the PCI function, which is 0 for a GPU.
    std::array<char, 32> address{};
    std::snprintf(address.data(), address.size(), "%04x:%02x:%02x.0",
                  property("domain ").value_or(0), *location >> 8U & 0xFFU,
                  *location >> 3U & 0x1FU);
    addresses[id] = address.data();
  }
  return addresses;
}

std::map<std::pair<std::string, unsigned>, double> read_kfd_memory(
    const SystemRoot& root, const std::map<std::string, std::string>& addresses) {
  std::map<std::pair<std::string, unsigned>, double> memory;
  for (const std::string& directory : root.entries("/sys/class/kfd/kfd/proc")) {
    const auto pid = text::parse_integer<unsigned>(base_name(directory));
    for (const auto& [id, address] : addresses) {
      // A process has a file for every GPU that it can see, used or not.
      const double bytes = root.number((directory + "/vram_").append(id)).number_or(0);
      if (pid && bytes > 0) memory[{address, *pid}] += bytes;
    }
  }
  return memory;
}

}  // namespace gwatt::drm
