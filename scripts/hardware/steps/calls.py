"""Times each driver call under load."""

from __future__ import annotations

import ctypes
import time
from statistics import median
from typing import Iterator

from ..checks import Check, expect, measured
from ..context import Context
from ..getters import ask, board_getters, device_getters
from ..load.client import full_load
from ..nvml import SUCCESS, Device

# The slowest call that others have timed takes 21 ms. One of five times that would hold up a tick.
LIMIT_MS = 100


def judge(times: dict[str, list[float]]) -> Check:
    name = f"each call usually takes under {LIMIT_MS} ms"
    if not times:
        return expect(name, False, "no call succeeded")
    slowest = sorted(((median(ms), call) for call, ms in times.items()), reverse=True)
    listed = ", ".join(f"{call} {ms:.1f} ms" for ms, call in slowest[:4])
    return expect(name, slowest[0][0] < LIMIT_MS, f"the slowest of {len(times)} are {listed}")


def run(context: Context) -> Iterator[Check]:
    times: dict[str, list[float]] = {}
    refused: dict[str, list[float]] = {}
    with full_load(context):
        start = time.perf_counter()
        device = Device(context.uuid)
        yield measured("start and first handle", f"{(time.perf_counter() - start) * 1e3:.1f} ms")
        nvml = device.nvml
        for _ in range(round(context.seconds(7, least=3))):
            for getter in (*device_getters(nvml), *board_getters()):
                status = ask(nvml, getter, device.handle).status
                label = " ".join(map(str, (getter.function, *getter.inputs)))
                (times if status == SUCCESS else refused).setdefault(label, []).append(nvml.last_ms)
            sample = ctypes.c_void_p()
            if nvml.call("nvmlGpmSampleAlloc", ctypes.byref(sample)) == SUCCESS:
                if nvml.call("nvmlGpmSampleGet", device.handle, sample) == SUCCESS:
                    times.setdefault("nvmlGpmSampleGet", []).append(nvml.last_ms)
                nvml.call("nvmlGpmSampleFree", sample)
    for label, calls in (("answered", times), ("refused", refused)):
        figures = {call: [round(median(ms), 4), round(max(ms), 4)] for call, ms in calls.items()}
        context.folder.keep(f"median and worst ms of {label} calls", figures)
    yield judge(times)
