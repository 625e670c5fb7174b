#include "pipeline/allocations/job_mapping.hpp"

#include <unistd.h>

#include <cerrno>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

Listing<DeviceAllocation> read_job_mapping(const std::string& directory) {
  constexpr std::size_t max_file_bytes = 4096;
  if (access(directory.c_str(), R_OK | X_OK) != 0)
    return {{}, errno == EACCES ? Reason::no_permission : Reason::error};
  Listing<DeviceAllocation> listing{{}, std::nullopt};
  for (const std::string& name : os::list_directory(directory)) {
    const std::vector<std::string_view> parts = text::split(name, '.');
    const auto is_number = [](std::string_view part) {
      return text::parse_integer<std::uint16_t>(part).has_value();
    };
    if (parts.size() > 2 || !std::ranges::all_of(parts, is_number)) continue;
    const Value content =
        os::read_file(std::string(directory).append("/").append(name), max_file_bytes);
    if (content.reason() > Reason::unsupported) listing.missing = content.reason();
    const std::string jobs = content.text_or("");
    for (const std::string_view job : text::words(jobs)) {
      Allocation allocation;
      allocation[AllocationField::job] = std::string(job);
      if (parts.size() == 2)
        allocation[AllocationField::gpu_instance] = text::parse_number(parts[1]).value_or(0);
      listing.items.push_back({std::string(parts[0]), std::move(allocation)});
    }
  }
  return listing;
}

}  // namespace gwatt::app
