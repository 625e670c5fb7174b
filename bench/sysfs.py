"""The cost of a tick on Jetson and AMD trees, against bare reads of the same files."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from pathlib import Path

from measure import BUILD
from table import heading, row

TREES = BUILD.parent / "tests/support/trees.py"


def tick_cost(root: str, fields: str, seconds_between: float, ticks: int) -> list[float]:
    command = [str(BUILD / "bin/tick_cost"), root, fields, str(seconds_between), str(ticks)]
    return [float(word) for word in subprocess.check_output(command).split()]


def add_processes(root: str, count: int, descriptors: int) -> None:
    for pid in range(1, count + 1):
        directory = Path(root, "proc", str(pid), "fd")
        directory.mkdir(parents=True)
        for number in range(descriptors):
            (directory / str(number)).symlink_to("/dev/null")


def report() -> None:
    heading("One tick of `gwatt stat`", "Files", "gwatt", "Bare reads", "Ratio")
    for machine in ("nano", "agx-orin", "radeon"):
        with tempfile.TemporaryDirectory() as root:
            subprocess.run([sys.executable, str(TREES), machine, root], check=True)
            files, _, tick, bare = tick_cost(root, "default", 0, 20000)
            row(machine, int(files), f"{tick:.1f} us", f"{bare:.1f} us", f"{tick / bare:.2f}")

    heading("AMD, 5,000 processes of 20 descriptors", "First tick", "Steady tick", "Share")
    with tempfile.TemporaryDirectory() as root:
        subprocess.run([sys.executable, str(TREES), "radeon", root], check=True)
        add_processes(root, 5000, 20)
        for seconds in (1, 0.1):
            _, first, tick, _ = tick_cost(root, "mem_unattributed", seconds, 9)
            row(
                f"every {seconds} s",
                f"{first / 1000:.0f} ms",
                f"{tick / 1000:.1f} ms",
                f"{tick / first:.1%}",
            )
