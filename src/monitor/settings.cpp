#include "monitor/settings.hpp"

#include <algorithm>

#include "model/error.hpp"
#include "os/environment.hpp"
#include "os/file.hpp"
#include "os/helper_process.hpp"
#include "text/strings.hpp"

namespace gwatt {
namespace {

std::string variable(const char* name) { return os::variable(name).value_or(""); }

// This code is in PREFIX/bin/gwatt or in PREFIX/lib/libgwatt.so.
std::string find_installed(const std::string& relative_path) {
  const std::string directory = os::own_directory();
  std::string path = directory.substr(0, directory.rfind('/')) + "/" + relative_path;
  if (os::exists(path)) return path;
  throw Error(Failure::failed, "this copy of gwatt is incomplete: " + path +
                                   " is missing. Keep its bin and lib directories together");
}

}  // namespace

Settings Settings::from_environment() {
  return {variable("GWATT_SYSROOT"), variable("GWATT_NVML"),
          os::switch_variable("GWATT_DEMO").value_or(false), variable("GWATT_SIM")};
}

std::string find_probe() { return find_installed("bin/gwatt-probe"); }

std::string find_guard() { return find_installed("bin/gwatt-guard"); }

std::string find_simulator(const std::string& simulated) {
  // That driver is known by the symbols it lacks, so it needs a library of its own.
  const bool early_535 = std::ranges::count(text::split(simulated, ','), "early535") != 0;
  return find_installed(early_535 ? "lib/gwatt/535/libnvidia-ml.so.1"
                                  : "lib/gwatt/libnvidia-ml.so.1");
}

}  // namespace gwatt
