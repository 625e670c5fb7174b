"""Finds the block size and GPU clock that give the most GFLOP/s per watt.

    pip install kernel_tuner pyopencl
    python examples/tune_kernel.py [CLOCKS]

Without a power sensor it tunes for time. GWATT_DEMO=1 gives it a simulated GPU to measure.
"""

import sys

import numpy
from kernel_tuner import tune_kernel

from gwatt.kernel_tuner import Observer, gpu_clocks

SOURCE = """
__kernel void polynomial(__global float *y, __global const float *x) {
    int i = get_global_id(0);
    float sum = 0;
    for (int term = 0; term < 64; term++) sum = sum * x[i] + 1;
    y[i] = sum;
}"""
SIZE = 1 << 16
GFLOP = 2 * 64 * SIZE / 1e9

x = numpy.linspace(0, 1, SIZE, dtype=numpy.float32)
observer = Observer()
tune_kernel(
    "polynomial",
    SOURCE,
    SIZE,
    [numpy.zeros_like(x), x],
    {"block_size_x": [64, 256], **gpu_clocks(int(sys.argv[1]) if len(sys.argv) > 1 else 5)},
    observers=[observer],
    metrics={"GFLOP/s/W": lambda result: GFLOP / result["gwatt_energy"]},
    objective="GFLOP/s/W" if observer.is_available() else "time",
    objective_higher_is_better=observer.is_available(),
)
