#include "pipeline/formats/nvidia_smi/document_tree.hpp"

#include "lib/text/strings.hpp"
#include "pipeline/formats/io/cell.hpp"
#include "pipeline/formats/log_reader.hpp"

namespace gwatt::app::logs {
namespace {

template <class Field>
struct FieldPath {
  Field field;
  const char* path;
};

// The paths are whole, since a tag means other things elsewhere. A field's preferred path is first.
using enum GpuField;
constexpr auto gpu_paths = std::to_array<FieldPath<GpuField>>({
    {name, "product_name"},
    {uuid, "uuid"},
    {pci_address, "pci/pci_bus_id"},
    {driver, "../driver_version"},
    {driver, "../kmd_version"},
    {cuda_version, "../cuda_version"},
    {cuda_version, "../cuda_umd_version"},
    {gpu_util, "utilization/gpu_util"},
    {mem_util, "utilization/memory_util"},
    {enc_util, "utilization/encoder_util"},
    {dec_util, "utilization/decoder_util"},
    {mem_used, "fb_memory_usage/used"},
    {mem_free, "fb_memory_usage/free"},
    {mem_reserved, "fb_memory_usage/reserved"},
    {mem_total, "fb_memory_usage/total"},
    {temp, "temperature/gpu_temp"},
    {mem_temp, "temperature/memory_temp"},
    {fan_speed, "fan_speed"},
    {power, "gpu_power_readings/instant_power_draw"},
    {power, "gpu_power_readings/power_draw"},
    {power, "gpu_power_readings/average_power_draw"},
    {power, "power_readings/power_draw"},
    {power_limit, "gpu_power_readings/current_power_limit"},
    {power_limit, "gpu_power_readings/gpu_ceiling_power_limit/current_power_limit"},
    {power_limit, "power_readings/enforced_power_limit"},
    {power_limit, "power_readings/power_limit"},
    {module_power, "module_power_readings/instant_power_draw"},
    {module_power, "module_power_readings/power_draw"},
    {module_power, "module_power_readings/average_power_draw"},
    {gpu_clock, "clocks/graphics_clock"},
    {gpu_clock_max, "max_clocks/graphics_clock"},
    {mem_clock, "clocks/mem_clock"},
    {mem_clock_max, "max_clocks/mem_clock"},
    {video_clock, "clocks/video_clock"},
    {perf_state, "performance_state"},
    {power_cap_time, "clocks_event_reasons_counters/clocks_event_reasons_counters_sw_power_cap"},
    {sync_boost_time, "clocks_event_reasons_counters/clocks_event_reasons_counters_sync_boost"},
    {sw_thermal_time,
     "clocks_event_reasons_counters/clocks_event_reasons_counters_sw_therm_slowdown"},
    {hw_thermal_time,
     "clocks_event_reasons_counters/clocks_event_reasons_counters_hw_therm_slowdown"},
    {power_brake_time,
     "clocks_event_reasons_counters/clocks_event_reasons_counters_hw_power_brake"},
    {pci_tx, "pci/tx_util"},
    {pci_rx, "pci/rx_util"},
    {pcie_gen, "pci/pci_gpu_link_info/pcie_gen/current_link_gen"},
    {pcie_gen_max, "pci/pci_gpu_link_info/pcie_gen/max_link_gen"},
    {pcie_width, "pci/pci_gpu_link_info/link_widths/current_link_width"},
    {pcie_width_max, "pci/pci_gpu_link_info/link_widths/max_link_width"},
    {pcie_replays, "pci/replay_counter"},
    {ecc_corrected, "ecc_errors/volatile/single_bit/total"},
    {ecc_uncorrected, "ecc_errors/volatile/double_bit/total"},
    {remapped_corrected, "remapped_rows/remapped_row_corr"},
    {remapped_uncorrected, "remapped_rows/remapped_row_unc"},
    {remap_failure, "remapped_rows/remapped_row_failure"},
    {remap_pending, "remapped_rows/remapped_row_pending"},
    {remap_pending, "retired_pages/pending_retirement"},
    {remap_pending, "retired_pages/pending_blacklist"},
    {repair_pending, "ecc_errors/channel_repair_pending"},
    {repair_failure, "ecc_errors/unrepairable_memory"},
    {sram_threshold_exceeded, "ecc_errors/aggregate/sram_threshold_exceeded"},
    {ecc_corrected_lifetime, "ecc_errors/aggregate/single_bit/total"},
    {ecc_uncorrected_lifetime, "ecc_errors/aggregate/double_bit/total"},
    {recovery_action, "gpu_recovery_action"},
    {fabric_state, "fabric/health/summary"},
    {fabric_state, "fabric/status"},
    {fabric_state, "fabric/state"},
    {temp_margin, "temperature/gpu_temp_tlimit"},
    {power_mean, "gpu_power_readings/average_power_draw"},
    {power_mean, "gpu_power_readings/power_draw"},
    {power_mean, "power_readings/power_draw"},
    {compute_mode, "compute_mode"},
    {persistence_mode, "persistence_mode"},
    {mig_mode, "mig_mode/current_mig"},
});

constexpr auto mig_paths = std::to_array<FieldPath<MigField>>({
    {MigField::mig, "index"},
    {MigField::gpu_instance, "gpu_instance_id"},
    {MigField::compute_instance, "compute_instance_id"},
    {MigField::sm_count, "device_attributes/shared/multiprocessor_count"},
    {MigField::mem_used, "fb_memory_usage/used"},
    {MigField::mem_total, "fb_memory_usage/total"},
});

constexpr auto process_paths = std::to_array<FieldPath<ProcessField>>({
    {ProcessField::pid, "pid"},
    {ProcessField::mem_used, "used_memory"},
    {ProcessField::gpu_instance, "gpu_instance_id"},
    {ProcessField::compute_instance, "compute_instance_id"},
});

Value read_node(XmlNode node, const FieldInfo& field) {
  const std::string_view cell = text::trim(node.child_value());
  try {
    return read_cell(cell, field);
  } catch (const BadCell& bad) {
    // nvidia-smi puts the text of any NVML error where the number would be.
    if (cell.find_first_of("0123456789") == std::string_view::npos) return Reason::error;
    throw BadNode{node, "<" + std::string(node.name()) + "> " + bad.what()};
  }
}

template <class Field, std::size_t size>
void read_paths(XmlNode parent, const std::array<FieldPath<Field>, size>& paths,
                Record<Field>& record) {
  for (const auto& [field, path] : paths) {
    fill_if_absent(record[field], read_node(parent.first_element_by_path(path), info_of(field)));
  }
}

// From Ampere on, errors are counted by kind of memory, with no total.
Value sum_ecc(XmlNode gpu_node, const char* period, std::string_view kind) {
  Value total;
  for (const XmlNode counter : gpu_node.child("ecc_errors").child(period).children()) {
    if (!text::contains(counter.name(), kind)) continue;
    const Value count = read_node(counter, info_of(ecc_corrected));
    if (const auto number = count.number()) total = total.number_or(0) + *number;
    fill_if_absent(total, count);
  }
  return range_checked(total, 0, max_reading);
}

// Reads the fields that come from several tags.
void read_health_fields(XmlNode gpu_node, Gpu& result) {
  const auto at = [&](const char* path, GpuField field) {
    return read_node(gpu_node.first_element_by_path(path), info_of(field));
  };
  const auto says = [&](const char* path, std::string_view word) {
    return text::trim(gpu_node.first_element_by_path(path).child_value()) == word;
  };
  fill_if_absent(result[ecc_corrected], sum_ecc(gpu_node, "volatile", "ram_correctable"));
  fill_if_absent(result[ecc_uncorrected], sum_ecc(gpu_node, "volatile", "ram_uncorrectable"));
  fill_if_absent(result[ecc_corrected_lifetime], sum_ecc(gpu_node, "aggregate", "ram_correctable"));
  fill_if_absent(result[ecc_uncorrected_lifetime],
                 sum_ecc(gpu_node, "aggregate", "ram_uncorrectable"));
  result[retired_pages] = range_checked(
      sum(at("retired_pages/multiple_single_bit_retirement/retired_count", retired_pages),
          at("retired_pages/double_bit_retirement/retired_count", retired_pages)),
      0, max_reading);
  if (says("ecc_errors/tpc_repair_pending", "Yes")) result[repair_pending] = 1;
  // These are from before the recovery action, and from before the fabric's health summary.
  if (says("gpu_reset_status/reset_required", "Yes"))
    fill_if_absent(result[recovery_action], std::string("reset"));
  if (says("gpu_reset_status/drain_and_reset_recommended", "Yes"))
    fill_if_absent(result[recovery_action], std::string("drain_and_reset"));
  if (says("fabric/health/route_unhealthy", "True"))
    result[fabric_state] = std::string("unhealthy");
}

Value read_throttle(XmlNode gpu_node) {
  XmlNode reasons = gpu_node.child("clocks_event_reasons");
  if (!reasons) reasons = gpu_node.child("clocks_throttle_reasons");
  std::optional<std::uint64_t> mask;
  Value absent = absence_in(text::trim(reasons.child_value())).value_or(Reason::error);
  for (const XmlNode reason : reasons.children()) {
    constexpr std::string_view mark = "_reason_";
    const std::string_view tag = reason.name();
    if (!text::contains(tag, mark)) continue;
    const auto bit = throttle_bit(tag.substr(tag.find(mark) + mark.size()));
    if (const auto active = read_active(reason.child_value())) {
      mask = mask.value_or(0) | (*active ? bit.value_or(1ULL << 63U) : 0);
    } else {
      fill_if_absent(absent, absence_in(text::trim(reason.child_value())).value_or(Reason::error));
    }
  }
  return mask ? throttle_value(*mask) : absent;
}

// An empty list is an empty element or says "None"; a list that could not be had says why.
std::optional<Reason> why_unlisted(XmlNode list) {
  if (!list) return Reason::unsupported;
  const std::string_view words = text::trim(list.child_value());
  return words.empty() ? std::nullopt : absence_in(words);
}

void read_lists(XmlNode gpu_node, Gpu& result) {
  const XmlNode processes = gpu_node.child("processes");
  result.processes.missing = why_unlisted(processes);
  for (const XmlNode node : processes.children("process_info")) {
    if (!node.first_child()) continue;  // It tells nothing, and would take a record's memory.
    Process& process = result.processes.items.emplace_back();
    read_paths(node, process_paths, process);
    const std::string_view command = text::trim(node.child_value("process_name"));
    const auto absence = command.starts_with('[') ? std::nullopt : absence_in(command);
    process[ProcessField::command] = absence ? Value(*absence) : Value(std::string(command));
    process[ProcessField::type] = process_type(node.child_value("type"));
  }
  const XmlNode instances = gpu_node.child("mig_devices");
  result.mig.missing = why_unlisted(instances);
  for (const XmlNode node : instances.children("mig_device")) {
    if (!node.first_child().empty()) read_paths(node, mig_paths, result.mig.items.emplace_back());
  }
}

Gpu read_gpu(XmlNode node, std::size_t index) {
  Gpu result;
  result[gpu] = static_cast<double>(index);
  read_paths(node, gpu_paths, result);
  fill_if_absent(result[pci_address],
                 read_cell(node.attribute("id").value(), info_of(pci_address)));
  read_health_fields(node, result);
  result[throttle] = read_throttle(node);
  read_lists(node, result);
  complete_logged_gpu(result);
  return result;
}

}  // namespace

Snapshot read_document_tree(XmlNode root, const Value& previous_time) {
  Snapshot snapshot;
  try {
    snapshot.time = read_timestamp(root.child_value("timestamp"), previous_time);
  } catch (const BadCell& bad) {
    throw BadNode{root.child("timestamp"), bad.what()};
  }
  for (const XmlNode node : root.children("gpu")) {
    if (snapshot.gpus.size() == max_gpus_in_log) {
      throw BadNode{node, "the document has more GPUs than the limit of 1024. Split it"};
    }
    snapshot.gpus.push_back(read_gpu(node, snapshot.gpus.size()));
  }
  return snapshot;
}

}  // namespace gwatt::app::logs
