#include "lib/owners/cgroup.hpp"

#include <algorithm>

#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

constexpr std::string_view hexadecimal = "0123456789abcdef";
constexpr std::string_view digits = "0123456789";

bool is_made_of(std::string_view word, std::string_view letters) {
  return !word.empty() && word.find_first_not_of(letters) == std::string_view::npos;
}

std::string_view without_unit_type(std::string_view segment) {
  for (const std::string_view ending : {" (deleted)", ".scope", ".slice"}) {
    if (segment.ends_with(ending)) segment.remove_suffix(ending.size());
  }
  return segment;
}

// The path itself may contain colons.
std::string_view path_in(std::string_view line) {
  const std::size_t colon = line.find(':', line.find(':') + 1);
  return colon == std::string_view::npos ? "" : line.substr(colon + 1);
}

// Runtimes put their name and a dash before the 64 digits. conmon watches a container from outside.
std::string_view container_in(std::string_view segment, std::string_view parent) {
  const std::string_view id = segment.substr(segment.rfind('-') + 1);
  if (id.size() == 64 && is_made_of(id, hexadecimal))
    return text::contains(segment, "conmon") ? "" : id;
  const bool fargate = parent.size() == 32 && is_made_of(parent, hexadecimal) &&
                       is_made_of(id, digits) &&
                       segment == std::string(parent).append("-").append(id);
  const bool cloud_foundry =
      parent == "garden" && segment.size() == 28 && is_made_of(segment, "0123456789abcdef-");
  return fargate || cloud_foundry ? segment : "";
}

// systemd's names have underscores in place of the dashes. A static pod's UID has neither.
std::string pod_in(std::string_view segment) {
  const std::size_t mark = segment.rfind("pod");
  if (mark == std::string_view::npos || (mark != 0 && segment[mark - 1] != '-')) return "";
  std::string uid(segment.substr(mark + 3));
  std::ranges::replace(uid, '_', '-');
  return (uid.size() == 36 || uid.size() == 32) && is_made_of(uid, "0123456789abcdef-") ? uid : "";
}

std::string_view job_in(std::string_view segment) {
  if (segment.starts_with("job_") && is_made_of(segment.substr(4), digits))
    return segment.substr(4);
  const bool sluid = segment.size() == 14 && segment.starts_with('s') &&
                     is_made_of(segment.substr(1), "0123456789ABCDEFGHJKMNPQRSTVWXYZ");
  return sluid ? segment : "";
}

// PBS names a job `73412.server`, or `73412[5].server` in an array.
std::string_view pbs_job_in(std::string_view segment) {
  const std::string_view id = segment.substr(0, segment.find('.'));
  return is_made_of(id.substr(0, 1), digits) && is_made_of(id, "0123456789[]") ? id : "";
}

// LSF names a group `job.42420.HOST.TIME`, or `job.42420[5].HOST.TIME` in an array.
std::string_view lsf_job_in(std::string_view segment) {
  return segment.starts_with("job.") ? pbs_job_in(segment.substr(4)) : "";
}

// Of nested containers the innermost counts. Of nested jobs the outermost counts, since a user can
// name the groups within it.
void read_path(std::string_view whole, CgroupPlacement& placement) {
  std::string path(whole);
  std::ranges::replace(path, ':', '/');
  std::string_view parent;
  bool under_slurm = false;
  bool under_pbs = false;
  bool under_user = false;
  for (const std::string_view part : text::split(path, '/')) {
    const std::string_view segment = without_unit_type(part);
    if (const std::string_view id = container_in(segment, parent); !id.empty())
      placement.container = id;
    if (std::string uid = pod_in(segment); !uid.empty()) placement.pod_uid = std::move(uid);
    if (under_slurm && placement.job.empty()) placement.job = job_in(segment);
    if (under_pbs && parent == "jobid" && placement.job.empty())
      placement.job = pbs_job_in(segment);
    if (whole.starts_with("/lsf/") && placement.job.empty()) placement.job = lsf_job_in(segment);
    under_pbs = under_pbs || (!under_user && segment.starts_with("pbs"));
    under_user = under_user || segment.starts_with("user@");
    under_slurm = under_slurm || (!under_user && text::contains(segment, "slurm"));
    parent = segment;
  }
}

}  // namespace

CgroupPlacement placement_in_cgroups(std::string_view content) {
  CgroupPlacement placement;
  for (const std::string_view line : text::split(content, '\n'))
    read_path(path_in(line), placement);
  return placement;
}

bool is_cgroup_root(std::string_view content) {
  return std::ranges::all_of(text::split(content, '\n'),
                             [](std::string_view line) { return path_in(line).size() <= 1; });
}

CgroupPlacement placement_in_mounts(std::string_view content) {
  CgroupPlacement placement;
  for (const std::string_view line : text::split(content, '\n')) {
    const std::vector<std::string_view> columns = text::words(line);
    if (columns.size() < 5) continue;
    // Under Kubernetes, /etc/hostname comes from the pod's sandbox, which is another container.
    const bool own_hostname =
        columns[4] == "/etc/hostname" && text::contains(columns[3], "containers/");
    if (own_hostname && placement.container.empty()) read_path(columns[3], placement);
    if (columns[4].starts_with("/sys/fs/cgroup")) read_path(columns[3], placement);
  }
  return placement;
}

}  // namespace gwatt
