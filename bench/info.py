"""`gwatt info` beside PyTorch's report. BENCH_PYTHON may name the environment."""

from __future__ import annotations

import os
from statistics import median

from measure import BUILD, GWATT, cost_of
from table import heading, row

PYTHON = os.environ.get("BENCH_PYTHON", str(BUILD / "venv-full/bin/python"))
INFO = [GWATT, "info", "--python", PYTHON]
TOOLS = {
    "`gwatt info --no-import`": [*INFO, "--no-import"],
    "`gwatt info`": INFO,
    "`python -m torch.utils.collect_env`": [PYTHON, "-Wignore", "-m", "torch.utils.collect_env"],
}


def report() -> None:
    """The tools take turns, and the first round warms the files up."""
    rounds = [[cost_of(command, "h100").seconds for command in TOOLS.values()] for _ in range(8)]
    times = [median(own) for own in zip(*rounds[1:])]
    heading("Tool", "Time", "Ratio")
    for name, seconds in zip(TOOLS, times):
        row(name, f"{seconds * 1000:.0f} ms", f"{seconds / times[0]:.0f}x")
