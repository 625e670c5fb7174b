#include "pipeline/hosts/remote_processes.hpp"

#include <map>
#include <set>

#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {

std::vector<std::string> ps_command(const std::vector<Gpu>& gpus) {
  constexpr std::size_t max_asked = 2000;
  std::set<unsigned> pids;
  for (const Gpu& gpu : gpus) {
    for (const Process& process : gpu.processes.items) {
      if (pid_of(process) > 0 && pids.size() < max_asked) pids.insert(pid_of(process));
    }
  }
  if (pids.empty()) return {};
  return {"ps", "-ww",
          "-o", "pid=",
          "-o", "user:64=",
          "-o", "etimes=",
          "-o", "rss=",
          "-o", "args=",
          "-p", text::join(mapped(pids, text::format_number), ",")};
}

void add_ps_output(std::string_view output, std::vector<Gpu>& gpus) {
  using enum ProcessField;
  constexpr std::size_t max_command_line_bytes = 4096;
  std::map<unsigned, std::string_view> lines;
  for (const std::string_view line : text::split(output, '\n')) {
    const std::string_view rest = text::trim(line);
    if (const auto number = text::parse_integer<unsigned>(rest.substr(0, rest.find(' '))))
      lines.emplace(*number, text::utf8_prefix(rest, max_command_line_bytes));
  }
  for (Gpu& gpu : gpus) {
    for (Process& process : gpu.processes.items) {
      const auto line = lines.find(pid_of(process));
      if (line == lines.end()) continue;
      const std::vector<std::string_view> words = text::words(line->second);
      const auto seconds = words.size() > 4 ? text::parse_number(words[2]) : std::nullopt;
      const auto kibibytes = seconds ? text::parse_number(words[3]) : std::nullopt;
      if (!seconds || !kibibytes) continue;
      process[user] = std::string(words[1]);
      process[age] = *seconds;
      process[ram_used] = rounded(*kibibytes / 1024, 10);
      process[command] = std::string(words[4].begin(), line->second.end());
    }
  }
}

}  // namespace gwatt::app
