#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "fleet/series.hpp"

namespace gwatt::fleet {

struct Family {
  std::string_view name, type, help;
};

/// A list of labels as Prometheus text has it.
class Labels {
 public:
  /// An empty value adds nothing, and one past 256 bytes is cut.
  [[nodiscard]] Labels with(std::string_view name, std::string_view value) const;
  [[nodiscard]] Labels with_value(std::string_view name, const Value& value) const;

  [[nodiscard]] const std::string& text() const { return text_; }
  bool operator<(const Labels& other) const { return text_ < other.text_; }

 private:
  std::string text_;
};

Labels labels_of(const Gpu& gpu);

/// Collects series in any order, and writes each family in one piece.
class Families {
 public:
  /// An absent number adds nothing. Nor does a series that is there already, as a log may ask for.
  void add(const Family& family, const Labels& labels, std::optional<double> number);

  /// Every field that has a family of its own.
  template <class Field>
  void add_fields(const Record<Field>& record, const Labels& labels) {
    for (const Field field : all_fields<Field>()) {
      const FieldFamily& family = family_of(field);
      const auto number = record[field].number();
      if (!number || family.name.empty()) continue;
      add({family.name, family.type, family.help}, labels, family.to_base_unit(*number));
    }
  }

  /// `more` follows the families.
  [[nodiscard]] std::string text(std::string_view more = {}) const;

 private:
  std::map<std::string, std::string, std::less<>> lines_;  ///< By family.
  std::unordered_set<std::size_t> seen_;
};

}  // namespace gwatt::fleet
