"""Runs the governor's controller on the measured curves in captures/dvfs, in simulated time."""

import csv
import json
import subprocess
from collections import defaultdict
from statistics import median

BOUND = 0.05


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def measured_curves(folder):
    """Each is (kind, [(value, seconds, watts), ...]), with the highest value first."""
    points = defaultdict(dict)
    for path in sorted(folder.glob("zeus_power_limit_?*0.csv")):
        for row in rows(path):
            setup = (row["dataset"], row["network"], row["batch_size"], row["optimizer"])
            figures = float(row["time_per_epoch"]), float(row["average_power"])
            points["power_limit", path.name, setup][float(row["power_limit"])] = figures
    for row in rows(folder / "zeus_power_limit_a40_resnet50_4gpu.csv"):
        seconds, limit = float(row["elapsed_time"]), float(row["window_name"].split("_")[-1])
        joules = sum(float(row[f"gpu{gpu}_energy"]) for gpu in range(4))
        points["power_limit", "4 GPUs"][limit] = seconds, joules / seconds
    for row in rows(folder / "perseus_power_limit_a100_pcie.csv"):
        seconds, setup = float(row["time"]), (row["model_name"], row["partition_method"])
        figures = seconds, float(row["energy"]) / seconds
        points["power_limit", setup][float(row["power_limit_0"])] = figures
    for path in sorted(folder.glob("perseus_clock_*.csv")):
        sums = defaultdict(lambda: [0, 0])
        # The first and the last stage are the two distinct ones.
        for row in (row for row in rows(path) if row["stage"] in ("0", "7")):
            both = sums[row["stage"], float(row["frequency"])]
            both[:] = both[0] + float(row["time"]), both[1] + float(row["energy"])
        for (stage, clock), (seconds, joules) in sums.items():
            points["gpu_clock", path.name, stage][clock] = seconds, joules / seconds
    cache = json.loads((folder / "kernel_tuner_clock_fp32_a100_pcie.json").read_text())["cache"]
    for one in cache.values():
        points["gpu_clock", "fp32"][one["nvml_gr_clock"]] = one["time"], one["nvml_power"]
    return [
        (key[0], sorted(((value, *figures) for value, figures in curve.items()), reverse=True))
        for key, curve in points.items()
    ]


def tuning_half(curves):
    """The controller's constants were chosen on these."""
    return curves[0::2]


def held_out_half(curves):
    return curves[1::2]


def best_saving(points):
    _, usual_seconds, usual_watts = points[0]
    return max(
        1 - seconds * watts / (usual_seconds * usual_watts)
        for _, seconds, watts in points
        if seconds <= (1 + BOUND) * usual_seconds
    )


def replay(program, curves, step_seconds, seeds, run_seconds=1800):
    """Returns each run's figures, with `best`, the most that its curve allows within the bound."""
    lines = [
        " ".join([kind, *(str(x) for point in points for x in point)]) for kind, points in curves
    ]
    output = subprocess.run(
        [program, str(step_seconds), str(run_seconds), str(seeds)],
        input="\n".join(lines),
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    runs = [json.loads(line) for line in output.splitlines()]
    assert len(runs) == seeds * len(curves)
    return [{**run, "best": best_saving(curves[at // seeds][1])} for at, run in enumerate(runs)]


def scores(runs, prefix=""):
    """With the prefix `zeus_`, the scores are those of Zeus's method."""

    def share(holds):
        return sum(map(holds, runs)) / len(runs)

    saving, slowdown = prefix + "saving", prefix + "slowdown"
    return {
        "median_saving": median(run[saving] for run in runs),
        "median_best": median(run["best"] for run in runs),
        # A curve that allows no saving counts as a miss.
        "share_of_best": median(run[saving] / run["best"] if run["best"] else 0 for run in runs),
        "over_bound": share(lambda run: run[slowdown] > BOUND + 0.01),
        "worst_slowdown": max(run[slowdown] for run in runs),
        "worst_extra_energy": max(-run[saving] for run in runs),
        "covered": share(
            lambda run: abs(run["stated_saving"] - run["saving"]) <= run["saving_error"]
        ),
    }
