#include "model/snapshot.hpp"

namespace gwatt {
namespace {

Reason reason_for(GpuState state) {
  if (state == GpuState::asleep) return Reason::asleep;
  return state == GpuState::stalled ? Reason::stalled : Reason::lost;
}

}  // namespace

FieldSet<GpuField> identity_fields() {
  using enum GpuField;
  return {gpu, name, uuid, pci_address, driver, cuda_version, compute_capability};
}

int Gpu::index() const { return static_cast<int>((*this)[GpuField::gpu].number().value_or(0)); }

void Gpu::set_state(GpuState state) {
  if (state == GpuState::ok) {
    (*this)[GpuField::state] = std::string("ok");
    return;
  }
  const Reason reason = reason_for(state);
  const FieldSet<GpuField> kept = identity_fields();
  for (const GpuField field : all_fields<GpuField>()) {
    if (!kept.has(field) || !(*this)[field].present()) (*this)[field] = reason;
  }
  (*this)[GpuField::state] = std::string(name_of(reason));
  processes = {{}, reason};
  mig = {{}, reason};
}

}  // namespace gwatt
