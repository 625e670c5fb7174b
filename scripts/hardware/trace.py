"""Polls raw readings on threads, and does the arithmetic on them."""

from __future__ import annotations

import bisect
import contextlib
import threading
import time
from typing import Callable, Iterator, List, Tuple

Trace = List[Tuple[float, float]]  # Unix times and values.


@contextlib.contextmanager
def polled(read: Callable[[], float | None], interval: float) -> Iterator[Trace]:
    """The trace grows during the block. It leaves out readings that are absent."""
    trace: Trace = []
    stop = threading.Event()

    def poll() -> None:
        while not stop.wait(-time.monotonic() % interval):
            value = read()
            if value is not None:
                trace.append((time.time(), value))

    thread = threading.Thread(target=poll, daemon=True)
    thread.start()
    try:
        yield trace
    finally:
        stop.set()
        thread.join()


def between(trace: Trace, start: float, end: float) -> Trace:
    return trace[bisect.bisect(trace, (start,)) : bisect.bisect(trace, (end,))]


def changes(trace: Trace) -> Trace:
    """The readings that differ from the one before."""
    return [now for before, now in zip(trace, trace[1:]) if now[1] != before[1]]


def mean(trace: Trace) -> float | None:
    return sum(value for _, value in trace) / len(trace) if trace else None


def counted(counter: Trace, start: float, end: float) -> float | None:
    """A stepping counter's increase, along straight lines between its steps."""
    steps = changes(counter)
    if len(steps) < 2:
        return None

    def at(moment: float) -> float:
        index = min(max(bisect.bisect(steps, (moment,)), 1), len(steps) - 1)
        (first, low), (last, high) = steps[index - 1], steps[index]
        return low + (high - low) * (moment - first) / (last - first)

    return at(end) - at(start)
