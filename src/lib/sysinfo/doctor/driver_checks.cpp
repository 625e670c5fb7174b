// Checks each layer from the GPU's hardware up to the start of CUDA.

#include "lib/sysinfo/doctor/checks.hpp"

#include <fcntl.h>

#include <cerrno>

#include "lib/os/file.hpp"
#include "lib/sources/nvml/abi.hpp"

namespace gwatt::doctor {
namespace {

using sysinfo::CudaStatus;

constexpr const char* no_nvidia = "No NVIDIA GPU.";
constexpr const char* no_files = "The simulated driver has no files.";

bool nvml_status_is(const CheckContext& context, nvml::Status status) {
  return context.machine.snapshot.nvml_failure == static_cast<int>(status);
}

// A Jetson up to Orin has nvgpu instead, and WSL has the driver of Windows.
bool needs_module(const CheckContext& context) {
  return !context.is_jetson() && !context.machine.system.is_wsl;
}

// Returns an errno value, or 0. Opening one of the driver's devices starts nothing on a GPU.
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
  if (!root.exists("/proc/1")) return std::nullopt;  // Other users' processes are hidden.
  return std::ranges::any_of(root.entries("/proc"), [&](const std::string& directory) {
    return text::parse_integer<unsigned>(base_name(directory)) &&
           root.text(directory + "/comm").text_or("") == short_name;
  });
}

bool is_os(const CheckContext& context, std::string_view name) {
  return text::contains(context.machine.system.os.text_or(""), name);
}

// Returns how this distribution installs NVIDIA's driver, as words for a sentence.
std::string driver_installation(const CheckContext& context) {
  if (is_os(context, "Ubuntu")) return "run `sudo ubuntu-drivers install`";
  return is_os(context, "Debian") ? "run `sudo apt-get install nvidia-driver`, from non-free"
                                  : "install your distribution's package of NVIDIA's driver";
}

CheckVerdict mismatch_in_compatibility_package(const CheckContext& context,
                                               const std::string& evidence) {
  if (context.cuda_status_is(CudaStatus::success))
    return ok("A forward-compatibility package is in use, and works.");
  const bool is_sure = context.cuda_status_is(CudaStatus::compatibility_not_supported) ||
                       context.cuda_status_is(CudaStatus::driver_mismatch);
  return {is_sure ? CheckStatus::fail : CheckStatus::warn,
          "A forward-compatibility libcuda hides the driver's own. It works only on data-centre "
          "GPUs, and with some drivers.",
          evidence,
          "# Take its directory out of LD_LIBRARY_PATH and /etc/ld.so.conf.d, or:\nsudo apt-get "
          "remove 'cuda-compat-*'"};
}

CheckVerdict without_libcuda(const CheckContext& context) {
  const sysinfo::NvidiaFiles& files = context.machine.nvidia;
  if (!context.has_path("/usr"))
    return skip(context.machine.has_own_gpus() ? "The system root has no libraries." : no_files);
  if (context.is_in_container() || (needs_module(context) && !files.has_module))
    return skip("There is no libcuda.so.1.");
  const std::string series = std::to_string(sysinfo::major_and_minor(files.module_version).first);
  std::string fix =
      "# Install your distribution's package of libcuda, version " + series + "\nsudo ldconfig";
  if (is_os(context, "Ubuntu")) fix = "sudo apt-get install libnvidia-compute-" + series;
  if (is_os(context, "Debian")) fix = "sudo apt-get install libcuda1";
  if (context.is_jetson()) fix = "sudo apt-get install nvidia-l4t-cuda";
  if (context.machine.system.is_wsl)
    fix = "export LD_LIBRARY_PATH=/usr/lib/wsl/lib:$LD_LIBRARY_PATH";
  return {CheckStatus::fail, "CUDA's driver library is not installed.",
          "The loader finds no libcuda.so.1.", fix};
}

}  // namespace

CheckVerdict gpu_hardware(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  std::map<std::string, std::size_t> counts;
  for (const Gpu& gpu : machine.every_gpu) ++counts[gpu[GpuField::name].text_or("unnamed GPU")];
  if (context.nvidia_gpus.empty()) {
    for (const PciDevice& card : machine.nvidia.cards)
      ++counts[card.product_name(machine.root, "NVIDIA")];
  }
  const auto kinds = mapped(
      counts, [](const auto& kind) { return std::to_string(kind.second) + " x " + kind.first; });
  // A container or a Slurm job may be given only some of the GPUs.
  const auto bound = static_cast<std::size_t>(
      std::ranges::count(machine.nvidia.cards, "nvidia", &PciDevice::driver));
  const std::size_t listed = context.nvidia_gpus.size();
  if (listed > 0 && listed < bound && !context.is_in_container() && !sysinfo::is_in_job()) {
    return {
        CheckStatus::warn, "The driver does not list every GPU, as when one has failed to start.",
        "It is bound to " + std::to_string(bound) + ", and lists " + std::to_string(listed) + ".",
        "sudo dmesg | grep -i -E 'NVRM|xid'"};
  }
  if (!kinds.empty()) return ok(text::join(kinds, ", ") + ".");
  if (machine.system.is_wsl && context.is_in_container() && !context.has_nvidia()) {
    return ok("No GPU is seen. Under WSL, a container sees one only with `--gpus all`.");
  }
  return ok(context.has_nvidia() ? "NVIDIA's driver is there, and lists no GPU."
                                 : "No GPU hardware: frameworks run on the CPU.");
}

CheckVerdict nvidia_module(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  if (!context.has_nvidia()) return skip(no_nvidia);
  if (!needs_module(context)) return skip("This system has another kind of driver.");
  if (machine.nvidia.has_module)
    return ok("Version " + machine.nvidia.module_version + " is loaded.");
  if (!context.nvidia_gpus.empty() && !machine.snapshot.nvml_failure)
    return ok("The driver answers.");
  const std::vector<PciDevice>& cards = machine.nvidia.cards;
  if (cards.empty() && !nvml_status_is(context, nvml::Status::driver_not_loaded))
    return skip(no_files);
  if (contains(cards, "nvidia", &PciDevice::driver)) return ok("It is bound to the GPU.");

  CheckVerdict verdict{CheckStatus::fail, "NVIDIA's kernel module is not loaded.",
                       cards.empty() ? "NVML says so."
                                     : "There is a GPU at " + cards.front().address +
                                           ", and no /proc/driver/nvidia/version.",
                       "sudo dkms autoinstall && sudo modprobe nvidia\n# Without a driver, first " +
                           driver_installation(context)};
  if (const auto taken =
          std::ranges::find_if(cards, [](const PciDevice& card) { return !card.driver.empty(); });
      taken != cards.end()) {
    verdict.evidence = "The driver " + taken->driver + " holds the GPU at " + taken->address + ".";
    verdict.fix = "# First " + driver_installation(context) + ". Then this, and reboot:\necho " +
                  text::shell_quote("blacklist " + taken->driver) +
                  " | sudo tee /etc/modprobe.d/prefer-nvidia.conf && sudo update-initramfs -u";
  } else if (has_secure_boot(machine.root)) {
    verdict.evidence += " Secure Boot is on, and rejects a module that is not signed.";
    verdict.fix +=
        "\n# If that says \"Key was rejected\": sudo mokutil --import /var/lib/dkms/mok.pub, and "
        "reboot";
  }
  if (context.is_in_container()) verdict.fix = "# On the host:\n" + verdict.fix;
  return verdict;
}

CheckVerdict container_gpu(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  if (!context.is_in_container()) return skip("Not in a container.");
  if (!context.has_nvidia()) return skip("No NVIDIA GPU on its host.");
  if (!machine.has_own_gpus()) return skip(no_files);
  const bool has_device =
      std::ranges::any_of(std::array{"/dev/nvidiactl", "/dev/dxg", "/dev/nvmap"},
                          [&](const char* device) { return machine.root.exists(device); });
  const bool lacks_device = !has_device && context.nvidia_gpus.empty();
  const bool lacks_library = !machine.nvidia.libcuda && context.has_path("/usr");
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
    return {CheckStatus::fail, "This container was given no GPU.",
            "Its host has one, and there is no /dev/nvidiactl here.", fix};
  return {CheckStatus::fail, "This container was given the GPU without CUDA's driver library.",
          "The loader finds no libcuda.so.1.",
          "# Start it with NVIDIA_DRIVER_CAPABILITIES=compute,utility, as in:\n" + fix};
}

CheckVerdict container_devices(const CheckContext& context) {
  if (!context.is_in_container()) return skip("Not in a container.");
  if (!context.has_nvidia()) return skip("No NVIDIA GPU on its host.");
  const bool is_denied = context.machine.has_own_gpus() &&
                         try_to_open(context.machine.root, "/dev/nvidiactl") == EPERM;
  if (!is_denied && !nvml_status_is(context, nvml::Status::unknown))
    return ok("It has not lost its devices.");
  return {
      CheckStatus::fail,
      "This container has lost its GPUs, as happens when the host runs `systemctl daemon-reload`.",
      is_denied ? "Its cgroup no longer allows /dev/nvidiactl."
                : "NVML fails to start with \"Unknown Error\".",
      "docker restart CONTAINER\n# So that it does not recur, on the host:\nsudo nvidia-ctk system "
      "create-dev-char-symlinks --create-all"};
}

CheckVerdict driver_libraries(const CheckContext& context) {
  const sysinfo::NvidiaFiles& files = context.machine.nvidia;
  if (!context.has_nvidia()) return skip(no_nvidia);
  const std::string library = files.libcuda ? files.libcuda->version() : "";
  const std::string path = files.libcuda ? files.libcuda->path : "";
  if (context.cuda_status_is(CudaStatus::stub_library) || text::contains(path, "/stubs/")) {
    return {CheckStatus::fail, "The toolkit's stub of libcuda hides the driver's own.",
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
    return mismatch_in_compatibility_package(context, evidence);
  const bool nvml_objects = nvml_status_is(context, nvml::Status::version_mismatch);
  const bool cuda_objects = context.cuda_status_is(CudaStatus::driver_mismatch) ||
                            context.cuda_status_is(CudaStatus::compatibility_not_supported);
  if (nvml_objects || cuda_objects || (differs && !context.cuda_status_is(CudaStatus::success))) {
    if (!differs)
      evidence =
          nvml_objects ? "NVML reports a version mismatch." : "cuInit reports a version mismatch.";
    return {
        CheckStatus::fail,
        "NVIDIA's libraries and the loaded kernel module differ in version, as after an upgrade.",
        evidence,
        context.is_in_container() ? "# Remove the driver's libraries from the image, since the "
                                    "host supplies them. Or, on the host:\nsudo reboot"
                                  : "sudo reboot"};
  }
  if (files.libcuda)
    return ok(is_comparable && !differs ? "libcuda and the module are both " + library + "."
                                        : "libcuda.so.1 is there.");
  return without_libcuda(context);
}

CheckVerdict nvidia_uvm(const CheckContext& context) {
  const SystemRoot& root = context.machine.root;
  if (!context.has_nvidia()) return skip(no_nvidia);
  if (!needs_module(context)) return skip("This system has another kind of driver.");
  if (context.cuda_status_is(CudaStatus::success)) return ok("CUDA starts.");
  const std::string where =
      context.is_in_container() ? "# On the host, and then restart the container:\n" : "";
  const bool has_driver =
      context.has_path("/dev/nvidiactl") && try_to_open(root, "/dev/nvidiactl") == 0;
  const int failure = has_driver ? try_to_open(root, "/dev/nvidia-uvm") : 0;
  // On a host, CUDA's first start runs nvidia-modprobe to load the module.
  const bool will_load =
      !context.cuda && !context.is_in_container() && root.exists("/usr/bin/nvidia-modprobe");
  const Snapshot& snapshot = context.machine.snapshot;
  const bool is_otherwise_healthy =
      !snapshot.nvml_failure && gpu_state(snapshot).status != CheckStatus::fail;
  if (failure == ENOENT && !will_load) {
    return {CheckStatus::fail,
            "The module nvidia_uvm is not loaded, so CUDA cannot start, though nvidia-smi works.",
            "There is no /dev/nvidia-uvm.", where + "sudo nvidia-modprobe -u -c=0"};
  }
  if (failure == EACCES) {
    return {CheckStatus::fail, "This user may not use nvidia_uvm.",
            "/dev/nvidia-uvm cannot be opened.", "sudo chmod a+rw /dev/nvidia-uvm"};
  }
  if ((failure != 0 && failure != ENOENT) ||
      (context.cuda_status_is(CudaStatus::unknown) && is_otherwise_healthy)) {
    return {CheckStatus::fail, "The module nvidia_uvm is broken, as it often is after a suspend.",
            failure != 0 ? "Opening /dev/nvidia-uvm fails: " + os::describe_errno(failure) + "."
                         : "cuInit fails with error 999.",
            where +
                "sudo modprobe -r nvidia_uvm && sudo modprobe nvidia_uvm\n# If it is in use, `sudo "
                "fuser -v /dev/nvidia-uvm` tells by whom"};
  }
  if (!has_driver)
    return skip(context.machine.has_own_gpus() ? "/dev/nvidiactl cannot be opened." : no_files);
  return ok(failure == 0 ? "/dev/nvidia-uvm opens." : "It is loaded when CUDA first starts.");
}

CheckVerdict fabric_manager(const CheckContext& context) {
  const bool is_not_ready = context.cuda_status_is(CudaStatus::system_not_ready);
  if (!is_not_ready && !context.machine.nvidia.has_nvswitch) return skip("No NVSwitch.");
  if (context.cuda_status_is(CudaStatus::success)) return ok("CUDA starts.");
  const auto runs = context.is_in_container() ? std::nullopt
                                              : is_running(context.machine.root, "nv-fabricmanage");
  if (!is_not_ready && runs != false)
    return runs ? ok("Fabric Manager is running.")
                : skip("The host's processes cannot be seen from here.");
  return {CheckStatus::fail,
          "The GPUs are joined by NVSwitches, which Fabric Manager has not set up.",
          is_not_ready ? "cuInit fails with error 802, system not yet initialized."
                       : "No nv-fabricmanager is running.",
          "sudo systemctl enable --now nvidia-fabricmanager\n# Its package must have exactly the "
          "driver's version, " +
              context.machine.driver_version().text_or("which nvidia-smi shows")};
}

CheckVerdict driver_start(const CheckContext& context) {
  const sysinfo::MachineInfo& machine = context.machine;
  if (!context.has_nvidia()) return skip(no_nvidia);
  if (machine.has_own_gpus() &&
      try_to_open(machine.root, context.is_jetson() ? "/dev/nvmap" : "/dev/nvidiactl") == EACCES) {
    return {CheckStatus::fail, "This user may not use the GPU.",
            "The driver's device in /dev cannot be opened.",
            "sudo usermod -aG video \"$USER\"\n# Then log in again"};
  }
  const std::string look = "sudo dmesg | grep -i -E 'NVRM|xid'";
  const bool cuda_starts = context.cuda_status_is(CudaStatus::success);
  if (machine.snapshot.nvml_failure && !context.is_jetson()) {
    return {cuda_starts ? CheckStatus::warn : CheckStatus::fail,
            "NVIDIA's management library does not start.",
            text::join(machine.snapshot.notices.empty() ? machine.snapshot.hints
                                                        : machine.snapshot.notices,
                       ". ") +
                ".",
            look};
  }
  if (!context.cuda)
    return context.nvidia_gpus.empty() ? skip("The driver was not asked.")
                                       : ok("The driver answers.");
  if (cuda_starts) return ok("CUDA starts.");
  const bool finds_none = context.cuda_status_is(CudaStatus::no_device) ||
                          context.cuda_status_is(CudaStatus::invalid_device);
  if (finds_none && cuda_visible_devices(context).status == CheckStatus::fail)
    return skip("The GPUs are hidden from this process.");
  const auto status = context.cuda->status;
  return {CheckStatus::fail, "CUDA does not start.",
          (status ? "cuInit fails with error " + std::to_string(static_cast<int>(*status))
                  : context.cuda->problem) +
              ".",
          look};
}

}  // namespace gwatt::doctor
