#include "features/info/field_list.hpp"

#include "lib/model/fields.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

struct FieldSection {
  std::string_view title;
  std::vector<FieldInfo> rows;
  bool has_units = true;
};

template <class Field>
FieldSection section_of(std::string_view title) {
  return {title, {FieldTable<Field>::rows.begin(), FieldTable<Field>::rows.end()}};
}

FieldSection glossary(std::string_view title, const auto& terms) {
  const auto row = [](const auto& one) {
    return FieldInfo{one.name, "", FieldKind::text, one.help};
  };
  return {title, mapped(terms, row), false};
}

std::vector<FieldSection> sections() {
  return {{"Sample", {time_info, hostname_info}},
          section_of<GpuField>("GPU"),
          section_of<HostField>("Host"),
          section_of<ProcessField>("Process (in gwatt top --json)"),
          section_of<MigField>("MIG instance (in gwatt top --json)"),
          section_of<AllocationField>("Allocation (in gwatt top --json)"),
          section_of<RailField>("Power rail (in gwatt top --json; rail.NAME.FIELD in gwatt stat)"),
          section_of<SensorField>(
              "Temperature sensor (in gwatt top --json; sensor.NAME in gwatt stat)"),
          section_of<CoreField>("CPU core (in gwatt top --json; core.NUMBER.FIELD in gwatt stat)"),
          section_of<EngineField>("Engine (in gwatt top --json; engine.NAME.FIELD in gwatt stat)"),
          section_of<EventField>("Event (in gwatt top --json)"),
          glossary("Causes in throttle", throttle_causes),
          glossary("Reasons in missing", reason_table)};
}

std::string padded(std::string_view text, std::size_t columns) {
  return std::string(text) + std::string(columns - std::min(columns, text::width(text)), ' ');
}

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

std::string render_field_list(const Display& display) {
  std::size_t name_width = 0;
  for (const FieldSection& section : sections()) {
    for (const FieldInfo& field : section.rows)
      name_width = std::max(name_width, field.name.size() + 2);
  }
  const std::size_t unit_width = 7, indent = name_width + unit_width;
  std::string page;
  for (const FieldSection& section : sections()) {
    page += (page.empty() ? "" : "\n") + Line(section.title, Tone::strong).render(display);
    for (const FieldInfo& field : section.rows) {
      Line start(padded(field.name, name_width), Tone::accent);
      start.add(padded(field.unit == "°C" ? display.pick("°C", "C") : field.unit, unit_width));
      page += render(wrapped_lines(field.help, Tone::plain, display, 20, indent, start), display);
    }
  }
  return page;
}

std::string field_reference_markdown() {
  std::string page =
      "# Fields\n\nA field has one name in every format. `gwatt fields --markdown` writes this "
      "page.\n";
  for (const FieldSection& section : sections()) {
    page.append("\n## ").append(section.title).append("\n\n");
    page += section.has_units ? "| Name | Unit | Meaning |\n|---|---|---|\n"
                              : "| Name | Meaning |\n|---|---|\n";
    for (const FieldInfo& field : section.rows) {
      page.append("| `").append(field.name).append("` | ");
      if (section.has_units) page.append(field.unit).append(" | ");
      page.append(field.help).append(field.kind == FieldKind::counter ? " (counter) |\n" : " |\n");
    }
  }
  return page;
}

std::string python_stub() {
  return "# `gwatt fields --python-stub` writes this file.\n" + class_of<HostField>("Host") +
         class_of<GpuField>("Gpu") + class_of<MigField>("Mig") + class_of<ProcessField>("Process") +
         class_of<RailField>("Rail") + class_of<SensorField>("Sensor") +
         class_of<CoreField>("Core") + class_of<EngineField>("Engine") +
         class_of<EventField>("Event");
}

}  // namespace gwatt::app
