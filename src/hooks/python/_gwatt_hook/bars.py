"""Counts the progress of the outermost tqdm bar, whether it is drawn or disabled."""

import functools
import numbers
import os
import re
import sys
import time
import weakref
from typing import Any, Iterator

from . import output

# Bars with such titles are about a program's start or its end, and not about its work.
_NOT_WORK = re.compile(
    r"^(Map|Filter)\b|(?i:\b((down|up)?load(ing)?|fetching|tokeniz(ing|er)|resolving|extracting"
    r"|capturing|materializing|saving|writing|generating \w+ split)\b)"
)


class _Bar:
    def __init__(self, label: str) -> None:
        self.label = label
        self.pid = os.getpid()
        self.made_at = time.monotonic()
        self.is_iterated = False
        self.done = 0.0
        self.first_jump: float | None = None

    def is_outermost(self) -> bool:
        outer = _outer() if _outer else None
        return self.pid == os.getpid() and (outer is None or outer is self or outer.pid != self.pid)

    def set_running(self, is_running: bool) -> None:
        global _outer
        if self.is_outermost():
            _outer = weakref.ref(self) if is_running else None

    def update(self, amount: float, total: Any) -> None:
        # Many programs never close a bar that they update by hand.
        self.done += amount
        is_running = isinstance(total, numbers.Real) and self.done < float(total)
        self.done *= is_running
        self.set_running(is_running)
        # A program that resumes a training moves its new bar past the steps that were done before.
        if self.first_jump is None:
            self.first_jump = amount if amount > 1 and time.monotonic() < self.made_at + 0.02 else 0
            amount -= self.first_jump
        else:
            amount += self.first_jump if self.first_jump <= 4 * amount else 0
            self.first_jump = 0
        if amount:
            output.count(self.label, amount)


_bars: "weakref.WeakKeyDictionary[Any, _Bar]" = weakref.WeakKeyDictionary()
# Other bars do not count while this one runs.
_outer: "weakref.ref[_Bar] | None" = None


def _note_new(bar: Any, arguments: Any, keywords: Any) -> None:
    title = arguments[1] if len(arguments) > 1 else keywords.get("desc")
    if keywords.get("unit") in ("B", "b", "iB", "bytes") or _NOT_WORK.search(title or ""):
        return
    frame = sys._getframe(2)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("tqdm", "functools")):
        frame = frame.f_back
    # Bars from one line of code, such as one for each epoch, add up.
    file = os.path.basename(frame.f_code.co_filename)
    _bars[bar] = _Bar(f"steps tqdm {file[-36:]}:{frame.f_lineno}")


def _if_counted(bar: Any) -> "_Bar | None":
    try:
        state = _bars.get(bar)
    except TypeError:  # A subclass may have no hash.
        return None
    return state if state and not state.is_iterated and state.is_outermost() else None


def _counting(items: Iterator[Any], state: _Bar) -> Iterator[Any]:
    state.is_iterated = True
    state.set_running(True)
    try:
        for item in items:
            yield item
            output.count(state.label, 1)
    finally:
        state.is_iterated = False
        state.set_running(False)
        getattr(items, "close", int)()


def attach(module: Any) -> None:
    tqdm = module.tqdm
    initialize, iterate, advance, end = tqdm.__init__, tqdm.__iter__, tqdm.update, tqdm.close

    @functools.wraps(initialize)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(self, *arguments, **keywords)
        try:
            _note_new(self, arguments, keywords)
        except Exception:
            return

    @functools.wraps(iterate)
    def __iter__(self: Any) -> Any:
        state = _if_counted(self)
        return _counting(iterate(self), state) if state else iterate(self)

    @functools.wraps(advance)
    def update(self: Any, n: Any = 1) -> Any:
        state = _if_counted(self)
        # A tensor is no Real. Reading its value would wait for the GPU.
        if state and isinstance(n, numbers.Real) and 0 < float(n) < 1e15:
            state.update(float(n), getattr(self, "total", None))
        return advance(self, n)

    @functools.wraps(end)
    def close(self: Any) -> Any:
        state = _if_counted(self)
        if state:
            state.set_running(False)
        return end(self)

    tqdm.__init__, tqdm.__iter__, tqdm.update, tqdm.close = __init__, __iter__, update, close
