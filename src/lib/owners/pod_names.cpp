#include "lib/owners/pod_names.hpp"

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

// Only this prefix of an id is used, since a long file name is truncated within the id.
constexpr std::size_t id_start = 12;

}  // namespace

std::optional<PodName> PodNames::find(const CgroupPlacement& placement) {
  if (placement.pod_uid.empty()) return std::nullopt;
  const os::Instant now = os::Clock::now();
  if (!known(placement) && (!read_at_ || now - *read_at_ > std::chrono::seconds(1))) {
    read_at_ = now;
    reread();
  }
  return known(placement);
}

std::optional<PodName> PodNames::known(const CgroupPlacement& placement) const {
  for (const std::string& id : {placement.pod_uid, placement.container.substr(0, id_start)}) {
    if (const auto found = by_id_.find(id); found != by_id_.end()) return found->second;
  }
  return std::nullopt;
}

// Splitting at underscores is safe, since no Kubernetes name may contain one.
void PodNames::reread() {
  by_id_.clear();
  for (const std::string& path : root_.entries("/var/log/pods")) {
    const std::string name = base_name(path);  // The name is NAMESPACE_POD_UID.
    const std::vector<std::string_view> parts = text::split(name, '_');
    if (parts.size() == 3)
      by_id_[std::string(parts[2])] = {std::string(parts[1]), std::string(parts[0])};
  }
  for (const std::string& path : root_.entries("/var/log/containers")) {
    const std::string name = base_name(path);  // The name is POD_NAMESPACE_CONTAINER-ID.log.
    const std::vector<std::string_view> parts = text::split(name, '_');
    const std::string id = name.substr(name.rfind('-') + 1, id_start);
    if (parts.size() == 3 && id.size() == id_start)
      by_id_[id] = {std::string(parts[0]), std::string(parts[1])};
  }
}

}  // namespace gwatt
