#include "cli/options.hpp"
#include "features/info/field_list.hpp"
#include "render/console.hpp"

namespace gwatt::app {
namespace {

struct FieldsOptions {
  bool markdown = false;
  bool python_stub = false;
};

void run_fields(const SourceOptions& /*source*/, const FieldsOptions& options) {
  if (options.python_stub) return print(python_stub());
  print(options.markdown ? field_reference_markdown() : render_field_list(detect_display()));
}

}  // namespace

Command fields_command() {
  const auto to = std::make_shared<FieldsOptions>();
  return {"fields",
          "",
          "Every field's name, unit and meaning",
          "They are the same in every format and language.",
          {{"--markdown", "", &to->markdown, "As a Markdown page"},
           {"--python-stub", "", &to->python_stub, ""}},
          {"gwatt fields | grep power"},
          bind_options(run_fields, to),
          false};
}

}  // namespace gwatt::app
