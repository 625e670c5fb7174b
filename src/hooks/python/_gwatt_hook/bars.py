"""Counts the progress of the outermost tqdm bar, whether it is drawn or disabled."""

import functools
import os
import re
import sys
import weakref
from typing import Any, Iterator

from . import output

# Bars with such titles are about a program's start or its end, and not about its work.
_NOT_WORK = re.compile(
    r"\b((down|up)?load(ing)?|fetching|map|filter|tokenizing|resolving|extracting|capturing"
    r"|materializing|saving|writing|generating \w+ split)\b",
    re.IGNORECASE,
)


class _Outermost:
    def __init__(self, bar: Any, label: str) -> None:
        self.bar = weakref.ref(bar)
        self.pid = os.getpid()
        self.label = label
        self.is_iterated = False

    def is_running(self) -> bool:
        bar = self.bar()
        # Many programs never close a bar that they update by hand.
        return bar is not None and (self.is_iterated or not bar.total or bar.n < bar.total)


_outermost: "_Outermost | None" = None


def _place_of_caller() -> str:
    frame = sys._getframe(3)
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(("tqdm", "functools")):
        frame = frame.f_back
    return f"{os.path.basename(frame.f_code.co_filename)[-36:]}:{frame.f_lineno}"


def _note_start(bar: Any, arguments: Any, keywords: Any) -> None:
    global _outermost
    if _outermost is not None and _outermost.is_running():
        return
    title = arguments[1] if len(arguments) > 1 else keywords.get("desc")
    counts_bytes = keywords.get("unit") in ("B", "b", "iB", "bytes")
    if not counts_bytes and not _NOT_WORK.search(title or ""):
        # Bars from one line of code, such as one for each epoch, add up.
        _outermost = _Outermost(bar, "steps tqdm " + _place_of_caller())


def _counted(bar: Any) -> "_Outermost | None":
    found = _outermost
    return found if found and found.bar() is bar and found.pid == os.getpid() else None


def _counting(items: Iterator[Any], counted: _Outermost) -> Iterator[Any]:
    global _outermost
    counted.is_iterated = True
    try:
        for item in items:
            yield item
            output.count(counted.label, 1)
    finally:
        if _outermost is counted:
            _outermost = None
        getattr(items, "close", int)()


def attach(module: Any) -> None:
    tqdm = module.tqdm
    initialize, iterate, advance, end = tqdm.__init__, tqdm.__iter__, tqdm.update, tqdm.close

    @functools.wraps(initialize)
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        initialize(self, *arguments, **keywords)
        try:
            _note_start(self, arguments, keywords)
        except Exception:
            return

    @functools.wraps(iterate)
    def __iter__(self: Any) -> Any:
        counted = _counted(self)
        return _counting(iterate(self), counted) if counted else iterate(self)

    @functools.wraps(advance)
    def update(self: Any, n: Any = 1) -> Any:
        counted = _counted(self)
        # Reading a tensor's value would wait for the GPU.
        if counted and not counted.is_iterated and type(n) in (int, float) and 0 < n < 1e15:
            output.count(counted.label, n)
        return advance(self, n)

    @functools.wraps(end)
    def close(self: Any) -> Any:
        global _outermost
        if _counted(self):
            _outermost = None
        return end(self)

    tqdm.__init__, tqdm.__iter__, tqdm.update, tqdm.close = __init__, __iter__, update, close
