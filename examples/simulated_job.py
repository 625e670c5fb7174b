#!/usr/bin/env python3
"""A job on a simulated GPU, whose steps take longer at a lower clock or power limit.

    gwatt --demo run -- python3 examples/simulated_job.py
    GWATT_SIM=work=decode gwatt --demo tune --gpu 0 -- python3 examples/simulated_job.py

It needs only Python. GWATT_SIM chooses the kind of work: see docs/reference/simulator.md.
"""

import argparse
import ctypes
import itertools
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

SIMULATOR, LIBRARY = "gwatt/libnvidia-ml.so.1", "libgwatt.so.0"


class MetricOptions(ctypes.Structure):
    """`gwatt_metric_options` of gwatt.h. Zeros ask for a counter without labels."""

    _fields_ = (
        ("kind", ctypes.c_int),
        ("name", ctypes.c_char_p),
        ("description", ctypes.c_char_p),
        ("rest", ctypes.c_uint64 * 9),
    )


def find_libraries() -> Path:
    """Returns the `lib` of the gwatt that runs this job, or this checkout's, or that on PATH."""
    hook, program = sys.modules.get("_gwatt_hook"), shutil.which("gwatt")
    folders = [
        *([Path(str(hook.__file__)).parents[3]] if hook else []),
        Path(__file__).resolve().parents[1] / "build/lib",
        *([Path(program).resolve().parents[1] / "lib"] if program else []),
    ]
    for folder in folders:
        if (folder / SIMULATOR).exists() and (folder / LIBRARY).exists():
            return folder
    sys.exit("gwatt's libraries were not found. Build gwatt, or put it on PATH.")


def first_visible_gpu(simulator: ctypes.CDLL) -> int:
    name = os.environ.get("CUDA_VISIBLE_DEVICES", "0").split(",")[0]
    if name.isdecimal():
        return int(name)
    handle, index = ctypes.c_void_p(), ctypes.c_uint()
    if (
        simulator.nvmlInit_v2()
        or simulator.nvmlDeviceGetHandleByUUID(name.encode(), ctypes.byref(handle))
        or simulator.nvmlDeviceGetIndex(handle, ctypes.byref(index))
    ):
        sys.exit(f"CUDA_VISIBLE_DEVICES names no simulated GPU: '{name}'. Use --gpu.")
    return index.value


def step_counter(library: ctypes.CDLL) -> Callable[[], object]:
    """With the gwatt package, this is `gwatt.monitoring.Counter("steps", "Steps done.")`."""
    library.gwatt_metric_open.restype = library.gwatt_metric_cell.restype = ctypes.c_void_p
    options = MetricOptions(name=b"steps", description=b"Steps done.")
    metric = ctypes.c_void_p(library.gwatt_metric_open(ctypes.byref(options), None))
    cell = ctypes.c_void_p(library.gwatt_metric_cell(metric, None, ctypes.c_size_t(0), None))
    return lambda: library.gwatt_counter_increase(cell, ctypes.c_int64(1))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    length = parser.add_mutually_exclusive_group()
    length.add_argument("--steps", type=int, default=100, help="how many steps to do (100)")
    length.add_argument("--seconds", type=float, help="do steps for this long instead")
    parser.add_argument(
        "--step-time", type=float, default=0.02, help="a step's seconds at default settings (0.02)"
    )
    parser.add_argument("--gpu", type=int, help="the GPU's index (the first visible one)")
    options = parser.parse_args()
    if not 0 < options.step_time <= 3600:
        parser.error("--step-time must be above 0, and at most 3600")
    return options


def main() -> None:
    options = parse_options()
    folder = find_libraries()
    simulator = ctypes.CDLL(str(folder / SIMULATOR))
    gpu = first_visible_gpu(simulator) if options.gpu is None else options.gpu
    count_step = step_counter(ctypes.CDLL(str(folder / LIBRARY)))
    start = time.monotonic()
    for done in itertools.count():
        seconds = time.monotonic() - start
        if done >= options.steps if options.seconds is None else seconds >= options.seconds:
            print(f"{done} steps in {seconds:.2f} s")
            return
        if simulator.gwattSimWork(gpu, ctypes.c_double(options.step_time)):
            # Starting the driver prints a mistake in GWATT_SIM.
            sys.exit(2 if simulator.nvmlInit_v2() else f"The simulator has no GPU {gpu}.")
        count_step()


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
