#include "sources/nvml/pci_cards.hpp"

#include "os/file.hpp"
#include "text/strings.hpp"

namespace gwatt::nvml {
namespace {

std::string attribute(const std::string& directory, const std::string& name) {
  return std::string(text::trim(os::read_file(directory + "/" + name).text_or("")));
}

}  // namespace

bool PciCard::asleep() const {
  const std::string status = attribute(directory, "power/runtime_status");
  return status == "suspended" || status == "suspending";
}

bool PciCard::known_to_sleep() const {
  return attribute(directory, "power/control") == "auto" &&
         text::parse_number(attribute(directory, "power/runtime_suspended_time")) > 0.0;
}

std::vector<PciCard> find_pci_cards(const std::string& root) {
  const std::string devices = root + "/sys/bus/pci/devices/";
  std::vector<PciCard> cards;
  for (const std::string& address : os::list_directory(devices)) {
    const std::string directory = devices + address;
    if (attribute(directory, "vendor") != "0x10de") continue;
    if (!attribute(directory, "class").starts_with("0x03")) continue;
    const auto driver = os::read_link(directory + "/driver");
    if (!driver || driver->ends_with("/nvidia")) cards.push_back({address, directory});
  }
  return cards;
}

}  // namespace gwatt::nvml
