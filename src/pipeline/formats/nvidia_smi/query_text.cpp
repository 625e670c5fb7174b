// Reads the text that `nvidia-smi -q` writes, once or in a loop.

#include <map>

#include "lib/text/strings.hpp"
#include "pipeline/formats/log_reader.hpp"
#include "pipeline/formats/nvidia_smi/document_tree.hpp"

namespace gwatt::app::logs {
namespace {

bool is_query_start(std::string_view line, const LogOptions& /*options*/ = {}) {
  return text::contains(line, "=NVSMI LOG=");
}

// Returns the XML's tag for a label. A slash makes one tag within another.
std::string tag_for(std::string_view label, std::string_view parent) {
  static const std::map<std::string, std::string_view, std::less<>> renamed{
      {"gpu.gpu_uuid", "uuid"},
      {"mig_mode.current", "current_mig"},
      {"mig_device.shared_fb_memory_usage", "fb_memory_usage"},
      {"pci.bus_id", "pci_bus_id"},
      {"pci.gpu_link_info", "pci_gpu_link_info"},
      {"pci.replays_since_reset", "replay_counter"},
      {"pci.tx_throughput", "tx_util"},
      {"pci.rx_throughput", "rx_util"},
      {"pci_gpu_link_info.pcie_generation", "pcie_gen"},
      {"pci_gpu_link_info.link_width", "link_widths"},
      {"pcie_gen.max", "max_link_gen"},
      {"pcie_gen.current", "current_link_gen"},
      {"link_widths.max", "max_link_width"},
      {"link_widths.current", "current_link_width"},
      {"gpu.clocks_throttle_reasons", "clocks_event_reasons"},
      {"clocks_event_reasons.idle", "gpu_idle"},
      {"clocks_event_reasons.display_clock_setting", "display_clocks_setting"},
      {"clocks_event_reasons_counters.sw_power_capping", "sw_power_cap"},
      {"clocks_event_reasons_counters.sw_thermal_slowdown", "sw_therm_slowdown"},
      {"clocks_event_reasons_counters.hw_thermal_slowdown", "hw_therm_slowdown"},
      {"clocks_event_reasons_counters.hw_power_braking", "hw_power_brake"},
      {"utilization.gpu", "gpu_util"},
      {"utilization.memory", "memory_util"},
      {"utilization.encoder", "encoder_util"},
      {"utilization.decoder", "decoder_util"},
      {"retired_pages.single_bit_ecc", "multiple_single_bit_retirement/retired_count"},
      {"retired_pages.double_bit_ecc", "double_bit_retirement/retired_count"},
      {"retired_pages.pending", "pending_retirement"},
      {"retired_pages.pending_page_blacklist", "pending_blacklist"},
      {"remapped_rows.correctable_error", "remapped_row_corr"},
      {"remapped_rows.uncorrectable_error", "remapped_row_unc"},
      {"remapped_rows.pending", "remapped_row_pending"},
      {"remapped_rows.remapping_failure_occurred", "remapped_row_failure"},
      {"temperature.gpu", "gpu_temp"},
      {"temperature.gpu_current_temp", "gpu_temp"},
      {"temperature.gpu_t_limit_temp", "gpu_temp_tlimit"},
      {"temperature.gpu_current_t_limit_temp", "gpu_temp_tlimit"},
      {"temperature.memory_current_temp", "memory_temp"},
      {"gpu_power_readings.instantaneous_power_draw", "instant_power_draw"},
      {"module_power_readings.instantaneous_power_draw", "instant_power_draw"},
      {"clocks.graphics", "graphics_clock"},
      {"clocks.memory", "mem_clock"},
      {"clocks.video", "video_clock"},
      {"max_clocks.graphics", "graphics_clock"},
      {"max_clocks.memory", "mem_clock"},
      {"gpu.compute_processes", "processes"},
      {"processes.process_id", "pid"},
      {"process_info.name", "process_name"},
      {"process_info.used_gpu_memory", "used_memory"},
  };
  std::string tag = text::lower(label.substr(0, 100));
  std::ranges::replace_if(
      tag, [](char one) { return std::isalnum(static_cast<unsigned char>(one)) == 0; }, '_');
  if (const auto found = renamed.find(std::string(parent) + "." + tag); found != renamed.end())
    tag = found->second;
  if (parent == "clocks_event_reasons") return "clocks_event_reason_" + tag;
  return parent == "clocks_event_reasons_counters" ? std::string(parent) + "_" + tag : tag;
}

// Builds the tree that the XML of the same call would have.
class QueryDocument {
 public:
  // Returns false if the line is not part of the document.
  bool add(std::string_view line) {
    const std::size_t indent = line.find_first_not_of(" \t");
    const std::size_t colon =
        std::min(line.find(" : "), line.ends_with(" :") ? line.size() - 2 : line.size());
    const std::string_view label = text::trim(line.substr(0, colon));
    const std::string value(text::trim(line.substr(std::min(colon + 2, line.size()))));
    if (label.empty()) return false;
    if (label.starts_with("GPU ") && text::canonical_pci_address(label.substr(4))) {
      ++gpu_count_;
      open_.assign(1, {indent, root_.append_child("gpu")});
      return open_.back().node.append_attribute("id").set_value(
          std::string(label.substr(4)).c_str());
    }
    if (open_.empty() || indent <= open_.front().indent) {
      const bool is_known =
          label == "Timestamp" || label == "Attached GPUs" || label.ends_with(" Version");
      return is_known && root_.append_child(tag_for(label, "").c_str()).text().set(value.c_str());
    }
    while (indent <= open_.back().indent) open_.pop_back();
    XmlNode node = open_.back().node;
    const std::string tags = tag_for(label, node.name());
    if (tags == "mig_device") node = instances_of(node);
    const bool is_of_process = std::string_view(node.name()) == "processes";
    if (is_of_process) node = process_in(node, tags);
    const XmlNode parent = node;
    for (const std::string_view tag : text::split(tags, '/'))
      node = node.append_child(std::string(tag).c_str());
    if (!value.empty()) node.text().set(value.c_str());
    // What stands below a value belongs beside it, as a process's name does beside its id.
    if (open_.size() < max_xml_depth)
      open_.push_back({indent, colon < line.size() ? parent : node});
    return true;
  }

  [[nodiscard]] XmlNode root() const { return root_; }
  [[nodiscard]] std::size_t gpu_count() const { return gpu_count_; }

 private:
  struct Level {
    std::size_t indent;
    XmlNode node;
  };

  static XmlNode instances_of(XmlNode gpu_node) {
    const bool has_begun = std::string_view(gpu_node.last_child().name()) == "mig_devices";
    return has_begun ? gpu_node.last_child() : gpu_node.append_child("mig_devices");
  }

  // A process's instance ids come before its own id.
  static XmlNode process_in(XmlNode list, std::string_view tag) {
    const bool goes_on =
        !list.last_child().empty() &&
        std::string_view(list.last_child().last_child().name()).ends_with("_instance_id");
    return goes_on && tag != "gpu_instance_id" ? list.last_child()
                                               : list.append_child("process_info");
  }

  pugi::xml_document document_;
  XmlNode root_ = document_.append_child("nvidia_smi_log");
  std::vector<Level> open_;
  std::size_t gpu_count_ = 0;
};

class QueryTextReader final : public LogReader {
 public:
  using LogReader::LogReader;

  std::optional<Tick> next() override {
    while (!has_ended_) {
      Snapshot snapshot = read_one_call();
      if (has_ended_ && (snapshot.gpus.size() < last_size_ || (was_cut_off_ && last_size_ > 0))) {
        warn("skipped the last snapshot, which is cut off");
      } else if (!snapshot.gpus.empty()) {
        last_size_ = snapshot.gpus.size();
        last_time_ = snapshot.time;
        return Tick{std::move(snapshot)};
      }
    }
    if (last_size_ == 0)
      throw lines_->error("the file has no GPU. Save the whole output of `nvidia-smi -q`");
    return std::nullopt;
  }

  [[nodiscard]] std::optional<std::size_t> next_position() const override {
    return has_ended_ ? std::nullopt : LogReader::next_position();
  }

 private:
  Snapshot read_one_call() {
    const std::size_t first_line = lines_->line_number();
    QueryDocument document;
    std::size_t bytes = 0, labels = 0;
    while (labels == 0 || !is_at_pause_) {
      const std::optional<std::string_view> line = lines_->next();
      has_ended_ = !line;
      if (!line || (is_query_start(*line) && labels > 0)) break;
      is_at_pause_ = false;
      if (is_query_start(*line)) continue;
      was_cut_off_ = !lines_->line_was_ended() && line->starts_with(' ') && is_unfinished(*line);
      if (was_cut_off_) continue;
      // A blank line ends each GPU.
      is_at_pause_ = line->empty() &&
                     document.gpu_count() >= std::max<std::size_t>(last_size_, 1) &&
                     lines_->paused();
      if (!document.add(*line)) {
        input_->strays.add(*line);
        continue;
      }
      input_->has_power_column = input_->has_power_column || text::contains(*line, "Power Draw");
      bytes += line->size();
      if (bytes > max_document_bytes || ++labels > max_tags)
        throw lines_->error(
            "the snapshot is past the limit of 16 MiB, or of 500,000 lines. Is it from "
            "nvidia-smi?");
    }
    try {
      return read_document_tree(document.root(), last_time_);
    } catch (const BadNode& bad) {
      throw lines_->error_at(first_line, "in the snapshot that starts here, " + bad.problem);
    }
  }

  static bool is_unfinished(std::string_view line) {
    return !text::contains(line, " : ") || line.find_last_of("0123456789.: ") + 1 == line.size();
  }

  Value last_time_;
  std::size_t last_size_ = 0;
  bool has_ended_ = false, was_cut_off_ = false, is_at_pause_ = false;
};

}  // namespace

extern const LogFormat query_text_format{is_query_start, open_reader<QueryTextReader>,
                                         "add POWER to -d", true};

}  // namespace gwatt::app::logs
