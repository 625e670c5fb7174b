"""Writes this process's counts and phases to a mapped file, which gwatt reads.

docs/internals/metrics-format.md describes the file. Nothing here raises an OSError.
"""

import mmap
import os
import sys
import threading
import time

_VERSION = 1
_SIZE = 4096
# These are positions in the file, in doubles.
_RANK, _COUNTERS, _CHANGES, _FIRST_COUNTER, _RING = 1, 2, 3, 8, 256
_COUNTER_SIZE, _MAX_COUNTERS, _LABEL_BYTES, _RING_LENGTH = 8, 31, 56, 128
_RANK_VARIABLES = ("RANK", "LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID")

OTHER, TRAINING, EVALUATION, CHECKPOINT = range(4)


def _rank() -> int:
    try:
        distributed = sys.modules["torch.distributed"]
        if distributed.is_initialized():
            return int(distributed.get_rank())
    except Exception:
        pass
    ranks = (os.environ.get(name, "") for name in _RANK_VARIABLES)
    return int(next(filter(str.isdecimal, ranks), 0))


def _map_new_file() -> mmap.mmap:
    folder = os.open(_FOLDER, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        # After the run, or on another node, anybody may have made a folder of that name.
        if os.fstat(folder).st_uid != os.geteuid():
            raise PermissionError(_FOLDER)
        file = os.open(
            os.urandom(8).hex(), os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder
        )
    finally:
        os.close(folder)
    # The lock tells gwatt which process this is, and that it lives. So the file stays open.
    os.lockf(file, os.F_TLOCK, 0)
    # With a write, a full file system is an error here, and not SIGBUS later.
    os.write(file, bytes(_SIZE))
    return mmap.mmap(file, _SIZE)


class _File:
    def __init__(self) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.positions: dict[str, int] = {}
        try:
            self.memory = memoryview(_map_new_file())
        except (OSError, ValueError):
            self.memory = memoryview(bytearray(_SIZE))
        self.numbers = self.memory.cast("d")
        self.numbers[0] = _VERSION

    def add_counter(self, label: str) -> int:
        """Returns the position of its total. Past the limit that is one which nobody reads."""
        with self.lock:
            count = len(self.positions)
            if label in self.positions or count == _MAX_COUNTERS:
                return self.positions.get(label, _FIRST_COUNTER - 1)
            # The process may have joined its group since its last new counter.
            self.numbers[_RANK] = _rank()
            start = _FIRST_COUNTER + count * _COUNTER_SIZE
            text = label.encode(errors="replace")[:_LABEL_BYTES]
            self.memory[8 * start : 8 * start + len(text)] = text
            self.numbers[_COUNTERS] = count + 1
            self.positions[label] = start + _COUNTER_SIZE - 1
            return self.positions[label]


_FOLDER = os.environ.get("GWATT_HOOK_DIR", "")
_file: "_File | None" = None


def _own_file() -> _File:
    global _file
    if _file is None or _file.pid != os.getpid():
        _file = _File()
    return _file


def count(label: str, amount: float) -> None:
    """The label is the counter's name, a space and its source."""
    file = _own_file()
    file.numbers[file.positions.get(label) or file.add_counter(label)] += amount


def enter_phase(phase: int) -> None:
    file = _own_file()
    with file.lock:
        changes = int(file.numbers[_CHANGES])
        position = _RING + 2 * (changes % _RING_LENGTH)
        file.numbers[position] = time.monotonic()
        file.numbers[position + 1] = phase
        file.numbers[_CHANGES] = changes + 1
