#include <vector>

#include "bindings.hpp"

namespace gwatt::python {
namespace {

template <class Call>
nb::object json_from(const Call& call) {
  gwatt_error error;
  gwatt_text* const json = without_gil([&] { return call(&error); });
  if (json == nullptr) raise(error);
  return take_text(json);
}

nb::object engines_json(nb::handle python, const nb::list& search_path, double import_seconds) {
  const char* const program = python.is_none() ? nullptr : nb::cast<nb::bytes>(python).c_str();
  std::vector<const char*> entries;
  for (const nb::handle entry : search_path) entries.push_back(nb::cast<nb::bytes>(entry).c_str());
  entries.push_back(nullptr);
  return json_from([&](gwatt_error* error) {
    return gwatt_engines_json(program, entries.data(), import_seconds, error);
  });
}

}  // namespace

void bind_sysinfo(nb::module_& module) {
  module.def("cpu_json", [] { return json_from(gwatt_cpu_json); });
  module.def("engines_json", engines_json, nb::arg().none(), nb::arg(), nb::arg());
}

}  // namespace gwatt::python
