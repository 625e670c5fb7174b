"""Leases on Jetson, AMD and Intel, whose settings are files."""

import shutil
import subprocess

import pytest
from leases import CAP, DEVFREQ, FLOOR, contents, finish, hold, jetson, journals
from support import captures, eventually, library_to_preload, write_tree
from trees import CARD, HOST, HWMON, JETSONS, RADEON, pci_card, under

BWMGR = "sys/class/devfreq/bwmgr"
EMC = "sys/kernel/debug/bpmp/debug/clk/emc"
HALT = "sys/kernel/debug/bpmp/debug/bwmgr/bwmgr_halt"


@pytest.fixture(scope="module")
def kernel_library(tmp_path_factory):
    return library_to_preload("devfreq_kernel", tmp_path_factory.mktemp("kernel"))


@pytest.fixture(params=["4.9", "5.10"])
def kernel(request, kernel_library):
    return {"LD_PRELOAD": kernel_library, "KERNEL": request.param}


def words(root, directory, *names):
    return [(root / directory / name).read_text().strip() for name in names]


def test_the_double_behaves_as_each_kernel_does(tmp_path, kernel):
    root = jetson(tmp_path)
    write = ["dd", "status=none", f"of={root / DEVFREQ}/min_freq"]
    done = subprocess.run(write, input=b"1020000000\n", env=kernel, capture_output=True)
    found = (done.returncode, *map(int, words(root, DEVFREQ, "min_freq", "min_request")))
    assert found == ((1, FLOOR, FLOOR) if kernel["KERNEL"] == "4.9" else (0, CAP, 1_020_000_000))


@pytest.mark.parametrize("megahertz", [306, 918], ids=["below the floor", "above it"])
def test_a_jetson_is_locked_and_put_back_on_both_kernels(release, tmp_path, kernel, megahertz):
    root = jetson(tmp_path / "root")
    before = contents(root)
    holder = hold(release, "--sysroot", root, "--gpu-clock", megahertz, **kernel)
    names = ("min_freq", "max_freq", "cur_freq", "device/railgate_enable")
    assert words(root, DEVFREQ, *names) == [f"{megahertz}000000"] * 3 + ["0"]
    (listed,) = release.lines("clocks", "--json", "--sysroot", root)
    assert listed["gpus"][0]["gpu_clock"]["values"] == [306, 408, 918]
    holder.process.kill()
    eventually(lambda: not journals(release))
    assert contents(root) == before
    finish(holder)
    assert holder.process.stderr.read() == b""


@pytest.mark.both_builds
def test_the_power_modes_cap_and_heat_are_respected(gwatt, tmp_path):
    root = jetson(tmp_path / "root")
    lock = ["lock", "--sysroot", root]
    assert "cap of 930 MHz" in gwatt.run(*lock, "--gpu-clock", 1020, "true", status=2).stderr
    assert "no such setting" in gwatt.run(*lock, "--power-limit", 9, "true", status=2).stderr
    write_tree(root, {"sys/class/thermal/cooling_device2/cur_state": "2"})
    before = contents(root)
    assert "Let it cool" in gwatt.run(*lock, "--gpu-clock", 408, "true", status=3).stderr
    assert (contents(root), journals(gwatt)) == (before, [])


def test_heat_is_noticed_on_linux_5_10_too(gwatt, tmp_path):
    cooling = under("sys/class/thermal/cooling_device0", type="thermal-devfreq-0", cur_state=1)
    root = write_tree(tmp_path / "root", {**JETSONS["agx-orin"], **cooling})
    assert gwatt.snapshot("--sysroot", root)["gpus"][0]["throttle"] == ["sw_thermal"]
    done = gwatt.run("lock", "--sysroot", root, "--gpu-clock", 408, "true", status=3)
    assert "Let it cool" in done.stderr


@pytest.mark.parametrize("file", ["nvpmodel_emc_cap/emc_iso_cap", "nvpmodel_clk_cap/emc"])
def test_the_power_modes_cap_on_the_memory_is_shown_and_respected(gwatt, tmp_path, file):
    files = {**MACHINES["emc by firmware"][0], "sys/kernel/" + file: "2133000000\n"}
    root = write_tree(tmp_path / "root", files)
    assert gwatt.snapshot("--sysroot", root)["gpus"][0]["mem_clock_cap"] == 2133
    done = gwatt.run("lock", "--sysroot", root, "--mem-clock", 3199, "true", status=2)
    assert "cap of 2133 MHz" in done.stderr


def test_a_lost_card_beside_a_jetson_is_not_taken_for_it(gwatt, tmp_path):
    beside = ["--sysroot", jetson(tmp_path / "root"), "--nvml", gwatt.simulator, "--gpu", 1]
    done = gwatt.run("lock", *beside, "--gpu-clock", 408, "true", sim="geforce,lost=0", status=3)
    assert "GPU 1 does not answer" in done.stderr


def test_heat_during_a_lease_is_reported_and_does_not_become_the_limit(release, tmp_path, kernel):
    root = write_tree(jetson(tmp_path / "root"), under(DEVFREQ, thermal_cap=FLOOR))
    done = release.run("lock", "--sysroot", root, "--gpu-clock", 918, "true", **kernel)
    assert "has not reached 918 MHz, and is at 408 MHz" in done.stderr
    assert words(root, DEVFREQ, "min_request", "max_request") == [str(FLOOR), str(CAP)]


@pytest.mark.parametrize("limits", [[306000000, 1020000000], [306000000, 306000000]])
def test_a_new_power_modes_limits_stay(gwatt, tmp_path, limits):
    root = jetson(tmp_path / "root")
    holder = hold(gwatt, "--sysroot", root, "--gpu-clock", 408)
    files = under(DEVFREQ, min_freq=limits[0], max_freq=limits[1])
    write_tree(root, {"var/lib/nvpmodel/status": "pmode:0000", **files})
    assert finish(holder) == 0
    names = ("min_freq", "max_freq", "device/railgate_enable")
    assert words(root, DEVFREQ, *names) == [*map(str, limits), "1"]


AMD = {
    **RADEON,
    **under(
        CARD,
        power_dpm_force_performance_level="profile_peak",
        pp_dpm_sclk="0: 300Mhz\n1: 600Mhz\n2: 900Mhz *\n3: 1145Mhz",
    ),
    **under(
        HWMON,
        power1_cap=180_000_000,
        power1_cap_min=100_000_000,
        power1_cap_default=200_000_000,
        power1_cap_max=240_000_000,
    ),
}
I915 = "sys/class/drm/card1/gt/gt0"
XE = CARD + "tile0/gt0/freq0"
MACHINES = {
    "emc by devfreq": (
        {**JETSONS["orin-nano"], **under(BWMGR, min_freq=204000000)},
        ["--mem-clock", 204],
        under(BWMGR, min_freq=204000000, max_freq=204000000),
    ),
    "emc by firmware": (
        {
            **JETSONS["agx-orin"],
            **under(EMC, mrq_rate_locked=0, min_rate=204000000, max_rate=3199000000),
        },
        ["--mem-clock", 2133],
        under(EMC, rate=2133000000, mrq_rate_locked=1),
    ),
    "emc with a bandwidth manager": (
        {
            **JETSONS["agx-orin"],
            **under(EMC, mrq_rate_locked=0, min_rate=204000000, max_rate=3199000000),
            HALT: "0\n",
        },
        ["--mem-clock", 2133],
        {**under(EMC, rate=2133000000, mrq_rate_locked=1), HALT: "1"},
    ),
    "thor": (
        JETSONS["thor"],
        ["--gpu-clock", 630],
        under("sys/class/devfreq/gpu-gpc-0", min_freq=630000000, max_freq=630000000),
    ),
    "amd power": (AMD, ["--power-limit", 150], under(HWMON, power1_cap=150_000_000)),
    "i915": (
        {
            **HOST,
            **pci_card("i915", "8086:FFF0"),
            **under(I915, rps_min_freq_mhz=350, rps_max_freq_mhz=2000, rps_boost_freq_mhz=2400),
            **under(I915, rps_RPn_freq_mhz=300, rps_RP0_freq_mhz=2450, rps_act_freq_mhz=0),
            **under(HWMON, name="i915", power1_max=0, power1_rated_max=55_000_000),
        },
        ["--gpu-clock", 1210, "--power-limit", 40],
        {
            **under(I915, rps_min_freq_mhz=1200, rps_max_freq_mhz=1200, rps_boost_freq_mhz=1200),
            **under(HWMON, power1_max=40_000_000),
        },
    ),
    "xe": (
        {
            **HOST,
            **pci_card("xe", "8086:FFF0"),
            **under(XE, min_freq=1200, max_freq=2850, rpn_freq=400, rp0_freq=2850, act_freq=0),
        },
        ["--gpu-clock", 600],
        under(XE, min_freq=600, max_freq=600),
    ),
}


@pytest.mark.parametrize("name", MACHINES)
def test_exactly_these_files_change_and_come_back(gwatt, tmp_path, name):
    files, options, changed = MACHINES[name]
    root = write_tree(tmp_path / "root", files)
    before = contents(root)
    holder = hold(gwatt, "--sysroot", root, *options)
    assert contents(root) == before | {
        path: text.encode().split() for path, text in changed.items()
    }
    assert (finish(holder), contents(root)) == (0, before)


@pytest.mark.both_builds
def test_amd_gets_a_level_and_no_overdrive(gwatt, tmp_path):
    root = write_tree(tmp_path / "root", AMD)
    done = gwatt.run("lock", "--sysroot", root, "--power-limit", 220, "true", status=2)
    assert "100 to 180 W" in done.stderr
    holder = hold(gwatt, "--sysroot", root, "--gpu-clock", 620)
    assert words(root, CARD, "power_dpm_force_performance_level", "pp_dpm_sclk") == ["manual", "1"]
    assert finish(holder) == 0
    assert words(root, CARD, "power_dpm_force_performance_level") == ["profile_peak"]


@captures("amd-sysfs/*", "intel-sysfs/*")
def test_real_cards_offer_nothing_past_their_highest_clock(release, tmp_path, path):
    root = shutil.copytree(path, tmp_path / "root", symlinks=True)
    (gpu,) = release.snapshot("--sysroot", root)["gpus"]
    (listed,) = release.lines("clocks", "--json", "--sysroot", root)
    for knob in ("gpu_clock", "mem_clock"):
        if choices := listed["gpus"][0][knob]:
            assert 0 < min(choices["values"]) <= max(choices["values"]) <= gpu[knob + "_max"]
        else:
            assert knob in listed["gpus"][0]["missing"]
    assert contents(root) == contents(path)


MODES = """< PARAM TYPE=CLOCK NAME=GPU >
MAX_FREQ /sys/devices/platform/17000000.gpu/devfreq_dev/max_freq
< POWER_MODEL ID=0 NAME=15W >
CPU_ONLINE CORE_0 1
CPU_ONLINE CORE_1 1
CPU_ONLINE CORE_2 0
CPU_A78_0 MAX_FREQ 1497600
GPU MAX_FREQ 612000000
EMC MAX_FREQ 2133000000
< POWER_MODEL ID=1 NAME=MAXN\x1b[2J >
GPU MAX_FREQ -1
"""


@pytest.mark.both_builds
def test_clocks_lists_the_power_modes(gwatt, tmp_path):
    root = write_tree(jetson(tmp_path / "root"), {"etc/nvpmodel.conf": MODES})
    (listed,) = gwatt.lines("clocks", "--json", "--sysroot", root)
    keys = ("id", "name", "current", "cpu_count", "cpu_clock_cap", "gpu_clock_cap", "mem_clock_cap")
    assert [[mode[key] for key in keys] for mode in listed["gpus"][0]["power_modes"]] == [
        [0, "15W", False, 2, 1497.6, 612, 2133],
        [1, "MAXN\x1b[2J", True, None, None, None, None],
    ]
    shown = " ".join(gwatt.run("clocks", "--sysroot", root).stdout.split())
    limits = "2 cores, CPU up to 1497.6 MHz, GPU up to 612 MHz, memory up to 2133 MHz"
    assert f"power mode 0 15W: {limits} power mode 1 MAXN" in shown
    assert (shown.endswith("(now)"), "\x1b" in shown) == (True, False)


def test_power_modes_that_are_not_known_have_a_reason(gwatt, tmp_path):
    root = jetson(tmp_path / "root")
    (root / "var/lib/nvpmodel/status").unlink()
    (jetsons,) = gwatt.lines("clocks", "--json", "--sysroot", root)[0]["gpus"]
    assert {mode["missing"]["current"] for mode in jetsons["power_modes"]} == {"unsupported"}
    card = gwatt.lines("clocks", "--json", "--demo")[0]["gpus"][0]
    assert (card["power_modes"], card["missing"]["power_modes"]) == (None, "unsupported")
