#include "lib/sysinfo/library_locator.hpp"

#include "lib/os/environment.hpp"
#include "lib/sysinfo/elf.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::sysinfo {
namespace {

constexpr std::array system_directories{"/usr/lib/x86_64-linux-gnu",
                                        "/usr/lib/aarch64-linux-gnu",
                                        "/usr/lib64",
                                        "/lib64",
                                        "/usr/lib",
                                        "/lib"};

}  // namespace

std::string FoundLibrary::version() const {
  const std::string name = base_name(path);
  const std::size_t mark = name.find(".so.");
  return mark == std::string::npos ? "" : name.substr(mark + 4);
}

LibraryLocator::LibraryLocator(SystemRoot root) : root_(std::move(root)) {
  const std::string list = os::get_env("LD_LIBRARY_PATH").value_or("");
  for (const std::string_view directory : text::split(list, ':')) {
    if (!directory.empty()) ld_library_path_.emplace_back(directory);
  }
  // Every format of the cache ends with its strings. Those that begin with a slash are paths.
  const std::string cache = root_.file("/etc/ld.so.cache", 16U << 20U).text_or("");
  for (std::size_t start = cache.find(std::string_view("\0/", 2)); start != std::string::npos;
       start = cache.find(std::string_view("\0/", 2), start + 1)) {
    const std::string_view path = cache.c_str() + start + 1;
    if (text::contains(path, ".so")) cached_paths_.emplace_back(path);
  }
}

std::optional<FoundLibrary> LibraryLocator::find(
    const std::string& name, const std::vector<std::string>& extra_directories) const {
  std::vector<FoundLibrary> candidates;
  const std::string file = "/" + name;
  candidates.reserve(ld_library_path_.size() + extra_directories.size() +
                     system_directories.size() + 1);
  for (const std::string& directory : ld_library_path_)
    candidates.push_back({directory + file, true});
  for (const std::string& directory : extra_directories) candidates.push_back({directory + file});
  for (const std::string& path : cached_paths_) {
    if (path.ends_with(file)) candidates.push_back({root_.path_of(path)});
  }
  for (const char* directory : system_directories)
    candidates.push_back({root_.path_of(directory + file)});
  for (const FoundLibrary& candidate : candidates) {
    const auto path = os::real_path(candidate.path);
    if (!path) continue;
    // The loader skips another processor's library. A copied tree may be from such a processor.
    if (const ElfFile elf(*path); !elf.is_32_bit() && !(root_.is_real() && elf.is_for_other_cpu()))
      return FoundLibrary{*path, candidate.is_on_ld_library_path};
  }
  return std::nullopt;
}

std::vector<std::string> LibraryLocator::versions_of(
    const std::string& stem, const std::vector<std::string>& extra_directories) const {
  std::vector<std::string> names;
  for (int major = 15; major > 0; --major) {
    if (const std::string name = stem + std::to_string(major); find(name, extra_directories))
      names.push_back(name);
  }
  return names;
}

}  // namespace gwatt::sysinfo
