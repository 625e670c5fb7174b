#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <cstring>

#include "bindings.hpp"

namespace gwatt::python {
namespace {

class Monitor {
 public:
  explicit Monitor(const std::optional<std::string>& gpus) {
    gwatt_error error;
    monitor_.reset(gwatt_monitor_open(gpus ? gpus->c_str() : nullptr, &error));
    if (!monitor_) raise(error);
  }

  /// Returns the snapshot as JSON, and its notices.
  nb::tuple read() {
    gwatt_error error;
    const std::unique_ptr<gwatt_snapshot, void (*)(gwatt_snapshot*)> snapshot(
        without_gil([&] { return gwatt_monitor_snapshot(monitor_.get(), &error); }),
        gwatt_snapshot_free);
    if (!snapshot) raise(error);
    nb::list notices;
    while (const char* const notice = gwatt_snapshot_notice(snapshot.get(), notices.size())) {
      notices.append(decoded(notice, std::strlen(notice)));
    }
    return nb::make_tuple(gwatt_snapshot_json(snapshot.get()), notices);
  }

 private:
  std::unique_ptr<gwatt_monitor, void (*)(gwatt_monitor*)> monitor_{nullptr, gwatt_monitor_close};
};

}  // namespace

void bind_monitor(nb::module_& module) {
  nb::class_<Monitor>(module, "Monitor")
      .def(nb::init<std::optional<std::string>>(), nb::arg("gpus").none())
      .def("read", &Monitor::read);
}

}  // namespace gwatt::python
