"""Makes load on the simulator, through the file of its `claims=FILE,load=claims` options."""

from __future__ import annotations

import fcntl
import os
import time
from pathlib import Path

# The simulator's traffic on a GPU that is fully busy, in KiB/s.
PCIE_TRAFFIC = {"rx": 840_000, "tx": 96_000}


def claims_file() -> Path | None:
    options = os.environ.get("GWATT_SIM", "").split(",")
    paths = [option.partition("=")[2] for option in options if option.startswith("claims=")]
    return Path(paths[-1]) if paths and "load=claims" in options else None


def replace_claim(path: Path, own: str = "") -> None:
    """Also drops the claims of processes that have ended, as a driver would."""

    def stays(line: str) -> bool:
        pid = "".join(line.split()[1:2])
        try:
            state = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]
        except OSError:
            return False
        return state != "Z" and pid != str(os.getpid())

    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lines = path.read_text().splitlines() if path.exists() else []
        draft = Path(f"{path}.new")
        draft.write_text("".join(f"{line}\n" for line in [*filter(stays, lines), own] if line))
        draft.replace(path)


class SimulatedGpu:
    def __init__(self, path: Path, index: int) -> None:
        self.path, self.index = path, index
        self.mebibytes = 300  # What a CUDA context takes, roughly.
        self.last_copy: float | None = None
        self.claim(0)

    def claim(self, percent: int) -> None:
        replace_claim(self.path, f"{self.index} {os.getpid()} {self.mebibytes} {percent}")

    def allocate(self, mebibytes: int) -> None:
        self.mebibytes += mebibytes
        self.claim(0)

    def spin(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        self.claim(100)
        time.sleep(max(end - time.monotonic(), 0))
        self.claim(0)

    def copy(self, direction: str) -> float:
        """Returns the bytes that the simulator's model has moved since the last call."""
        if self.last_copy is None:
            self.claim(100)
            self.last_copy = time.monotonic()
        before, self.last_copy = self.last_copy, time.monotonic()
        return (self.last_copy - before) * PCIE_TRAFFIC[direction] * 1024
