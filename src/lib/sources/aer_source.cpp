#include "lib/sources/aer_source.hpp"

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

struct AerFile {
  GpuField field;
  const char *name, *total;
};

constexpr auto aer_files = std::to_array<AerFile>({
    {GpuField::pcie_corrected, "/aer_dev_correctable", "TOTAL_ERR_COR "},
    {GpuField::pcie_nonfatal, "/aer_dev_nonfatal", "TOTAL_ERR_NONFATAL "},
    {GpuField::pcie_fatal, "/aer_dev_fatal", "TOTAL_ERR_FATAL "},
});

}  // namespace

void AerSource::sample(const Query& query, Snapshot& snapshot) {
  if (!query.gpu_fields.overlaps(
          {GpuField::pcie_corrected, GpuField::pcie_nonfatal, GpuField::pcie_fatal}))
    return;
  if (const os::Instant now = os::Clock::now(); now >= read_again_at_) {
    counts_.clear();
    read_again_at_ = now + 30s;
  }
  for (Gpu& gpu : snapshot.gpus) {
    const std::string* const address = gpu[GpuField::pci_address].text();
    if (address == nullptr || !gpu.is(GpuState::ok)) continue;
    const auto [entry, is_new] = counts_.try_emplace(*address);
    if (is_new) entry->second = read_counts(*address);
    for (std::size_t i = 0; i < aer_files.size(); ++i) {
      Value& count = gpu[aer_files.at(i).field];
      if (entry->second.at(i).number() > count.number()) count = entry->second.at(i);
    }
  }
}

// Each end of a link counts the errors that it receives, so the port above may have them all.
AerSource::Counts AerSource::read_counts(const std::string& address) const {
  const std::string devices = "/sys/bus/pci/devices/";
  const std::string path = root_.link(devices + address).value_or("");
  const std::string port =
      text::canonical_pci_address(base_name(path.substr(0, path.rfind('/')))).value_or("");
  Counts counts;
  for (const std::string& device : {address, port}) {
    for (std::size_t i = 0; i < aer_files.size() && !device.empty(); ++i) {
      const std::string content = root_.text(devices + device + aer_files.at(i).name).text_or("");
      if (const auto total =
              text::parse_number(text::line_after(content, aer_files.at(i).total).value_or("")))
        counts.at(i) = counts.at(i).number_or(0) + *total;
    }
  }
  return counts;
}

}  // namespace gwatt
