#include "dump.hpp"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "lib/os/environment.hpp"
#include "lib/os/file.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::replay {
namespace {

constexpr std::size_t largest_dump = std::size_t{64} << 20U;

std::optional<std::string> bytes_from_hex(std::string_view hex) {
  if (hex == "-") return "";
  if (hex.size() % 2 != 0) return std::nullopt;
  std::string bytes;
  for (std::size_t at = 0; at < hex.size(); at += 2) {
    const auto byte = text::parse_integer<unsigned char>(hex.substr(at, 2), 16);
    if (!byte) return std::nullopt;
    bytes.push_back(static_cast<char>(*byte));
  }
  return bytes;
}

}  // namespace

const Dump& Dump::instance() {
  // It is never destroyed, since other threads may still be calling when the process exits.
  static const Dump* const dump = [] {
    auto* const made = new Dump;
    made->mistake_ = made->load(os::get_env("GWATT_SIM").value_or(""));
    if (!made->mistake_.empty()) made->answers_.clear();
    return made;
  }();
  return *dump;
}

Answer Dump::find(const std::string& call) const {
  if (const auto found = answers_.find(call); found != answers_.end()) return found->second;
  const bool is_absent = absent_.contains(std::string_view(call).substr(0, call.find(' ')));
  return {is_absent ? nvml::Status::function_not_found : nvml::Status::not_supported, {}};
}

std::string Dump::load(std::string_view options) {
  constexpr std::string_view option = "replay=";
  if (!options.starts_with(option) || options == option || text::contains(options, ",")) {
    return "GWATT_SIM: a replay takes one file and no other option. Set GWATT_SIM=replay=FILE, "
           "with no comma in FILE";
  }
  const std::string path(options.substr(option.size()));
  const std::string prefix = "GWATT_SIM: " + path;
  const std::string remedy = ". Give a .dump file that scripts/check-hardware wrote";
  const Value file = os::read_file(path, largest_dump);
  if (!file.present())
    return prefix + (os::exists(path) ? " cannot be read" : " does not exist") + remedy;

  const std::string content = file.text_or("");
  std::vector<std::string_view> lines = text::split(content, '\n');
  const auto header = text::words(lines.empty() ? "" : lines.front());
  if (header.size() != 2 || header[0] != "gwatt-nvml-dump")
    return prefix + " is not a dump of NVML calls" + remedy;
  if (header[1] != "1")
    return prefix + " has a format other than version 1. Replay it with the gwatt that wrote it";
  // A step that was killed may have left half a line, which would be a wrong value.
  if (!content.ends_with('\n')) lines.pop_back();
  for (std::size_t index = 1; index < lines.size(); ++index) {
    if (!add_line(lines[index]))
      return prefix + " is damaged in line " + std::to_string(index + 1) + ". Delete that line";
  }
  return answers_.contains("nvmlInit_v2") ? "" : prefix + " has no call of nvmlInit_v2" + remedy;
}

bool Dump::add_line(std::string_view line) {
  const std::vector<std::string_view> words = text::words(line);
  if (words.empty() || words[0].starts_with('#')) return true;
  if (words.size() == 2 && words[0] == "absent") {
    absent_.emplace(words[1]);
    return true;
  }
  const auto equals = std::ranges::find(words, "=");
  if (equals == words.begin() || words.end() - equals < 2) return false;
  const auto status = text::parse_integer<int>(equals[1]);
  if (!status) return false;
  Answer answer{static_cast<nvml::Status>(*status), {}};
  for (const std::string_view hex : std::span(equals + 2, words.end())) {
    auto bytes = bytes_from_hex(hex);
    if (!bytes) return false;
    answer.outputs.push_back(std::move(*bytes));
  }
  answers_[text::join(std::vector<std::string>(words.begin(), equals), " ")] = std::move(answer);
  return true;
}

}  // namespace gwatt::replay
