#include "pipeline/allocations/slurm_config.hpp"

#include <set>

#include "lib/os/environment.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_list_size = 65536, max_conf_bytes = 16U << 20U;

// The keys are in lower case.
using ConfLine = std::map<std::string, std::string>;

// Expands what stands between brackets. A number keeps its leading zeros.
std::vector<std::string> expand_ranges(std::string_view ranges) {
  std::vector<std::string> numbers;
  for (const std::string_view range : text::split(ranges, ',')) {
    const std::string_view low = range.substr(0, range.find('-'));
    const std::uint64_t first = text::parse_integer<unsigned>(low).value_or(1);
    const std::uint64_t last =
        text::parse_integer<unsigned>(range.substr(range.find('-') + 1)).value_or(0);
    for (std::uint64_t number = first; number <= last && numbers.size() < max_list_size; ++number) {
      const std::string digits = std::to_string(number);
      numbers.push_back(std::string(low.size() - std::min(low.size(), digits.size()), '0') +
                        digits);
    }
  }
  return numbers;
}

std::string directory_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

std::vector<ConfLine> read_conf(const SystemRoot& root, const std::string& path) {
  constexpr std::size_t max_files = 100;
  const auto lines_of = [&](const std::string& file) {
    std::string content = root.file(file, max_conf_bytes).text_or("");
    for (std::size_t at = 0; (at = content.find("\\\n", at)) != std::string::npos;)
      content.replace(at, 2, "  ");
    std::vector<std::string> lines = mapped(text::split(content, '\n'), [](std::string_view line) {
      return std::string(line.substr(0, line.find('#')));
    });
    std::ranges::reverse(lines);
    return lines;
  };
  std::vector<ConfLine> parsed;
  std::vector<std::string> left = lines_of(path);
  for (std::size_t files = 1; !left.empty();) {
    std::string line = std::move(left.back());
    left.pop_back();
    std::erase(line, '"');
    const std::vector<std::string_view> words = text::words(line);
    if (words.size() == 2 && text::lower(words[0]) == "include" && ++files <= max_files) {
      append_all(left,
                 lines_of((words[1].starts_with('/') ? "" : directory_of(path)).append(words[1])));
    } else if (!words.empty()) {
      ConfLine& settings = parsed.emplace_back();
      for (const std::string_view word : words)
        settings[text::lower(word.substr(0, word.find('=')))] = word.substr(word.find('=') + 1);
    }
  }
  return parsed;
}

// A MIG instance is its GPU's file and two in nvidia-caps, which the driver lists in lines such as
// `gpu0/gi1/access 12`.
DeviceAllocation device_of_files(const SystemRoot& root, const std::vector<std::string>& files) {
  DeviceAllocation found;
  const std::string minors =
      root.file("/proc/driver/nvidia-caps/mig-minors", max_conf_bytes).text_or("");
  for (const std::string& file : files) {
    const std::string name = base_name(file);
    if (!name.starts_with("nvidia-cap")) {
      if (found.device.empty()) found.device = device_of_file(root, file);
      continue;
    }
    const std::size_t end = minors.find("/access " + name.substr(10) + "\n");
    const std::size_t begin = minors.rfind("/gi", end);
    if (end != std::string::npos && begin != std::string::npos)
      found.allocation[AllocationField::gpu_instance] = std::strtod(&minors[begin + 3], nullptr);
  }
  return found;
}

// AutoDetect finds the GPUs in the order of their PCI addresses, and each one's MIG instances.
std::vector<DeviceAllocation> detected_devices(const SystemRoot& root, std::size_t count) {
  std::vector<DeviceAllocation> devices;
  for (const auto& [address, minor] : read_device_minors(root)) {
    std::set<double> instances;
    for (const std::string& path :
         root.entries("/proc/driver/nvidia/capabilities/gpu" + minor + "/mig", "gi"))
      instances.insert(text::parse_number(base_name(path).substr(2)).value_or(0));
    if (instances.empty()) devices.push_back({address, {}});
    for (const double instance : instances)
      devices.emplace_back(DeviceAllocation{address, {}})
          .allocation[AllocationField::gpu_instance] = instance;
  }
  if (!devices.empty()) return devices;
  for (std::size_t index = 0; index < count; ++index)
    devices.push_back({std::to_string(index), {}});
  return devices;
}

}  // namespace

std::vector<std::string> expand_slurm_list(std::string_view list) {
  std::vector<std::string> names, stems{""};
  while (!list.empty() && names.size() < max_list_size) {
    const std::size_t mark = std::min(list.find_first_of("[,"), list.size());
    for (std::string& stem : stems) stem += list.substr(0, mark);
    list.remove_prefix(mark);
    const std::size_t end = list.starts_with('[') ? std::min(list.find(']'), list.size()) : 0;
    if (list.starts_with(',')) append_all(names, std::exchange(stems, {""}));
    if (end > 0) {
      const std::vector<std::string> numbers = expand_ranges(list.substr(1, end - 1));
      for (const std::string& stem : std::exchange(stems, {})) {
        for (std::size_t i = 0; i < numbers.size() && stems.size() < max_list_size; ++i)
          stems.push_back(stem + numbers[i]);
      }
    }
    list.remove_prefix(std::min(end + 1, list.size()));
  }
  append_all(names, std::move(stems));
  std::erase(names, "");
  names.resize(std::min(names.size(), max_list_size));
  return names;
}

// The last is where slurmd keeps its copy on a node without files of its own.
std::optional<std::string> find_slurm_conf(const SystemRoot& root) {
  if (auto given = os::get_env("SLURM_CONF"); given && root.exists(*given)) return given;
  for (const char* const directory :
       {"/etc/slurm", "/etc/slurm-llnl", "/opt/slurm/etc", "/usr/local/etc", "/run/slurm/conf"}) {
    if (std::string path = std::string(directory) + "/slurm.conf"; root.exists(path)) return path;
  }
  return std::nullopt;
}

std::string read_slurm_cluster_name(const SystemRoot& root) {
  const std::optional<std::string> path = find_slurm_conf(root);
  for (ConfLine& line : path ? read_conf(root, *path) : std::vector<ConfLine>()) {
    if (line.contains("clustername")) return text::lower(line["clustername"]);
  }
  return "";
}

std::vector<DeviceAllocation> read_slurm_devices(const SystemRoot& root,
                                                 const std::string& slurm_conf,
                                                 const std::string& node, std::size_t count) {
  std::vector<DeviceAllocation> devices;
  std::string detection, own_detection;
  for (ConfLine& line : read_conf(root, directory_of(slurm_conf) + "gres.conf")) {
    const bool has_nodes = line.contains("nodename");
    if (has_nodes && !contains(expand_slurm_list(line["nodename"]), node)) continue;
    if (line.contains("autodetect"))
      (has_nodes ? own_detection : detection) = text::lower(line["autodetect"]);
    if (text::lower(line["name"]) != "gpu") continue;
    for (const std::string& file : expand_slurm_list(line["file"]))
      devices.push_back(device_of_files(root, {file}));
    if (line.contains("multiplefiles"))
      devices.push_back(device_of_files(root, expand_slurm_list(line["multiplefiles"])));
  }
  if (!own_detection.empty()) detection = own_detection;
  if (!detection.empty() && detection != "off") {
    const auto place = [](const DeviceAllocation& one) {
      return std::tuple(one.device.size(), one.device,
                        one.allocation[AllocationField::gpu_instance].number());
    };
    std::ranges::sort(devices, {}, place);
    if (devices.size() < count) devices = detected_devices(root, count);
    if (devices.size() != count) return {};
  }
  return devices.size() >= count ? devices : std::vector<DeviceAllocation>();
}

}  // namespace gwatt::app
