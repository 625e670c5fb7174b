// Reads Slurm's configuration files, for the cluster's name and the order of a node's GPUs.
#pragma once

#include "pipeline/allocations/device_allocation.hpp"

namespace gwatt::app {

/// Expands a list such as `n[01-03,7],gpu1`. It stops at 65,536 names.
std::vector<std::string> expand_slurm_list(std::string_view list);

/// Returns the path of slurm.conf, or nothing if this machine has no Slurm.
std::optional<std::string> find_slurm_conf(const SystemRoot& root);

/// Returns an empty text if this machine has no Slurm.
std::string read_slurm_cluster_name(const SystemRoot& root);

/// Returns the node's GPUs or MIG instances in Slurm's order, so that position N is its `IDX:N`.
/// Only `gpu_instance` is set of each allocation. The list is empty if the order cannot be told.
/// `count` is the number that Slurm says the node has.
std::vector<DeviceAllocation> read_slurm_devices(const SystemRoot& root,
                                                 const std::string& slurm_conf,
                                                 const std::string& node, std::size_t count);

}  // namespace gwatt::app
