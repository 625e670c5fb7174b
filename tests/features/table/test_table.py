import fcntl
import os
import pty
import re
import struct
import subprocess
import termios

import pytest


def on_terminal(gwatt, columns, **variables):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = gwatt.environment("geforce,at=5", **{"TERM": "xterm", **variables})
    subprocess.run([gwatt.program, "--demo"], stdout=theirs, env=environment, check=True)
    os.close(theirs)
    with open(ours, "rb", buffering=0) as screen:
        return screen.read(65536).decode()


@pytest.mark.both_builds
def test_it_shows_what_the_snapshot_holds(gwatt):
    (gpu,) = gwatt.demo("geforce,at=5")
    title, _, _, _, row, _, _, *processes = gwatt.run(
        "--demo", sim="geforce,at=5"
    ).stdout.splitlines()
    assert re.match(r"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d ", title)
    assert all(part in title for part in (os.uname().nodename, gpu["driver"], "simulated"))
    assert " ".join(row.split()) == (
        "0 RTX 4090 {fan_speed}% {temp}°C {perf_state} {power:.0f}/{power_limit} W "
        "{mem_used}/{mem_total} MiB {gpu_util}% none".format(**gpu)
    )
    assert [" ".join(line.split()) for line in processes] == [
        "0 {pid} {user} {mem_used} MiB {command}".format(**process) for process in gpu["processes"]
    ]


def test_top_once_is_the_same_table(gwatt):
    plain = gwatt.run("--demo", sim="at=5").stdout.splitlines()
    assert (
        gwatt.run("top", "--once", GWATT_DEMO="1", sim="at=5").stdout.splitlines()[2:] == plain[2:]
    )


@pytest.mark.parametrize("sim", ["h100", "mig", "gb10", "wsl", "lost=1,denied=2", "gpus=64"])
def test_it_fits_any_width(gwatt, sim):
    for columns in (40, 60, 80, 100, 200):
        lines = gwatt.run("--demo", sim=sim, COLUMNS=str(columns)).stdout.splitlines()
        assert max(map(len, lines)) <= columns


@pytest.mark.both_builds
def test_a_long_command_wraps_and_loses_nothing(gwatt, sleeper):
    words = [f"--option-{number}" for number in range(9)]
    table = gwatt.run("--nvml", gwatt.simulator, sim=f"gpus=1,pids={sleeper(*words).pid}").stdout
    assert table.split()[-len(words) :] == words
    assert max(map(len, table.splitlines())) <= 80


def test_an_idle_gpu_says_so(gwatt):
    assert gwatt.run("--demo", "--gpu", "7").stdout.endswith("\nNo running processes found\n")


def test_unlisted_processes_are_not_called_none(gwatt):
    sim = "geforce,denied=0,in=nvmlDeviceGetComputeRunningProcesses_v3"
    table = gwatt.run("--demo", sim=sim).stdout
    assert "No running" not in table
    assert "GPU 0: no permission" in table


def test_a_terminal_gets_colour_and_its_width(gwatt):
    assert "\x1b[" in on_terminal(gwatt, 80)
    assert "■" not in on_terminal(gwatt, 80)
    assert "■" in on_terminal(gwatt, 140)


@pytest.mark.parametrize("variables", [{"NO_COLOR": "1"}, {"TERM": "dumb"}])
def test_colour_can_be_refused(gwatt, variables):
    assert "\x1b" not in on_terminal(gwatt, 80, **variables)


def test_a_plain_locale_gets_ascii(gwatt):
    assert gwatt.run("--demo", sim="mig", LANG="C", COLUMNS="150").stdout.isascii()
