import functools
import json
import os
from collections.abc import Iterable

from gwatt import _native
from gwatt.errors import InvalidArgumentError
from gwatt.records import Snapshot

GpuChoice = int | str | Iterable[int | str] | None

_SETTINGS = (
    "GWATT_DEMO",
    "GWATT_SIM",
    "GWATT_NVML",
    "GWATT_SYSROOT",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
)


def settings() -> tuple[str | None, ...]:
    """What a kept monitor or meter depends on."""
    return tuple(map(os.environ.get, _SETTINGS))


def as_list(gpu: GpuChoice) -> str | None:
    if gpu is None:
        return None
    if isinstance(gpu, str) or not isinstance(gpu, Iterable):
        return str(gpu)
    return ",".join(map(str, gpu))


class Monitor:
    """Keeps the driver open between snapshots, in a helper process, until it is closed.

    `gpu` is an index, a UUID or its prefix, a PCI address, several of those, or "visible".
    """

    def __init__(self, gpu: GpuChoice = None) -> None:
        self._native: _native.Monitor | None = _native.Monitor(as_list(gpu))

    def snapshot(self) -> Snapshot:
        """Rates cover the time since the last snapshot. The first takes 0.1 s to measure them."""
        native = self._native
        if native is None:
            raise InvalidArgumentError("this Monitor is closed. Make another")
        text, notices = native.read()
        return Snapshot({**json.loads(text), "notices": notices})

    def close(self) -> None:
        self._native = None

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


@functools.lru_cache(maxsize=4)
def _kept_monitor(gpus: str | None, settings: tuple[str | None, ...]) -> Monitor:
    return Monitor(gpus)


def snapshot(gpu: GpuChoice = None) -> Snapshot:
    """The machine now. The Monitor behind it is kept for the next call."""
    return _kept_monitor(as_list(gpu), settings()).snapshot()
