"""What `gwatt run` and `gwatt report` cost."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any, Iterator

from measure import GWATT, cost_of, environment, real_pids
from table import heading, row

SECONDS = 30
DAY = 86_400
PARSE = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"
# The least that a script would ask nvidia-ml-py for, at the same pace.
PLAIN_LOOP = f"""
import time, pynvml as n
n.nvmlInit()
gpus = [n.nvmlDeviceGetHandleByIndex(i) for i in range(8)]
for tick in range({SECONDS}):
    for g in gpus:
        n.nvmlDeviceGetPowerUsage(g), n.nvmlDeviceGetTotalEnergyConsumption(g)
        n.nvmlDeviceGetUtilizationRates(g), n.nvmlDeviceGetCurrentClocksEventReasons(g)
        n.nvmlDeviceGetMemoryInfo(g), n.nvmlDeviceGetComputeRunningProcesses(g)
    time.sleep(1)
"""


def report_run() -> None:
    heading(f"{SECONDS} s on 8 GPUs", "Share of a core", "With the driver's waits")
    with real_pids(16) as pids, tempfile.TemporaryDirectory() as folder:
        sleep = ["--", "sleep", str(SECONDS)]
        commands = {
            "gwatt run": [GWATT, "run", *sleep],
            "gwatt run -o": [GWATT, "run", "--force", "-o", f"{folder}/a.jsonl", *sleep],
            "a plain nvidia-ml-py loop": [sys.executable, "-c", PLAIN_LOOP],
        }
        for name, command in commands.items():
            costs = [
                cost_of(command, f"costs={costs},pids={':'.join(pids)}") for costs in ("off", "on")
            ]
            row(name, *(f"{cost.cpu_seconds / cost.seconds:.2%}" for cost in costs))


def recording(ticks: int) -> Iterator[bytes]:
    """Simulated ticks, repeated at 1 Hz with counters that follow their power."""
    command = [GWATT, "record", "-o", "-", "0.25", "40"]
    header, *lines = subprocess.check_output(command, env=environment("costs=off")).splitlines()
    yield header + b"\n"
    patterns: list[tuple[bytes, list[Any]]] = []
    for tick in map(json.loads, lines):
        for record, key in [(tick, "time"), *((gpu, "energy") for gpu in tick["gpus"])]:
            record[key] = "?"
        text = json.dumps(tick).replace("%", "%%").replace('"?"', "%.3f") + "\n"
        patterns.append((text.encode(), [gpu["power"] for gpu in tick["gpus"]]))
    joules = [0.0] * 8
    for second in range(ticks):
        pattern, watts = patterns[second % len(patterns)]
        joules = [total + more for total, more in zip(joules, watts)]
        yield pattern % (1.8e9 + second, *joules)


def measured(command: list[str], ticks: int = 0) -> tuple[float, float]:
    """CPU seconds, and peak memory in MiB. With `ticks`, they come through a pipe."""
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL)
    assert process.stdin is not None
    with process.stdin:
        process.stdin.writelines(recording(ticks) if ticks else [])
    peak = 0.0
    # The figure that wait4 gives would count this program's memory, from before the exec.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2].split()
        peak = int(status[0]) / 1024 if status else peak
        time.sleep(0.001 if ticks else 0.02)
    if ended[1] != 0:
        raise subprocess.CalledProcessError(ended[1], command)
    return ended[2].ru_utime + ended[2].ru_stime, peak


def report_report() -> None:
    heading("A recording of 8 GPUs at 1 Hz", "CPU time", "Against gwatt", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        path, page = f"{folder}/day.jsonl", ["--html", f"{folder}/day.html"]
        with open(path, "wb") as file:
            file.writelines(recording(DAY))
        commands = {
            "gwatt report --html, 24 hours": [GWATT, "report", path, *page],
            "Python's json, only parsing it": [sys.executable, "-c", PARSE, path],
        }
        rounds = [[measured(command) for command in commands.values()] for _ in range(3)]
        found = {
            name: (median(run[i][0] for run in rounds), max(run[i][1] for run in rounds))
            for i, name in enumerate(commands)
        }
        found["gwatt report --html, 240 hours"] = measured([GWATT, "report", "-", *page], 10 * DAY)
    ours = next(iter(found.values()))[0]
    for name, (seconds, memory) in found.items():
        row(name, f"{seconds:.1f} s", f"{seconds / ours:.1f}x", f"{memory:.0f} MiB")


def report() -> None:
    report_run()
    report_report()
