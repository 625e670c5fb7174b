"""The time, CPU time and memory of a command together with its helpers."""

from __future__ import annotations

import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

BUILD = Path(__file__).resolve().parents[1] / "build"
GWATT = str(BUILD / "bin/gwatt")
RUNTIME = tempfile.TemporaryDirectory()


@dataclass
class Cost:
    seconds: float
    cpu_seconds: float


def environment(sim: str) -> dict[str, str]:
    """Makes the simulator the system's NVML, for gwatt and its peers alike."""
    return {
        "PATH": os.environ["PATH"],
        "LANG": "C.UTF-8",
        "LD_LIBRARY_PATH": str(BUILD / "lib/gwatt"),
        "GWATT_RUNTIME_DIR": RUNTIME.name,
        "GWATT_SIM": sim,
        "PYTHONUNBUFFERED": "1",
    }


def cost_of(command: list[str], sim: str) -> Cost:
    """The CPU time includes the helpers, which each command reaps before it exits."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment(sim))
    _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime)


def family_of(pid: int) -> list[int]:
    members = [pid]
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            if int(stat.read_bytes().rsplit(b")", 1)[1].split()[1]) == pid:
                members += family_of(int(stat.parent.name))
    return members


def size_mib(pid: int, file: str, key: str) -> float:
    return int(Path(f"/proc/{pid}/{file}").read_text().split(f"\n{key}:")[1].split()[0]) / 1024


def pss_of(pid: int) -> float:
    return size_mib(pid, "smaps_rollup", "Pss")


def pss_mib(pid: int) -> float:
    return sum(map(pss_of, family_of(pid)))


def cpu_seconds(pid: int) -> float:
    """Of every living thread, and of the probe's. The scheduler counts nanoseconds."""
    files = (
        path for one in family_of(pid) for path in Path(f"/proc/{one}").glob("task/*/schedstat")
    )
    return sum(int(path.read_text().split()[0]) for path in files) / 1e9


def memory_of(command: list[str], sim: str) -> float:
    """PSS in MiB at the first write: a full pipe stops the command there, with all its data."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    with subprocess.Popen(command, stdout=writer, env=environment(sim)) as process:
        os.close(writer)
        time.sleep(3)
        memory = pss_mib(process.pid)
        with open(reader, "rb") as output:
            output.read()
    return memory


@contextlib.contextmanager
def real_pids(count: int) -> Iterator[list[str]]:
    """Idle processes, so that every tool has real ones to look up."""
    sleepers: list[subprocess.Popen[bytes]] = []
    try:
        sleepers.extend(subprocess.Popen(["sleep", "900"]) for _ in range(count))
        yield [str(sleeper.pid) for sleeper in sleepers]
    finally:
        for sleeper in sleepers:
            sleeper.kill()
            sleeper.wait()
