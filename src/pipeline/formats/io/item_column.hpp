// Names one field of one of the host's rails, sensors, cores or engines, for the flat lines of
// `gwatt stat`.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// A column such as `rail.VDD_IN.voltage` or `core.3.clock`. Without the field, as in
/// `rail.VDD_IN`, it has the list's main one. The item `*` stands for all items.
class ItemColumn {
 public:
  using Field = std::variant<RailField, SensorField, CoreField, EngineField>;

  static std::optional<ItemColumn> named(std::string_view name);

  /// The name quotes untrusted text.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] const FieldInfo& info() const;
  [[nodiscard]] bool is_for_all_items() const { return !item_; }

  /// Returns this column for each item that the host has, or just itself if it names an item.
  [[nodiscard]] std::vector<ItemColumn> expanded(const Host& host) const;

  /// If the host lacks the item, or has none at all, returns sentences that say what it has.
  [[nodiscard]] std::optional<std::string> absence_from(const Host& host) const;

  /// Returns whether tegrastats leaves such items out of some lines.
  [[nodiscard]] bool may_appear_later() const;

  void add_to(Query& query) const;

  /// Of several items with the same name, the first counts. An absent item is `unsupported`.
  [[nodiscard]] Value in(const Host& host) const;

  /// Sets the value, and adds the item if need be. It adds none for an `unsupported` value, or to a
  /// list of 2048.
  void set(Host& host, Value value) const;

 private:
  ItemColumn() = default;

  Field field_;
  bool names_field_ = false;
  std::optional<std::string> item_;
};

}  // namespace gwatt::app
