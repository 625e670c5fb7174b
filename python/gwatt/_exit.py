"""Before 3.11, a daemon thread that is waiting for the GIL crashes if its wait ends after Python
has freed the interpreter. gwatt's own clean-up at exit keeps the process alive for long enough to
make that likely. So the exit first waits until those threads have noticed it."""

import atexit
import sys
import time


class _PauseAtExit:
    """Python destroys it once other threads may no longer run, and before it frees anything."""

    def __init__(self) -> None:
        self._sleep = time.sleep
        self._seconds = min(2 * sys.getswitchinterval(), 0.1)

    def __del__(self) -> None:
        self._sleep(self._seconds)


_kept: list[_PauseAtExit] = []


def _prepare() -> None:
    if len(sys._current_frames()) > 1:
        _kept.append(_PauseAtExit())


def protect_daemon_threads() -> None:
    if sys.version_info < (3, 11):
        atexit.register(_prepare)
