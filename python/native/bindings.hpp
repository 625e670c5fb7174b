// The declarations that the parts of the module gwatt._native share. The module calls only gwatt.h,
// and always holds the GIL while it updates a metric.
#pragma once

#include <nanobind/nanobind.h>
#include <unistd.h>

#include <memory>

#include "gwatt/gwatt.h"

namespace gwatt::python {

namespace nb = nanobind;

void bind_metrics(nb::module_& module);
void bind_timer(nb::module_& module);
void bind_monitor(nb::module_& module);
void bind_meter(nb::module_& module);
void bind_sysinfo(nb::module_& module);
void bind_lease(nb::module_& module);

/// Sets the Python exception for a failure.
void set_error(const gwatt_error& error);

[[noreturn]] inline void raise(const gwatt_error& error) {
  set_error(error);
  throw nb::python_error();
}

/// Makes a call of Python's C API that may wait for the GIL. At exit, Python before 3.14 ends a
/// daemon thread there by unwinding it, which would abort the program. The thread is parked here
/// instead.
template <class Function>
auto may_wait_for_gil(const Function& function) {
  struct StopIfUnwound {
    bool returned = false;
    ~StopIfUnwound() {
      while (!returned) pause();
    }
  } guard;
  const auto result = function();
  guard.returned = true;
  return result;
}

/// Runs a function that may block, with the GIL released. REQUIRES: `function` does not throw.
template <class Function>
auto without_gil(const Function& function) {
  PyThreadState* const thread = PyEval_SaveThread();
  const auto result = function();
  return may_wait_for_gil([&] {
    PyEval_RestoreThread(thread);
    return result;
  });
}

template <class... Objects>
nb::object call_python(nb::handle function, const Objects&... arguments) {
  PyObject* const result = may_wait_for_gil(
      [&] { return PyObject_CallFunctionObjArgs(function.ptr(), arguments.ptr()..., nullptr); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Decodes UTF-8. Invalid bytes become surrogate escapes, as in a file name.
nb::object decoded(const char* bytes, std::size_t size);

/// Decodes the text, and frees it.
nb::object take_text(gwatt_text* text);

/// Returns null for an object that is not a counter's cell.
gwatt_cell* counter_cell_of(nb::handle object);

// The hot methods use Python's own calling convention, which costs half of nanobind's. They throw
// nothing, and return null with an exception set.

/// Returns null, with an exception set, if a subclass has not called __init__.
template <class Native>
Native* native_of(PyObject* self) {
  if (nb::inst_ready(self)) return nb::inst_ptr<Native>(self);
  PyErr_Format(PyExc_TypeError, "this %s was never initialised", Py_TYPE(self)->tp_name);
  return nullptr;
}

template <auto Function>
void add_method(nb::handle type, const char* name, int flags, const char* doc = nullptr) {
  // NOLINTNEXTLINE(bugprone-casting-through-void): the flags tell Python the real type.
  const auto function = reinterpret_cast<PyCFunction>(reinterpret_cast<void*>(Function));
  static PyMethodDef definition{name, function, flags, doc};
  PyObject* const method =
      PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(type.ptr()), &definition);
  if (method == nullptr) throw nb::python_error();
  type.attr(name) = nb::steal(method);
}

}  // namespace gwatt::python
