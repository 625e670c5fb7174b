#include "lib/monitor/selection.hpp"

#include <algorithm>
#include <set>

#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

bool uuid_matches(const Value& uuid, std::string_view entry) {
  const std::string whole = text::lower(uuid.text_or(""));
  const std::string prefix = text::lower(entry);
  return whole.starts_with(prefix) || whole.starts_with("gpu-" + prefix);
}

// Eight digits are the first group of a UUID, not an index.
std::optional<int> as_index(std::string_view entry) {
  return entry.size() < 4 ? text::parse_integer<int>(entry) : std::nullopt;
}

bool matches(const Gpu& gpu, std::string_view entry) {
  if (const auto index = as_index(entry)) return gpu.index() == *index;
  if (const auto address = text::canonical_pci_address(entry)) {
    return gpu[GpuField::pci_address].text_or("") == *address;
  }
  // Before driver 470 an instance was named MIG-GPU-<uuid>/<gpu instance>/<compute instance>.
  if (entry.starts_with("MIG-GPU-")) entry = entry.substr(4, entry.find('/') - 4);
  return uuid_matches(gpu[GpuField::uuid], entry) ||
         std::ranges::any_of(gpu.mig.items, [&](const MigInstance& instance) {
           return uuid_matches(instance[MigField::uuid], entry);
         });
}

std::vector<int> matching(const std::vector<Gpu>& gpus, std::string_view entry) {
  std::vector<int> indices;
  for (const Gpu& gpu : gpus) {
    if (!entry.empty() && matches(gpu, entry)) indices.push_back(gpu.index());
  }
  return indices;
}

Error mismatch(Failure failure, const std::string& problem, const std::vector<Gpu>& gpus) {
  std::vector<std::string> lines;
  for (const Gpu& gpu : gpus) {
    std::string& line = lines.emplace_back(std::to_string(gpu.index()));
    for (const GpuField field : {GpuField::name, GpuField::pci_address, GpuField::uuid}) {
      if (const std::string* value = gpu[field].text()) line += "  " + *value;
    }
  }
  const bool nameless = std::ranges::any_of(
      gpus, [](const Gpu& gpu) { return !gpu[GpuField::uuid].present() && !gpu.is(GpuState::ok); });
  if (nameless) {
    return {
        failure,
        problem +
            ". A GPU that is asleep or failing cannot tell its UUID: name it by index or address",
        std::move(lines)};
  }
  const std::string_view present =
      gpus.empty() ? ". No GPU was found here; --demo has simulated ones" : ". These are present:";
  return {failure, problem + std::string(present), std::move(lines)};
}

bool has_several_models(const std::vector<Gpu>& gpus) {
  std::set<std::string> models;
  for (const Gpu& gpu : gpus) {
    if (is_nvidia(gpu) && gpu[GpuField::name].present())
      models.insert(gpu[GpuField::name].text_or(""));
  }
  return models.size() > 1;
}

Error unknown_cuda_order(const std::vector<Gpu>& gpus) {
  return mismatch(Failure::usage,
                  "the GPUs are of different models, and CUDA cannot be asked which of them the "
                  "indices in CUDA_VISIBLE_DEVICES mean. Put UUIDs there, or set "
                  "CUDA_DEVICE_ORDER=PCI_BUS_ID",
                  gpus);
}

// NVML can count GPUs that a cgroup denies. CUDA does not, and numbers the others without them.
bool is_hidden_from_cuda(const Gpu& gpu) {
  return gpu.is_denied() && !gpu[GpuField::uuid].present();
}

std::vector<int> gpus_of_cuda(const std::vector<Gpu>& gpus) {
  std::vector<int> indices;
  for (const Gpu& gpu : gpus) {
    if (is_nvidia(gpu) && !is_hidden_from_cuda(gpu)) indices.push_back(gpu.index());
  }
  return indices;
}

// A GPU that sleeps or fails cannot report its UUID. If it is the only GPU, it must be the one
// meant.
bool must_be_only_gpu(std::string_view entry, const std::vector<Gpu>& gpus) {
  return gpus.size() == 1 && entry.starts_with("GPU-") && !gpus.front().is(GpuState::ok) &&
         !gpus.front()[GpuField::uuid].present();
}

}  // namespace

GpuSelection::GpuSelection(std::string_view list)
    : GpuSelection(list, os::get_env("CUDA_VISIBLE_DEVICES")) {}

GpuSelection::GpuSelection(std::string_view list, std::optional<std::string> cuda_visible)
    : cuda_visible_(std::move(cuda_visible)),
      cuda_counts_by_address_(os::get_env("CUDA_DEVICE_ORDER") == "PCI_BUS_ID") {
  for (const std::string_view part : text::split(list, ',')) {
    const std::string_view entry = text::trim(part);
    if (entry.empty() || entry.starts_with('-')) {
      throw Error(Failure::usage, "--gpu '" + std::string(list) +
                                      "' is not a list of GPUs. Give indices, UUIDs or PCI "
                                      "addresses with commas between them, or `visible`");
    }
    entries_.emplace_back(entry);
  }
}

Query GpuSelection::query() const {
  Query query;
  query.gpu_fields = identity_fields();
  const std::string named = text::join(entries_, ",") + cuda_visible_.value_or("");
  if (text::contains(text::lower(named), "mig-"))
    query.mig_fields = {MigField::mig, MigField::uuid};
  return query;
}

std::vector<int> GpuSelection::resolve(const std::vector<Gpu>& gpus,
                                       const AskCuda& ask_cuda) const {
  std::vector<int> indices;
  for (const std::string& entry : entries_) {
    const std::vector<int> found =
        entry == "visible" ? visible(gpus, ask_cuda) : matching(gpus, entry);
    if (entry != "visible" && found.empty()) {
      throw mismatch(Failure::absent, "no GPU matches '" + entry + "'", gpus);
    }
    if (entry != "visible" && found.size() > 1) {
      throw mismatch(Failure::usage, "'" + entry + "' matches several GPUs; give more of the UUID",
                     gpus);
    }
    indices.insert(indices.end(), found.begin(), found.end());
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

bool GpuSelection::names_visible() const { return contains(entries_, "visible"); }

std::vector<GpuSelection> GpuSelection::each_entry() const {
  std::vector<GpuSelection> all;
  all.reserve(entries_.size());
  for (const std::string& entry : entries_) all.emplace_back(entry, cuda_visible_);
  return all;
}

std::vector<int> GpuSelection::visible(const std::vector<Gpu>& gpus,
                                       const AskCuda& ask_cuda) const {
  const bool has_denied = std::ranges::any_of(gpus, is_hidden_from_cuda);
  std::vector<int> allowed = gpus_of_cuda(gpus);
  if (!cuda_visible_) return allowed;
  std::vector<int> indices;
  std::vector<std::string> cuda_order;
  for (const std::string_view part : text::split(*cuda_visible_, ',')) {
    std::string_view entry = text::trim(part);
    const auto index = as_index(entry).value_or(-1);
    if (index >= 0 && !cuda_counts_by_address_ && has_several_models(gpus)) {
      if (cuda_order.empty() && ask_cuda) cuda_order = ask_cuda();
      if (cuda_order.empty()) throw unknown_cuda_order(gpus);
      if (std::cmp_greater_equal(index, cuda_order.size())) break;
      entry = cuda_order[static_cast<std::size_t>(index)];
    } else if (index >= 0 && has_denied) {
      if (std::cmp_greater_equal(index, allowed.size())) break;
      indices.push_back(allowed[static_cast<std::size_t>(index)]);
      continue;
    }
    std::vector<int> found = matching(gpus, entry);
    std::erase_if(
        found, [&](int index) { return !is_nvidia(*std::ranges::find(gpus, index, &Gpu::index)); });
    if (found.empty() && must_be_only_gpu(entry, gpus)) return {gpus.front().index()};
    if (found.size() != 1) break;  // CUDA ignores an invalid entry and all after it.
    indices.push_back(found.front());
  }
  return indices;
}

}  // namespace gwatt
