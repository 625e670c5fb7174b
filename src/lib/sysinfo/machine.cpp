#include "lib/sysinfo/machine.hpp"

#include "lib/monitor/monitor.hpp"

namespace gwatt::sysinfo {

Processor Processor::read(const SystemRoot& root) {
  const auto entries = read_cpuinfo(root);
  return {read_cpu(root, entries), read_topology(root, entries)};
}

MachineInfo::MachineInfo(const MonitorSettings& given, const std::optional<GpuSelection>& selection,
                         Query query)
    : settings(given),
      root(given.sysroot),
      locator(root),
      processor(Processor::read(root)),
      limits(read_limits(root)),
      system(read_system(root)) {
  using enum GpuField;
  query.host_fields.add({HostField::ram_total, HostField::board, HostField::l4t_release});
  query.gpu_fields.add(identity_fields());
  query.gpu_fields.add(
      {state, mem_total, mem_scope, mig_mode, pcie_gen, pcie_gen_max, pcie_width, pcie_width_max});
  query.mig_fields.add({MigField::mig, MigField::uuid});
  Monitor monitor(settings);
  snapshot = monitor.sample(query);
  every_gpu = snapshot.gpus;
  if (selection) query.gpus = monitor.resolve(*selection, snapshot);
  std::erase_if(snapshot.gpus, [&](const Gpu& one) { return !query.wants_gpu(one.index()); });
  if (has_own_gpus()) nvidia = NvidiaFiles::read(root, locator);
  toolkits = read_toolkits(root, locator, snapshot.host[HostField::l4t_release]);
}

Value MachineInfo::usable_ram() const {
  return lower_of(snapshot.host[HostField::ram_total], limits.ram_limit);
}

Value MachineInfo::numa_node_of(const Gpu& gpu) const {
  const std::string* const address = gpu[GpuField::pci_address].text();
  if (address == nullptr || !has_own_gpus()) return {};
  const Value node = root.number("/sys/bus/pci/devices/" + *address + "/numa_node", 1, -1);
  return node.number() == -1.0 ? Value() : node;
}

Value MachineInfo::of_nvidia(GpuField field) const {
  Value value;
  for (const Gpu& gpu : every_gpu) {
    if (is_nvidia(gpu)) fill_if_absent(value, gpu[field]);
  }
  return value;
}

Value MachineInfo::driver_version() const {
  return nvidia.module_version.empty() ? of_nvidia(GpuField::driver) : Value(nvidia.module_version);
}

}  // namespace gwatt::sysinfo
