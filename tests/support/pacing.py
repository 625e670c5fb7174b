"""Slows an unedited process, and its descendants, to the speed of a simulated GPU.

    with paced(job_pid, release, sim):
        ...

The processes are stopped and continued every 20 ms, so they do not load the GPU: give it
`load=100` or a claim. The pacer is a process of its own, because the simulator reads GWATT_SIM
only once, and so that it continues the job even if the test is killed.
"""

import ctypes
import os
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from support import PATIENCE, Gwatt, living

PERIOD = 0.02
SEARCH_PERIOD = 0.25  # Listing /proc costs milliseconds, so a new child runs free for this long.


@contextmanager
def paced(pid: int, gwatt: Gwatt, sim: str | None = None, gpu: int = 0) -> Iterator[None]:
    """`pid` is the job's, not gwatt's, and must descend from this process. `gwatt` is `release`."""
    assert pid in descendants(os.getpid())
    command = [sys.executable, __file__, str(gwatt.simulator), str(gpu), str(pid)]
    with subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env=gwatt.environment(sim),
        start_new_session=True,
    ) as pacer:
        assert pacer.stdin
        assert pacer.stdout
        assert pacer.stdout.readline(), "the pacer did not start"
        yield
        pacer.stdin.close()
        assert pacer.wait(PATIENCE) == 0


def descendants(root: int) -> list[int]:
    processes = living()
    found = [root]
    for pid in found:
        found.extend(child for child, (_, parent) in processes.items() if parent == pid)
    return found[1:]


class Job:
    """Signals go through descriptors, so a PID that is used again gets none."""

    def __init__(self, root: int) -> None:
        self.root = root
        self.descriptors = {root: os.pidfd_open(root)}

    def has_ended(self) -> bool:
        return bool(select.select([self.descriptors[self.root]], [], [], 0)[0])

    def search(self) -> None:
        for pid in set(descendants(self.root)) - self.descriptors.keys():
            with suppress(ProcessLookupError):
                self.descriptors[pid] = os.pidfd_open(pid)

    def send(self, number: int) -> None:
        for pid, descriptor in list(self.descriptors.items()):
            try:
                signal.pidfd_send_signal(descriptor, number)
            except ProcessLookupError:
                if pid != self.root:
                    os.close(self.descriptors.pop(pid))


def input_ends_within(seconds: float) -> bool:
    return bool(select.select([sys.stdin], [], [], seconds)[0])


def pace(simulator: ctypes.CDLL, gpu: int, job: Job) -> None:
    """Returns when the input or the job ends. A speed above 1 counts as 1."""

    def speed() -> float:
        value = ctypes.c_double()
        if status := simulator.gwattSimSpeed(gpu, ctypes.byref(value)):
            sys.exit(f"gwattSimSpeed failed with status {status}")
        return min(value.value, 1)

    speed()
    print(flush=True)
    owed = 0.0  # The job must yet stand still for so long. A stop that ran over makes it negative.
    searched_at, continued_at = 0.0, time.monotonic()
    while not job.has_ended():
        if continued_at > searched_at + SEARCH_PERIOD:
            job.search()
            searched_at = continued_at
        share = speed()
        if input_ends_within(PERIOD * share):
            return
        stopped_at = time.monotonic()
        owed += (stopped_at - continued_at) * (1 / share - 1)
        continued_at = stopped_at
        if owed > 0.001:
            try:
                job.send(signal.SIGSTOP)
                input_ends_within(owed)
            finally:
                job.send(signal.SIGCONT)
            continued_at = time.monotonic()
            owed -= continued_at - stopped_at


if __name__ == "__main__":
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda *_: sys.exit(1))
    pace(ctypes.CDLL(sys.argv[1]), int(sys.argv[2]), Job(int(sys.argv[3])))
