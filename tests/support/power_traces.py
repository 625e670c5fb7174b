"""Compares `gwatt report` with the external meter in a capture of a square-wave load.

`python power_traces.py` prints the table of docs/reference/energy.md.
"""

import bisect
import itertools
import json
import os
import statistics
import struct
import subprocess
from dataclasses import dataclass

from support import CAPTURES, ROOT

LENGTHS = (0.5, 1, 2, 4, 8)
WINDOWS = 50


@dataclass
class Comparison:
    covered: float
    true_error: float  # The 90th percentile, as a share of the meter's energy.
    stated_error: float  # The median, likewise.


def read_meter(folder):
    """Its times, and its joules up to each. The layout is that of the captures' README."""
    raw = (folder / "PMD_data.bin").read_bytes()
    records = list(struct.iter_unpack("<H8h", raw[: len(raw) // 18 * 18]))
    times, joules = [int((folder / "PMD_start_ts.txt").read_text()) / 1e6 - 0.05], [0.0]
    for before, (ticks, *words) in itertools.pairwise(records):
        seconds = (ticks - before[0]) % 65536 / 2933.5e3
        counts = [max(word >> 4, 0) for word in words]
        watts = sum(0.007568 * v * 0.0488 * a for v, a in zip(counts[::2], counts[1::2]))
        times.append(times[-1] + seconds)
        joules.append(joules[-1] + watts * seconds)
    return times, joules


def compare(program, folder, length):
    """Over evenly spread windows, from the meter's first record to its last."""
    times, joules = read_meter(folder)
    true_errors, stated_errors = [], []
    for step in range(WINDOWS):
        begin = times[0] + (times[-1] - times[0] - length) * step / WINDOWS
        first, last = (bisect.bisect_left(times, time) for time in (begin, begin + length))
        truth = joules[last] - joules[first]
        window = ["--since", str(times[first]), "--until", str(times[last])]
        done = subprocess.run(
            [program, "report", folder / "gpudata.csv", "--json", *window],
            env={**os.environ, "TZ": "BST-1"},
            capture_output=True,
            check=True,
        )
        (gpu,) = json.loads(done.stdout)["gpus"]
        true_errors.append(abs(gpu["energy"] - truth) / truth)
        stated_errors.append(gpu["energy_error"] / truth)
    return Comparison(
        sum(true <= stated for true, stated in zip(true_errors, stated_errors)) / WINDOWS,
        statistics.quantiles(true_errors, n=10)[-1],
        statistics.median(stated_errors),
    )


if __name__ == "__main__":
    for folder in sorted(CAPTURES.glob("power-traces/*-square-wave")):
        for length in LENGTHS:
            found = compare(ROOT / "build/bin/gwatt", folder, length)
            cells = (f"{share:.1%}" for share in (found.true_error, found.stated_error))
            print(f"| {folder.name} | {length} s |", " | ".join(cells), f"| {found.covered:.0%} |")
