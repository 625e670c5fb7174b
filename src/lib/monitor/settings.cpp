#include "lib/monitor/settings.hpp"

#include <algorithm>

#include "lib/model/error.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/os/helper_process.hpp"
#include "lib/text/strings.hpp"

namespace gwatt {
namespace {

std::string env_or_empty(const char* name) { return os::get_env(name).value_or(""); }

std::string parent_of(const std::string& path) { return path.substr(0, path.rfind('/')); }

// This code is in PREFIX/bin, PREFIX/lib, PREFIX/lib64 or, on Debian, PREFIX/lib/x86_64-linux-gnu.
std::string installation_prefix() {
  const std::string directory = os::own_directory();
  const std::string parent = parent_of(directory);
  return directory.ends_with("-linux-gnu") && parent.ends_with("/lib") ? parent_of(parent) : parent;
}

std::string find_installed(const std::string& relative_path) {
  std::string path = installation_prefix() + "/" + relative_path;
  if (os::exists(path)) return path;
  throw Error(Failure::failed, "this copy of gwatt is incomplete: " + path +
                                   " is missing. Keep its bin and lib directories together");
}

std::string simulator_directory(const std::string& simulated) {
  const std::vector<std::string_view> options = text::split(simulated, ',');
  const auto is_replay = [](std::string_view option) {
    return option == "replay" || option.starts_with("replay=");
  };
  if (std::ranges::any_of(options, is_replay)) return "lib/gwatt/replay";
  // The early 535 driver is recognised by the symbols that it lacks, so it needs a library of its
  // own.
  return std::ranges::count(options, "early535") != 0 ? "lib/gwatt/535" : "lib/gwatt";
}

}  // namespace

MonitorSettings MonitorSettings::from_environment() {
  return {env_or_empty("GWATT_SYSROOT"), env_or_empty("GWATT_NVML"),
          os::get_env_flag("GWATT_DEMO").value_or(false), env_or_empty("GWATT_SIM")};
}

// Paths are made absolute, since the child may change its working directory.
std::vector<std::string> MonitorSettings::variables_to_change() const {
  const MonitorSettings inherited = from_environment();
  const auto absolute = [](const std::string& path) { return os::real_path(path).value_or(path); };
  std::vector<std::string> variables;
  if (demo != inherited.demo) variables.emplace_back(demo ? "GWATT_DEMO=1" : "GWATT_DEMO=0");
  if (nvml != inherited.nvml)
    variables.push_back("GWATT_NVML=" + (text::contains(nvml, "/") ? absolute(nvml) : nvml));
  if (sysroot != inherited.sysroot) variables.push_back("GWATT_SYSROOT=" + absolute(sysroot));
  return variables;
}

std::string find_probe() { return find_installed("bin/gwatt-probe"); }

std::string find_guard() { return find_installed("bin/gwatt-guard"); }

std::string find_in_lib(const std::string& path) {
  // `pip install --target` leaves out PREFIX/lib, but puts the package and its copy in PREFIX.
  const std::string prefix = installation_prefix();
  const bool only_in_package =
      !os::exists(prefix + "/" + path) && os::exists(prefix + "/gwatt/_native.pyi");
  return find_installed(only_in_package ? "gwatt/" + path : path);
}

std::string find_simulator(const std::string& simulated) {
  return find_in_lib(simulator_directory(simulated) + "/libnvidia-ml.so.1");
}

}  // namespace gwatt
