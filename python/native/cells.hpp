// The Python objects for cells. A cell is one series of a metric.
#pragma once

#include <unordered_set>

#include "bindings.hpp"

namespace gwatt::python {

/// The definition that a metric was made from. The metric's Python objects and their cells all
/// share one Origin, so its destruction shows that the program has released the metric.
struct Origin {
  nb::tuple definition;
  /// As in TensorFlow, a metric that is made again after its release reads as new.
  bool is_made_again = false;
  std::unordered_set<gwatt_cell*> restarted;
};

struct Cell {
  gwatt_cell* cell;
  std::shared_ptr<Origin> origin;
  nb::tuple labels;
};

void bind_cells(nb::module_& module);

/// Returns an object of the cell class for this kind of metric.
nb::object wrap_cell(gwatt_metric_kind kind, Cell cell);

/// Gets the bytes of a str or bytes object, which stay valid as long as `object` and `holder` do.
/// Returns false, with an exception set, for any other type.
bool read_text(PyObject* object, const char* role, gwatt_bytes& bytes, nb::object& holder);

}  // namespace gwatt::python
