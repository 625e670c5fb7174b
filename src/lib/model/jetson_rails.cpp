#include "lib/model/jetson_rails.hpp"

#include <algorithm>

namespace gwatt::jetson {
namespace {

using RailLabels = std::vector<std::string_view>;

bool is_one_of(std::string_view label, std::initializer_list<std::string_view> labels) {
  return std::ranges::find(labels, label) != labels.end();
}

const Rail* find_rail(const std::vector<Rail>& rails, RailField field, std::string_view text) {
  const auto found = std::ranges::find_if(rails, [&](const Rail& rail) {
    return rail[field].text() != nullptr && *rail[field].text() == text;
  });
  return found != rails.end() ? &*found : nullptr;
}

const Rail* gpu_rail(const std::vector<Rail>& rails) {
  for (const std::string_view scope : {"gpu", "shared", "board"}) {
    if (const Rail* rail = find_rail(rails, RailField::scope, scope)) return rail;
  }
  return nullptr;
}

std::vector<const Rail*> parts_of_total(const std::vector<Rail>& rails) {
  if (const Rail* input = find_rail(rails, RailField::scope, "board")) return {input};
  // VIN_SYS_5V0 is not an input rail, despite its name. It includes AGX Orin's VDDQ_VDD2_1V8AO. The
  // list is never destroyed, since a meter's thread may use it while the program exits.
  static const auto& boards_without_input = *new std::vector<RailLabels>{
      {"VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0"},
      {"VDD_GPU", "VDD_CPU_SOC_MSS", "VIN_SYS_5V0"},
      {"GPU", "CPU", "SOC", "CV", "VDDRQ", "SYS5V"},
  };
  for (const RailLabels& labels : boards_without_input) {
    std::vector<const Rail*> parts;
    for (const std::string_view label : labels) {
      parts.push_back(find_rail(rails, RailField::name, label));
    }
    if (!contains(parts, nullptr)) return parts;
  }
  return {};
}

}  // namespace

std::string_view rail_scope(std::string_view label) {
  if (is_one_of(label, {"POM_5V_IN", "VDD_IN", "VIN"})) return "board";
  if (is_one_of(label, {"POM_5V_GPU", "VDD_SYS_GPU", "GPU", "VDD_GPU"})) return "gpu";
  if (is_one_of(label, {"POM_5V_CPU", "VDD_SYS_CPU", "CPU"})) return "cpu";
  // Any other rail with GPU in its name may feed more than the GPU, so it counts as shared.
  return label.find("GPU") != std::string_view::npos ? "shared" : "other";
}

bool needed_for_gpu(std::string_view label, const std::vector<Rail>& rails) {
  return gpu_rail(rails) == find_rail(rails, RailField::name, label);
}

bool needed_for_total(std::string_view label, const std::vector<Rail>& rails) {
  return contains(parts_of_total(rails), find_rail(rails, RailField::name, label));
}

void set_gpu_power(Gpu& gpu, const std::vector<Rail>& rails) {
  const Rail* const rail = gpu_rail(rails);
  if (rail == nullptr) return;
  gpu[GpuField::power] = (*rail)[RailField::power];
  gpu[GpuField::power_scope] = (*rail)[RailField::scope];
}

Value total_power(const std::vector<Rail>& rails) {
  const std::vector<const Rail*> parts = parts_of_total(rails);
  Value total = parts.empty() ? Value() : Value(0.0);
  for (const Rail* part : parts) total = sum(total, (*part)[RailField::power]);
  return total;
}

std::string sensor_name(std::string_view zone) {
  std::string name(zone);
  for (char& letter : name) {
    if (letter >= 'A' && letter <= 'Z') letter = static_cast<char>(letter - 'A' + 'a');
  }
  for (const std::string_view suffix : {"-thermal", "-therm", "_thermal", "_tegra", "-die"}) {
    if (name.ends_with(suffix)) name.erase(name.size() - suffix.size());
  }
  return name;
}

}  // namespace gwatt::jetson
