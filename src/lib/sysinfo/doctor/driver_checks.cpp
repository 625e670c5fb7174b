// From the GPU's hardware up to the start of CUDA.

#include <fcntl.h>

#include <algorithm>
#include <cerrno>

#include "lib/os/file.hpp"
#include "lib/sources/nvml/abi.hpp"
#include "lib/sysinfo/doctor/checks.hpp"
#include "lib/text/strings.hpp"

namespace gwatt::doctor {
namespace {

using sysinfo::CudaStatus;

constexpr const char* no_nvidia = "No NVIDIA GPU.";
constexpr const char* no_files = "The simulated driver has no files.";

bool nvml_says(const Patient& patient, nvml::Status status) {
  return patient.machine.snapshot.nvml_failure == static_cast<int>(status);
}

// A Jetson up to Orin has nvgpu instead, and WSL has the driver of Windows.
bool needs_module(const Patient& patient) {
  return !patient.is_jetson() && !patient.machine.system.is_wsl;
}

// An errno value, or 0. Opening a device of the driver's starts nothing on a GPU.
int try_to_open(const SystemRoot& root, const std::string& device) {
  const os::Descriptor file(open(root.path_of(device).c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
  return file ? 0 : errno;
}

bool has_secure_boot(const SystemRoot& root) {
  const std::string variable =
      root.file("/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c")
          .text_or("");
  return variable.ends_with('\1');
}

std::optional<bool> is_running(const SystemRoot& root, std::string_view short_name) {
  if (!root.exists("/proc/1")) return std::nullopt;  // Others' processes are hidden.
  return std::ranges::any_of(root.entries("/proc"), [&](const std::string& directory) {
    return text::parse_integer<unsigned>(base_name(directory)) &&
           root.text(directory + "/comm").text_or("") == short_name;
  });
}

Verdict mismatch_in_compatibility_package(const Patient& patient, const std::string& evidence) {
  if (patient.cuda_says(CudaStatus::success))
    return ok("A forward-compatibility package is in use, and works.");
  const bool is_sure = patient.cuda_says(CudaStatus::compatibility_not_supported) ||
                       patient.cuda_says(CudaStatus::driver_mismatch);
  return {is_sure ? Status::fail : Status::warn,
          "A forward-compatibility libcuda hides the driver's own. It works only on data-centre "
          "GPUs, and with some drivers.",
          evidence,
          "# Take its directory out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or:\nsudo apt-get "
          "remove 'cuda-compat-*'"};
}

Verdict without_libcuda(const Patient& patient) {
  const sysinfo::NvidiaFiles& files = patient.machine.nvidia;
  if (!patient.shows("/usr"))
    return skip(patient.machine.has_own_gpus() ? "The system root has no libraries." : no_files);
  if (patient.is_in_container() || (needs_module(patient) && !files.has_module))
    return skip("There is no libcuda.so.1.");
  const std::string series = std::to_string(sysinfo::major_and_minor(files.module_version).first);
  std::string fix = "sudo apt-get install libnvidia-compute-" + series + "\n# On Debian: libcuda1";
  if (patient.is_jetson()) fix = "sudo apt-get install nvidia-l4t-cuda";
  if (patient.machine.system.is_wsl)
    fix = "export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH";
  return {Status::fail, "CUDA's driver library is not installed.",
          "The loader finds no libcuda.so.1.", fix};
}

}  // namespace

Verdict gpu_hardware(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  std::map<std::string, std::size_t> counts;
  for (const Gpu& gpu : machine.every_gpu) ++counts[gpu[GpuField::name].text_or("unnamed GPU")];
  if (patient.nvidia_gpus.empty()) {
    for (const PciDevice& card : machine.nvidia.cards)
      ++counts[card.product_name(machine.root, "NVIDIA")];
  }
  std::vector<std::string> kinds;
  kinds.reserve(counts.size());
  for (const auto& [name, count] : counts) kinds.push_back(std::to_string(count) + " x " + name);
  // A container or a job is given only some.
  const auto bound = static_cast<std::size_t>(
      std::ranges::count(machine.nvidia.cards, "nvidia", &PciDevice::driver));
  const std::size_t listed = patient.nvidia_gpus.size();
  if (listed > 0 && listed < bound && !patient.is_in_container() && !patient.is_in_job()) {
    return {
        Status::warn, "The driver does not list every GPU, as when one has failed to start.",
        "It is bound to " + std::to_string(bound) + ", and lists " + std::to_string(listed) + ".",
        "sudo dmesg | grep -i -E 'NVRM|xid'"};
  }
  if (!kinds.empty()) return ok(text::join(kinds, ", ") + ".");
  if (machine.system.is_wsl && patient.is_in_container() && !patient.has_nvidia()) {
    return ok("No GPU is seen. Under WSL, a container sees one only with `--gpus all`.");
  }
  return ok(patient.has_nvidia() ? "NVIDIA's driver is there, and lists no GPU."
                                 : "No GPU hardware: frameworks run on the CPU.");
}

Verdict nvidia_module(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  if (!patient.has_nvidia()) return skip(no_nvidia);
  if (!needs_module(patient)) return skip("This system has another kind of driver.");
  if (machine.nvidia.has_module)
    return ok("Version " + machine.nvidia.module_version + " is loaded.");
  if (!patient.nvidia_gpus.empty() && !machine.snapshot.nvml_failure)
    return ok("The driver answers.");
  const std::vector<PciDevice>& cards = machine.nvidia.cards;
  if (cards.empty() && !nvml_says(patient, nvml::Status::driver_not_loaded)) return skip(no_files);
  const bool is_bound = std::ranges::count(cards, "nvidia", &PciDevice::driver) > 0;
  if (is_bound) return ok("It is bound to the GPU.");

  Verdict verdict{Status::fail, "NVIDIA's kernel module is not loaded.",
                  cards.empty() ? "NVML says so."
                                : "There is a GPU at " + cards.front().address +
                                      ", and no /proc/driver/nvidia/version.",
                  "sudo dkms autoinstall && sudo modprobe nvidia\n# Without a driver, first: sudo "
                  "ubuntu-drivers install, or sudo apt-get install nvidia-driver"};
  if (const auto taken =
          std::ranges::find_if(cards, [](const PciDevice& card) { return !card.driver.empty(); });
      taken != cards.end()) {
    verdict.evidence = "The driver " + taken->driver + " holds the GPU at " + taken->address + ".";
    verdict.fix =
        "# Install NVIDIA's driver first, as by `sudo ubuntu-drivers install`. Then this, and "
        "reboot:\n"
        "echo " +
        text::shell_word("blacklist " + taken->driver) +
        " | sudo tee /etc/modprobe.d/prefer-nvidia.conf && sudo update-initramfs -u";
  } else if (has_secure_boot(machine.root)) {
    verdict.evidence += " Secure Boot is on, and rejects a module that is not signed.";
    verdict.fix +=
        "\n# If that says \"Key was rejected\": sudo mokutil --import /var/lib/dkms/mok.pub, and "
        "reboot";
  }
  if (patient.is_in_container()) verdict.fix = "# On the host:\n" + verdict.fix;
  return verdict;
}

Verdict container_gpu(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  if (!patient.is_in_container()) return skip("Not in a container.");
  if (!patient.has_nvidia()) return skip("No NVIDIA GPU on its host.");
  if (!machine.has_own_gpus()) return skip(no_files);
  const bool has_device =
      std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"},
                          [&](const char* device) { return machine.root.exists(device); });
  const bool lacks_device = !has_device && patient.nvidia_gpus.empty();
  const bool lacks_library = !machine.nvidia.libcuda && patient.shows("/usr");
  if (!lacks_device && !lacks_library)
    return ok("It has the GPU's devices and the driver's libraries.");
  const std::string kind = machine.system.container.text_or("");
  std::string fix =
      "docker run --gpus all ...\n# If that cannot select a device driver, on the host:\n"
      "sudo apt-get install nvidia-container-toolkit && sudo nvidia-ctk runtime configure "
      "--runtime=docker && sudo systemctl restart docker";
  if (kind == "podman") fix = "podman run --device nvidia.com/gpu=all ...";
  if (kind == "apptainer") fix = "apptainer run --nv ...";
  if (kind == "kubernetes") fix = "kubectl set resources deployment/NAME --limits=nvidia.com/gpu=1";
  if (lacks_device)
    return {Status::fail, "This container was given no GPU.",
            "Its host has one, and there is no /dev/nvidiactl here.", fix};
  return {Status::fail, "This container was given the GPU without CUDA's driver library.",
          "The loader finds no libcuda.so.1.",
          "# Start it with NVIDIA_DRIVER_CAPABILITIES=compute,utility, as in:\n" + fix};
}

Verdict container_devices(const Patient& patient) {
  if (!patient.is_in_container()) return skip("Not in a container.");
  if (!patient.has_nvidia()) return skip("No NVIDIA GPU on its host.");
  const bool is_denied = patient.machine.has_own_gpus() &&
                         try_to_open(patient.machine.root, "/dev/nvidiactl") == EPERM;
  if (!is_denied && !nvml_says(patient, nvml::Status::unknown))
    return ok("It has not lost its devices.");
  return {
      Status::fail,
      "This container has lost its GPUs, as happens when the host runs `systemctl daemon-reload`.",
      is_denied ? "Its cgroup no longer allows /dev/nvidiactl."
                : "NVML fails to start with \"Unknown Error\".",
      "docker restart CONTAINER\n# So that it does not recur, on the host:\nsudo nvidia-ctk system "
      "create-dev-char-symlinks --create-all"};
}

Verdict driver_libraries(const Patient& patient) {
  const sysinfo::NvidiaFiles& files = patient.machine.nvidia;
  if (!patient.has_nvidia()) return skip(no_nvidia);
  const std::string library = files.libcuda ? files.libcuda->version() : "";
  const std::string path = files.libcuda ? files.libcuda->path : "";
  if (patient.cuda_says(CudaStatus::stub_library) || text::contains(path, "/stubs/")) {
    return {Status::fail, "The toolkit's stub of libcuda hides the driver's own.",
            "libcuda.so.1 is " + path + ".",
            "# Take the libcuda.so.1 that leads there out of LD_LIBRARY_PATH or /etc/ld.so.conf.d, "
            "and then:\nsudo ldconfig"};
  }
  // On a Jetson and under WSL the file is libcuda.so.1.1.
  const bool is_comparable =
      sysinfo::major_and_minor(library).first > 100 && !files.module_version.empty();
  const bool differs = is_comparable && library != files.module_version;
  std::string evidence =
      "The loaded module is " + files.module_version + ", and libcuda.so.1 is " + path + ".";
  if (differs && text::contains(path, "/compat/"))
    return mismatch_in_compatibility_package(patient, evidence);
  const bool nvml_objects = nvml_says(patient, nvml::Status::version_mismatch);
  const bool cuda_objects = patient.cuda_says(CudaStatus::driver_mismatch) ||
                            patient.cuda_says(CudaStatus::compatibility_not_supported);
  if (nvml_objects || cuda_objects || (differs && !patient.cuda_says(CudaStatus::success))) {
    if (!differs)
      evidence =
          nvml_objects ? "NVML reports a version mismatch." : "cuInit reports a version mismatch.";
    return {
        Status::fail,
        "NVIDIA's libraries and the loaded kernel module differ in version, as after an upgrade.",
        evidence,
        patient.is_in_container() ? "# Remove the driver's libraries from the image, since the "
                                    "host supplies them. Or, on the host:\nsudo reboot"
                                  : "sudo reboot"};
  }
  if (files.libcuda)
    return ok(is_comparable && !differs ? "libcuda and the module are both " + library + "."
                                        : "libcuda.so.1 is there.");
  return without_libcuda(patient);
}

Verdict nvidia_uvm(const Patient& patient) {
  const SystemRoot& root = patient.machine.root;
  if (!patient.has_nvidia()) return skip(no_nvidia);
  if (!needs_module(patient)) return skip("This system has another kind of driver.");
  if (patient.cuda_says(CudaStatus::success)) return ok("CUDA starts.");
  const std::string where =
      patient.is_in_container() ? "# On the host, and then restart the container:\n" : "";
  const bool has_driver =
      patient.shows("/dev/nvidiactl") && try_to_open(root, "/dev/nvidiactl") == 0;
  const int failure = has_driver ? try_to_open(root, "/dev/nvidia-uvm") : 0;
  // On a host, CUDA's first start has this program load the module.
  const bool will_load =
      !patient.cuda && !patient.is_in_container() && root.exists("/usr/bin/nvidia-modprobe");
  const Snapshot& snapshot = patient.machine.snapshot;
  const bool is_otherwise_well =
      !snapshot.nvml_failure && gpu_state(snapshot).status != Status::fail;
  if (failure == ENOENT && !will_load) {
    return {Status::fail,
            "The module nvidia_uvm is not loaded, so CUDA cannot start, though nvidia-smi works.",
            "There is no /dev/nvidia-uvm.", where + "sudo nvidia-modprobe -u -c=0"};
  }
  if (failure == EACCES) {
    return {Status::fail, "This user may not use nvidia_uvm.", "/dev/nvidia-uvm cannot be opened.",
            "sudo chmod a+rw /dev/nvidia-uvm"};
  }
  if ((failure != 0 && failure != ENOENT) ||
      (patient.cuda_says(CudaStatus::unknown) && is_otherwise_well)) {
    return {Status::fail, "The module nvidia_uvm is broken, as it often is after a suspend.",
            failure != 0 ? "Opening /dev/nvidia-uvm fails: " + os::describe_errno(failure) + "."
                         : "cuInit fails with error 999.",
            where +
                "sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm\n# If it is in use, `sudo "
                "fuser -v /dev/nvidia-uvm` tells by whom"};
  }
  if (!has_driver)
    return skip(patient.machine.has_own_gpus() ? "/dev/nvidiactl cannot be opened." : no_files);
  return ok(failure == 0 ? "/dev/nvidia-uvm opens." : "It is loaded when CUDA first starts.");
}

Verdict fabric_manager(const Patient& patient) {
  const bool is_not_ready = patient.cuda_says(CudaStatus::system_not_ready);
  if (!is_not_ready && !patient.machine.nvidia.has_nvswitch) return skip("No NVSwitch.");
  if (patient.cuda_says(CudaStatus::success)) return ok("CUDA starts.");
  const auto runs = patient.is_in_container() ? std::nullopt
                                              : is_running(patient.machine.root, "nv-fabricmanage");
  if (!is_not_ready && runs != false)
    return runs ? ok("Fabric Manager is running.")
                : skip("The host's processes cannot be seen from here.");
  return {Status::fail, "The GPUs are joined by NVSwitches, which Fabric Manager has not set up.",
          is_not_ready ? "cuInit fails with error 802, system not yet initialized."
                       : "No nv-fabricmanager is running.",
          "sudo systemctl enable --now nvidia-fabricmanager\n# Its package must have exactly the "
          "driver's version, " +
              patient.machine.driver_version().text_or("which nvidia-smi shows")};
}

Verdict driver_start(const Patient& patient) {
  const sysinfo::Machine& machine = patient.machine;
  if (!patient.has_nvidia()) return skip(no_nvidia);
  if (machine.has_own_gpus() &&
      try_to_open(machine.root, patient.is_jetson() ? "/dev/nvmap" : "/dev/nvidiactl") == EACCES) {
    return {Status::fail, "This user may not use the GPU.",
            "The driver's device in /dev cannot be opened.",
            "sudo usermod -aG video \"$USER\"\n# Then log in again"};
  }
  const std::string look = "sudo dmesg | grep -i -E 'NVRM|xid'";
  const bool cuda_starts = patient.cuda_says(CudaStatus::success);
  if (machine.snapshot.nvml_failure && !patient.is_jetson()) {
    return {cuda_starts ? Status::warn : Status::fail,
            "NVIDIA's management library does not start.",
            text::join(machine.snapshot.notices.empty() ? machine.snapshot.hints
                                                        : machine.snapshot.notices,
                       ". ") +
                ".",
            look};
  }
  if (!patient.cuda)
    return patient.nvidia_gpus.empty() ? skip("The driver was not asked.")
                                       : ok("The driver answers.");
  if (cuda_starts) return ok("CUDA starts.");
  const bool finds_none =
      patient.cuda_says(CudaStatus::no_device) || patient.cuda_says(CudaStatus::invalid_device);
  if (finds_none && cuda_visible_devices(patient).status == Status::fail)
    return skip("The GPUs are hidden from this process.");
  const auto status = patient.cuda->status;
  return {Status::fail, "CUDA does not start.",
          (status ? "cuInit fails with error " + std::to_string(static_cast<int>(*status))
                  : patient.cuda->problem) +
              ".",
          look};
}

}  // namespace gwatt::doctor
