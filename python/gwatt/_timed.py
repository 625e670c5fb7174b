"""The decorator that times any kind of function."""

import functools
from collections.abc import Callable

from gwatt._native import CounterCell, MonitoredTimer
from gwatt._wrapping import Function, within


def monitored_timer(cell: CounterCell) -> Callable[[Function], Function]:
    """A decorator that adds a function's microseconds to a counter's cell.

    A coroutine is timed from its start to its end. A generator is timed while it works on an item,
    and not while its consumer does.
    """
    MonitoredTimer(cell)  # A wrong cell is refused now, rather than at the first call.
    return functools.partial(within, functools.partial(MonitoredTimer, cell))
