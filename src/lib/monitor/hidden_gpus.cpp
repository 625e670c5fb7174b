#include "lib/monitor/hidden_gpus.hpp"

#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt {

std::vector<std::string> notes_on_hidden_gpus(Monitor& monitor, const std::vector<int>& gpus) {
  const std::optional<std::string> list = os::get_env("CUDA_VISIBLE_DEVICES");
  if (!list) return {};
  const GpuSelection all("visible", list);
  Query query = all.query();
  query.may_list_processes = false;
  const Snapshot present = monitor.sample(query);
  const std::vector<std::string_view> entries = text::split(*list, ',');
  std::vector<std::string> notes;
  try {
    const std::vector<int> visible = monitor.resolve(all, present);
    for (const Gpu& gpu : present.gpus) {
      const int index = gpu.index();
      if (!is_nvidia(gpu) || !contains(gpus, index) || contains(visible, index)) {
        continue;
      }
      std::string& note = notes.emplace_back("CUDA_VISIBLE_DEVICES=" + text::printable(*list) +
                                             " hides GPU " + std::to_string(index));
      if (std::cmp_greater_equal(index, visible.size())) continue;
      const GpuSelection entry("visible", std::string(entries.at(static_cast<std::size_t>(index))));
      for (const int meant : monitor.resolve(entry, present)) {
        note += ", and CUDA's device " + std::to_string(index) + " is gwatt's GPU " +
                std::to_string(meant) + ", which you probably mean (`visible` names it too)";
      }
    }
  } catch (const Error&) {
    notes.emplace_back(
        "it cannot be told which GPUs CUDA_VISIBLE_DEVICES means: put UUIDs there, or set "
        "CUDA_DEVICE_ORDER=PCI_BUS_ID");
  }
  return notes;
}

}  // namespace gwatt
