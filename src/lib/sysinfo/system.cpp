#include "lib/sysinfo/system.hpp"

#include <arpa/inet.h>
#include <netdb.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <future>

#include "lib/model/snapshot.hpp"
#include "lib/os/background.hpp"
#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/os/host_name.hpp"
#include "lib/owners/cgroup.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

Value read_os_name(const SystemRoot& root) {
  Value release = root.file("/etc/os-release");
  fill_if_absent(release, root.file("/usr/lib/os-release"));
  std::string name(text::line_after(release.text_or(""), "PRETTY_NAME=").value_or(""));
  std::erase(name, '"');
  return unless_empty(name);
}

Value read_container(const SystemRoot& root) {
  CgroupPlacement placement = placement_in_cgroups(root.file("/proc/self/cgroup").text_or(""));
  const bool has_pod = !placement.pod_uid.empty() ||
                       root.exists("/var/run/secrets/kubernetes.io") ||
                       (root.is_real() && os::get_env("KUBERNETES_SERVICE_HOST"));
  if (has_pod) return std::string("kubernetes");
  for (const auto& [mark, kind] : {std::pair{"/.dockerenv", "docker"},
                                   {"/run/.containerenv", "podman"},
                                   {"/.singularity.d", "apptainer"}}) {
    if (root.exists(mark)) return std::string(kind);
  }
  const std::string named = root.text("/run/systemd/container").text_or("");
  if (!named.empty() && named != "wsl") return named;
  if (placement.container.empty())
    placement = placement_in_cgroups(root.file("/proc/1/cgroup").text_or(""));
  return unless_empty(placement.container.empty() ? "" : "container");
}

Value read_shm_size(const SystemRoot& root) {
  if (root.is_real()) {
    struct statvfs status{};
    if (statvfs("/dev/shm", &status) != 0 || status.f_blocks == 0) return {};
    return std::round(static_cast<double>(status.f_blocks * status.f_frsize) / bytes_per_mib);
  }
  Value size;
  const std::string mounts = root.file("/proc/mounts", 1U << 20U).text_or("");
  for (const std::string_view line : text::split(mounts, '\n')) {
    if (!text::contains(line, " /dev/shm ")) continue;
    const std::string_view rest = line.substr(std::min(line.find("size="), line.size()));
    const auto kibibytes =
        rest.empty() ? std::nullopt : text::parse_number(rest.substr(5, rest.find('k') - 5));
    size = kibibytes ? Value(std::round(*kibibytes / 1024)) : Value();
  }
  return size;
}

// Finds each mark in turn, and returns the first run of digits and dots after the last.
Value version_after(std::string_view content, std::initializer_list<std::string_view> marks) {
  for (const std::string_view mark : marks)
    content.remove_prefix(std::min(content.find(mark), content.size()));
  content.remove_prefix(std::min(content.find_first_of("0123456789"), content.size()));
  return unless_empty(content.substr(0, content.find_first_not_of("0123456789.")));
}

// Some files are named by their major version alone, and then a header beside them has the rest.
Value library_version(const LibraryLocator& locator, const std::string& stem,
                      const std::string& header, std::initializer_list<std::string_view> macros) {
  const std::vector<std::string> names = locator.versions_of(stem);
  const auto newest = names.empty() ? std::nullopt : locator.find(names.front());
  if (!newest) return {};
  const std::string named = newest->version();
  if (text::contains(named, ".")) return named;
  const std::string source =
      os::read_file(newest->path.substr(0, newest->path.rfind('/')) + "/../include/" + header)
          .text_or("");
  std::vector<std::string> numbers;
  for (const std::string_view macro : macros)
    numbers.push_back(version_after(source, {"#define " + std::string(macro) + " "}).text_or(""));
  if (numbers.size() == 1) {
    // CUDA's number is 1000 times the major version plus 10 times the minor.
    const int both = text::parse_integer<int>(numbers.front()).value_or(0);
    numbers = {std::to_string(both / 1000), std::to_string(both % 1000 / 10)};
  }
  return numbers.front() == named ? Value(text::join(numbers, ".")) : unless_empty(named);
}

Value read_cuda_toolkit(const SystemRoot& root, const LibraryLocator& locator) {
  Value version;
  const std::string named =
      root.is_real() ? os::get_env("CUDA_HOME").value_or(os::get_env("CUDA_PATH").value_or(""))
                     : "";
  for (const std::string& home :
       {named, std::string("/usr/local/cuda"), std::string("/opt/cuda")}) {
    if (home.empty()) continue;
    fill_if_absent(version, version_after(root.file(home + "/version.json").text_or(""),
                                          {"\"cuda\"", "\"version\""}));
    fill_if_absent(version,
                   version_after(root.file(home + "/version.txt").text_or(""), {"CUDA Version"}));
  }
  fill_if_absent(
      version, library_version(locator, "libcudart.so.", "cuda_runtime_api.h", {"CUDART_VERSION"}));
  return version;
}

struct JetPack {
  std::string_view l4t, jetpack;
};

constexpr auto jetpacks = std::to_array<JetPack>(
    {{"32.4.3", "4.4"},   {"32.5.0", "4.5"},   {"32.6.1", "4.6"},   {"32.7.1", "4.6.1"},
     {"32.7.2", "4.6.2"}, {"32.7.3", "4.6.3"}, {"32.7.4", "4.6.4"}, {"32.7.5", "4.6.5"},
     {"32.7.6", "4.6.6"}, {"35.1.0", "5.0.2"}, {"35.2.1", "5.1"},   {"35.3.1", "5.1.1"},
     {"35.4.1", "5.1.2"}, {"35.5.0", "5.1.3"}, {"35.6.0", "5.1.4"}, {"35.6.1", "5.1.5"},
     {"35.6.2", "5.1.5"}, {"35.6.3", "5.1.5"}, {"35.6.4", "5.1.6"}, {"36.2.0", "6.0 DP"},
     {"36.3.0", "6.0"},   {"36.4.0", "6.1"},   {"36.4.3", "6.2"},   {"36.4.4", "6.2.1"},
     {"36.4.7", "6.2.1"}, {"36.5.0", "6.2.2"}, {"38.2.0", "7.0"},   {"38.4.0", "7.1"},
     {"39.2.0", "7.2"}});

// The package covers releases that the table does not, but a flashed board often lacks it.
void read_jetpack(const SystemRoot& root, const std::string& l4t, Toolkits& toolkits) {
  const auto* const known = std::ranges::find_if(
      jetpacks, [&](const JetPack& one) { return one.l4t == l4t || one.l4t == l4t + ".0"; });
  toolkits.jetpack = known != jetpacks.end()
                         ? Value(std::string(known->jetpack))
                         : version_after(root.file("/var/lib/dpkg/status", 64U << 20U).text_or(""),
                                         {"Package: nvidia-jetpack\n", "\nVersion:"});
  for (const auto& [release, cuda] :
       {std::pair{32, "10.2"}, {35, "11.4"}, {36, "12.6"}, {38, "13.0"}, {39, "13.2"}}) {
    if (major_and_minor(l4t).first == release) toolkits.jetpack_cuda = std::string(cuda);
  }
}

}  // namespace

SystemInfo read_system(const SystemRoot& root) {
  SystemInfo system;
  system.os = read_os_name(root);
  system.kernel = root.text("/proc/sys/kernel/osrelease");
  std::array<char, 64> libc{};
  if (root.is_real() && confstr(_CS_GNU_LIBC_VERSION, libc.data(), libc.size()) > 0)
    system.libc = std::string(libc.data());
  system.container = read_container(root);
  system.is_wsl = text::contains(text::lower(system.kernel.text_or("")), "microsoft");
  system.shm_size = read_shm_size(root);
  return system;
}

Value own_ip_address() {
  const auto answer = std::make_shared<std::promise<Value>>();
  std::future<Value> address = answer->get_future();
  const bool has_started = os::run_in_background([answer] {
    addrinfo wanted{};
    wanted.ai_family = AF_INET;
    addrinfo* found = nullptr;
    Value result;
    if (getaddrinfo(os::host_name().c_str(), nullptr, &wanted, &found) == 0) {
      const in_addr& first = reinterpret_cast<const sockaddr_in*>(found->ai_addr)->sin_addr;
      std::array<char, INET_ADDRSTRLEN> digits{};
      result = std::string(inet_ntop(AF_INET, &first, digits.data(), digits.size()));
      freeaddrinfo(found);
    }
    answer->set_value(result);
  });
  const bool is_ready =
      has_started && address.wait_for(std::chrono::milliseconds(250)) == std::future_status::ready;
  return is_ready ? address.get() : Reason::stalled;
}

Toolkits read_toolkits(const SystemRoot& root, const LibraryLocator& locator,
                       const Value& l4t_release) {
  Toolkits toolkits;
  toolkits.cuda = read_cuda_toolkit(root, locator);
  toolkits.cudnn = library_version(locator, "libcudnn.so.", "cudnn_version.h",
                                   {"CUDNN_MAJOR", "CUDNN_MINOR", "CUDNN_PATCHLEVEL"});
  toolkits.nccl =
      library_version(locator, "libnccl.so.", "nccl.h", {"NCCL_MAJOR", "NCCL_MINOR", "NCCL_PATCH"});
  toolkits.tensorrt = library_version(locator, "libnvinfer.so.", "NvInferVersion.h",
                                      {"NV_TENSORRT_MAJOR", "NV_TENSORRT_MINOR"});
  const std::string rocm =
      root.is_real() ? os::get_env("ROCM_PATH").value_or("/opt/rocm") : "/opt/rocm";
  toolkits.rocm = version_after(root.file(rocm + "/.info/version").text_or(""), {});
  if (const std::string* const l4t = l4t_release.text()) read_jetpack(root, *l4t, toolkits);
  return toolkits;
}

std::pair<int, int> major_and_minor(std::string_view version) {
  std::vector<std::string_view> parts = text::split(version, '.');
  parts.resize(2);
  return {text::parse_integer<int>(parts[0]).value_or(0),
          text::parse_integer<int>(parts[1]).value_or(0)};
}

// A prolog or an epilog has the job's id too, and sees the whole node.
bool is_in_job() {
  return os::get_env("SLURM_JOB_ID") &&
         !os::get_env("SLURM_SCRIPT_CONTEXT").value_or("").ends_with("_slurmd");
}

}  // namespace gwatt::sysinfo
