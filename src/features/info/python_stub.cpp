#include "features/info/field_list.hpp"

#include "lib/model/fields.hpp"

namespace gwatt::app {
namespace {

std::string_view type_of(FieldKind kind) {
  switch (kind) {
    case FieldKind::id: return "int";
    case FieldKind::text: return "str";
    case FieldKind::causes: return "list[str]";
    default: return "float";
  }
}

template <class Field>
std::string class_of(std::string_view name) {
  std::string text = "\nclass " + std::string(name) + "Fields:\n";
  for (const FieldInfo& field : FieldTable<Field>::rows) {
    text.append("    ").append(field.name).append(": ").append(type_of(field.kind));
    text.append(" | None").append(field.unit.empty() ? "" : "  # ").append(field.unit) += '\n';
  }
  return text;
}

}  // namespace

std::string python_stub() {
  return "# `gwatt fields --python-stub` writes this file.\n" + class_of<HostField>("Host") +
         class_of<GpuField>("Gpu") + class_of<MigField>("Mig") + class_of<ProcessField>("Process") +
         class_of<RailField>("Rail") + class_of<SensorField>("Sensor") +
         class_of<EventField>("Event");
}

}  // namespace gwatt::app
