#include "features/exporter/samples.hpp"

#include <unordered_map>
#include <unordered_set>

#include "lib/text/prometheus.hpp"
#include "lib/text/strings.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {

Labels Labels::with(std::string_view name, std::string_view value) const {
  constexpr std::size_t max_value_bytes = 256;
  if (value.empty()) return *this;
  List longer;
  longer.reserve(list().size() + 1);
  longer = list();
  longer.emplace_back(name, text::utf8_prefix(value, max_value_bytes));
  Labels more;
  more.list_ = std::make_shared<const List>(std::move(longer));
  return more;
}

const Labels::List& Labels::list() const {
  static const List none;
  return list_ ? *list_ : none;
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

Labels with_since(const Labels& labels, double unix_time) {
  return labels.with(label::since, text::format_fixed(unix_time, 6));
}

void SampleSet::add(const MetricFamily& family, const Labels& labels,
                    std::optional<double> number) {
  if (!number) return;
  auto entry = families_.find(family.name);
  if (entry == families_.end())
    entry = families_
                .emplace(family.name,
                         FamilySamples{std::string(family.type), std::string(family.help), {}})
                .first;
  entry->second.samples.emplace_back(labels, *number);
}

std::string SampleSet::text(std::string_view more, const Labels& common) const {
  std::unordered_map<const Labels::List*, std::string> rendered;
  std::string all;
  for (const auto& [name, family] : families_) {
    text::append_family_header(all, name, family.type, family.help);
    const Labels own_common = name.starts_with("gwatt_") ? common : Labels();
    std::unordered_set<std::string_view> written;
    for (const auto& [labels, number] : family.samples) {
      const auto [entry, is_new] = rendered.try_emplace(&labels.list());
      for (const Labels* const part : {&labels, &own_common}) {
        for (const auto& [label, value] : is_new ? part->list() : Labels().list())
          text::append_label(entry->second, label, value);
      }
      if (written.insert(entry->second).second)
        text::append_sample(all, name, entry->second, text::prometheus_number(number));
    }
  }
  all.append(more).shrink_to_fit();
  return all;
}

}  // namespace gwatt::app
