#include "sysinfo/doctor/doctor.hpp"

#include <algorithm>
#include <variant>

#include "os/environment.hpp"
#include "sysinfo/doctor/checks.hpp"
#include "text/json.hpp"
#include "text/strings.hpp"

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

void append_new(std::string& all, const std::string& more, std::string_view separator) {
  if (!text::contains(all, more)) all.append(all.empty() ? "" : separator).append(more);
}

}  // namespace

std::string_view name_of(Status status) {
  return std::array{"skip", "ok", "warn", "fail"}.at(static_cast<std::size_t>(status));
}

bool Patient::has_nvidia() const {
  const bool is_named = machine.settings.demo || !machine.settings.nvml.empty();
  // WSL shows no PCI device of NVIDIA's.
  return shows("/usr/lib/wsl/lib/libcuda.so.1") || !machine.nvidia.cards.empty() ||
         machine.nvidia.has_module || !nvidia_gpus().empty() ||
         (is_named && machine.snapshot.nvml_failure);
}

bool Patient::is_jetson() const {
  return machine.snapshot.host[HostField::l4t_release].present() ||
         text::contains(machine.snapshot.host[HostField::board].text_or(""), "Jetson") ||
         machine.of_nvidia(GpuField::driver).text_or("") == "nvgpu";
}

bool Patient::is_in_job() const { return os::variable("SLURM_JOB_ID").has_value(); }

bool Patient::has_amd() const {
  return std::ranges::any_of(
      machine.every_gpu, [](const Gpu& gpu) { return gpu[GpuField::vendor].text_or("") == "amd"; });
}

bool Patient::uses_rocm() const {
  using sysinfo::Framework;
  return machine.toolkits.rocm.present() ||
         std::ranges::count(environment.frameworks, Framework::Backend::rocm, &Framework::backend) >
             0;
}

const Gpu* Patient::amd_card() const {
  const auto found = std::ranges::find_if(machine.every_gpu, [](const Gpu& gpu) {
    return gpu[GpuField::vendor].text_or("") == "amd" &&
           gpu[GpuField::mem_scope].text_or("") == "gpu" &&
           gpu[GpuField::mem_total].number() >= 8000.0;
  });
  return found != machine.every_gpu.end() ? &*found : nullptr;
}

std::vector<Gpu> Patient::nvidia_gpus() const {
  std::vector<Gpu> gpus;
  std::ranges::copy_if(machine.every_gpu, back_inserter(gpus), is_nvidia);
  return gpus;
}

// The library that programs load knows best: it may be a newer one for forward compatibility.
std::string Patient::driver_cuda() const {
  if (cuda && cuda_says(sysinfo::CudaStatus::success) && !cuda->version.empty())
    return cuda->version;
  Value version = machine.of_nvidia(GpuField::cuda_version);
  offer(version, machine.toolkits.jetpack_cuda);
  if (version.present() || is_jetson()) return version.text_or("");
  const int driver = sysinfo::major_and_minor(machine.driver_version().text_or("")).first;
  for (const auto& [least, supported] : {std::pair{580, "13"},
                                         {525, "12"},
                                         {450, "11"},
                                         {440, "10.2"},
                                         {418, "10.1"},
                                         {410, "10.0"}}) {
    if (driver >= least) return supported;
  }
  return "";
}

Verdict merged(const std::vector<Verdict>& verdicts, Verdict otherwise) {
  if (verdicts.empty()) return otherwise;
  Verdict all{std::ranges::max(verdicts, {}, &Verdict::status).status, ""};
  for (const Verdict& one : verdicts) {
    if (one.status < std::min(all.status, Status::warn)) continue;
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
  query.gpu_fields = {gpu_util,  mem_used,        temp,         power, throttle, ecc_uncorrected,
                      gpu_clock, gpu_clock_floor, gpu_clock_cap};
  query.rails = true;
  return query;
}

std::vector<Result> examine(const sysinfo::Machine& machine,
                            const sysinfo::Environment& environment, os::Duration timeout) {
  Patient patient{machine, environment, {}};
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
