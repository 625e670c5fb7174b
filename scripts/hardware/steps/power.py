"""Records the power sensors under square waves, and tests gwatt's model of them."""

from __future__ import annotations

import contextlib
import json
import math
import time
from typing import Iterator, NamedTuple

from ..checks import Check, expect, measured, near, skipped, within
from ..context import Context, Json
from ..load.client import load
from ..nvml import FIELD_POWER_INSTANT, Device
from ..trace import Trace, between, changes, counted, mean, polled

# In seconds. Most share no beat with a sensor, since the error bars exclude a load in step with it.
PERIODS = (0.0103, 0.023, 0.053, 0.075, 0.13, 0.23, 0.53, 1.03, 2.0)
COUNTER_PERIOD = 0.1


class Readings(NamedTuple):
    """In W and J."""

    instant: Trace
    mean: Trace
    energy: Trace
    samples: Trace

    def between(self, start: float, end: float) -> Readings:
        return Readings(*(between(trace, start, end) for trace in self))

    def power(self) -> Trace:
        """What gwatt reads."""
        return self.instant or self.mean


def model_period(compute_capability: str | None) -> float:
    """From the table of sensors in energy.md: Pascal and Volta are faster than the rest."""
    return 0.02 if 6 <= float(compute_capability or 0) < 7.5 else 0.1


def judge_period(name: str, trace: Trace, low: float, high: float) -> Check:
    """An update that repeats the value is not seen, so the shorter gaps tell the period."""
    if not trace:
        return skipped(name, "the driver does not offer this reading")
    times = [moment for moment, _ in changes(trace)]
    gaps = sorted(later - earlier for earlier, later in zip(times, times[1:]))
    return within(name, gaps[len(gaps) // 4] if gaps else None, low, high, "s")


def judge_rise(idle: float | None, busy: float | None) -> Check:
    if idle is None or busy is None:
        return skipped("load raises the power", "the driver reports no power")
    return expect("load raises the power", busy > 1.1 * idle, f"{idle:.1f} W to {busy:.1f} W")


def swing(trace: Trace) -> float:
    values = sorted(value for _, value in trace) or [0]
    return values[len(values) * 9 // 10] - values[len(values) // 10]


def judge_window(fast: Trace, slow: Trace) -> Check:
    """A mean over 0.1 s or less follows a wave of half a second. A mean over 1 s hides it."""
    name = "instant power follows a 0.53 s wave"
    if not fast:
        return skipped(name, "the driver has no instant power")
    detail = f"it swings {swing(fast):.1f} W, and {swing(slow):.1f} W in the 2 s wave"
    return expect(name, swing(fast) > 0.6 * swing(slow) > 0, detail)


def judge_mean(name: str, trace: Trace, energy: Trace) -> Check:
    """Under a steady load, each way of reading the power must agree with the counter."""
    if not trace or not energy:
        return skipped(name, "the driver does not offer both readings")
    start, end = energy[0][0], energy[-1][0]
    joules, watts = counted(energy, start, end), mean(trace) or 0
    return near(name, None if joules is None else joules / (end - start), watts, 0.1 * watts, "W")


def judge_error_bar(name: str, report: Json, joules: float | None, power_swing: float) -> Check:
    """The counter is itself unsure of half a step at each end."""
    if joules is None or report["energy"] is None:
        return expect(name, False, f"counter {joules} J, gwatt {report['energy']} J")
    slack = report["energy_error"] + COUNTER_PERIOD * power_swing
    return near(name, report["energy"], joules, slack, "J")


def check_error_bar(context: Context, gpu: Json, name: str, wave: Readings) -> Check:
    """gwatt gets only the power, as a log. Its stated error must then cover the counter."""
    power = wave.power()[::10]
    if len(power) < 2 or not wave.energy:
        return skipped(name, "this needs both power and an energy counter")
    identity = {key: gpu[key] for key in ("gpu", "name", "vendor", "driver", "compute_capability")}
    log = "".join(
        json.dumps({"time": moment, **identity, "power": watts, "missing": {}}) + "\n"
        for moment, watts in power
    )
    report = context.gwatt("report", "--json", "-", stdin=log)
    joules = counted(wave.energy, power[0][0], power[-1][0])
    return judge_error_bar(name, report, joules, swing(power))


@contextlib.contextmanager
def recording(device: Device) -> Iterator[Readings]:
    """Each reading has a thread, so that the counter's slow call does not hold up the others."""
    samples: Trace = []
    newest_us = int(time.time() * 1e6)

    def thousandth(value: float | None) -> float | None:
        return None if value is None else value / 1000

    def collect_samples() -> None:
        nonlocal newest_us
        for moment, milliwatts in sorted(device.power_samples(newest_us)):
            if moment > newest_us:
                newest_us = moment
                samples.append((moment / 1e6, milliwatts / 1000))

    readers = (
        lambda: thousandth(device.field(FIELD_POWER_INSTANT)),
        lambda: thousandth(device.number("nvmlDeviceGetPowerUsage")),
        lambda: thousandth(device.millijoules()),
    )
    with contextlib.ExitStack() as threads:
        instant, averaged, energy = (threads.enter_context(polled(r, 0.001)) for r in readers)
        threads.enter_context(polled(collect_samples, 0.05))  # The driver buffers these.
        yield Readings(instant, averaged, energy, samples)


def record(context: Context) -> dict[str, Readings]:
    """Saves each phase as it ends."""
    phases: dict[str, Readings] = {}
    steady = context.seconds(4, least=2)
    plan = [("idle", steady, 0.0, 1), ("busy", steady, 1.0, 1)]
    for period in PERIODS:
        plan.append((f"{period:g}", period, 0.5, math.ceil(context.seconds(4, least=1) / period)))
    context.folder.append("power.csv", ["phase,source,time,value"])
    with load(context, "waves") as worker, recording(Device(context.uuid)) as readings:
        for name, period, duty, cycles in plan:
            start = time.time()
            spans = worker.ask(period=period, duty=duty, cycles=cycles)["spans"] if duty else []
            time.sleep(0.06 if duty else period)  # The last samples are still in the driver.
            phases[name] = readings.between(start, time.time())
            edges = [edge for on, off in spans for edge in ((on, 1.0), (off, 0.0))]
            rows = [
                f"{name},{source},{moment:.6f},{value}"
                for source, trace in {**phases[name]._asdict(), "load": edges}.items()
                for moment, value in trace
            ]
            context.folder.append("power.csv", ["\n".join(rows)] if rows else [])
    return phases


def settled(phase: Readings) -> Readings:
    """Leaves out the time in which a mean over 1 s still holds the phase before, and the end."""
    times = [moment for trace in phase for moment, _ in trace] or [0]
    return phase.between(min(times) + 1.2, max(times) - 0.2)


def run(context: Context) -> Iterator[Check]:
    gpu, phases = context.gpu(), record(context)
    idle, busy = settled(phases["idle"]), settled(phases["busy"])
    for source, trace in busy._asdict().items():
        if len(trace) > 1:
            rate = (len(trace) - 1) / (trace[-1][0] - trace[0][0])
            yield measured(f"{source} readings", f"{rate:.0f} a second")
    yield judge_rise(mean(idle.power()), mean(busy.power()))
    for source in ("instant", "mean", "samples"):
        yield judge_mean(f"counter against {source}", getattr(busy, source), busy.energy)
    period, moving = model_period(gpu["compute_capability"]), phases["0.23"]
    yield judge_period("period of the power", moving.power(), 0.7 * period, 1.3 * period)
    yield judge_period("period of the counter", moving.energy, 0, 1.3 * COUNTER_PERIOD)
    yield judge_window(phases["0.53"].instant, phases["2"].instant)
    for name in (f"{period:g}" for period in PERIODS):
        yield check_error_bar(context, gpu, f"error bar in the {name} s wave", phases[name])
