#include "features/exporter/readings.hpp"

#include <set>

#include "lib/text/strings.hpp"

namespace gwatt::app {
namespace {

using enum GpuField;

struct DcgmField {
  std::string_view name;
  GpuField field;
  double multiplier = 1, divisor = 1;
  std::string_view unit = {};  ///< The unit is empty if it is the field's own.
};

constexpr auto dcgm_fields = std::to_array<DcgmField>({
    {"DCGM_FI_DEV_SM_CLOCK", gpu_clock},
    {"DCGM_FI_DEV_MEM_CLOCK", mem_clock},
    {"DCGM_FI_DEV_GPU_TEMP", temp},
    {"DCGM_FI_DEV_MEMORY_TEMP", mem_temp},
    {"DCGM_FI_DEV_POWER_USAGE", power_mean},
    {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", energy, 1000, 1, "mJ"},
    {"DCGM_FI_DEV_PCIE_REPLAY_COUNTER", pcie_replays},
    {"DCGM_FI_DEV_GPU_UTIL", gpu_util},
    {"DCGM_FI_DEV_MEM_COPY_UTIL", mem_util},
    {"DCGM_FI_DEV_ENC_UTIL", enc_util},
    {"DCGM_FI_DEV_DEC_UTIL", dec_util},
    {"DCGM_FI_DEV_FB_FREE", mem_free},
    {"DCGM_FI_DEV_FB_USED", mem_used},
    {"DCGM_FI_DEV_FB_RESERVED", mem_reserved},
    {"DCGM_FI_DEV_CORRECTABLE_REMAPPED_ROWS", remapped_corrected},
    {"DCGM_FI_DEV_UNCORRECTABLE_REMAPPED_ROWS", remapped_uncorrected},
    {"DCGM_FI_DEV_ROW_REMAP_FAILURE", remap_failure},
    {"DCGM_FI_PROF_GR_ENGINE_ACTIVE", gpu_util, 1, 100, "0 to 1"},
    {"DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", tensor_activity, 1, 100, "0 to 1"},
    {"DCGM_FI_PROF_DRAM_ACTIVE", mem_bandwidth_util, 1, 100, "0 to 1"},
    {"DCGM_FI_PROF_PCIE_TX_BYTES", pci_tx, 1024, 1, "bytes/s"},
    {"DCGM_FI_PROF_PCIE_RX_BYTES", pci_rx, 1024, 1, "bytes/s"},
});

constexpr MetricFamily xid_errors{"DCGM_FI_DEV_XID_ERRORS", "gauge", info_of(last_xid).help};
// DCGM declares this series as a counter, although its value is a rate.
constexpr MetricFamily nvlink{"DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL", "counter",
                              "NVLink data sent and received (MiB/s)"};

// Returns a PCI address in NVML's spelling, such as 00000000:3B:00.0.
std::string bus_id(std::string_view address) {
  const std::size_t domain = std::min<std::size_t>(address.find(':'), 8);
  return std::string(8 - domain, '0') + text::upper(address);
}

Labels dcgm_labels(const Gpu& device, const Snapshot& snapshot, const DeviceMinors& minors) {
  const std::string index = std::to_string(device.index());
  const std::string address = device[pci_address].text_or("");
  const auto minor = minors.find(address);
  return Labels()
      .with("gpu", index)
      .with_value("UUID", device[uuid])
      .with("pci_bus_id", bus_id(address))
      .with("device",
            !is_nvidia(device) ? "" : "nvidia" + (minor != minors.end() ? minor->second : index))
      .with_value("modelName", device[name])
      .with_value("Hostname", snapshot.hostname)
      .with_value("hostname", snapshot.hostname)
      .with_value("DCGM_FI_DRIVER_VERSION", device[driver]);
}

// A series is never copied for several pods or jobs, which would count its power twice. The GPU's
// allocations count, or else its processes.
Labels with_owner_if_unique(const Labels& labels, const Gpu& device, const Value& instance) {
  std::set<std::pair<std::string, std::string>> pods;
  std::set<std::string> jobs;
  const auto add = [&]<class Field>(const Record<Field>& owner) {
    if (instance.present() && owner[Field::gpu_instance].present() &&
        owner[Field::gpu_instance] != instance)
      return;
    if (const std::string* const pod = owner[Field::pod].text())
      pods.emplace(*pod, owner[Field::namespace_].text_or(""));
    if (const std::string* const job = owner[Field::job].text()) jobs.insert(*job);
  };
  std::ranges::for_each(device.allocations.items, add);
  if (pods.empty() && jobs.empty()) std::ranges::for_each(device.processes.items, add);
  const Labels with_job = labels.with("hpc_job", jobs.size() == 1 ? *jobs.begin() : "");
  return with_job.with("pod", pods.size() == 1 ? pods.begin()->first : "")
      .with("namespace", pods.size() == 1 ? pods.begin()->second : "");
}

void add_fields(const Record<GpuField>& fields, const Labels& labels, SampleSet& out) {
  for (const DcgmField& dcgm : dcgm_fields) {
    const FieldInfo& info = info_of(dcgm.field);
    const std::string unit(dcgm.unit.empty() ? info.unit : dcgm.unit);
    const std::string help = std::string(info.help) + (unit.empty() ? "" : " (" + unit + ")");
    out.add({dcgm.name, info.kind == FieldKind::counter ? "counter" : "gauge", help}, labels,
            rounded(scaled(fields[dcgm.field], dcgm.multiplier, dcgm.divisor),
                    dcgm.multiplier > 1 ? 1 : 1e6)
                .number());
  }
  out.add(xid_errors, labels.with_value("err_code", fields[last_xid]), fields[last_xid].number());
  out.add(nvlink, labels,
          rounded(scaled(sum(fields[nvlink_tx], fields[nvlink_rx]), 1, 1024)).number());
}

// In dcgm-exporter, MIG instances replace their GPU and each repeats its sensors. That makes a sum
// of power or energy count the GPU once for each instance, so here the GPU keeps those two.
Record<GpuField> as_whole_gpu(const MigInstance& instance, Record<GpuField> fields) {
  fields[mem_used] = instance[MigField::mem_used];
  fields[mem_free] = sum(instance[MigField::mem_total], scaled(fields[mem_used], -1));
  fields[mem_reserved] = fields[tensor_activity] = fields[mem_bandwidth_util] = Value();
  fields[power_mean] = fields[energy] = Value();
  return fields;
}

}  // namespace

void add_dcgm_series(const Snapshot& snapshot, const DeviceMinors& minors, SampleSet& out) {
  for (const Gpu& device : snapshot.gpus) {
    const Labels labels = dcgm_labels(device, snapshot, minors);
    Record<GpuField> whole =
        device.mig.items.empty() ? Record<GpuField>(device) : Record<GpuField>();
    whole[energy] = device[energy];
    // Only NVML has a mean.
    whole[power_mean] = device[power_mean].present() ? device[power_mean] : device[power];
    add_fields(whole, with_owner_if_unique(labels, device, {}), out);
    for (const MigInstance& instance : device.mig.items) {
      const Value& id = instance[MigField::gpu_instance];
      // Compute instances, such as 1c.3g.40gb, share their GPU instance's series.
      std::string profile = instance[MigField::name].text_or("");
      if (profile.find("c.") == 1) profile.erase(0, 3);
      add_fields(as_whole_gpu(instance, device),
                 with_owner_if_unique(
                     labels.with("GPU_I_PROFILE", profile).with_value("GPU_I_ID", id), device, id),
                 out);
    }
  }
}

}  // namespace gwatt::app
