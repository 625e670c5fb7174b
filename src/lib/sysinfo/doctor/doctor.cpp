#include "lib/sysinfo/doctor/doctor.hpp"

#include <algorithm>
#include <variant>

#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/json.hpp"

namespace gwatt::doctor {
namespace {

using MachineCheck = CheckVerdict (*)(const CheckContext&);
using SnapshotCheck = CheckVerdict (*)(const Snapshot&);

struct CheckInfo {
  std::string_view id;
  std::variant<MachineCheck, SnapshotCheck> run;
  /// True if a failure only shows that something is wrong. It is skipped once an earlier check has
  /// found a cause.
  bool is_symptom = false;
};

// The checks go from the hardware up, so that the first failure is the one to fix first.
constexpr auto checks = std::to_array<CheckInfo>({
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

// CUDA is not started from a copied tree, whose code is never run, or for simulated GPUs, which the
// real driver does not know.
std::optional<sysinfo::CudaStart> try_cuda(const CheckContext& context, os::Duration timeout) {
  const sysinfo::MachineInfo& machine = context.machine;
  const auto& libcuda = machine.nvidia.libcuda;
  if (!context.has_nvidia() || !libcuda) return std::nullopt;
  if (!machine.root.is_real() && !libcuda->is_on_ld_library_path) return std::nullopt;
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

std::vector<CheckResult> run_checks(const sysinfo::MachineInfo& machine,
                                    const sysinfo::PythonEnvironment& environment,
                                    os::Duration timeout) {
  CheckContext context(machine, environment);
  context.cuda = try_cuda(context, timeout);
  std::vector<CheckResult> results;
  for (const auto& [id, run, is_symptom] : checks) {
    const MachineCheck* const of_machine = std::get_if<MachineCheck>(&run);
    CheckVerdict verdict = of_machine != nullptr ? (*of_machine)(context)
                                                 : std::get<SnapshotCheck>(run)(machine.snapshot);
    const auto cause = std::ranges::find(results, CheckStatus::fail,
                                         [](const CheckResult& one) { return one.verdict.status; });
    if (is_symptom && verdict.status == CheckStatus::fail && cause != results.end()) {
      verdict = skip(verdict.cause + " Mend " + std::string(cause->id) + " first.");
    }
    results.push_back({id, std::move(verdict)});
  }
  return results;
}

std::vector<CheckResult> run_checks(const Snapshot& logged) {
  std::vector<CheckResult> results;
  for (const CheckInfo& check : checks) {
    const SnapshotCheck* const of_snapshot = std::get_if<SnapshotCheck>(&check.run);
    results.push_back({check.id, of_snapshot != nullptr ? (*of_snapshot)(logged)
                                                        : skip("A file does not tell.")});
  }
  return results;
}

std::string results_json(const std::vector<CheckResult>& results, bool simulated) {
  JsonObject all;
  all.add_json("checks", json_array(results, [](const CheckResult& result) {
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
