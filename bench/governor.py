"""The governor's saving on measured curves, beside Zeus's method in the same simulated runs."""

import sys
from pathlib import Path
from statistics import median

from measure import BUILD
from table import heading, row

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
import governed_curves  # type: ignore[import-not-found]

CURVES = BUILD.parents[1] / "shared/captures/dvfs"
SEEDS = 10


def report() -> None:
    if not CURVES.exists():
        print(f"\nThe governor's table needs {CURVES}.")
        return
    curves = governed_curves.held_out_half(governed_curves.measured_curves(CURVES))
    heading(
        f"{len(curves)} curves, {SEEDS} runs each",
        "Median saving",
        "Median share of the best",
        "Over 6 % slower",
        "Worst slowdown",
        "Worst extra energy",
        "Stated saving covers the truth",
        "Search ends: median, latest",
    )
    for step_seconds in (0.1, 1):
        runs = governed_curves.replay(BUILD / "bin/replay_governor", curves, step_seconds, SEEDS)
        settled = [run["settled_after"] for run in runs]
        for name, prefix in (("gwatt", ""), ("Zeus's method", "zeus_")):
            score = governed_curves.scores(runs, prefix)
            row(
                f"{name}, steps of {step_seconds} s",
                f"{score['median_saving']:.1%} of {score['median_best']:.1%}",
                f"{score['share_of_best']:.0%}",
                f"{score['over_bound']:.1%} of runs",
                f"{score['worst_slowdown']:.1%}",
                f"{score['worst_extra_energy']:.1%}",
                "" if prefix else f"{score['covered']:.0%} of runs",
                "" if prefix else f"{median(settled):.0f} s, {max(settled):.0f} s",
            )
