#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "bindings.hpp"

namespace gwatt::python {
namespace {

class Lease {
 public:
  Lease(const std::optional<std::string>& gpus, bool overrides) {
    gwatt_error error;
    lease_.reset(without_gil(
        [&] { return gwatt_lease_open(gpus ? gpus->c_str() : nullptr, nullptr, &error); }));
    if (!lease_) raise(error);
    gwatt_lease_override(lease_.get(), overrides);
  }

  void set(double gpu_clock, double mem_clock, double power_limit) {
    const gwatt_settings wanted{gpu_clock, mem_clock, power_limit, {}};
    gwatt_error error;
    if (!without_gil([&] { return gwatt_lease_set(lease_.get(), &wanted, &error); })) raise(error);
  }

  void release() {
    gwatt_error error;
    if (!without_gil([&] { return gwatt_lease_release(lease_.get(), &error); })) raise(error);
  }

  nb::tuple held() {
    const gwatt_settings now = without_gil([&] { return gwatt_lease_held(lease_.get()); });
    return nb::make_tuple(now.gpu_clock, now.mem_clock, now.power_limit);
  }

  nb::object notices() {
    return take_text(without_gil([&] { return gwatt_lease_notices(lease_.get()); }));
  }

 private:
  std::unique_ptr<gwatt_lease, void (*)(gwatt_lease*)> lease_{nullptr, gwatt_lease_free};
};

nb::object clocks_json(const std::optional<std::string>& gpus) {
  gwatt_error error;
  gwatt_text* const json =
      without_gil([&] { return gwatt_clocks_json(gpus ? gpus->c_str() : nullptr, &error); });
  if (json == nullptr) raise(error);
  return take_text(json);
}

}  // namespace

void bind_lease(nb::module_& module) {
  nb::class_<Lease>(module, "Lease")
      .def(nb::init<std::optional<std::string>, bool>(), nb::arg("gpus").none(),
           nb::arg("override"))
      .def("set", &Lease::set)
      .def("release", &Lease::release)
      .def("held", &Lease::held)
      .def("notices", &Lease::notices);
  module.def("clocks_json", clocks_json, nb::arg("gpus").none());
}

}  // namespace gwatt::python
