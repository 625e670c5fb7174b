// Writes the lines of `gwatt stat`, as JSON or CSV.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"
#include "pipeline/formats/io/item_column.hpp"

namespace gwatt::app {

/// A field that a line can have: the sample's, the host's, the GPU's, or that of an item in one of
/// the host's lists.
struct StatColumn {
  FieldInfo info;
  std::variant<Value Snapshot::*, HostField, GpuField, ItemColumn> source;

  static const std::vector<StatColumn>& all();
  static std::optional<StatColumn> named(std::string_view name);

  /// The name quotes untrusted text.
  [[nodiscard]] std::string name() const;
  [[nodiscard]] Value in(const Snapshot& snapshot, const Gpu& gpu) const;
};

/// Formats a snapshot as one flat line for each GPU. A machine without a GPU gets one for the host.
class StatLines {
 public:
  static constexpr std::string_view default_fields =
      "time,pci_tx,pci_rx,gpu_util,mem_util,mem_used,temp,fan_speed,"
      "gpu,name,state,mem_total,power,gpu_clock,cpu_util,ram_used";

  /// `fields` has names with commas between them, or `all`. Throws Error on an unknown name.
  explicit StatLines(std::string_view fields);

  /// Returns the names that the constructor accepts, except for those of an ItemColumn.
  static std::vector<std::string> names();

  /// Returns these lines with the host's name as a last column, unless they have it.
  [[nodiscard]] StatLines with_hostname() const;

  [[nodiscard]] Query query() const;

  /// Throws Error if a column names an item that the host lacks. Returns warnings for lists that
  /// are empty, and for items that later lines of a file may have.
  [[nodiscard]] std::vector<std::string> check_items(const Host& host, bool is_from_file) const;

  /// Returns these lines with a column for each of the host's items in place of `*`. Call it once
  /// for CSV, whose columns cannot change, and for each snapshot for JSON.
  [[nodiscard]] StatLines expanded(const Host& host) const;

  [[nodiscard]] std::string json(const Snapshot& snapshot) const;
  [[nodiscard]] std::string csv_header(bool marks_simulated) const;
  [[nodiscard]] std::string csv(const Snapshot& snapshot, bool marks_simulated) const;

 private:
  void add_column(std::string_view name);

  std::vector<StatColumn> columns_;
};

}  // namespace gwatt::app
