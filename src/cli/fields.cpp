#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "views/field_list.hpp"
#include "views/python_stub.hpp"

namespace gwatt::cli {

void run_fields(const SourceOptions& /*source*/, const FieldsOptions& options) {
  if (options.python_stub) return print(views::python_stub());
  print(options.markdown ? views::field_reference_markdown() : render_field_list(detect_display()));
}

}  // namespace gwatt::cli
