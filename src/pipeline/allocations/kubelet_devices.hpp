// Reads which pod has which GPU from the kubelet's own record, without its API.
#pragma once

#include "lib/owners/pod_names.hpp"
#include "pipeline/allocations/device_allocation.hpp"
#include "pipeline/allocations/process_finder.hpp"
#include "pipeline/formats/io/json_line.hpp"

namespace gwatt::app {

class KubeletDevices {
 public:
  explicit KubeletDevices(const SystemRoot& root)
      : root_(root), names_(root), sandboxes_(root, "pause") {}

  /// Returns whether the record is there, and may be read.
  static bool is_readable(const SystemRoot& root);

  Listing<DeviceAllocation> read();

 private:
  [[nodiscard]] std::string device_of(std::string_view id) const;
  void add_pod(const JsonNode& entry, const std::optional<PodName>& name,
               Listing<DeviceAllocation>& listing) const;

  SystemRoot root_;
  PodNames names_;
  ProcessFinder sandboxes_;
  JsonLine json_;
};

}  // namespace gwatt::app
