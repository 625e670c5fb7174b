#include "lib/sysinfo/nvidia.hpp"

#include "lib/monitor/settings.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

// The open module's line has more words before the number than the closed one's.
std::string version_in(std::string_view line) {
  for (const std::string_view word : text::words(line)) {
    if (text::contains(word, ".") &&
        word.find_first_not_of("0123456789.") == std::string_view::npos)
      return std::string(word);
  }
  return "";
}

}  // namespace

NvidiaFiles NvidiaFiles::read(const SystemRoot& root, const LibraryLocator& locator) {
  NvidiaFiles files;
  for (PciDevice& card : find_devices(root, nvidia_vendor, display_class)) {
    const bool is_passed_on = text::contains(card.driver, "vfio") || card.driver == "pci-stub" ||
                              card.driver.ends_with("pciback");
    if (!is_passed_on) files.cards.push_back(std::move(card));
  }
  // The bridges of a Tegra or Grace are NVIDIA's too, but of another PCI class.
  const bool has_bridge = !find_devices(root, nvidia_vendor, "0x0680").empty();
  files.has_nvswitch = (has_bridge && !files.cards.empty()) ||
                       !root.entries("/proc/driver/nvidia-nvswitch/devices").empty();
  const std::string proc = root.file("/proc/driver/nvidia/version").text_or("");
  files.module_version = version_in(proc.substr(0, proc.find('\n')));
  if (files.module_version.empty())
    files.module_version = root.text("/sys/module/nvidia/version").text_or("");
  files.has_module = !proc.empty() || !files.module_version.empty();
  files.libcuda = locator.find("libcuda.so.1");
  return files;
}

CudaStart start_cuda(const FoundLibrary& libcuda, os::Duration timeout) {
  const ChildReport report =
      run_children({{find_probe(), "--cuda", libcuda.path}}, timeout).front();
  CudaStart start;
  start.first_capability = report.fact("capability");
  if (const auto status = text::parse_integer<std::uint16_t>(report.fact("status"))) {
    start.status = static_cast<CudaStatus>(*status);
  } else {
    start.problem =
        report.outcome_text.empty() ? report.fact("problem") : "cuInit " + report.outcome_text;
  }
  if (const int version = text::parse_integer<int>(report.fact("version")).value_or(0);
      version > 0) {
    start.version = std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
  }
  return start;
}

}  // namespace gwatt::sysinfo
