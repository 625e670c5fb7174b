#include "lib/sysinfo/doctor/doctor.hpp"

#include <algorithm>
#include <variant>

#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/json.hpp"

namespace gwatt::doctor {
namespace {

using OfMachine = Verdict (*)(const Patient&);
using OfSnapshot = Verdict (*)(const Snapshot&);

struct Check {
  std::string_view id;
  std::variant<OfMachine, OfSnapshot> run;
  /// It only says that something is wrong, which is no news once a cause is known.
  bool is_symptom = false;
};

// From the hardware up, so that the first failure is the one to mend first.
constexpr auto checks = std::to_array<Check>({
    {"gpu-hardware", gpu_hardware},
    {"nvidia-module", nvidia_module},
    {"container-gpu", container_gpu},
    {"container-devices", container_devices},
    {"driver-libraries", driver_libraries},
    {"gpu-state", gpu_state},
    {"nvidia-uvm", nvidia_uvm},
    {"fabric-manager", fabric_manager},
    {"driver-start", driver_start, true},
    {"rocm-permissions", rocm_permissions},
    {"cuda-visible-devices", cuda_visible_devices},
    {"python", python_environment},
    {"onnxruntime-conflict", onnxruntime_conflict},
    {"framework-build", framework_build},
    {"driver-version", driver_version},
    {"gpu-architecture", gpu_architecture},
    {"cuda-libraries", cuda_libraries},
    {"framework-import", framework_import},
    {"framework-devices", framework_devices, true},
    {"ecc-errors", ecc_errors},
    {"pcie-link", pcie_link},
    {"clock-lock", clock_lock},
    {"shared-memory", shared_memory},
    {"cpu-quota", cpu_quota},
    {"sensor-permissions", sensor_permissions},
});

// A copied tree's code is never run. Nor does the real driver know of simulated GPUs.
std::optional<sysinfo::CudaStart> try_cuda(const Patient& patient, os::Duration timeout) {
  const sysinfo::Machine& machine = patient.machine;
  const auto& libcuda = machine.nvidia.libcuda;
  if (!patient.has_nvidia() || !libcuda) return std::nullopt;
  if (!machine.root.is_real() && !libcuda->is_users_own) return std::nullopt;
  return sysinfo::start_cuda(*libcuda, timeout);
}

}  // namespace

Query doctor_query() {
  using enum GpuField;
  Query query;
  query.host_fields = {HostField::cpu_power, HostField::board_power};
  query.gpu_fields = {gpu_util,      mem_used,        temp,      power,
                      throttle,      ecc_uncorrected, gpu_clock, gpu_clock_floor,
                      gpu_clock_cap, mem_clock};
  query.process_fields = {ProcessField::pid};
  query.rails = true;
  return query;
}

std::vector<Result> examine(const sysinfo::Machine& machine,
                            const sysinfo::Environment& environment, os::Duration timeout) {
  Patient patient(machine, environment);
  patient.cuda = try_cuda(patient, timeout);
  std::vector<Result> results;
  for (const auto& [id, run, is_symptom] : checks) {
    const OfMachine* const of_machine = std::get_if<OfMachine>(&run);
    Verdict verdict = of_machine != nullptr ? (*of_machine)(patient)
                                            : std::get<OfSnapshot>(run)(machine.snapshot);
    const auto cause = std::ranges::find(results, Status::fail,
                                         [](const Result& one) { return one.verdict.status; });
    if (is_symptom && verdict.status == Status::fail && cause != results.end()) {
      verdict = skip(verdict.cause + " Mend " + std::string(cause->id) + " first.");
    }
    results.push_back({id, std::move(verdict)});
  }
  return results;
}

std::vector<Result> examine(const Snapshot& logged) {
  std::vector<Result> results;
  for (const Check& check : checks) {
    const OfSnapshot* const of_snapshot = std::get_if<OfSnapshot>(&check.run);
    results.push_back({check.id, of_snapshot != nullptr ? (*of_snapshot)(logged)
                                                        : skip("A file does not tell.")});
  }
  return results;
}

std::string results_json(const std::vector<Result>& results, bool simulated) {
  JsonObject all;
  all.add_json("checks", json_array(results, [](const Result& result) {
                 const auto& [status, cause, evidence, fix] = result.verdict;
                 JsonObject object;
                 object.add_json("id", json_string(result.id));
                 object.add_json("status", json_string(name_of(status)));
                 object.add_json("message",
                                 json_string(evidence.empty() ? cause : cause + " " + evidence));
                 object.add_json("fix", fix.empty() ? "null" : json_string(fix));
                 return object.finish();
               }));
  all.add_bool("simulated", simulated);
  return all.finish();
}

}  // namespace gwatt::doctor
