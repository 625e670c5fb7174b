"""The metrics library beside prometheus-cpp and prometheus_client, with sharing on."""

from __future__ import annotations

import subprocess
import timeit
from statistics import median

import prometheus_client
from measure import BUILD
from table import heading, row

from gwatt import monitoring

ROUNDS = 15
CALLS = 200_000
PYTHON_CASES = {
    "Increment": ("our_cell.increase_by(1)", "their_cell.inc(1)"),
    "Look-up among 128, and increment": (
        "ours.get_cell('GET', '207').increase_by(1)",
        "theirs.labels('GET', '207').inc(1)",
    ),
    "Histogram add, 20 edges": ("our_sampler.add(0.7)", "their_histogram.observe(0.7)"),
    "Timer": ("with MonitoredTimer(our_cell): pass", "with their_summary.time(): pass"),
}


def python_objects() -> dict[str, object]:
    registry = prometheus_client.CollectorRegistry()
    ours = monitoring.Counter("/requests", "", "method", "code")
    theirs = prometheus_client.Counter("requests", "", ["method", "code"], registry=registry)
    for code in map(str, range(200, 328)):
        ours.get_cell("GET", code)
        theirs.labels("GET", code)
    buckets = monitoring.ExponentialBuckets(1e-3, 2, 20)
    return {
        "ours": ours,
        "theirs": theirs,
        "our_cell": ours.get_cell("GET", "200"),
        "their_cell": theirs.labels("GET", "200"),
        "our_sampler": monitoring.Sampler("/latency", buckets, "").get_cell(),
        "their_histogram": prometheus_client.Histogram(
            "latency", "", buckets=buckets.edges, registry=registry
        ),
        "MonitoredTimer": monitoring.MonitoredTimer,
        "their_summary": prometheus_client.Summary("time", "", registry=registry),
    }


def cells(ours: float, theirs: float) -> list[str]:
    scale, unit = (1e6, "ms") if ours >= 1e5 else (1, "ns")
    return [f"{ours / scale:.1f} {unit}", f"{theirs / scale:.1f} {unit}", f"{theirs / ours:.1f}x"]


def report() -> None:
    if problem := monitoring.sharing_problem():
        raise RuntimeError(problem)
    heading("C++", "gwatt", "prometheus-cpp", "Ratio")
    for line in subprocess.check_output([BUILD / "bin/metrics_cost"], text=True).splitlines():
        name, ours, theirs = line.split("\t")
        row(name, *cells(float(ours), float(theirs)))

    heading("Python", "gwatt", "prometheus_client", "Ratio")
    objects = python_objects()
    for name, statements in PYTHON_CASES.items():
        timers = [timeit.Timer(statement, globals=objects) for statement in statements]
        rounds = [[timer.timeit(CALLS) * 1e9 / CALLS for timer in timers] for _ in range(ROUNDS)]
        row(name, *cells(*(median(costs) for costs in zip(*rounds))))
