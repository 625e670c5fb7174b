"""Copies of known size, against the PCIe traffic that gwatt and the driver report."""

from __future__ import annotations

import json
from typing import Iterator

from ..checks import CannotRun, Check, expect, skipped, within
from ..context import Context, capture
from ..load.client import load
from ..nvml import FIELD_PCIE_RX_BYTES, FIELD_PCIE_TX_BYTES, Device
from ..trace import Trace, mean, polled

GWATT_KB = 1024  # Bytes.
DIRECTIONS = {"rx": (1, FIELD_PCIE_RX_BYTES), "tx": (0, FIELD_PCIE_TX_BYTES)}


def judge_traffic(direction: str, readings: list[float | None], payload: float) -> Check:
    """The link's own headers add a tenth or more to the bytes a second that were copied."""
    known = [reading for reading in readings if reading is not None]
    ratio = sum(known) / len(known) * GWATT_KB / payload if known and payload else None
    return within(f"pci_{direction} over the bytes copied", ratio, 0.9, 1.5)


def byte_rate(counter: Trace) -> float | None:
    """The counter may be 32 bits wide."""
    if len(counter) < 2:
        return None
    total = sum((now[1] - before[1]) % 2**32 for before, now in zip(counter, counter[1:]))
    return total / (counter[-1][0] - counter[0][0])


def judge_unit(direction: str, bytes_a_second: float | None, kb_a_second: float | None) -> Check:
    """Headers hide the 2.4 % between the units. The driver's byte counter includes them too."""
    name = f"a KB of pci_{direction} is {GWATT_KB} bytes"
    if not bytes_a_second or not kb_a_second:
        return skipped(name, "this needs the driver's PCIe byte counters")
    unit = bytes_a_second / kb_a_second
    if min(abs(unit - 1000), abs(unit - 1024)) > 8:
        return skipped(name, f"it measures {unit:.0f}, which is near neither 1000 nor 1024")
    return expect(name, abs(unit - GWATT_KB) <= 8, f"it measures {unit:.0f}")


def check_direction(context: Context, device: Device, direction: str) -> Iterator[Check]:
    selector, field = DIRECTIONS[direction]
    with load(context, "copies", direction) as worker:
        context.wait(1, least=0.3)
        start = worker.ask()
        throughput = polled(lambda: device.number("nvmlDeviceGetPcieThroughput", selector), 0.001)
        with throughput as rates, polled(lambda: device.field(field), 0.05) as counter:
            context.wait(4)
        raw = {"bytes/s": byte_rate(counter), "KB/s": mean(rates)}
        context.folder.keep(f"copies {direction}", {**raw, "copied/s": worker.rate_since(start)})
        yield judge_unit(direction, raw["bytes/s"], raw["KB/s"])

        start, name = worker.ask(), f"pci_{direction}"
        ticks = str(round(context.seconds(10, least=2)))
        stat = ("stat", "0.2", ticks, "--gpu", context.uuid, "--fields", name)
        lines = capture(context.program, *stat).stdout.splitlines()
        readings = [json.loads(line)[name] for line in lines]
        yield judge_traffic(direction, readings, worker.rate_since(start))


def run(context: Context) -> Iterator[Check]:
    device = Device(context.uuid)
    if device.number("nvmlDeviceGetPcieThroughput", 0) is None:
        raise CannotRun("the driver reports no PCIe traffic")
    if context.gpu()["module_power"] is not None:
        raise CannotRun("a Grace module's copies do not cross PCIe")
    for direction in DIRECTIONS:
        yield from check_direction(context, device, direction)
