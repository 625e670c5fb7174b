#include "pipeline/progress/hook/python_path.hpp"

#include <sys/stat.h>

#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::app {

std::string text_of_scripts(const std::string& program, const std::vector<std::string>& words) {
  constexpr std::size_t max_files = 4;
  std::string all = text::join(words, " ");
  for (std::size_t i = 0; i < std::min(words.size(), max_files); ++i) {
    const std::string& path = i == 0 ? program : words[i];
    struct stat status{};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) continue;
    const std::string start = os::read_file(path).text_or("");
    if (start.find('\0') == std::string::npos) all += "\n" + start;
  }
  return all;
}

std::optional<std::string> python_path_with(const std::string& hook, const std::string& before,
                                            std::string_view scripts) {
  if (!before.empty()) return hook + ":" + before;
  bool avoids_empty_entry = false;
  constexpr std::string_view name = "PYTHONPATH";
  for (std::size_t at = 0; (at = scripts.find(name, at)) != std::string_view::npos;
       at += name.size()) {
    std::string_view left = scripts.substr(0, at), right = scripts.substr(at + name.size());
    const bool has_braces = left.ends_with("${");
    if (!has_braces && !left.ends_with('$')) continue;
    left = left.substr(0, left.find_last_not_of("${\" ") + 1);
    if (has_braces && right.starts_with(':')) right.remove_prefix(1);
    const bool has_default = has_braces && (right.starts_with('-') || right.starts_with('=')) &&
                             !right.substr(1).starts_with('}');
    if (has_default || left.ends_with(" -z") || left.ends_with(" -n")) return std::nullopt;
    avoids_empty_entry = avoids_empty_entry || (has_braces && right.starts_with('+'));
  }
  // With the variable unset, `$PYTHONPATH:src` has an empty entry, which is the working directory.
  // This ending tells the hook that it may stand in the place of such an entry.
  return avoids_empty_entry ? hook : hook + "/.";
}

}  // namespace gwatt::app
