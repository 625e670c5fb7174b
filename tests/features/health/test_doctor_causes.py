"""Each cause on a machine that has it, and on a twin that does not."""

import re
import subprocess

import pytest
from environments import distribution, onnxruntime, torch
from patients import CARD, DRIVER, LIBCUDA, MODULE, PLAIN, SERVER, Machine, problems, with_torch
from trees import JETSONS, RADEON, under

DOCKER = {".dockerenv": ""}
UNBOUND = {MODULE: None, f"{CARD}/uevent": "PCI_ID=10DE:2330\n", "dev/nvidiactl": None}
SECURE_BOOT = "sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
SECOND = {name.replace("1a:", "2a:"): text for name, text in SERVER.items() if CARD in name}
ASLEEP = under(f"{CARD}/power", runtime_status="suspended")
JOB = {"SLURM_JOB_ID": "7"}
WSL = {"proc/sys/kernel/osrelease": "6.6-microsoft-WSL2", "usr/lib/wsl/lib/libcuda.so.1": ""}
NVSWITCH = under("sys/bus/pci/devices/0000:07:00.0", vendor="0x10de", **{"class": "0x068000"})
ROCM = {"dev/kfd": "", "dev/dri/renderD128": "", "opt/rocm/.info/version": "6.4.1-83\n"}
RAPL = under(
    "sys/class/powercap/intel-rapl:0", name="package-0", energy_uj=1, max_energy_range_uj=9
)
CUDNN = ("libcudart.so.12", "libcudnn.so.9")
WHEELS = {"nvidia/cuda_runtime/lib/libcudart.so.12": "", "nvidia/cudnn/lib/libcudnn.so.9": ""}
ORIN = {**JETSONS["agx-orin"], "dev/nvmap": "", "usr/lib/libcuda.so.1.1": ""}
QUOTA = {"proc/self/cgroup": "0::/jobs/one\n", "sys/fs/cgroup/jobs/cpu.max": "250000 100000\n"}
TENSORFLOW = {
    **distribution("tensorflow", "2.19.0"),
    "tensorflow/__init__.py": "",
    "tensorflow/python/platform/build_info.py": "build_info = OrderedDict([('cuda_version', "
    "'12.5.1'), ('cudnn_version', '9'), ('is_cuda_build', True)])",
}
JAX = {**distribution("jax", "0.6.0"), **distribution("jaxlib", "0.6.0"), "jax/__init__.py": ""}


def visible(value, **options):
    return Machine(variables={"CUDA_VISIBLE_DEVICES": value}, **options)


def with_runtime(*packages, more=None, **options):
    return Machine(packages=lambda: onnxruntime(*packages, needs=CUDNN) | (more or {}), **options)


def case(name, verdict, words, broken, twin=None):
    return pytest.param(*verdict.split(), words, broken, twin, id=name)


# The words are looked for in the message and the fix. Without a twin, it is that of a case above.
CASES = [
    case(
        "cpu build", "framework-build fail", "CPU only.*whl/cu130", with_torch(None), with_torch()
    ),
    case(
        "cpu build, jetson",
        "framework-build fail",
        "JetPack",
        with_torch(None, base=ORIN, sim=None),
        with_torch("11.4", ["sm_87"], base=ORIN, sim=None),
    ),
    case(
        "cuda build, amd",
        "framework-build warn",
        "rocm",
        with_torch(base=RADEON, sim=None),
        with_torch(base=PLAIN, sim=None),
    ),
    case(
        "jax without plugin",
        "framework-build warn",
        r"jax\[cuda13\]",
        Machine(packages=lambda: JAX),
        with_runtime("onnxruntime"),
    ),
    case(
        "old driver",
        "driver-version fail",
        r"CUDA 14\.0.*up to CUDA 13\.0",
        with_torch("14.0"),
        with_torch("13.0"),
    ),
    case(
        "newer minor",
        "driver-version warn",
        "13.2",
        with_torch("13.2"),
        with_torch("13.2", ["sm_90"], ["H100"]),
    ),
    case(
        "old driver, by its files",
        "driver-version fail",
        "535.*whl/cu126",
        with_torch(
            "13.0",
            sim=None,
            files={
                MODULE: "Module  535.54.03\n",
                LIBCUDA: None,
                "usr/lib/libcuda.so.535.54.03": "",
            },
        ),
    ),
    case(
        "no module",
        "nvidia-module fail",
        "0000:1a:00.0.*modprobe nvidia",
        Machine(UNBOUND, sim="init=9"),
        Machine(),
    ),
    case(
        "nouveau",
        "nvidia-module fail",
        "blacklist nouveau",
        Machine(UNBOUND | {f"{CARD}/uevent": "DRIVER=nouveau\n"}, sim=None),
        Machine(UNBOUND | {f"{CARD}/uevent": "DRIVER=vfio-pci\n"}, sim=None),
    ),
    case(
        "secure boot",
        "nvidia-module fail",
        "Secure Boot.*mokutil",
        Machine(
            UNBOUND | {SECURE_BOOT: b"\6\0\0\0\1"},
            sim=None,
        ),
    ),
    case(
        "upgrade",
        "driver-libraries fail",
        rf"570\.1.*{DRIVER}.*reboot",
        Machine({MODULE: "Module  570.1\n"}, sim="init=18"),
        Machine(cuda="return 0;"),
    ),
    case("error 804", "driver-libraries fail", "cuInit", Machine(cuda="return 804;")),
    case("stub", "driver-libraries fail", "stub", Machine(cuda="return 34;")),
    case(
        "no libcuda",
        "driver-libraries fail",
        "package of libcuda, version 580",
        Machine({LIBCUDA: None, "usr/lib/other": ""}),
    ),
    case(
        "no gpu given",
        "container-gpu fail",
        "--gpus all",
        Machine(DOCKER | {"dev/nvidiactl": None, LIBCUDA: None}, sim=None),
        Machine(DOCKER),
    ),
    case(
        "only utility",
        "container-gpu fail",
        "compute,utility",
        Machine(DOCKER | {LIBCUDA: None, "usr/lib/other": ""}),
        Machine(DOCKER, base=PLAIN, sim=None),
    ),
    case(
        "no cudnn",
        "cuda-libraries fail",
        r"libcudnn\.so\.9.*libcudnn\.so\.8.*'nvidia-cudnn-cu12==9\.\*'",
        Machine(
            {"usr/lib/libcudnn.so.8": "", "usr/lib/libcudart.so.12": ""},
            packages=lambda: onnxruntime("onnxruntime-gpu", needs=CUDNN, loads=False),
        ),
        Machine(packages=lambda: onnxruntime("onnxruntime-gpu", needs=CUDNN, loads=False) | WHEELS),
    ),
    case(
        "no cublas",
        "cuda-libraries fail",
        r"has libcublas\.so\.12\.",
        Machine(packages=lambda: TENSORFLOW | WHEELS),
        Machine({"usr/lib/libcublas.so.12": ""}, packages=lambda: TENSORFLOW | WHEELS),
    ),
    case(
        "overwritten",
        "onnxruntime-conflict fail",
        "uninstall onnxruntime onnxruntime-gpu.*install .?onnxruntime-gpu==1.20.1",
        with_runtime("onnxruntime-gpu", "onnxruntime"),
        with_runtime("onnxruntime-gpu", more=WHEELS),
    ),
    case(
        "overwriting",
        "onnxruntime-conflict warn",
        "on top",
        with_runtime("onnxruntime", "onnxruntime-gpu", more=WHEELS),
    ),
    case(
        "no kernels",
        "gpu-architecture fail",
        r"9\.0.*sm_80 sm_100 compute_120",
        with_torch("12.8", ["sm_80", "sm_100", "compute_120"]),
        with_torch("12.8", ["compute_80"]),
    ),
    case(
        "one chip's kernels",
        "gpu-architecture fail",
        r"8\.9",
        with_torch("12.8", ["sm_86a", "sm_90"], sim="geforce"),
        with_torch("12.8", ["sm_86"], sim="geforce"),
    ),
    case(
        "no kernels, orin",
        "gpu-architecture fail",
        r"8\.7",
        with_torch("11.4", ["sm_80"], base=ORIN, sim=None),
    ),
    case(
        "empty variable",
        "cuda-visible-devices fail",
        "empty.*unset CUDA",
        visible("", cuda="return 100;"),
        visible("1,0"),
    ),
    case("-1", "cuda-visible-devices fail", "-1", visible("-1"), visible("GPU-9e3779b1")),
    case(
        "out of range", "cuda-visible-devices fail", "0 to 1", visible("2"), visible("0", sim=None)
    ),
    case("twice", "cuda-visible-devices fail", "twice", visible("0,0")),
    case("partly wrong", "cuda-visible-devices warn", "entry GPU-dead", visible("0,GPU-dead,1")),
    case(
        "no uvm",
        "nvidia-uvm fail",
        "nvidia-modprobe -u",
        Machine({"dev/nvidia-uvm": None}),
        Machine({"dev/nvidia-uvm": None, "usr/bin/nvidia-modprobe": ""}),
    ),
    case(
        "suspended", "nvidia-uvm fail", "999.*modprobe -r nvidia_uvm", Machine(cuda="return 999;")
    ),
    case(
        "daemon-reload",
        "container-devices fail",
        "daemon-reload.*restart",
        Machine(DOCKER, sim="init=999"),
    ),
    case(
        "no fabric manager",
        "fabric-manager fail",
        "nvidia-fabricmanager",
        Machine(NVSWITCH),
        Machine(NVSWITCH | {"proc/88/comm": "nv-fabricmanage\n"}),
    ),
    case(
        "error 802",
        "fabric-manager fail",
        "802",
        Machine(DOCKER, cuda="return 802;"),
        Machine(DOCKER | NVSWITCH),
    ),
    case(
        "not in render",
        "rocm-permissions fail",
        "/dev/kfd.*render,video",
        Machine(ROCM, RADEON, None, closed="dev/kfd"),
        Machine(ROCM, RADEON, None, closed="opt/rocm/.info/version"),
    ),
    case(
        "not in video",
        "driver-start fail",
        "usermod",
        Machine(closed="dev/nvidiactl", sim="init=4"),
    ),
    case("cuda crashes", "driver-start fail", "SIGABRT", Machine(cuda="abort();")),
    case(
        "lost", "gpu-state fail", "GPU 1 is lost", Machine(sim="gpus=2,lost=1", cuda="return 999;")
    ),
    case(
        "dropped",
        "gpu-hardware warn",
        "bound to 2, and lists 1",
        Machine(SECOND, sim="gpus=1"),
        Machine(SECOND, sim="gpus=1", variables=JOB),
    ),
    case(
        "job without a gpu",
        "cuda-visible-devices fail",
        "srun --gpus",
        Machine(sim="gpus=0", cuda="return 100;", variables=JOB),
        visible("2", sim="mig", cuda="return 0;"),
    ),
    case(
        "hidden from rocm",
        "cuda-visible-devices fail",
        "unset HIP",
        Machine(ROCM, RADEON, None, variables={"HIP_VISIBLE_DEVICES": ""}),
    ),
    case(
        "wsl without its libraries",
        "driver-libraries fail",
        "/usr/lib/wsl/lib",
        Machine(WSL, PLAIN, None),
    ),
    case(
        "no kernels, asleep",
        "gpu-architecture fail",
        r"8\.9",
        with_torch("12.8", ["sm_70"], files=ASLEEP, sim="geforce", cuda="return 0;"),
    ),
    case(
        "only its folder left",
        "framework-import fail",
        "without code.*onnxruntime-gpu==1.20.1",
        Machine(
            packages=lambda: distribution("onnxruntime-gpu", "1.20.1") | {"onnxruntime/capi/x": ""}
        ),
    ),
    case(
        "small shm",
        "shared-memory warn",
        "64 MiB.*--shm-size",
        Machine(DOCKER | {"proc/mounts": "shm /dev/shm tmpfs rw,size=65536k 0 0\n"}),
    ),
    case(
        "quota",
        "cpu-quota warn",
        r"16 CPUs.*2\.5 CPUs.*OMP_NUM_THREADS=2",
        Machine(QUOTA),
        Machine(QUOTA, variables={"OMP_NUM_THREADS": "3"}),
    ),
    case(
        "rapl",
        "sensor-permissions warn",
        "RAPL.*energy_uj",
        Machine(RAPL, closed="sys/class/powercap/intel-rapl:0/energy_uj"),
        Machine(RAPL),
    ),
    case(
        "denied",
        "sensor-permissions warn",
        "GPU 1 refuses",
        Machine(sim="gpus=2,denied=1"),
        Machine(sim="mig,unprivileged"),
    ),
    case(
        "debugfs",
        "sensor-permissions warn",
        "refuses mem_clock, processes",
        Machine(base=PLAIN | ORIN, sim=None, closed="sys/kernel/debug"),
    ),
    case(
        "import raises",
        "framework-import fail",
        "OSError: no libfoo",
        Machine(packages=lambda: torch() | {"torch/__init__.py": "raise OSError('no libfoo')"}),
    ),
    case(
        "half removed",
        "framework-import fail",
        "No module named",
        Machine(packages=lambda: distribution("onnxruntime-gpu", "1.20.1")),
    ),
]


@pytest.mark.parametrize(("check", "status", "words", "broken", "twin"), CASES)
def test_a_cause_gets_its_verdict_and_no_other(
    sanitized, tmp_path, check, status, words, broken, twin
):
    found = problems(broken.examine(sanitized, tmp_path / "broken"))
    assert {name: one["status"] for name, one in found.items()} == {check: status}
    message, fix = found[check]["message"], found[check]["fix"]
    assert re.search(words, f"{message} {fix}", re.DOTALL)
    assert any(not line.startswith("#") for line in fix.splitlines())
    subprocess.run(["sh", "-n", "-c", fix], check=True)
    if twin:
        assert problems(twin.examine(sanitized, tmp_path / "twin")) == {}
