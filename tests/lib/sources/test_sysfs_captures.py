"""AMD, Intel and cgroup files from real machines, if they lie beside the checkout."""

import json
import re

import pytest
from support import captures, picked, write_tree
from trees import CARD, pci_card, process_files


def attribute(root, pattern, divisor=1):
    """The first matching file's number."""
    for file in sorted(root.glob(f"sys/class/drm/card[0-9]/{pattern}")):
        digits = file.read_text().strip("\0\n")
        return int(digits) / divisor if digits else None
    return None


@captures("amd-sysfs/*")
def test_amd_matches_its_attributes(gwatt, path):
    def hwmon(name, divisor=1):
        return attribute(path, f"device/hwmon/*/{name}", divisor)

    (gpu,) = gwatt.snapshot("--sysroot", path)["gpus"]
    used, pwm = attribute(path, "device/mem_info_vram_used", 2**20), hwmon("pwm1", 2.55)
    expected = {
        "state": "ok",
        "gpu_util": attribute(path, "device/gpu_busy_percent"),
        "mem_used": used and round(used),
        "temp": hwmon("temp1_input", 1e3),
        "hotspot_temp": hwmon("temp2_input", 1e3),
        "mem_temp": hwmon("temp3_input", 1e3) or None,
        "power": hwmon("power1_input", 1e6) or hwmon("power1_average", 1e6),
        "power_limit": hwmon("power1_cap", 1e6) or None,
        "fan_speed": pwm and round(pwm, 1),
        "fan_rpm": hwmon("fan1_input"),
    }
    assert picked(gpu, expected) == expected
    assert gpu["gpu_clock_max"] != 0
    assert (gpu["power_scope"] == "shared") == (path.name in ("phoenix", "vangogh"))
    assert "error" not in [gpu["missing"].get(key) for key in ("gpu_clock", "throttle", "energy")]


@captures("intel-sysfs/*")
def test_intel_matches_its_attributes(gwatt, path):
    (gpu,) = gwatt.snapshot("--sysroot", path)["gpus"]
    clock = attribute(path, "gt_act_freq_mhz")
    expected = {
        "gpu_clock": attribute(path, "device/tile0/gt0/freq0/act_freq") if clock is None else clock,
        "energy": attribute(path, "device/hwmon/*/energy?_input", 1e6),
        "temp": attribute(path, "device/hwmon/*/temp[12]_input", 1e3),
        "power": None,
        "gpu_util": None,
    }
    assert picked(gpu, expected) == expected


@captures("*-sysfs/*/lact-reading.snap")
def test_lact_agrees(release, path):
    theirs = json.loads(path.read_text().split("---\n")[2])["stats"]
    (gpu,) = release.snapshot("--sysroot", path.parent)["gpus"]
    temps = {name: sensor["current"] for name, sensor in theirs["temps"].items()}
    known = {
        "gpu_util": theirs.get("busy_percent"),
        "power": theirs["power"].get("current") or theirs["power"].get("average"),
        "power_limit": theirs["power"].get("cap_current"),
        "temp": temps.get("edge") or temps.get("pkg"),
        "hotspot_temp": temps.get("junction"),
        "mem_temp": temps.get("mem") or temps.get("vram"),
        "fan_rpm": theirs["fan"].get("speed_current"),
    }
    if gpu["vendor"] == "amd":  # For an idle Intel GPU, LACT shows the requested clock.
        known["gpu_clock"] = theirs["clockspeed"].get("gpu_clockspeed")
    known = {key: value for key, value in known.items() if value}
    assert picked(gpu, known) == pytest.approx(known, rel=0.002)
    assert not gpu["throttle"] or theirs["throttle_info"]


# As the captures' notes and the kernel's header give them.
TABLES = {
    "v1_3_mangohud": {"temp": 36, "hotspot_temp": 49, "gpu_util": 64, "power": 33, "throttle": []},
    "v1_3_rx7600": {"temp": 46, "gpu_util": 27, "power": 19, "energy": None, "throttle": []},
    "v2_1_7840hs": {"temp": 42.75, "gpu_util": None},
    "v2_2_5600g": {"temp": 36, "power": 22, "power_scope": "shared"},
    "v2_2_mangohud_apu": {"temp": 81.75, "power": 18.844, "power_scope": "shared"},
    "v3_0_ai365": {"temp": 51.88, "power_scope": "shared"},
    "v3_0_aimax395": {"temp": 36.38, "power_scope": "shared"},
}


@captures("amd-gpu-metrics/*.bin")
def test_gpu_metrics_alone(gwatt, tmp_path, path):
    write_tree(
        tmp_path, {**pci_card("amdgpu", "1002:FFF0"), CARD + "gpu_metrics": path.read_bytes()}
    )
    (gpu,) = gwatt.snapshot("--sysroot", tmp_path)["gpus"]
    assert picked(gpu, TABLES[path.stem]) == TABLES[path.stem]
    assert 0 < gpu["power"] < 150
    assert 0 <= gpu["gpu_clock"] < 3500


def placement(gwatt, root, files):
    write_tree(
        root, {**process_files(5), **{f"proc/5/{name}": content for name, content in files.items()}}
    )
    snapshot = gwatt.snapshot("--sysroot", root, "--nvml", gwatt.simulator, sim="gpus=1,pids=5")
    return tuple(snapshot["gpus"][0]["processes"][0][key] for key in ("container", "pod", "job"))


@captures("cgroup/*.txt")
def test_cgroups(gwatt, tmp_path, path):
    content = path.read_text()
    patterns = (
        r"(?m)/(?:docker|ecs|kubepods|garden)/(?:.*/)?([0-9a-f-]{28,})$",
        r"/pod([0-9a-f-]{36})",
        r"/job_(\d+)",
    )
    expected = tuple(next(iter(re.findall(pattern, content)), None) for pattern in patterns)
    assert placement(gwatt, tmp_path, {"cgroup": content}) == expected


@captures("cgroup/elastic-container-cases.json")
def test_elastics_container_cases(gwatt, tmp_path, path):
    for name, case in json.loads(path.read_text()).items():
        files = {
            file.split("/")[-1]: "\n".join(lines) + "\n" for file, lines in case["files"].items()
        }
        assert placement(gwatt, tmp_path / name, files) == (
            case["containerId"],
            case["podId"],
            None,
        ), name
