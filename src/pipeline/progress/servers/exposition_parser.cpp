#include "pipeline/progress/servers/exposition_parser.hpp"

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

constexpr std::size_t max_exposed_samples = 50'000, max_exposed_labels = 32;

// Takes the labels and their braces off the line. Returns false if they do not end.
bool take_labels(std::string_view& line, std::vector<std::string_view>& labels) {
  std::size_t start = 1;
  bool is_quoted = false;
  for (std::size_t i = start; i < line.size() && labels.size() <= max_exposed_labels; ++i) {
    if (is_quoted && line[i] == '\\') {
      ++i;
    } else if (line[i] == '"') {
      is_quoted = !is_quoted;
    } else if (!is_quoted && (line[i] == ',' || line[i] == '}')) {
      const std::string_view label = text::trim(line.substr(start, i - start));
      if (!label.empty()) labels.push_back(label);
      start = i + 1;
      if (line[i] == ',') continue;
      line.remove_prefix(start);
      return true;
    }
  }
  return false;
}

}  // namespace

std::vector<ExposedSample> parse_exposition(std::string_view text) {
  std::vector<ExposedSample> samples;
  std::string_view family, type;
  while (!text.empty() && samples.size() < max_exposed_samples) {
    const std::size_t end = std::min(text.find('\n'), text.size() - 1);
    std::string_view line = text::trim(text.substr(0, end + 1));
    text.remove_prefix(end + 1);
    if (line.starts_with("# TYPE ")) {
      const std::vector<std::string_view> words = text::words(line.substr(0, 1024));
      if (words.size() == 4) family = words[2];
      if (words.size() == 4) type = words[3];
    }
    const std::size_t name_end = line.find_first_of("{ \t");
    if (line.starts_with('#') || name_end == std::string_view::npos || name_end == 0) continue;
    ExposedSample sample{line.substr(0, name_end), {}, 0, {}};
    line = text::trim(line.substr(name_end));
    if (line.starts_with('{') && !take_labels(line, sample.labels)) continue;
    line = text::trim(line);
    const auto value = text::parse_number(line.substr(0, line.find_first_of(" \t")));
    if (!value) continue;
    sample.value = *value;
    if (!family.empty() && sample.name.starts_with(family)) sample.type = type;
    samples.push_back(std::move(sample));
  }
  return samples;
}

}  // namespace gwatt::app
