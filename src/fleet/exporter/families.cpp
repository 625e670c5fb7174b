#include "fleet/exporter/families.hpp"

#include "lib/text/prometheus.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::fleet {

Labels Labels::with(std::string_view name, std::string_view value) const {
  constexpr std::size_t longest_value = 256;
  Labels more = *this;
  if (!value.empty()) text::append_label(more.text_, name, text::utf8_prefix(value, longest_value));
  return more;
}

Labels Labels::with_value(std::string_view name, const Value& value) const {
  const auto number = value.number();
  return with(name, number ? text::format_number(*number) : value.text_or(""));
}

Labels labels_of(const Gpu& gpu) {
  return Labels()
      .with(label::gpu, std::to_string(gpu.index()))
      .with_value(label::uuid, gpu[GpuField::uuid]);
}

void Families::add(const Family& family, const Labels& labels, std::optional<double> number) {
  const std::hash<std::string_view> hash;
  if (!number || !seen_.insert(31 * hash(family.name) + hash(labels.text())).second) return;
  auto entry = lines_.find(family.name);
  if (entry == lines_.end()) {
    entry = lines_.emplace(family.name, "").first;
    text::append_family_header(entry->second, family.name, family.type, family.help);
  }
  text::append_sample(entry->second, family.name, labels.text(), text::prometheus_number(*number));
}

std::string Families::text(std::string_view more) const {
  std::size_t size = more.size();
  for (const auto& [name, lines] : lines_) size += lines.size();
  std::string all;
  all.reserve(size);
  for (const auto& [name, lines] : lines_) all += lines;
  return std::move(all.append(more));
}

}  // namespace gwatt::fleet
