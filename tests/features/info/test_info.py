"""`gwatt info` on the CPU, its limits, the GPUs and the system's software."""

import json
import os
import re
import socket
import subprocess

import pytest
from support import captures, picked, write_tree
from trees import HOST, JETSONS, under

V8_2 = "NEON FP16 dotprod"
# From the makers' descriptions of these cores, by a part of the capture's name.
CORES = {
    "broadwell": ("AVX2", None),
    "i7-8650u": ("AVX2", None),
    "rhel7-zen": ("AVX2", None),
    "zen3": ("AVX2", None),
    "alderlake": ("AVX2 VNNI", None),
    "skylake": ("AVX2 AVX-512", None),
    "cascadelake": ("AVX2 AVX-512 VNNI", None),
    "zen4": ("AVX2 AVX-512 VNNI BF16", None),
    "zen5": ("AVX2 AVX-512 VNNI BF16", None),
    "sapphirerapids": ("AVX2 AVX-512 VNNI FP16 BF16 AMX", None),
    "power9": ("", None),
    "a192": (V8_2 + " i8mm BF16", "Ampere-1a"),
    "altra": (V8_2, "Neoverse-N1"),
    "graviton2": (V8_2, "Neoverse-N1"),
    "graviton3": (V8_2 + " i8mm BF16 SVE", "Neoverse-V1"),
    "graviton.": ("NEON", "Cortex-A72"),
    "neoverse_v2": (V8_2 + " i8mm BF16 SVE SVE2", "Neoverse-V2"),
    "neoverse_v3ae": (V8_2 + " i8mm BF16 SVE SVE2", "Neoverse-V3AE"),
    "a64fx": ("NEON FP16 SVE", "A64FX"),
    "emag": ("NEON", "X-Gene"),
    "thunderx2": ("NEON", "ThunderX2"),
    "kunpeng": (V8_2, "Kunpeng-920"),
    "orin": (V8_2, "Cortex-A78AE"),
    "xavier": ("NEON FP16", "Carmel"),
    "tx2-4.4.15-tegra-mode-0": ("NEON", "Cortex-A57 + Denver 2"),
    "tx2-4.4.15-tegra-mode-1": ("NEON", "Cortex-A57"),
    "nano": ("NEON", "Cortex-A57"),
    "tx1": ("NEON", "Cortex-A57"),
    "k1": ("NEON", "Cortex-A15"),
}


def info(gwatt, *options, **variables):
    (facts,) = gwatt.lines("info", "--json", *options, **{"PATH": "/nowhere", **variables})
    return facts


def of_tree(gwatt, tmp_path, files, *options, **variables):
    return info(gwatt, "--sysroot", write_tree(tmp_path / "root", files), *options, **variables)


@captures("cpuinfo/*.txt")
def test_real_processors(sanitized, tmp_path, path):
    ((expected, core),) = (value for key, value in CORES.items() if key in path.name)
    facts = of_tree(sanitized, tmp_path, {"proc/cpuinfo": path.read_bytes()})
    assert facts["instruction_sets"] == expected.split()
    widest = next((name for name in ("AVX-512", "AVX2", "SVE", "NEON") if name in expected), None)
    assert facts["available_instructions"] == ([widest.replace("-", "")] if widest else [])
    assert facts["isa"] == (widest and widest.replace("-", "").lower())
    for key in ("VNNI", "BF16", "dotprod", "i8mm"):
        assert facts[key.lower()] is (key in expected)
    has_vbmi = any(name in path.name for name in ("zen4", "zen5", "sapphirerapids"))
    assert [facts["vbmi"], facts["vbmi2"], facts["zen1"]] == [
        has_vbmi,
        has_vbmi,
        "-zen." in path.name,
    ]
    assert core is None or facts["vendor_model"] == core
    assert facts["num_hw_threads"] == len(re.findall(r"^processor\s*: \d", path.read_text(), re.M))


def test_this_machine_agrees_with_lscpu(gwatt):
    def lscpu(*options):
        return subprocess.check_output(["lscpu", *options], env={"LC_ALL": "C"}, text=True)

    cpus = [line.split(",") for line in lscpu("-p=SOCKET,CORE,NODE").splitlines() if line[0] != "#"]
    facts = info(gwatt)
    counts = [len({cpu[column] for cpu in cpus}) for column in range(2)]
    assert [facts["num_sockets"], facts["num_cores"], facts["num_hw_threads"]] == [
        *counts,
        len(cpus),
    ]
    lines = dict(re.findall(r"^(.*?): +(.*)$", lscpu(), re.MULTILINE))
    assert facts["threads_per_core"] == int(lines["Thread(s) per core"])
    assert facts["num_numa"] == int(lines.get("NUMA node(s)", 1))
    assert facts["architecture"] == lines["Architecture"]
    names = {"L1d": "l1_data", "L1i": "l1_instruction", "L2": "l2", "L3": "l3"}
    for cache in json.loads(lscpu("-BJ", "-C=NAME,ONE-SIZE"))["caches"]:
        assert facts[names[cache["name"]] + "_cache_size"] == int(cache["one-size"])


def test_affinity(release):
    cpu = str(max(os.sched_getaffinity(0)))
    command = ["taskset", "-c", cpu, release.program, "info", "--json", "--no-import"]
    facts = json.loads(subprocess.check_output(command, env=release.environment()))
    assert (facts["available_num_hw_threads"], facts["limits"]["affinity"]) == (1, cpu)
    assert facts["num_hw_threads"] == os.cpu_count()


def processor(cores):
    """`cores` has the socket and the threads of each."""
    count = sum(len(threads) for _, threads in cores)
    files = {**HOST, "sys/devices/system/cpu/online": f"0-{count - 1}\n"}
    for socket_id, threads in cores:
        for cpu in threads:
            files |= under(
                f"sys/devices/system/cpu/cpu{cpu}/topology",
                physical_package_id=socket_id,
                core_id=0,
                thread_siblings_list=",".join(map(str, threads)),
            )
    return files


@pytest.mark.both_builds
def test_two_sockets_of_which_a_job_has_a_part(gwatt, tmp_path):
    files = processor([(core // 4, (core, core + 8)) for core in range(8)])
    for node, cpus in enumerate(["0-3,8-11", "4-7,12-15"]):
        memory = f"Node {node} MemTotal:  4194304 kB"
        files |= under(f"sys/devices/system/node/node{node}", cpulist=cpus, meminfo=memory)
    files["proc/self/status"] = "Cpus_allowed_list:\t4-6,60\n"
    files["sys/bus/pci/devices/0000:1a:00.0/numa_node"] = "1\n"
    facts = of_tree(gwatt, tmp_path, files, "--nvml", gwatt.simulator, sim="gpus=1")
    expected = {"num_sockets": 2, "cores_per_socket": 4, "threads_per_core": 2, "num_numa": 2}
    expected |= {"available_sockets": 1, "available_cores_per_socket": 3, "available_num_numa": 1}
    assert picked(facts, expected) == expected
    assert facts["available_threads_per_core"] == 1
    assert (facts["numa_nodes"][1]["cpus"], facts["numa_nodes"][1]["ram_total"]) == (
        "4-7,12-15",
        4096,
    )
    gpu = {"compute_capability": "9.0", "pcie_gen": 5, "pcie_width": 16, "numa_node": 1}
    assert picked(facts["gpus"][0], gpu) == gpu
    assert facts["simulated"]


def test_hybrid_cores_and_only_what_all_of_them_have(gwatt, tmp_path):
    files = processor([(0, (0, 1)), (0, (2,)), (0, (3,))])
    files |= {"sys/devices/cpu_core/cpus": "0-1\n", "sys/devices/cpu_atom/cpus": "2-3\n"}
    files["proc/cpuinfo"] = "processor: 0\nflags: avx2 avx512f\n\nprocessor: 2\nflags: avx2\n"
    facts = of_tree(gwatt, tmp_path, files)
    assert (facts["isa"], facts["cores_per_socket"], facts["threads_per_core"]) == ("avx2", 3, 2)
    kinds = [(kind["name"], kind["cpus"]) for kind in facts["core_types"]]
    assert kinds == [("performance", "0-1"), ("efficiency", "2-3")]


def test_a_jetsons_clusters_are_one_socket(gwatt, tmp_path):
    files = JETSONS["agx-orin"] | processor([(cpu // 4, (cpu,)) for cpu in range(12)])
    files["proc/cpuinfo"] = (
        "processor: 0\nFeatures: asimd\nCPU implementer: 0x41\nCPU part: 0xd42\n"
    )
    files["etc/nv_tegra_release"] = "# R36 (release), REVISION: 4.3, GCID: 1\n"
    facts = of_tree(gwatt, tmp_path, files)
    assert (facts["num_sockets"], facts["cores_per_socket"]) == (1, 12)
    assert (facts["versions"]["l4t"], facts["versions"]["jetpack"]) == ("36.4.3", "6.2")
    files["etc/nv_tegra_release"] = "# R41 (release), REVISION: 1.0, GCID: 1\n"
    files["var/lib/dpkg/status"] = "Package: nvidia-jetpack\nArchitecture: arm64\nVersion: 8.0-b1\n"
    assert of_tree(gwatt, tmp_path, files)["versions"]["jetpack"] == "8.0"


VERSION_2 = {
    "proc/self/cgroup": "0::/a/b:c\n",
    **under("sys/fs/cgroup/a", **{"cpu.max": "150000 100000", "memory.max": 4 << 30}),
    **under("sys/fs/cgroup/a/b:c", **{"cpu.max": "max 100000", "memory.max": 2 << 30}),
}
VERSION_1_IN_A_CONTAINER = {
    "proc/self/cgroup": "5:memory:/docker/x\n4:cpu,cpuacct:/docker/x\n3:cpuset:/\n",
    **under("sys/fs/cgroup/cpu,cpuacct", **{"cpu.cfs_quota_us": 75000, "cpu.cfs_period_us": 50000}),
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{2 << 30}\n",
}
UNLIMITED = VERSION_1_IN_A_CONTAINER | {
    "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": "9223372036854771712\n",
}


@pytest.mark.parametrize(
    ("files", "usable"),
    [(VERSION_2, [1.5, 2048]), (VERSION_1_IN_A_CONTAINER, [1.5, 2048]), (UNLIMITED, [4, 8192])],
)
def test_the_lowest_limit_of_all_cgroups_above(gwatt, tmp_path, files, usable):
    limits = of_tree(gwatt, tmp_path, processor([(0, (0, 1, 2, 3))]) | files)["limits"]
    assert [limits["usable_cpus"], limits["usable_ram"]] == usable


@pytest.mark.both_builds
def test_the_systems_software(gwatt, tmp_path):
    files = {
        "etc/os-release": 'NAME="Ubuntu"\nPRETTY_NAME="Ubuntu 24.04.1 LTS"\n',
        "proc/sys/kernel/osrelease": "5.15.167.4-microsoft-standard-WSL2\n",
        "run/.containerenv": "",
        "usr/local/cuda/version.json": '{"cuda": {"name": "SDK", "version": "12.6.2"}}',
        "opt/rocm/.info/version": "6.4.1-83\n",
        "etc/ld.so.cache": b"glibc-ld.so.cache1.1\0libnccl.so.2\0/opt/nccl/lib/libnccl.so.2\0",
        "opt/nccl/lib/libnccl.so.2": "",
        "opt/nccl/include/nccl.h": "#define NCCL_MAJOR 2\n#define NCCL_MINOR 27\n"
        "#define NCCL_PATCH 5",
        "usr/lib/libcudnn.so.9.5.1": "",
    }
    (write_tree(tmp_path / "root", files) / "usr/lib/libcudnn.so.9").symlink_to("libcudnn.so.9.5.1")
    facts = of_tree(gwatt, tmp_path, {})
    expected = {
        "cuda": "12.6.2",
        "cudnn": "9.5.1",
        "nccl": "2.27.5",
        "rocm": "6.4.1",
        "driver": None,
    }
    assert picked(facts["versions"], expected) == expected
    expected = {"os": "Ubuntu 24.04.1 LTS", "wsl": True, "container": "podman"}
    assert picked(facts["system"], expected) == expected
    assert (facts["num_cores"], facts["isa"], facts["python"]) == (None, None, None)


def test_the_page_and_the_address(gwatt):
    try:
        address = socket.gethostbyname(socket.gethostname())
    except OSError:
        address = None
    facts = info(gwatt, "--demo")
    assert facts["ip_address"] == address or facts["missing"]["ip_address"] == "stalled"
    page = gwatt.run("--demo", "info", PATH="/nowhere", sim="gpus=3,lost=2").stdout
    assert re.search(r"GPUs \(simulated\)\n  GPU 0-1 +NVIDIA H100.*capability 9.0", page)
    assert re.search(r"GPU 2 .*lost", page)
    assert max(map(len, page.splitlines())) <= 80


@pytest.mark.parametrize("options", [["--from", "x"], ["--json", "--markdown"], ["--timeout", "0"]])
def test_wrong_usage(gwatt, options):
    assert options[0] in gwatt.run("info", *options, status=2).stderr
