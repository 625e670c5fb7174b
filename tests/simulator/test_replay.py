"""The dump of NVML's answers, and the library that replays it."""

import ctypes
import re
import struct
import subprocess
import sys
from pathlib import Path

import pynvml
import pytest
from hardware_parts import SCRIPT
from support import PATIENCE, ROOT

SAMPLE = Path(__file__).with_name("simulated-geforce-1.dump")
START = "gwatt-nvml-dump 1\nnvmlInit_v2 = 0\n"


def dump(gwatt, sim):
    """Returns the simulator's library, and its dump."""
    library = gwatt.simulator.parent / ("535" if "early535" in sim else "") / gwatt.simulator.name
    code = "from hardware import dump, nvml; print(*dump.dump_lines(nvml.Nvml()), sep='\\n')"
    environment = gwatt.environment(sim, GWATT_NVML=str(library), PYTHONPATH=str(SCRIPT.parent))
    command = [sys.executable, "-B", "-c", code]
    return library, subprocess.check_output(command, env=environment, text=True, timeout=PATIENCE)


def replay_library(gwatt):
    return gwatt.build / "lib/gwatt/replay/libnvidia-ml.so.1"


def saved(gwatt, text):
    (gwatt.scratch / "nvml.dump").write_text(text)
    return f"replay={gwatt.scratch}/nvml.dump"


def replay(gwatt, text):
    return gwatt.snapshot("--nvml", replay_library(gwatt), sim=saved(gwatt, text))


def without_owners(gpus):
    """The simulator makes them up, and a dump has none."""
    for process in (one for gpu in gpus for one in gpu["processes"] or []):
        del process["user"], process["command"]
    return gpus


@pytest.mark.parametrize(
    "machine",
    [
        "h100,gpus=2",
        "mig",
        "mig,unprivileged",
        "gh200",
        "geforce",
        "wsl",
        "early535",
        "gpus=2,lost=1",
    ],
)
@pytest.mark.both_builds
def test_a_replay_equals_its_machine(gwatt, release, machine):
    sim = f"{machine},at=100,costs=off"
    library, text = dump(release, sim)
    original, replayed = release.snapshot("--nvml", library, sim=sim), replay(gwatt, text)
    assert replayed["simulated"]
    assert original["gpus"]
    assert without_owners(replayed["gpus"]) == without_owners(original["gpus"])


def test_the_dump_has_every_function_that_gwatt_reads_with(release):
    header = (ROOT / "src/lib/sources/nvml/abi.hpp").read_text()
    listed = header.split("#define GWATT_NVML_FUNCTIONS(X)")[1].split("\n\n")[0]
    functions = set(re.findall(r"X\((\w+)", listed))
    assert len(functions) > 50
    calls = release.scratch / "calls"
    _, text = dump(release, f"mig,costs=off,calls={calls}")
    assert functions - set(re.findall(r"nvml\w+", text)) == set()
    assert "# From gwatt's simulator" in text
    assert "DeviceGet" in calls.read_text()
    assert not re.search("DeviceSet|Reset", calls.read_text())
    for field in (161, 162, 163, 164, 165, 214):
        assert f"\nnvmlDeviceGetFieldValues 100 {field} 17 = " in text
    assert "\nnvmlDeviceGetTotalEccErrors 100 1 1 = " in text


def test_struct_versions_are_nvidias(release, monkeypatch):
    from hardware import getters, nvml

    monkeypatch.setenv("GWATT_NVML", str(release.simulator))
    versioned = [one for one in getters.device_getters(nvml.Nvml()) if one.shape == "versioned"]
    structs = {
        ("MemoryInfo_v2", 2): pynvml.c_nvmlMemory_v2_t,
        ("TemperatureV", 1): pynvml.c_nvmlTemperature_v1_t,
        ("MarginTemperature", 1): pynvml.c_nvmlMarginTemperature_v1_t,
        ("SramEccErrorStatus", 1): pynvml.c_nvmlEccSramErrorStatus_v1_t,
        ("RepairStatus", 1): pynvml.c_nvmlRepairStatus_t,
        ("GpuFabricInfoV", 2): pynvml.c_nvmlGpuFabricInfo_v2_t,
        ("GpuFabricInfoV", 3): pynvml.c_nvmlGpuFabricInfo_v3_t,
    }
    assert {(one.function, *one.inputs) for one in versioned} == {
        ("nvmlGpmQueryDeviceSupport", pynvml.NVML_GPM_SUPPORT_VERSION),
        *((f"nvmlDeviceGet{n}", ctypes.sizeof(s) | v << 24) for (n, v), s in structs.items()),
    }


def test_the_first_format_still_replays(release):
    (gpu,) = replay(release, SAMPLE.read_text())["gpus"]
    assert (gpu["name"], gpu["gpu_util"]) == ("NVIDIA GeForce RTX 4090", 40)
    assert gpu["missing"]["mem_temp"] == "unsupported"


def test_demo_chooses_the_replay(release):
    assert [gpu["name"] for gpu in release.demo(f"replay={SAMPLE}")] == ["NVIDIA GeForce RTX 4090"]


def field(number, kind, status, value):
    entry = struct.pack("IIqqII8s", number, 0, 0, 0, kind, status, value)
    return f"nvmlDeviceGetFieldValues 100 {number} 0 = 0 {entry.hex()}\n"


@pytest.mark.both_builds
def test_statuses_types_and_bytes_come_as_recorded(gwatt):
    later_lines = [
        field(82, 0, 0, struct.pack("d", 61)),
        field(186, 1, 0, struct.pack("I4s", 123_000, b"junk")),
        field(74, 3, 4, b""),
        "nvmlDeviceGetFanSpeed 100 = 4\n",
        f"nvmlDeviceGetPcieReplayCounter 100 = 0 07000000{'ff' * 500}\n",
        f"nvmlDeviceGetName 100 = 0 {'41' * 500}\n",
        "nvmlDeviceGetPcieReplayCounter 100 = 0 09",  # A killed step left this half.
    ]
    (gpu,) = replay(gwatt, SAMPLE.read_text() + "".join(later_lines))["gpus"]
    assert (gpu["mem_temp"], gpu["power"], gpu["pcie_replays"]) == (61, 123, 7)
    reasons = [gpu["missing"][name] for name in ("power_cap_time", "fan_speed", "name")]
    assert reasons == ["no_permission", "no_permission", "error"]


def test_an_absent_function_differs_from_an_absent_call(release):
    code = (
        "import ctypes, sys; nvml = ctypes.CDLL(sys.argv[1]); out = ctypes.c_buffer(8);"
        "print(nvml.nvmlDeviceGetFanSpeed(None, out), nvml.nvmlDeviceGetPowerUsage(None, out),"
        "hasattr(nvml, 'nvmlDeviceSetPowerManagementLimit'))"
    )
    environment = release.environment(saved(release, START + "absent nvmlDeviceGetFanSpeed\n"))
    command = [sys.executable, "-c", code, replay_library(release)]
    assert subprocess.check_output(command, env=environment).split() == [b"13", b"3", b"False"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", "", "is not a dump of NVML calls. Give a .dump file"),
        ("gwatt-nvml-dump 2\n", "", "other than version 1. Replay it with the gwatt that wrote"),
        ("gwatt-nvml-dump 1\n", "", "has no call of nvmlInit_v2"),
        (START + "nvmlDeviceGetCount_v2 = 0 0g\n", "", "damaged in line 3. Delete that line"),
        (START + "nvmlDeviceGetCount_v2 =\n", "", "damaged in line 3"),
        (START + "nvmlDeviceGetCount_v2\n", "", "damaged in line 3"),
        (START, ".gone", "does not exist. Give a .dump file"),
        (START, ",gpus=2", "one file and no other option"),
    ],
)
def test_a_bad_file_is_explained(release, text, options, message):
    sim = saved(release, text) + options
    assert message in release.run("--nvml", replay_library(release), sim=sim, status=2).stderr
