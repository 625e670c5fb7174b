#include "lib/sources/drm/client_finder.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::drm {
namespace {

// Drivers report each region's size under up to three keys, which `size_keys` lists best first.
using RegionSizes = std::map<std::string_view, double>;
constexpr std::array<std::string_view, 3> size_keys{"drm-resident-", "drm-memory-", "drm-total-"};

bool take_prefix(std::string_view& key, std::string_view prefix) {
  if (!key.starts_with(prefix)) return false;
  key.remove_prefix(prefix.size());
  return true;
}

double bytes_in(std::string_view unit) {
  if (unit == "KiB" || unit == "kB") return 1024;
  return unit == "MiB" ? 1024 * 1024 : 1;
}

// The longer prefixes are tested first, since "drm-total-cycles-" is not a memory region.
bool read_engine(std::string_view key, std::uint64_t number,
                 std::map<std::string_view, std::uint64_t>& cycles, DrmClient& client) {
  const auto engine = [&]() -> EngineUse& { return client.engines[std::string(key)]; };
  if (take_prefix(key, "drm-engine-capacity-")) {
    engine().capacity = std::max<std::uint64_t>(number, 1);
  } else if (take_prefix(key, "drm-engine-")) {
    engine().busy += number;  // amdgpu uses one name for two kinds of engine.
  } else if (take_prefix(key, "drm-total-cycles-")) {
    engine().total = number;
  } else if (take_prefix(key, "drm-cycles-")) {
    cycles[key] = number;
  } else {
    return false;
  }
  return true;
}

void add_memory(const std::array<RegionSizes, 3>& spellings, DrmClient& client) {
  RegionSizes sizes;
  for (const RegionSizes& regions : spellings) sizes.insert(regions.begin(), regions.end());
  for (const auto& [region, bytes] : sizes) {
    client.reports_memory = true;
    if (region.starts_with("vram") || region.starts_with("local")) client.device_bytes += bytes;
    if (region == "gtt" || region.starts_with("system") || region.starts_with("stolen"))
      client.host_bytes += bytes;
  }
}

}  // namespace

std::optional<DrmClient> parse_fdinfo(std::string_view content) {
  const auto address =
      text::canonical_pci_address(text::line_after(content, "drm-pdev:").value_or(""));
  const auto id =
      text::parse_integer<std::uint64_t>(text::line_after(content, "drm-client-id:").value_or(""));
  if (!address || !id) return std::nullopt;
  DrmClient client;
  client.pci_address = *address;
  client.id = *id;
  std::array<RegionSizes, 3> spellings;
  std::map<std::string_view, std::uint64_t> cycles;
  for (const std::string_view line : text::split(content, '\n')) {
    const std::size_t colon = line.find(':');
    if (colon == std::string_view::npos) continue;
    std::string_view key = line.substr(0, colon);
    const std::vector<std::string_view> words = text::words(line.substr(colon + 1));
    const auto number = text::parse_integer<std::uint64_t>(words.empty() ? "" : words.front());
    if (!number || read_engine(key, *number, cycles, client)) continue;
    for (std::size_t i = 0; i < size_keys.size(); ++i) {
      if (take_prefix(key, size_keys.at(i)))
        spellings.at(i)[key] = static_cast<double>(*number) * bytes_in(words.back());
    }
  }
  for (auto& [name, engine] : client.engines) {
    if (engine.total) engine.busy = cycles[name];
  }
  add_memory(spellings, client);
  return client;
}

}  // namespace gwatt::drm
