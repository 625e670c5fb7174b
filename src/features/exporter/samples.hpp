// The exporter's samples, as typed values. They become Prometheus text only at the end.
#pragma once

#include <map>
#include <memory>
#include "features/exporter/series.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::app {

struct MetricFamily {
  std::string_view name, type, help;
};

/// An unchangeable list of labels. Its copies share it, so many samples can have the same.
class Labels {
 public:
  using List = std::vector<std::pair<std::string_view, std::string>>;

  /// An empty value adds nothing, and one past 256 bytes is cut. `name` must be a constant.
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] Labels with_value(std::string_view name, const Value& value) const;

  [[nodiscard]] const List& list() const;
  bool operator<(const Labels& other) const { return list() < other.list(); }

 private:
  std::shared_ptr<const List> list_;
};

Labels labels_of(const Gpu& gpu);

/// Collects samples in any order, and keeps each family's together.
class SampleSet {
 public:
  struct FamilySamples {
    std::string type, help;
    std::vector<std::pair<Labels, double>> samples;
  };

  /// An absent number adds nothing.
  void add(const MetricFamily& family, const Labels& labels, std::optional<double> number);

  /// Adds every field that has a family of its own.
  template <class Field>
  void add_fields(const Record<Field>& record, const Labels& labels) {
    for (const Field field : all_fields<Field>()) {
      const FieldFamily& family = family_of(field);
      const auto number = record[field].number();
      if (!number || family.name.empty()) continue;
      add({family.name, family.type, family.help}, labels, family.to_base_unit(*number));
    }
  }

  /// By name.
  [[nodiscard]] const auto& families() const { return families_; }

  /// Prometheus text, with `more` after it. Of a series that a log gives twice, it has the first.
  [[nodiscard]] std::string text(std::string_view more = {}) const;

 private:
  std::map<std::string, FamilySamples, std::less<>> families_;
};

}  // namespace gwatt::app
