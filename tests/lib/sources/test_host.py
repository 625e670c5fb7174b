import os
from pathlib import Path

import pytest
from support import write_tree

HOST = {
    "proc/stat": "cpu  100 0 100 800 0 0 0 0 50 0\ncpu0 1\ncpu1 1\nctxt 5\n",
    "proc/loadavg": "1.50 0.75 0.25 1/100 42\n",
    "proc/meminfo": "MemTotal:  8388608 kB\nMemFree:  1024 kB\nMemAvailable:  6291456 kB\n",
    "proc/sys/kernel/hostname": "node7\n",
}


@pytest.mark.both_builds
def test_the_host_comes_from_proc(gwatt, tmp_path):
    snapshot = gwatt.snapshot("--sysroot", write_tree(tmp_path, HOST))
    assert (snapshot["hostname"], snapshot["simulated"], snapshot["gpus"]) == ("node7", False, [])
    host = snapshot["host"]
    assert {name: value for name, value in host.items() if value and name != "missing"} == {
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
