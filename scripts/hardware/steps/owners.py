"""Two processes of known memory and duty, as `top`, `serve`, a window and `run` see them."""

from __future__ import annotations

import os
import pwd
import subprocess
from typing import Iterator, NamedTuple

from ..checks import SKIPPED, Check, expect, measured, near, skipped, within
from ..context import Context, Json, parse_output, series_sum
from ..load.client import Load, load
from ..load.meter import find_library
from ..nvml import Device


class Job(NamedTuple):
    mebibytes: int
    percent: int
    offset_percent: int


SMALL, LARGE = Job(256, 20, 0), Job(768, 60, 30)
SMALL_SHARE = SMALL.percent / (SMALL.percent + LARGE.percent)
LARGEST_CONTEXT = 1024  # MiB that CUDA itself may take in a process.
SLACK_PERCENT = 12


def judge_top(gpu: Json, pids: tuple[int, int], user: str) -> Iterator[Check]:
    listed = {process["pid"]: process for process in gpu["processes"] or []}
    both = all(pid in listed for pid in pids)
    yield expect("top lists both", both, f"PIDs {sorted(listed)}, expected {sorted(pids)}")
    if not both:
        return
    small, large = (listed[pid] for pid in pids)
    for label, process, job in (("small", small, SMALL), ("large", large, LARGE)):
        owned = process["user"] == user and "hardware.load" in (process["command"] or "")
        yield expect(f"top: {label} owner", owned, "expected this user, and the worker's command")
        low, high = job.mebibytes, job.mebibytes + LARGEST_CONTEXT
        yield within(f"top: {label} memory", process["mem_used"], low, high, "MiB")
        yield near(f"top: {label} duty", process["gpu_util"], job.percent, SLACK_PERCENT, "%")
    # Their contexts are alike, so the difference is that of their allocations.
    known = None not in (small["mem_used"], large["mem_used"])
    difference = large["mem_used"] - small["mem_used"] if known else None
    yield near("top: memory difference", difference, LARGE.mebibytes - SMALL.mebibytes, 8, "MiB")


def judge_serve(scrape: str, uuid: str, user: str) -> Iterator[Check]:
    """The two processes have one user, so they are one tenant."""

    def tenant(name: str, factor: float = 1) -> float | None:
        value = series_sum(scrape, f"gwatt_tenant_{name}", uuid=uuid, user=user)
        return None if value is None else value * factor

    memory, percent = SMALL.mebibytes + LARGE.mebibytes, SMALL.percent + LARGE.percent
    most = memory + 2 * LARGEST_CONTEXT
    yield near("serve: processes", tenant("processes"), 2, 0)
    yield within("serve: memory", tenant("mem_used_bytes", 2**-20), memory, most, "MiB")
    yield near("serve: duty", tenant("gpu_util_ratio", 100), percent, SLACK_PERCENT, "%")
    yield within("serve: share of power", tenant("power_share_ratio"), 0.9, 1)


def judge_share(view: str, measurement: Json) -> Iterator[Check]:
    """For the small process, with the large one as its neighbour."""
    attribution = measurement["attribution"]
    yield expect(f"{view}: attribution", attribution == "shared", f"{attribution}, expected shared")
    own, whole = measurement["energy"], measurement["used_energy"]
    share = own / whole if own is not None and whole else None
    yield near(f"{view}: share of energy", share, SMALL_SHARE, 0.08)


def own_name() -> str:
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return str(os.getuid())


def check_views(context: Context, gpu: Json, small: Load, large: Load) -> Iterator[Check]:
    yield from judge_top(gpu, (small.pid, large.pid), own_name())

    with context.serve("--gpu", context.uuid) as exporter:
        context.wait(3, least=1.2)
        yield from judge_serve(exporter.scrape(), context.uuid, own_name())

    library = find_library(context.program)
    if library is None:
        yield skipped("measure", "libgwatt.so.0 is not installed beside this gwatt")
    else:
        window = small.ask(measure=[str(library), context.seconds(6, least=1.5)])
        context.folder.keep("owners measure", window)
        yield from judge_share("measure", window)

    command = [context.program, "run", "--summary", "-", "--pid", str(small.pid)]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True) as watcher:
        context.wait(8, least=3)
        small.stop()
        output, _ = watcher.communicate()  # Its text can name other users.
    summary = parse_output(subprocess.CompletedProcess(command, watcher.returncode, output, ""))
    context.folder.keep("owners run", summary)
    yield from judge_share("run", summary)


def run(context: Context) -> Iterator[Check]:
    with load(context, "hold", *LARGE) as large, load(context, "hold", *SMALL) as small:
        context.wait(3, least=1.2)
        gpu = context.gpu()
        context.folder.keep("owners top", gpu)
        is_hidden = not {small.pid, large.pid} <= Device(context.uuid).pids()
        if is_hidden:
            yield skipped("owners and shares", "the driver hides the PIDs, as in a container")
        for check in check_views(context, gpu, small, large):
            # What gwatt shows without PIDs is worth keeping, but has no known right answer.
            is_open = is_hidden and check.verdict != SKIPPED
            yield measured(check.name, check.detail) if is_open else check
