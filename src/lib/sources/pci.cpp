#include "lib/sources/pci.hpp"

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

// The lists are not part of a machine's state, so a copied tree may use this system's.
std::string read_list(const SystemRoot& root, std::initializer_list<const char*> paths) {
  constexpr std::size_t limit = std::size_t{8} << 20U;
  for (const SystemRoot& candidate_root : {root, SystemRoot()}) {
    for (const char* path : paths) {
      const Value list = os::read_file(candidate_root.path_of(path), limit);
      if (list.present()) return '\n' + *list.text();
    }
  }
  return "";
}

std::string_view rest_of_line(std::string_view list, std::size_t at) {
  return text::trim(list.substr(at, list.find('\n', at) - at));
}

// Lines look like "744C,\tC8,\tAMD Radeon RX 7900 XTX". Only the revision distinguishes an XT from
// an XTX.
std::string name_in_amd_list(const SystemRoot& root, const PciDevice& device) {
  const std::string revision = root.text(device.directory + "/revision").text_or("");
  if (!device.ids.starts_with("1002:") || !revision.starts_with("0x")) return "";
  const std::string list = read_list(root, {"/usr/share/libdrm/amdgpu.ids"});
  const std::string key = "\n" + device.ids.substr(5) + ",\t" + revision.substr(2) + ",\t";
  const std::size_t at = text::lower(list).find(key);
  return at != std::string::npos ? std::string(rest_of_line(list, at + key.size())) : "";
}

// A vendor's line is followed by its devices' lines, such as "\t56a5  DG2 [Arc A380]".
std::string name_in_pci_list(const SystemRoot& root, const std::string& ids) {
  if (ids.size() != 9) return "";
  const std::string list = read_list(
      root, {"/usr/share/hwdata/pci.ids", "/usr/share/misc/pci.ids", "/usr/share/pci.ids"});
  const std::string key = "\t" + ids.substr(5) + "  ";
  std::size_t at = list.find("\n" + ids.substr(0, 4) + "  ");
  while (at != std::string::npos && (at = list.find('\n', at + 1)) != std::string::npos) {
    const std::string_view rest = std::string_view(list).substr(at + 1);
    if (rest.starts_with(key)) {
      const std::string_view name = rest_of_line(rest, key.size());
      const std::size_t bracket = name.find('[');
      if (bracket == std::string_view::npos || !name.ends_with(']')) return std::string(name);
      return std::string(name.substr(bracket + 1, name.size() - bracket - 2));
    }
    if (!rest.starts_with('\t') && !rest.starts_with('#')) break;
  }
  return "";
}

}  // namespace

PciDevice PciDevice::read(const SystemRoot& root, const std::string& directory) {
  const std::string uevent = root.text(directory + "/uevent").text_or("");
  const auto uevent_value = [&](std::string_view key) {
    return text::line_after(uevent, key).value_or("");
  };
  PciDevice device{directory,
                   text::canonical_pci_address(uevent_value("PCI_SLOT_NAME=")).value_or(""),
                   std::string(uevent_value("DRIVER=")), text::lower(uevent_value("PCI_ID="))};
  if (device.driver.empty())
    device.driver = base_name(root.link(directory + "/driver").value_or(""));
  if (device.address.empty()) {
    const std::string target = base_name(root.link(directory).value_or(directory));
    device.address = text::canonical_pci_address(target).value_or("");
  }
  if (device.ids.empty()) {
    const std::string vendor = root.text(directory + "/vendor").text_or("");
    const std::string product = root.text(directory + "/device").text_or("");
    if (vendor.size() == 6 && product.size() == 6)
      device.ids = vendor.substr(2) + ":" + product.substr(2);
  }
  if (uevent.empty() && !device.address.empty()) {
    // The read log keeps no links, so it gets an equivalent uevent.
    root.log_read(directory + "/uevent",
                  "DRIVER=" + device.driver + "\nPCI_SLOT_NAME=" + device.address + "\n");
  }
  return device;
}

std::vector<PciDevice> find_devices(const SystemRoot& root, std::string_view vendor,
                                    std::string_view kind) {
  std::vector<PciDevice> devices;
  for (const std::string& directory : root.entries("/sys/bus/pci/devices")) {
    if (root.text(directory + "/vendor").text_or("") != vendor) continue;
    if (!root.text(directory + "/class").text_or("").starts_with(kind)) continue;
    PciDevice& device = devices.emplace_back(PciDevice::read(root, directory));
    device.address = base_name(directory);
  }
  return devices;
}

bool means_asleep(const Value& runtime_status) {
  return runtime_status.text_or("").starts_with("suspend");
}

bool PciDevice::asleep(const SystemRoot& root) const {
  return means_asleep(root.text(directory + "/power/runtime_status"));
}

bool PciDevice::known_to_sleep(const SystemRoot& root) const {
  return root.text(directory + "/power/control").text_or("") == "auto" &&
         root.number(directory + "/power/runtime_suspended_time").number() > 0.0 &&
         root.number(directory + "/boot_vga").number() != 1.0;
}

std::string PciDevice::product_name(const SystemRoot& root, const std::string& brand) const {
  if (std::string name = name_in_amd_list(root, *this); !name.empty()) return name;
  const std::string name = name_in_pci_list(root, ids);
  return brand + " " + (name.empty() ? std::string(text::trim("GPU " + ids)) : name);
}

}  // namespace gwatt
