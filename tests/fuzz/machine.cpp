// What the kernel, other people's libraries and servers write.

#include <algorithm>
#include <cmath>

#include "lib/owners/cgroup.hpp"
#include "lib/sources/drm/client_finder.hpp"
#include "lib/sources/drm/gpu_metrics.hpp"
#include "lib/sysinfo/elf.hpp"
#include "lib/text/strings.hpp"
#include "targets.hpp"

#include "features/cluster/prometheus/reply.hpp"

namespace gwatt::fuzz {

bool gpu_metrics(std::string_view input) {
  const std::optional<drm::GpuMetrics> metrics = drm::parse_gpu_metrics(input);
  if (!metrics) return false;
  for (const Value& share : {metrics->gpu_util, metrics->mem_util}) {
    require(range_checked(share, 0, 100) == share, "a share is from 0 to 100");
  }
  for (const Value& degrees : {metrics->edge_temp, metrics->hotspot_temp, metrics->mem_temp}) {
    require(range_checked(degrees, 0.01, 250) == degrees,
            "a temperature is one that a chip can have");
  }
  require(metrics->power.number().value_or(1) > 0, "no power is no reading");
  return true;
}

bool fdinfo(std::string_view input) {
  const std::optional<drm::DrmClient> client = drm::parse_fdinfo(input);
  if (!client) return false;
  require(text::canonical_pci_address(client->pci_address) == client->pci_address,
          "the address is in the kernel's form", client->pci_address);
  for (const double bytes : {client->device_bytes, client->host_bytes}) {
    require(std::isfinite(bytes) && bytes >= 0 && (client->reports_memory || bytes == 0),
            "memory is a size that the file tells");
  }
  for (const auto& [name, engine] : client->engines) {
    require(engine.capacity > 0, "an engine's capacity can be divided by", name);
  }
  return true;
}

bool cgroup(std::string_view input) {
  const auto is_made_of = [](std::string_view id, std::string_view characters) {
    return id.find_first_not_of(characters) == std::string_view::npos;
  };
  bool is_placed = false;
  for (const CgroupPlacement& found : {placement_in_cgroups(input), placement_in_mounts(input)}) {
    require(is_made_of(found.container, "0123456789abcdef-"), "a container's id is hexadecimal",
            found.container);
    require(is_made_of(found.pod_uid, "0123456789abcdef-"), "a pod's UID is hexadecimal",
            found.pod_uid);
    require(found.has_sluid() || is_made_of(found.job, "0123456789[]"),
            "a job has a number or a SLUID", found.job);
    is_placed = is_placed || !(found.container + found.pod_uid + found.job).empty();
  }
  const CgroupPlacement own = placement_in_cgroups(input);
  require(!is_cgroup_root(input) || (own.container + own.pod_uid + own.job).empty(),
          "the root is nobody's");
  return is_placed;
}

bool elf(std::string_view input) {
  const sysinfo::ElfFile library(scratch_file("library", input));
  for (const std::string& directory : library.search_path()) {
    require(directory.starts_with('/'), "a search path is absolute", directory);
  }
  const std::vector<std::string> architectures = library.cuda_architectures();
  for (const std::string& name : architectures) require_printable(name);
  return !library.needed().empty() || !architectures.empty();
}

bool prometheus_reply(std::string_view input) {
  const std::optional<QueryReply> reply = parse_reply(std::string(input));
  if (!reply) return false;
  for (const PromSeries& series : reply->series) {
    require(!series.points.empty(), "a series has points");
    for (const auto& [time, value] : series.points) {
      require(std::isfinite(time) && std::isfinite(value), "a point is finite");
    }
  }
  return true;
}

}  // namespace gwatt::fuzz
