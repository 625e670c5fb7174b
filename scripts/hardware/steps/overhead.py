"""What gwatt costs: a job's throughput with and without it, and the probe's memory."""

from __future__ import annotations

import contextlib
from pathlib import Path
from statistics import median
from typing import Iterator

from ..checks import Check, expect, within
from ..context import Context
from ..load.client import full_load, load

ALLOWED_LOSS = 0.02
LARGEST_PROBE = 128  # MiB. A probe that had created a CUDA context would be larger.


def judge_throughput(name: str, alone: list[float], watched: list[float]) -> Check:
    """A GPU slows as it warms, so the turns alternate, and the slowest turn alone is the bar."""
    holds = min(alone) > 0 and median(watched) >= (1 - ALLOWED_LOSS) * min(alone)
    shown = [", ".join(f"{rate:.2f}" for rate in rates) for rates in (alone, watched)]
    return expect(name, holds, f"steps a second: {shown[0]} alone; {shown[1]} with gwatt")


def judge_memory(mebibytes: float | None) -> Check:
    return within("the probe's peak memory", mebibytes, 0, LARGEST_PROBE, "MiB")


def probe_memory(parent: int) -> float | None:
    """The peak resident MiB of the probes that are children of that process."""
    sizes = []
    for path in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError, KeyError):
            lines = path.read_text(errors="replace").splitlines()
            status = {key: value.strip() for key, _, value in (x.partition(":") for x in lines)}
            if status["Name"] == "gwatt-probe" and int(status["PPid"]) == parent:
                sizes.append(int(status["VmHWM"].split()[0]) / 1024)
    return sum(sizes) if sizes else None


def run_memory(context: Context) -> Iterator[Check]:
    with full_load(context), context.serve() as exporter:
        exporter.scrape()
        context.wait(3)
        yield judge_memory(probe_memory(exporter.pid))


def run_throughput(context: Context) -> Iterator[Check]:
    work = "kernels" if context.simulated else "matrices"
    alone: list[float] = []
    watched: list[float] = []
    with load(context, "repeat", work) as worker:

        def rate() -> float:
            start = worker.ask()
            context.wait(3, least=0.5)
            return worker.rate_since(start)

        context.wait(3)
        for _ in range(3):
            alone.append(rate())
            with context.serve("--gpu", context.uuid) as exporter:
                exporter.scrape()
                watched.append(rate())
        alone.append(rate())
    yield judge_throughput(f"throughput of {work}", alone, watched)
