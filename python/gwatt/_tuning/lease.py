"""A lease that lasts no longer than Kernel Tuner's benchmark of one configuration."""

import sys
import threading
from collections.abc import Iterator
from types import FrameType

from gwatt.control import Lease

_WATCH_SECONDS = 0.02


class BenchmarkLease:
    """Kernel Tuner tells an observer of neither an exception nor Ctrl+C, and a notebook's traceback
    keeps every object alive. So a thread releases the lease when the benchmark leaves the stack."""

    def __init__(self, gpu: int, override: bool) -> None:
        self.lease = Lease(gpu, override=override)
        self._released = threading.Event()
        self._watcher: threading.Thread | None = None

    def hold(self, settings: dict[str, float]) -> None:
        """Until `release`, or the end of the innermost call in Kernel Tuner that led here."""
        self.release()
        frames = list(_stack(sys._getframe(1)))
        benchmark = next(filter(_is_kernel_tuners, frames), frames[-1])
        self._released = threading.Event()
        watcher = threading.Thread(
            target=self._watch,
            args=(threading.get_ident(), benchmark, self._released),
            name="gwatt lease",
        )
        watcher.start()
        self._watcher = watcher
        self.lease.set(**settings)

    def release(self) -> None:
        # In this order, an interrupt between any two lines leaves nothing held unwatched.
        self.lease.release()
        self._released.set()
        if self._watcher is not None:
            self._watcher.join()

    def _watch(self, thread: int, benchmark: FrameType, released: threading.Event) -> None:
        while not released.wait(_WATCH_SECONDS):
            if benchmark not in _stack(sys._current_frames().get(thread)):
                self.lease.release()
                return


def _stack(frame: FrameType | None) -> Iterator[FrameType]:
    while frame is not None:
        yield frame
        frame = frame.f_back


def _is_kernel_tuners(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("kernel_tuner.")
