#include "lib/text/command_name.hpp"

#include <algorithm>
#include <array>

#include "lib/text/strings.hpp"

namespace gwatt::text {
namespace {

bool is_script(std::string_view word) {
  constexpr auto endings = std::to_array<std::string_view>({".py", ".jl", ".R", ".sh", ".js"});
  return std::ranges::any_of(endings, [&](std::string_view end) { return word.ends_with(end); });
}

std::string_view without_folder(std::string_view word) {
  return word.starts_with('/') || is_script(word) ? word.substr(word.rfind('/') + 1) : word;
}

}  // namespace

bool names_script(std::string_view command) {
  return std::ranges::any_of(words(command),
                             [](std::string_view word) { return word == "-m" || is_script(word); });
}

std::string short_command(std::string_view command) {
  std::vector<std::string> shown;
  bool has_script = false;
  for (const std::string_view word : split(command, ' ')) {
    const bool is_first_script = !has_script && !word.starts_with('-') && is_script(word);
    has_script = has_script || is_first_script;
    shown.emplace_back(shown.empty() || is_first_script ? without_folder(word) : word);
  }
  return join(shown, " ");
}

}  // namespace gwatt::text
