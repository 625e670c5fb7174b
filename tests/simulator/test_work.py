"""How the simulator's time and power follow its settings, against measured sweeps."""

import csv
import json
import statistics
import subprocess
import sys
from collections import defaultdict

import pytest
from pytest import approx  # noqa: PT013
from support import PATIENCE, SIMULATOR, captures

SWEEP = """
import json, sys
from ctypes import *
nvml, gpu, rows = CDLL(sys.argv[1]), c_void_p(), []
assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(gpu)) == 0
for setting in map(int, sys.argv[3:]):
    if sys.argv[2] == "limit": status = nvml.nvmlDeviceSetPowerManagementLimit(gpu, setting * 1000)
    else: status = nvml.nvmlDeviceSetGpuLockedClocks(gpu, setting, setting)
    assert status == 0
    speed, clock, field, rates = c_double(), c_uint(), (c_uint * 10)(186), (c_uint * 2)()
    assert nvml.gwattSimSpeed(0, byref(speed)) == nvml.nvmlDeviceGetFieldValues(gpu, 1, field) == 0
    assert nvml.nvmlDeviceGetClockInfo(gpu, 0, byref(clock)) == 0
    assert nvml.nvmlDeviceGetUtilizationRates(gpu, rates) == 0
    rows.append(dict(time=1 / speed.value, watts=field[8] / 1000, clock=clock.value, util=rates[0]))
nvml.nvmlDeviceResetGpuLockedClocks(gpu)
print(json.dumps(rows))
"""
H100_CLOCKS = range(1980, 344, -15)
A100_CLOCKS = range(1410, 209, -15)


def sweep(release, sim, settings, knob="clock"):
    """Each setting's time, as a multiple of the default's, and its power, clock and utilisation."""
    library = SIMULATOR.parent / ("535" if "early535" in sim else "") / SIMULATOR.name
    command = [sys.executable, "-S", "-c", SWEEP, library, knob, *map(str, settings)]
    environment = release.environment("gpus=1,load=100,costs=off,at=5," + sim)
    rows = json.loads(subprocess.check_output(command, env=environment, timeout=PATIENCE))
    return dict(zip(settings, rows, strict=True))


def saving(rows, max_slowdown=1e9):
    """The best one against the highest setting, in percent, as the slowdown is."""
    top = rows[max(rows)]
    return max(
        100 * (1 - row["time"] * row["watts"] / (top["time"] * top["watts"]))
        for row in rows.values()
        if row["time"] / top["time"] <= 1 + max_slowdown / 100
    )


def test_training_by_hand(release):
    """At 1200 MHz a step takes 0.5 + 0.5 x 0.96 x 1980 / 1200. The cores are at 1200 / 1980 x 0.72²
    = 0.3142 and the memory at 0.94 / 1.292 = 0.7276, of which 55 and 45 % make 0.5002."""
    rows = sweep(release, "", [1980, 1200])
    assert (rows[1980]["time"], rows[1980]["watts"]) == (1, 72 + 680 * 0.7)
    assert (rows[1200]["time"], rows[1200]["watts"]) == approx((1.292, 72 + 476 * 0.5002), rel=1e-4)


@pytest.mark.parametrize(("machine", "clocks"), [("h100", H100_CLOCKS), ("early535", A100_CLOCKS)])
def test_training_saves_what_measured_trainings_do(release, machine, clocks):
    """The bounds are the extremes of Perseus's three sweeps, rounded outwards."""
    rows = sweep(release, machine, clocks)
    assert 9 <= saving(rows, 5) <= 15
    assert 17 <= saving(rows, 10) <= 21
    assert 24 <= saving(rows) <= 31


def test_a_power_limit_saves_what_measured_limits_do(release):
    """Within 5 %, Zeus's medians are from 7.2 to 11.9 %."""
    assert 7 <= saving(sweep(release, "", range(700, 199, -25), "limit"), 5) <= 12


def test_compute_bound_work_takes_as_many_cycles_at_any_clock(release):
    """Kernel Tuner's FP32 kernel on an A100 saves 28.9 % at best, at 1005 MHz."""
    rows = sweep(release, "early535,work=compute", range(1410, 329, -135))
    assert [row["time"] * clock for clock, row in rows.items()] == approx([1410] * len(rows))
    assert (saving(rows, 10), saving(rows)) == (0, approx(28.9, abs=2))
    assert min(rows, key=lambda clock: rows[clock]["time"] * rows[clock]["watts"]) == 1005


def test_decoding_saves_much_by_a_lock_and_nothing_by_a_limit(release):
    """An H200 decodes at 137 to 300 W, and a lock saves 32 %. On an RTX 5090 one saves 43 %."""
    rows = sweep(release, "work=decode", H100_CLOCKS)
    assert 137 < rows[1980]["watts"] < 300
    assert 30 < saving(rows, 2) < 43
    assert rows[600]["time"] > 1.5
    assert saving(sweep(release, "work=decode", [700, 300], "limit")) == 0


def test_input_bound_work_slows_only_once_the_gpu_is_always_busy(release):
    """Kernels fill 70 % of a step. They take 1.292 times as long at 1200 MHz, and 2.084 at 600."""
    rows = sweep(release, "work=input", [1980, 1200, 600]).values()
    assert [row["time"] for row in rows] == approx([1, 1, 0.7 * 2.084])
    assert [row["util"] for row in rows] == [70, 90, 100]


def test_a_lock_does_nothing_above_the_clock_that_the_limit_allows(release):
    """On an A40, GPT-3 takes as long at 83 % of the highest clock as at the highest."""
    rows = sweep(release, "work=capped", [1980, 1800, 1500])
    assert rows[1980] == rows[1800]
    assert (rows[1980]["time"], rows[1980]["clock"]) == (1, approx(0.83 * 1980, rel=0.03))
    assert 685 < rows[1980]["watts"] <= 700
    assert rows[1500]["time"] > 1.03


def test_heat_swings_the_power_and_the_energy_follows(release):
    """The swing is a sine of 240 s, so a whole cycle's energy is that without it."""

    def read(time):
        arguments = ("--demo", "stat", 1, 1, "--fields", "energy,power")
        return release.lines(*arguments, sim=f"gpus=1,load=100,heat=5,at={time}")[0]

    assert [read(time)["power"] for time in (60, 180)] == [571.8, 524.2]
    assert read(61)["energy"] - read(60)["energy"] == approx(571.8, abs=0.01)
    assert read(480)["energy"] == approx(480 * 548, abs=0.01)


def replay(release, points, unit=""):
    """Sweeps a curve of {setting: (seconds, watts)}, and checks that each point comes back."""
    path = release.scratch / "curve"
    path.write_text(
        "".join(f"{key}{unit} {time} {watts}\n" for key, (time, watts) in points.items())
    )
    rows = sweep(release, f"curve={path}", sorted(points), "limit" if unit else "clock")
    for setting, (seconds, watts) in points.items():
        assert rows[setting]["time"] == approx(seconds / points[max(points)][0])
        assert rows[setting]["watts"] == approx(watts, abs=0.001)
    return rows


def median_savings(sweeps):
    return [statistics.median(saving(rows, bound) for rows in sweeps) for bound in (5, 10, 1e9)]


# The medians of the best savings within 5 %, within 10 % and at all, computed from the files.
MEASURED = {
    "perseus_clock_gpt3_a100_sxm": [9.7, 18.4, 27.1],
    "perseus_clock_bloom_a100_sxm": [14.7, 20.4, 30.4],
    "perseus_clock_gpt3_a40": [12.0, 17.0, 24.6],
    "zeus_power_limit_v100": [8.7, 14.1, 22.6],
    "zeus_power_limit_a40": [11.9, 16.5, 19.0],
    "zeus_power_limit_p100": [7.2, 11.5, 12.0],
}


def perseus_curves(path):
    """A curve for each stage, whose step is a forward and a backward pass."""
    sums = defaultdict(lambda: defaultdict(lambda: [0, 0]))
    for row in csv.DictReader(path.read_text().splitlines()):
        step = sums[row["stage"]][int(row["frequency"])]
        step[0] += float(row["time"])
        step[1] += float(row["energy"])
    return [
        {clock: (seconds, joules / seconds) for clock, (seconds, joules) in stage.items()}
        for stage in sums.values()
    ]


@captures("dvfs/perseus_clock_*.csv")
def test_measured_clock_sweeps_are_replayed(release, path):
    sweeps = [replay(release, points) for points in perseus_curves(path)]
    assert median_savings(sweeps) == approx(MEASURED[path.stem], abs=0.06)


@captures("dvfs/zeus_power_limit_*0.csv")
def test_measured_limit_sweeps_are_replayed(release, path):
    curves = defaultdict(dict)
    for row in csv.DictReader(path.read_text().splitlines()):
        setup = tuple(row[key] for key in ("dataset", "network", "batch_size", "optimizer"))
        point = float(row["time_per_epoch"]), float(row["average_power"])
        curves[setup][int(row["power_limit"])] = point
    sweeps = [replay(release, points, "W") for points in curves.values() if len(points) > 1]
    assert median_savings(sweeps) == approx(MEASURED[path.stem], abs=0.06)


@captures("dvfs/perseus_clock_*_a100_sxm.csv")
def test_a_simulated_a100s_step_costs_within_a_tenth_of_a_real_ones(release, path):
    """One shape serves all GPUs and trainings, so it fits no single curve closely."""
    points = perseus_curves(path)[0]
    rows = sweep(release, "early535", sorted(points))
    top_joules = points[1410][0] * points[1410][1]
    for clock, (seconds, watts) in points.items():
        simulated = rows[clock]["time"] * rows[clock]["watts"] / rows[1410]["watts"]
        assert simulated == approx(seconds * watts / top_joules, abs=0.1), clock


@captures("dvfs/kernel_tuner_clock_*.json")
def test_compute_bound_time_is_a_real_kernels(release, path):
    runs = json.loads(path.read_text())["cache"].values()
    times = {run["nvml_gr_clock"]: run["time"] for run in runs}
    for clock, row in sweep(release, "early535,work=compute", list(times)).items():
        assert row["time"] == approx(times[clock] / times[1410], rel=0.01)


def test_a_curve_is_interpolated_and_bounds_the_settings(release, tmp_path):
    (tmp_path / "curve").write_text("# MHz s W\n1500 2 300\n\n900 3 180  # the slowest\n")
    sim = f"curve={tmp_path}/curve"
    rows = sweep(release, sim, [1980, 1200, 345]).values()
    assert [(row["clock"], row["time"], row["watts"]) for row in rows] == [
        (1500, 1, 300),
        (1200, approx(1.25), 240),
        (900, approx(1.5), 180),
    ]
    assert sweep(release, sim, [241], "limit")[241]["clock"] == 1200


def test_a_sweep_of_limits_offers_no_clock(release, tmp_path):
    (tmp_path / "curve").write_text("100W 3 95\n200W 2 180\n")
    sim = f"gpus=1,load=100,processes=0,curve={tmp_path}/curve"
    assert release.demo(sim)[0]["power_limit"] == 200
    release.run("--demo", "lock", "--power-limit", 150, "true", sim=sim)
    with pytest.raises(subprocess.CalledProcessError):
        sweep(release, sim, [1200])


@pytest.mark.both_builds
@pytest.mark.parametrize(
    ("option", "content", "message"),
    [
        ("work=play", "", "one of training, capped, compute, decode, input"),
        ("noise=51", "", "a percentage up to 50"),
        ("curve=curve", "", "an absolute path"),
        ("curve={}", "900 1 100\n", "two or more settings"),
        ("curve={}", "900 1 100\n900 2 100\n", "each given once"),
        ("curve={}", "900 1 100\n1200 0 100\n", "in line 2"),
        ("curve={}", "900 1 100\n200W 1 100\n", "in line 2"),
        ("curve={}", "900 1\n", "in line 1"),
    ],
)
def test_mistakes_are_named(gwatt, tmp_path, option, content, message):
    (tmp_path / "curve").write_text(content)
    assert message in gwatt.run("--demo", sim=option.format(tmp_path / "curve"), status=2).stderr
