import os
from pathlib import Path

import pytest
from support import write_tree
from trees import cores

HOST = {
    "proc/stat": "cpu  100 0 100 800 0 0 0 0 50 0\ncpu0 1\ncpu1 1\nctxt 5\n",
    "proc/loadavg": "1.50 0.75 0.25 1/100 42\n",
    "proc/meminfo": "MemTotal:  8388608 kB\nMemFree:  1024 kB\nMemAvailable:  6291456 kB\n",
    "proc/sys/kernel/hostname": "node7\n",
}
OTHERS = ("missing", "cores")


@pytest.mark.both_builds
def test_the_host_comes_from_proc(gwatt, tmp_path):
    snapshot = gwatt.snapshot("--sysroot", write_tree(tmp_path, HOST))
    assert (snapshot["hostname"], snapshot["simulated"], snapshot["gpus"]) == ("node7", False, [])
    host = snapshot["host"]
    assert {name: value for name, value in host.items() if value and name not in OTHERS} == {
        "cpu_count": 2,
        "load_1": 1.5,
        "load_5": 0.75,
        "load_15": 0.25,
        "ram_used": 2048,
        "ram_total": 8192,
    }
    assert host["missing"]["cpu_util"] == "pending"


def test_cpu_use_counts_guests_once_and_waiting_as_idle(gwatt, tmp_path):
    stream = gwatt.stream("--sysroot", write_tree(tmp_path, HOST), "stat", "0.02")
    stream.line()
    write_tree(tmp_path, {"proc/stat": "cpu  120 0 105 850 25 0 0 0 70 0\ncpu0 1\ncpu1 1\n"})
    assert stream.until(1, lambda tick: tick[0]["cpu_util"] is not None)[0]["cpu_util"] == 25


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("SwapCached: 1024 kB\nSwapTotal: 4194304 kB\nSwapFree: 3145728 kB\n", (1024, 4096)),
        ("SwapTotal: 0 kB\nSwapFree: 0 kB\n", (0, 0)),
        ("", (None, None)),
    ],
)
def test_swap(gwatt, tmp_path, lines, expected):
    root = write_tree(tmp_path, {"proc/meminfo": HOST["proc/meminfo"] + lines})
    (line,) = gwatt.lines("--sysroot", root, "stat", 1, 1, "--fields", "swap_used,swap_total")
    assert (line["swap_used"], line["swap_total"]) == expected


def test_each_core_has_its_own_load_and_one_that_is_offline_has_none(gwatt, tmp_path):
    root = write_tree(tmp_path, cores(729.6, None, 1510.4))
    stream = gwatt.stream("--sysroot", root, "stat", "0.02", "--fields", "cores")
    assert stream.line()["missing"]["core.0.util"] == "pending"
    write_tree(root, {"proc/stat": "cpu  1 0 0 1\ncpu0 10 0 15 70 5\ncpu2 50 0 0 0 0\n"})
    assert stream.until(1, lambda tick: tick[0]["core.0.util"] is not None)[0] == {
        **{"core.0.util": 25, "core.1.util": None, "core.2.util": 100},
        **{"core.0.clock": 729.6, "core.1.clock": None, "core.2.clock": 1510.4},
        "missing": {"core.1.util": "asleep", "core.1.clock": "asleep"},
    }
    write_tree(root, cores(729.6, 115.2, 1510.4, ticks=(200, 200)))
    (line,) = stream.until(1, lambda tick: tick[0]["core.1.clock"] is not None)
    assert (line["core.1.clock"], line["missing"]) == (115.2, {"core.1.util": "pending"})


def test_an_x86s_clocks_need_no_cpufreq(gwatt, tmp_path):
    cpuinfo = "processor\t: 0\ncpu MHz\t\t: 2400.125\n\nprocessor\t: 1\ncpu MHz\t\t: 0.000\n"
    root = write_tree(tmp_path, {**HOST, "proc/cpuinfo": cpuinfo})
    first, second = gwatt.snapshot("--sysroot", root)["host"]["cores"]
    assert (first["clock"], second["missing"]["clock"]) == (2400.125, "unsupported")


def test_the_real_cores_have_a_load_in_the_first_line(gwatt):
    (line,) = gwatt.lines("stat", 1, 1, "--fields", "core.*")
    assert sum(0 <= load <= 100 for load in line.values() if isinstance(load, int | float)) == (
        os.cpu_count()
    )


def test_without_a_gpu_the_real_host_is_shown(gwatt):
    done = gwatt.run("--demo", sim="gpus=0")
    total_kib = int(Path("/proc/meminfo").read_text().split()[1])
    assert f"/{round(total_kib / 1024) / 1024:.1f} GiB" in done.stdout
    assert os.uname().nodename in done.stdout
    assert "CPU " in done.stdout


def test_without_a_gpu_stat_goes_on_and_says_why_once(gwatt, tmp_path):
    arguments = ("--sysroot", write_tree(tmp_path, HOST), "stat", "0.01", "3")
    lines = gwatt.lines(*arguments)
    assert [(line["gpu"], line["temp"], line["ram_used"]) for line in lines] == [
        (None, None, 2048)
    ] * 3
    assert lines[0]["missing"]["temp"] == "unsupported"
    (notice,) = gwatt.run(*arguments).stderr.splitlines()
    assert "--demo" in notice


@pytest.mark.parametrize(
    ("status", "remedy"), [(9, "modprobe"), (18, "Reboot"), (4, "permissions"), (999, "container")]
)
def test_a_driver_that_refuses_is_explained(gwatt, status, remedy):
    assert remedy in gwatt.run("--nvml", gwatt.simulator, sim=f"init={status}").stderr


def test_a_driver_that_comes_late_is_found(gwatt):
    flag = gwatt.scratch / "down"
    flag.touch()
    stream = gwatt.stream("--demo", "stat", "0.1", sim=f"geforce,init=9,while={flag}")
    assert stream.line()["gpu"] is None
    flag.unlink()
    assert stream.until_states("ok")[0]["gpu"] == 0


@pytest.mark.parametrize("option", ["--nvml", "--sysroot", "--from"])
def test_a_path_that_is_not_there_is_an_error(gwatt, option):
    assert "/no/such" in gwatt.run(option, "/no/such", status=1).stderr


def test_a_mistake_in_the_simulation_is_named(gwatt):
    assert "'h200' is unknown" in gwatt.run("--demo", sim="h200", status=2).stderr
