#include <cstring>

#include "bindings.hpp"

namespace gwatt::python {

nb::object decoded(const char* bytes, std::size_t size) {
  PyObject* const text =
      PyUnicode_DecodeUTF8(bytes, static_cast<Py_ssize_t>(size), "surrogateescape");
  if (text == nullptr) throw nb::python_error();
  return nb::steal(text);
}

nb::object take_text(gwatt_text* text) {
  if (text == nullptr) throw std::bad_alloc();
  const std::unique_ptr<gwatt_text, void (*)(gwatt_text*)> owner(text, gwatt_text_free);
  return decoded(gwatt_text_data(text), gwatt_text_size(text));
}

void set_error(const gwatt_error& error) {
  try {
    const nb::object types = nb::module_::import_("gwatt.errors").attr("_BY_FAILURE");
    const nb::object type = types[nb::int_(static_cast<int>(error.failure))];
    PyErr_SetObject(type.ptr(), decoded(error.message, std::strlen(error.message)).ptr());
  } catch (nb::python_error& other) {
    other.restore();
  }
}

}  // namespace gwatt::python

NB_MODULE(_native, module) {
  using namespace gwatt::python;
  nb::set_leak_warnings(false);  // The library never prints.
  module.def("version", gwatt_version);
  bind_metrics(module);
  bind_timer(module);
  bind_monitor(module);
  bind_meter(module);
  bind_lease(module);
  bind_sysinfo(module);
}
