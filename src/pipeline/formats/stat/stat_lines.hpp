// Writes the lines of `gwatt stat`, as JSON or CSV.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "lib/model/query.hpp"
#include "lib/model/snapshot.hpp"

namespace gwatt::app {

/// A field that a line can have: the sample's, the host's or the GPU's.
struct StatColumn {
  FieldInfo info;
  std::variant<Value Snapshot::*, HostField, GpuField> source;

  static const std::vector<StatColumn>& all();
  static std::optional<StatColumn> named(std::string_view name);

  /// Returns the column's value. The snapshot and the GPU must both be const, or neither.
  [[nodiscard]] auto& in(auto& snapshot, auto& gpu) const {
    if (const auto* field = std::get_if<GpuField>(&source)) return gpu[*field];
    if (const auto* field = std::get_if<HostField>(&source)) return snapshot.host[*field];
    return snapshot.*std::get<Value Snapshot::*>(source);
  }
};

/// Formats a snapshot as one flat line for each GPU. A machine without a GPU gets one for the host.
class StatLines {
 public:
  static constexpr std::string_view default_fields =
      "time,pci_tx,pci_rx,gpu_util,mem_util,mem_used,temp,fan_speed,"
      "gpu,name,state,mem_total,power,gpu_clock,cpu_util,ram_used";

  /// `fields` has names with commas between them, or `all`. Throws Error on an unknown name.
  explicit StatLines(std::string_view fields);

  /// Returns the names that the constructor accepts.
  static std::vector<std::string> names();

  [[nodiscard]] Query query() const;

  [[nodiscard]] std::string json(const Snapshot& snapshot) const;
  [[nodiscard]] std::string csv_header(bool marks_simulated) const;
  [[nodiscard]] std::string csv(const Snapshot& snapshot, bool marks_simulated) const;

 private:
  std::vector<StatColumn> columns_;
};

}  // namespace gwatt::app
