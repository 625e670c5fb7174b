#include "lib/sysinfo/doctor/doctor.hpp"

#include "lib/health/advice.hpp"
#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/json.hpp"
#include "lib/text/strings.hpp"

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
    {"gpu-health", gpu_health},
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

void append_new(std::string& all, const std::string& more, std::string_view separator) {
  if (!text::contains(all, more)) all.append(all.empty() ? "" : separator).append(more);
}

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

CheckContext::CheckContext(const sysinfo::MachineInfo& machine_info,
                           const sysinfo::PythonEnvironment& python_environment)
    : machine(machine_info), environment(python_environment) {
  std::ranges::copy_if(machine.every_gpu, back_inserter(nvidia_gpus), is_nvidia);
}

bool CheckContext::has_nvidia() const {
  const bool is_named = machine.settings.demo || !machine.settings.nvml.empty();
  // WSL shows no PCI device of NVIDIA's.
  return has_path("/usr/lib/wsl/lib/libcuda.so.1") || !machine.nvidia.cards.empty() ||
         machine.nvidia.has_module || !nvidia_gpus.empty() ||
         (is_named && machine.snapshot.nvml_failure);
}

bool CheckContext::is_jetson() const {
  return machine.snapshot.host[HostField::l4t_release].present() ||
         text::contains(machine.snapshot.host[HostField::board].text_or(""), "Jetson") ||
         machine.of_nvidia(GpuField::driver).text_or("") == "nvgpu";
}

bool CheckContext::has_amd() const {
  return std::ranges::any_of(
      machine.every_gpu, [](const Gpu& gpu) { return gpu[GpuField::vendor].text_or("") == "amd"; });
}

bool CheckContext::uses_rocm() const {
  return machine.toolkits.rocm.present() ||
         contains(environment.frameworks, sysinfo::FrameworkBackend::rocm,
                  &sysinfo::Framework::backend);
}

const Gpu* CheckContext::amd_card() const {
  const auto found = std::ranges::find_if(machine.every_gpu, [](const Gpu& gpu) {
    return gpu[GpuField::vendor].text_or("") == "amd" &&
           gpu[GpuField::mem_scope].text_or("") == "gpu" &&
           gpu[GpuField::mem_total].number() >= 8000.0;
  });
  return found != machine.every_gpu.end() ? &*found : nullptr;
}

// The version of the library that programs load is preferred, since it may be a newer one for
// forward compatibility.
std::string CheckContext::driver_cuda() const {
  if (cuda && cuda_status_is(sysinfo::CudaStatus::success) && !cuda->version.empty())
    return cuda->version;
  Value version = machine.of_nvidia(GpuField::cuda_version);
  fill_if_absent(version, machine.toolkits.jetpack_cuda);
  if (version.present() || is_jetson()) return version.text_or("");
  const int driver = sysinfo::major_and_minor(machine.driver_version().text_or("")).first;
  for (const auto& [min, supported] : {std::pair{580, "13"},
                                       {525, "12"},
                                       {450, "11"},
                                       {440, "10.2"},
                                       {418, "10.1"},
                                       {410, "10.0"}}) {
    if (driver >= min) return supported;
  }
  return "";
}

std::string_view name_of(CheckStatus status) {
  return std::array{"skip", "ok", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

CheckVerdict merge_verdicts(const std::vector<CheckVerdict>& verdicts, CheckVerdict otherwise) {
  if (verdicts.empty()) return otherwise;
  CheckVerdict all{std::ranges::max(verdicts, {}, &CheckVerdict::status).status, ""};
  for (const CheckVerdict& one : verdicts) {
    if (one.status < std::min(all.status, CheckStatus::warn)) continue;
    append_new(all.cause, one.cause, " ");
    append_new(all.evidence, one.evidence, " ");
    append_new(all.fix, one.fix, "\n");
  }
  return all;
}

Query doctor_query() {
  using enum GpuField;
  Query query;
  query.host_fields = {HostField::cpu_power, HostField::board_power};
  query.gpu_fields = {gpu_util,      mem_used,         temp,      power,
                      throttle,      GpuField::health, gpu_clock, gpu_clock_floor,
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
    verdict.fix = health::for_this_user(verdict.fix);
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
    results.back().verdict.fix = health::for_this_user(results.back().verdict.fix);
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
