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

/// An immutable list of labels. Copies share the list, so it is cheap to give to many samples.
class Labels {
 public:
  using List = std::vector<std::pair<std::string_view, std::string>>;

  /// Returns a copy with one more label. An empty value adds nothing, and a value is cut at 256
  /// bytes. REQUIRES: `name` is a constant, since it is not copied.
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] Labels with_value(std::string_view name, const Value& value) const;

  [[nodiscard]] const List& list() const;
  bool operator<(const Labels& other) const { return list() < other.list(); }

 private:
  std::shared_ptr<const List> list_;
};

Labels labels_of(const Gpu& gpu);

Labels with_since(const Labels& labels, double unix_time);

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

  /// Returns a map from each family's name to its samples.
  [[nodiscard]] const auto& families() const { return families_; }

  /// Returns Prometheus text, followed by `more`. If a series was added twice, as from a log, only
  /// its first sample is written. The series with gwatt's own names also get the labels `common`.
  [[nodiscard]] std::string text(std::string_view more = {}, const Labels& common = {}) const;

 private:
  std::map<std::string, FamilySamples, std::less<>> families_;
};

}  // namespace gwatt::app
