"""Prints gwatt's speed and size beside its peers', as Markdown."""

from __future__ import annotations

import json
import signal
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any, Callable

import energy
import fleet
import governor
import history
import hosts
import info
import logs
import metrics
import progress
import restoring
import screen
import serve
import sysfs
from measure import GWATT, RUNTIME, Cost, cost_of, environment, memory_of, real_pids
from table import heading, row

TOOLS = Path(sys.executable).parent
TABLES = {
    "gwatt": [GWATT],
    "gpustat": [str(TOOLS / "gpustat"), "--show-full-cmd", "--show-pid", "--show-power"],
    "gpustat, plain": [str(TOOLS / "gpustat")],
    "nvitop -1": [str(TOOLS / "nvitop"), "-1"],
}
TICKS = 50
STREAMS = {
    "gwatt stat 0.1": [GWATT, "stat", "0.1", str(TICKS)],
    "nvidia-ml-py loop": [sys.executable, str(Path(__file__).parent / "plain_loop.py"), str(TICKS)],
}


def median_costs(commands: dict[str, list[str]], sim: str, rounds: int) -> dict[str, Cost]:
    """The commands take turns, so that a busy moment hits them all. The first round warms up."""
    runs = [
        {name: cost_of(line, sim) for name, line in commands.items()} for _ in range(rounds + 1)
    ]
    return {
        name: Cost(
            median(run[name].seconds for run in runs[1:]),
            median(run[name].cpu_seconds for run in runs[1:]),
        )
        for name in commands
    }


def calls_of(command: list[str], sim: str) -> int:
    log = Path(RUNTIME.name) / "calls"
    log.write_text("")
    cost_of(command, f"{sim},calls={log}")
    return len(log.read_text().splitlines())


def report_table() -> None:
    with real_pids(16) as pids:
        sim = "pids=" + ":".join(pids)
        timed = median_costs(TABLES, sim, 11)
        serial = median_costs(TABLES, sim + ",serial", 5)
        free = median_costs(TABLES, sim + ",costs=off", 5)
        memory = {name: memory_of(command, sim) for name, command in TABLES.items()}
        heading("One table", "Time", "Time, serial driver", "CPU time", "Memory", "Driver calls")
        for name, command in TABLES.items():
            figures = [
                ({key: cost.seconds * 1000 for key, cost in timed.items()}, "ms"),
                ({key: cost.seconds * 1000 for key, cost in serial.items()}, "ms"),
                ({key: cost.cpu_seconds * 1000 for key, cost in free.items()}, "ms"),
                (memory, "MiB"),
            ]
            cells = [
                f"{by_tool[name]:.1f} {unit}"
                + ("" if name == "gwatt" else f" ({by_tool[name] / by_tool['gwatt']:.1f}x)")
                for by_tool, unit in figures
            ]
            row(name, *cells, calls_of(command, sim))


def tick_arrivals(command: list[str], sim: str) -> list[float]:
    """Seconds from the start to each tick's last line. Every tick must be complete."""
    start = time.perf_counter()
    arrivals = []
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(sim)) as process:
        for line in map(json.loads, process.stdout or []):
            if None in (line["pci_tx"], line["pci_rx"], line["power"]):
                raise RuntimeError(f"incomplete tick: {line}")
            if line["gpu"] == 7:
                arrivals.append(time.perf_counter() - start)
    return arrivals


def report_stream() -> None:
    heading(
        "Ten ticks a second",
        "Driver",
        "First tick",
        "Ticks/s",
        "Longest gap",
        "Driver calls/s",
        "CPU a tick",
    )
    for name, command in STREAMS.items():
        cpu_ms = cost_of(command, "costs=off").cpu_seconds * 1000 / TICKS
        for driver, sim in {"parallel": "h100", "serial": "serial"}.items():
            arrivals = tick_arrivals(command, sim)
            gap = max(later - earlier for earlier, later in zip(arrivals, arrivals[1:]))
            row(
                name,
                driver,
                f"{arrivals[0] * 1000:.0f} ms",
                f"{(len(arrivals) - 1) / (arrivals[-1] - arrivals[0]):.1f}",
                f"{gap * 1000:.0f} ms",
                f"{calls_of(command, sim) / arrivals[-1]:.0f}",
                f"{cpu_ms:.1f} ms",
            )


def report_scale() -> None:
    heading("GPUs", "Processes", "CPU time", "A process", "Memory", "gpustat's CPU time")
    tools = {name: TABLES[name] for name in ("gwatt", "gpustat, plain")}
    with real_pids(4000) as pids:
        for gpus in (8, 16, 32, 64):
            count = gpus * 4000 // 64
            sim = f"costs=off,gpus={gpus},pids=" + ":".join(pids[:count])
            ours, theirs = (cost.cpu_seconds for cost in median_costs(tools, sim, 3).values())
            memory = memory_of([GWATT], sim)
            row(
                gpus,
                count,
                f"{ours * 1000:.0f} ms",
                f"{ours / count * 1e6:.0f} us",
                f"{memory:.1f} MiB",
                f"{theirs / ours:.0f}x",
            )


def report_hang() -> None:
    heading("A hang in `gwatt stat 0.1`", "Until `stalled`", "Recovery", "Exit on Ctrl+C")
    flag = Path(RUNTIME.name) / "fault"
    for name, fault in {"one GPU": "hang=7", "the whole driver": "hang=all"}.items():
        sim = environment(f"{fault},while={flag}")
        with subprocess.Popen([GWATT, "stat", "0.1"], stdout=subprocess.PIPE, env=sim) as process:
            lines = map(json.loads, process.stdout or [])

            def until(state: str, action: Callable[[], Any], lines: Any = lines) -> str:
                start = time.perf_counter()
                action()
                next(line for line in lines if line["gpu"] == 7 and line["state"] == state)
                return f"{(time.perf_counter() - start) * 1000:.0f} ms"

            until("ok", time.time)
            cells = [until("stalled", flag.touch), until("ok", flag.unlink)]
            until("stalled", flag.touch)
            start = time.perf_counter()
            process.send_signal(signal.SIGINT)
            process.communicate()
            row(name, *cells, f"{(time.perf_counter() - start) * 1000:.0f} ms")
        flag.unlink()


def report_monitor() -> None:
    report_table()
    report_stream()
    report_scale()
    report_hang()
    sysfs.report()


PARTS = {
    "monitor": report_monitor,
    "top": screen.report,
    "energy": energy.report,
    "progress": progress.report,
    "governor": governor.report,
    "logs": logs.report,
    "history": history.report,
    "leases": restoring.report,
    "metrics": metrics.report,
    "info": info.report,
    "serve": serve.report,
    "fleet": fleet.report,
    "hosts": hosts.report,
}

if __name__ == "__main__":
    wanted = set(sys.argv[1:] or PARTS)
    if not wanted <= PARTS.keys():
        sys.exit("usage: bench/run " + " ".join(f"[{part}]" for part in PARTS))
    for part, report in PARTS.items():
        if part in wanted:
            report()
