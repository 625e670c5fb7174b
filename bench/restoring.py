"""How soon settings are back after their holder is killed."""

from __future__ import annotations

import random
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

from measure import GWATT, RUNTIME, environment
from table import heading, row

KILLS = 100
LOCK = ["lock", "--demo", "--gpu", "0", "--power-limit", "300", "--", "sh", "-c", "echo; cat"]
FORKING = """
import os, sys, gwatt
lease = gwatt.lock(0, power_limit=300)
if os.fork() == 0:
    print()
sys.stdin.read()
"""


def restore_time(command: list[str]) -> float:
    """The journal goes only after the last setting is back."""
    pipe, variables = subprocess.PIPE, {**environment(""), "GWATT_DEMO": "1"}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, env=variables) as holder:
        assert holder.stdout is not None
        holder.stdout.readline()
        journal = min(Path(RUNTIME.name).glob("*lease*"))
        time.sleep(random.uniform(0, 0.02))
        start = time.perf_counter()
        holder.kill()
        while journal.exists():
            time.sleep(0.0002)
        return time.perf_counter() - start


def report() -> None:
    heading("SIGKILL to", "Median", f"Longest of {KILLS}")
    holders = {
        "gwatt lock": [GWATT, *LOCK],
        "a Python program whose fork lives on": [sys.executable, "-c", FORKING],
    }
    for name, command in holders.items():
        seconds = [restore_time(command) for _ in range(KILLS)]
        row(name, *(f"{taken * 1000:.1f} ms" for taken in (median(seconds), max(seconds))))
