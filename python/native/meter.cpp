#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace gwatt::python {
namespace {

class Meter {
 public:
  explicit Meter(const std::optional<std::string>& gpus) {
    gwatt_error error;
    meter_.reset(
        without_gil([&] { return gwatt_meter_open(gpus ? gpus->c_str() : nullptr, &error); }));
    if (!meter_) raise(error);
  }

  [[nodiscard]] gwatt_meter* get() const { return meter_.get(); }

 private:
  std::unique_ptr<gwatt_meter, void (*)(gwatt_meter*)> meter_{nullptr, gwatt_meter_close};
};

class Window {
 public:
  Window(const Meter* meter, const std::optional<nb::bytes>& name) {
    gwatt_error error;
    const char* const text = name ? name->c_str() : nullptr;
    window_.reset(meter != nullptr
                      ? without_gil([&] { return gwatt_window_begin(meter->get(), text, &error); })
                      : gwatt_window_begin(nullptr, text, &error));
    if (!window_) raise(error);
  }

  void end() { gwatt_window_end(window_.get()); }

  /// Returns the measurement as JSON.
  std::string read() {
    gwatt_error error;
    const std::unique_ptr<gwatt_measurement, void (*)(gwatt_measurement*)> measurement(
        without_gil([&] { return gwatt_window_read(window_.get(), &error); }),
        gwatt_measurement_free);
    if (!measurement) raise(error);
    return gwatt_measurement_json(measurement.get());
  }

 private:
  std::unique_ptr<gwatt_window, void (*)(gwatt_window*)> window_{nullptr, gwatt_window_free};
};

}  // namespace

void bind_meter(nb::module_& module) {
  nb::class_<Meter>(module, "Meter")
      .def(nb::init<std::optional<std::string>>(), nb::arg("gpus").none())
      .def("notices", [](const Meter& meter) { return gwatt_meter_notices(meter.get()); });
  nb::class_<Window>(module, "Window")
      .def(nb::init<const Meter*, std::optional<nb::bytes>>(), nb::arg("meter").none(),
           nb::arg("name").none())
      .def("end", &Window::end)
      .def("read", &Window::read);
}

}  // namespace gwatt::python
