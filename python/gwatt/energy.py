"""What a piece of work costs in joules."""

import functools
import json
import warnings
from collections.abc import Callable
from typing import Any, TypeVar, overload

from gwatt import _native
from gwatt._monitor import GpuChoice, as_list, settings
from gwatt._queued_work import wait_for_gpus
from gwatt._wrapping import Function, within
from gwatt.errors import InvalidArgumentError
from gwatt.records import GpuEnergy, HostEnergy, Measurement, RailEnergy

__all__ = ["Section", "Window", "measure", "section"]

_Self = TypeVar("_Self", bound="Section")


@functools.lru_cache(maxsize=16)
def _kept_meter(gpus: str | None, settings: tuple[str | None, ...]) -> _native.Meter:
    meter = _native.Meter(gpus)
    for notice in meter.notices().splitlines():
        warnings.warn(notice, RuntimeWarning, stacklevel=5)
    return meter


class Section:
    """A stretch of a program that `gwatt run` measures. A context manager, and a decorator."""

    def __init__(self, name: str | None, sync: bool | Callable[[], object]) -> None:
        if name is not None and (not isinstance(name, str) or "\0" in name):
            raise InvalidArgumentError(
                f"a window's name must be a str without NUL, not {name!r}. GPUs go in gpu="
            )
        self.name = name
        self._wait = sync if callable(sync) else wait_for_gpus if sync else None
        self._open: list[_native.Window] = []
        self._latest: _native.Window | None = None

    def start(self: _Self) -> _Self:
        """Begins it where `with` does not fit, as across a notebook's cells."""
        self._open.append(self._begin())
        return self

    def stop(self: _Self) -> _Self:
        if not self._open:
            raise InvalidArgumentError("this window is not open. Call start() first")
        self._end(self._open.pop())
        return self

    __enter__ = start

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __call__(self, function: Function) -> Function:
        """Each call is a window; for a generator, its work on each item is."""
        return within(functools.partial(_Call, self), function)

    def _meter(self) -> _native.Meter | None:
        return None

    def _begin(self) -> _native.Window:
        meter = self._meter()
        if self._wait is not None:
            self._wait()
        name = None if self.name is None else self.name.encode(errors="backslashreplace")
        self._latest = window = _native.Window(meter, name)
        return window

    def _end(self, window: _native.Window) -> None:
        try:
            if self._wait is not None:
                self._wait()
        finally:
            window.end()
            self._latest = window


class _Call:
    """Keeps the calls of a decorated function apart, in whatever order they end."""

    def __init__(self, owner: Section) -> None:
        self._owner = owner

    def __enter__(self) -> None:
        self._window = self._owner._begin()

    def __exit__(self, *exception: object) -> None:
        self._owner._end(self._window)


class Window(Section):
    """Has the attributes of its Measurement: of its latest use, or so far while that is open.

    The first look after the end waits up to 0.125 s, until the sensors have caught up.
    """

    duration: float
    energy: float | None
    energy_error: float | None
    attribution: str | None
    mean_power: float | None
    used_energy: float | None
    used_energy_error: float | None
    widest_energy: float | None
    widest_energy_error: float | None
    widest_scope: str | None
    cpu_energy: float | None
    dram_energy: float | None
    board_energy: float | None
    power_mode: str | None
    simulated: bool
    flags: list[str]
    gpus: list[GpuEnergy]
    host: list[HostEnergy]
    rails: list[RailEnergy]
    missing: dict[str, str]

    def __init__(self, name: str | None, gpu: GpuChoice, sync: bool | Callable[[], object]) -> None:
        super().__init__(name, sync)
        self._gpus = as_list(gpu)

    def _meter(self) -> _native.Meter:
        return _kept_meter(self._gpus, settings())

    def read(self) -> Measurement:
        if self._latest is None:
            raise InvalidArgumentError(
                "this window has not begun. Write `with gwatt.measure() as window:`"
            )
        return Measurement(json.loads(self._latest.read()))

    def to_dict(self) -> dict[str, Any]:
        return self.read().to_dict()

    def __getattr__(self, name: str) -> Any:
        if name not in Window.__annotations__:
            raise AttributeError(f"a Window has no attribute {name!r}")
        return getattr(self.read(), name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *Window.__annotations__]

    def _repr_html_(self) -> str | None:
        return self.read()._repr_html_(self.name or "Window") if self._latest else None

    def __repr__(self) -> str:
        return f"Window({self.name!r}, {self.read() if self._latest else 'not begun'})"


@overload
def measure(name: Function) -> Function: ...
@overload
def measure(
    name: str | None = None, *, gpu: GpuChoice = None, sync: bool | Callable[[], object] = True
) -> Window: ...
def measure(
    name: Any = None, *, gpu: GpuChoice = None, sync: bool | Callable[[], object] = True
) -> Any:
    """A window to use in `with`, or as a decorator. Windows may nest and overlap.

    One with a name is also a section in the summary of `gwatt run`; plain `@gwatt.measure` takes
    the function's. The energy is the job's own; `gpu`, as for Monitor, names GPUs that count whole.
    At both ends it waits for the work that torch, CuPy or JAX has queued, or calls `sync`.
    """
    if not callable(name):
        return Window(name, gpu, sync)
    return Window(getattr(name, "__qualname__", type(name).__name__), gpu, sync)(name)


def section(name: str, *, sync: bool | Callable[[], object] = True) -> Section:
    """A window that only `gwatt run` measures. It starts no thread and reads no sensor."""
    return Section(name, sync)
