#include <algorithm>
#include <optional>
#include <vector>

#include "bindings.hpp"

namespace gwatt::python {
namespace {

nb::handle enter_section;

// The asyncio task or thread that is running, by its context if it has one.
const void* current_owner() {
  const PyThreadState* const thread = PyThreadState_Get();
  return thread->context != nullptr ? static_cast<const void*>(thread->context) : thread;
}

// One use of a timer, from __enter__ to __exit__.
struct Span {
  const void* owner = nullptr;
  std::optional<std::int64_t> start;  ///< This is absent if the span is not counted.
  nb::object section;                 ///< This is the result of gwatt._sections.enter.
};

class Timer {
 public:
  Timer(nb::object counter, nb::object section_name, nb::handle avoid_repeats)
      : cell(std::move(counter)), name(std::move(section_name)) {
    if (counter_cell_of(cell) == nullptr && !nb::hasattr(cell, "increase_by")) {
      throw nb::type_error("MonitoredTimer takes a counter's cell, as from counter.get_cell()");
    }
    avoids_repeats_ = static_cast<bool>(nb::bool_(avoid_repeats));
  }

  void enter() {
    Span span;
    if (!name.is_none() && static_cast<bool>(nb::bool_(name))) {
      span.section = call_python(enter_section, name, nb::bool_(avoids_repeats_));
    }
    span.owner = current_owner();
    if (!span.section.is_valid() || !span.section.is_none()) span.start = gwatt_timer_start();
    if (newest_) older_.push_back(std::move(*newest_));
    newest_ = std::move(span);
  }

  void exit() {
    const Span span = take_span();
    if (!span.start) return;
    const std::int64_t elapsed = gwatt_timer_elapsed(*span.start);
    if (span.section.is_valid()) span.section.attr("clear")();
    if (gwatt_cell* const counter = counter_cell_of(cell)) {
      gwatt_counter_increase(counter, elapsed);
    } else {
      call_python(nb::getattr(cell, "increase_by"), nb::int_(elapsed));
    }
  }

  nb::object cell;
  nb::object name;

 private:
  // One timer may be entered again, by any thread or task, before it is left.
  Span take_span() {
    if (!newest_) return {};
    Span span = std::move(*newest_);
    newest_.reset();
    if (older_.empty()) return span;
    const void* const owner = current_owner();
    const auto own = std::find_if(older_.rbegin(), older_.rend(),
                                  [&](const Span& other) { return other.owner == owner; });
    if (span.owner != owner && own != older_.rend()) {
      std::rotate(own.base() - 1, own.base(), older_.end());
      std::swap(span, older_.back());
    }
    newest_ = std::move(older_.back());
    older_.pop_back();
    return span;
  }

  bool avoids_repeats_;
  std::optional<Span> newest_;  ///< Apart from the rest, so that the usual timer allocates nothing.
  std::vector<Span> older_;
};

template <void (Timer::*Step)()>
bool run(PyObject* self) {
  auto* const timer = native_of<Timer>(self);
  try {
    if (timer != nullptr) (timer->*Step)();
    return timer != nullptr;
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::exception&) {
    PyErr_NoMemory();
  }
  return false;
}

PyObject* enter(PyObject* self, PyObject* /*unused*/) {
  return run<&Timer::enter>(self) ? Py_NewRef(self) : nullptr;
}

PyObject* leave(PyObject* self, PyObject* const* /*exception*/, Py_ssize_t /*count*/) {
  return run<&Timer::exit>(self) ? Py_NewRef(Py_None) : nullptr;
}

}  // namespace

void bind_timer(nb::module_& module) {
  enter_section = nb::object(nb::module_::import_("gwatt._sections").attr("enter")).release();
  nb::class_<Timer> type(
      module, "MonitoredTimer", nb::pooled(),
      "A context manager that adds its block's microseconds to a counter's cell.\n\n"
      "While the block runs, its section's name is in MonitoredTimerSections. With\n"
      "avoid_repetitive_counting, a block within a section of its name adds nothing.");
  add_method<enter>(type, "__enter__", METH_NOARGS);
  add_method<leave>(type, "__exit__", METH_FASTCALL);
  type.def(nb::init<nb::object, nb::object, nb::handle>(), nb::arg("cell"),
           nb::arg("monitored_section_name") = nb::none(),
           nb::arg("avoid_repetitive_counting").none() = false)
      .def_rw("cell", &Timer::cell)
      .def_rw("monitored_section_name", &Timer::name, nb::for_setter(nb::arg().none()));
}

}  // namespace gwatt::python
