"""The live screen beside nvitop and nvtop, each in a pseudo-terminal that never blocks."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import pty
import random
import shutil
import struct
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path
from statistics import median
from typing import Iterator

from measure import GWATT, RUNTIME, cpu_seconds, environment, pss_mib, real_pids
from table import heading, row

TOP = [GWATT, "top"]
NVTOP = shutil.which("nvtop")  # It is in Debian's contrib, and is left out where it is missing.
NVITOP = [str(Path(sys.executable).parent / "nvitop"), "--interval", "1"]


class Screen:
    def __init__(self, command: list[str], sim: str, size: tuple[int, int]) -> None:
        self.keyboard, terminal = pty.openpty()
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", *command],
            stdin=terminal,
            stdout=terminal,
            stderr=terminal,
            env={**environment(sim), "TERM": "xterm-256color", "HOME": RUNTIME.name},
        )
        os.close(terminal)
        self.written = 0
        self.awaited = b""
        self.has_come = threading.Event()
        threading.Thread(target=self._drain, daemon=True).start()

    def _drain(self) -> None:
        with contextlib.suppress(OSError):
            while chunk := os.read(self.keyboard, 1 << 16):
                self.written += len(chunk)
                if self.awaited and self.awaited in chunk:
                    self.has_come.set()

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)

    def answer(self, key: bytes, words: bytes) -> float:
        """Seconds from a key until the screen shows those words; at most a minute."""
        self.has_come.clear()
        self.awaited = words
        start = time.perf_counter()
        os.write(self.keyboard, key)
        self.has_come.wait(60)
        return time.perf_counter() - start


@contextlib.contextmanager
def screen(command: list[str], sim: str, size: tuple[int, int] = (120, 40)) -> Iterator[Screen]:
    running = Screen(command, sim, size)
    try:
        yield running
        if running.process.poll() is not None:
            raise RuntimeError(f"{command[0]} ended early")
    finally:
        running.process.kill()
        running.process.wait()
        os.close(running.keyboard)


def report_cost() -> None:
    seconds = 40
    tools = {"gwatt": TOP, "nvitop": NVITOP, **({"nvtop": [NVTOP, "-d", "10"]} if NVTOP else {})}
    heading("Size", "Call costs", "Tool", "CPU time a second", "Memory", "Output a second")
    for size, costs in (
        ((80, 24), "off"),
        ((120, 40), "off"),
        ((200, 60), "off"),
        ((120, 40), "on"),
    ):
        with real_pids(16) as pids, contextlib.ExitStack() as stack:
            sim = f"costs={costs},pids=" + ":".join(pids)
            running = [stack.enter_context(screen(tool, sim, size)) for tool in tools.values()]
            time.sleep(20)
            before = [(one.cpu_seconds(), one.written) for one in running]
            time.sleep(seconds)
            pairs = list(zip(running, before))
            cpu = [(one.cpu_seconds() - old[0]) * 1000 / seconds for one, old in pairs]
            output = [(one.written - old[1]) / 1000 / seconds for one, old in pairs]
            memory = [pss_mib(one.process.pid) for one in running]
        for i, name in enumerate(tools):
            cells = [
                f"{each[i]:.1f} {unit}" + (f" ({each[i] / each[0]:.2f}x)" if i else "")
                for each, unit in ((cpu, "ms"), (memory, "MiB"), (output, "kB"))
            ]
            row(f"{size[0]} x {size[1]}", costs, name, *cells)


def report_keys() -> None:
    """The slower of opening the help and leaving it, which sorts and draws the whole list."""
    heading("Load", "Tool", "Key to screen, median", "Longest", "CPU time a second", "Memory")
    flag = Path(RUNTIME.name) / "hang"
    pauses = random.Random(1)
    tools = {"gwatt": (TOP, b"Arrange"), "nvitop": (NVITOP, b"Xuehai")}
    for load, count in (("4,000 processes", 4000), ("16, and a hung driver", 16)):
        for name, (command, help_words) in tools.items():
            with real_pids(count) as pids:
                sim = f"costs=off,hang=all,while={flag},pids=" + ":".join(pids)
                with screen(command, sim) as one:
                    time.sleep(10)
                    if count == 16:
                        flag.touch()
                    cpu = one.cpu_seconds()
                    time.sleep(10)
                    share = (one.cpu_seconds() - cpu) / 10
                    waits: list[float] = []
                    while len(waits) < 30 and sum(waits) < 60:
                        waits.append(one.answer(b"h", help_words))
                        time.sleep(pauses.uniform(0.1, 0.5))
                        waits[-1] = max(waits[-1], one.answer(b"h", b"PID"))
                        time.sleep(pauses.uniform(0.1, 0.5))
                    cells = [f"{s * 1000:.1f} ms" for s in (median(waits), max(waits), share)]
                    row(load, name, *cells, f"{pss_mib(one.process.pid):.1f} MiB")
            flag.unlink(missing_ok=True)


def snapshot_at(tick: int) -> str:
    """Each GPU gets a new process every ten ticks, and there is an Xid in each."""
    gpus = [
        {
            "gpu": gpu,
            "gpu_util": tick % 100,
            "power": 300,
            "processes": [
                {"pid": 8 * number + gpu, "user": f"u{number}", "gpu_util": 40, "mem_used": 512}
                for number in (tick // 10 + 1, tick // 10 + 2)
            ],
        }
        for gpu in range(8)
    ]
    events = [{"time": 1e9 + tick, "gpu": 0, "xid": 13}]
    return json.dumps({"time": 1e9 + tick, "gpus": gpus, "events": events}) + "\n"


def report_growth() -> None:
    marks = (2_000, 10_000, 100_000)
    heading("Memory after ticks", *(f"{mark:,}" for mark in marks))
    pipe = Path(RUNTIME.name) / "pipe"
    os.mkfifo(pipe)

    def follow(name: str, one: Screen, ticks: Iterator[object]) -> None:
        sizes = []
        for tick, _ in zip(range(1, marks[-1] + 1), ticks):
            if tick in marks:
                sizes.append(f"{pss_mib(one.process.pid):.2f} MiB")
        row(name, *sizes)

    with screen([*TOP, "--from", str(pipe)], "") as one, pipe.open("w") as snapshots:
        written = (snapshots.write(snapshot_at(tick)) for tick in range(marks[-1]))
        follow("From a pipe: 8 GPUs, 80,000 processes in all", one, written)

    # The simulator logs its calls to the pipe, and a GPU's Xids are asked for once a tick.
    with real_pids(16) as pids, open(os.open(pipe, os.O_RDWR), "rb") as calls:
        sim = f"costs=off,gpus=1,calls={pipe},pids=" + ":".join(pids)
        with screen([*TOP, "--interval", "0.001"], sim) as one:
            follow("Live: 1 GPU, 16 processes", one, (c for c in calls if b"EventSetWait" in c))


def report() -> None:
    report_cost()
    report_keys()
    report_growth()
