#include "features/info/field_list.hpp"

#include "lib/model/fields.hpp"
#include "lib/model/throttle.hpp"
#include "lib/text/unicode.hpp"

namespace gwatt::app {
namespace {

struct Section {
  std::string_view title;
  std::vector<FieldInfo> rows;
  bool has_units = true;
};

template <class Field>
Section section_of(std::string_view title) {
  return {title, {FieldTable<Field>::rows.begin(), FieldTable<Field>::rows.end()}};
}

std::vector<Section> sections() {
  Section causes{"Causes in throttle", {}, false};
  for (const ThrottleCause& cause : throttle_causes) {
    causes.rows.push_back({cause.name, "", FieldKind::text, cause.help});
  }
  Section reasons{"Reasons in missing", {}, false};
  for (const ReasonInfo& reason : reason_table) {
    reasons.rows.push_back({reason.name, "", FieldKind::text, reason.help});
  }
  return {{"Sample", {time_info, hostname_info}},
          section_of<GpuField>("GPU"),
          section_of<HostField>("Host"),
          section_of<ProcessField>("Process (in gwatt top --json)"),
          section_of<MigField>("MIG instance (in gwatt top --json)"),
          section_of<RailField>("Power rail (in gwatt top --json)"),
          section_of<SensorField>("Temperature sensor (in gwatt top --json)"),
          section_of<EventField>("Event (in gwatt top --json)"),
          causes,
          reasons};
}

std::string padded(std::string_view text, std::size_t columns) {
  return std::string(text) + std::string(columns - text::width(text), ' ');
}

}  // namespace

std::string render_field_list(const Display& display) {
  constexpr std::size_t name_width = 20;
  constexpr std::size_t unit_width = 7;
  constexpr std::size_t indent = name_width + unit_width;
  std::string page;
  for (const Section& section : sections()) {
    page += (page.empty() ? "" : "\n") + Line(section.title, Tone::strong).render(display);
    for (const FieldInfo& field : section.rows) {
      Line start(padded(field.name, name_width), Tone::accent);
      start.add(padded(field.unit == "°C" ? display.pick("°C", "C") : field.unit, unit_width));
      page +=
          render(hanging(start, indent, wrap(field.help, display.columns - indent, 20)), display);
    }
  }
  return page;
}

std::string field_reference_markdown() {
  std::string page =
      "# Fields\n\nA field has one name in every format. `gwatt fields --markdown` writes this "
      "page.\n";
  for (const Section& section : sections()) {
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

}  // namespace gwatt::app
