"""Holds a GPU's clocks or power limit, and always puts them back."""

import json
import os
import threading
from numbers import Real
from typing import Any

from gwatt import _native
from gwatt._monitor import GpuChoice, as_list
from gwatt.errors import InvalidArgumentError

__all__ = ["Lease", "clocks", "lock"]

_KNOBS = ("gpu_clock", "mem_clock", "power_limit")


class Lease:
    """The earlier settings come back at the end of `with`, at `release`, when the last reference
    goes, or when the process ends in any way. A forked child has no part in it."""

    def __init__(self, gpu: GpuChoice = None, *, override: bool = False) -> None:
        """Holds nothing yet. `override` takes a GPU that is refused for the sake of others."""
        self._native = _native.Lease(as_list(gpu), bool(override))
        self._wanted: dict[str, float] = dict.fromkeys(_KNOBS, 0)
        self._locks: dict[int, threading.RLock] = {}

    def _lock(self) -> threading.RLock:
        """One for each process, since a thread may hold it at a fork."""
        return self._locks.setdefault(os.getpid(), threading.RLock())

    def set(self, **settings: float | None) -> None:
        """Changes `gpu_clock`, `mem_clock` (MHz) or `power_limit` (W). None lets one go, and those
        that are not named stay. On a failure all stay."""
        changes = {}
        for name, value in settings.items():
            if name not in _KNOBS:
                raise InvalidArgumentError(f"{name} is no setting. There are {', '.join(_KNOBS)}")
            number: object = value
            if value is not None and not (isinstance(number, Real) and value > 0):
                raise InvalidArgumentError(f"{name} must be a number above 0, not {value!r}")
            changes[name] = float(value or 0)
        with self._lock():
            wanted = {**self._wanted, **changes}
            self._native.set(*wanted.values())
            self._wanted = wanted

    def release(self) -> None:
        """`set` may take it again."""
        with self._lock():
            self._wanted = dict.fromkeys(_KNOBS, 0)
            self._native.release()

    @property
    def gpu_clock(self) -> float | None:
        """What its first GPU is held at, after snapping to what that supports."""
        return self._native.held()[0] or None

    @property
    def mem_clock(self) -> float | None:
        return self._native.held()[1] or None

    @property
    def power_limit(self) -> float | None:
        return self._native.held()[2] or None

    @property
    def notices(self) -> list[str]:
        """Values that the latest change snapped or did not reach, and GPUs no longer held."""
        return self._native.notices().splitlines()

    def __enter__(self) -> "Lease":
        return self

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __repr__(self) -> str:
        return f"Lease({', '.join(f'{name}={getattr(self, name)}' for name in _KNOBS)})"


def lock(
    gpu: GpuChoice = None,
    *,
    gpu_clock: float | None = None,
    mem_clock: float | None = None,
    power_limit: float | None = None,
    override: bool = False,
) -> Lease:
    """Holds these from now on, in MHz and W. With several GPUs on the machine, `gpu` is needed."""
    lease = Lease(gpu, override=override)
    lease.set(gpu_clock=gpu_clock, mem_clock=mem_clock, power_limit=power_limit)
    return lease


def clocks(gpu: GpuChoice = None) -> list[dict[str, Any]]:
    """For each GPU, what it allows, who holds it and its power modes: `gwatt clocks --json`."""
    gpus: list[dict[str, Any]] = json.loads(_native.clocks_json(as_list(gpu)))["gpus"]
    return gpus
