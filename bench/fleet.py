"""A hundred exporters under one Prometheus, and what follows for 10,000 GPUs."""

from __future__ import annotations

import contextlib
import itertools
import json
import random
import socket
import subprocess
import tempfile
import time
import urllib.parse
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median
from typing import Any, Iterator

from exporters import USERS, Node, Server, watched_node
from measure import GWATT, cost_of
from table import heading, row

NODES = 100
GPUS = 8 * NODES
SCRAPE_SECONDS = 15
RUN_SECONDS = 1800  # 120 samples fill one of Prometheus's chunks.
BLOCK_SECONDS = 7200
# The GPUs that a job takes on a node, and its mean length in seconds. The eighth GPU stays free.
SLOTS = {(0, 1, 2, 3): 1800, (4,): 600, (5,): 600, (6,): 600}


class Scheduler:
    """Replaces each job when it ends."""

    def __init__(self, nodes: list[Node]) -> None:
        self.chance = random.Random(1)
        self.ids = itertools.count(1_000_000)
        self.begun = 0
        self.pids: dict[tuple[Node, tuple[int, ...]], list[int]] = {
            (node, gpus): [] for node in nodes for gpus in SLOTS
        }

    def run(self, seconds: int) -> None:
        start = time.monotonic()
        for second in range(1, seconds + 1):
            for (node, gpus), pids in self.pids.items():
                if not pids or self.chance.random() < 1 / SLOTS[gpus]:
                    self.pids[node, gpus] = node.begin(next(self.ids), gpus)
                    node.publish(ended=pids)
                    self.begun += 1
            time.sleep(max(0, start + second - time.monotonic()))


@dataclass
class Block:
    series: int
    samples: int
    chunk_bytes: int
    index_bytes: int


class Prometheus(Server):
    def __init__(self, pid: int, address: str, data: Path) -> None:
        super().__init__(pid, address)
        self.data = data

    def query(self, expression: str) -> Any:
        reply = self.get("/api/v1/query?" + urllib.parse.urlencode({"query": expression}))
        return json.loads(reply)["data"]["result"]

    def value(self, expression: str) -> float:
        (series,) = self.query(expression)
        return float(series["value"][1])

    def compacted(self) -> Block:
        """A snapshot compacts what is in memory to a block, as happens every two hours."""
        name = json.loads(self.get("/api/v1/admin/tsdb/snapshot", "POST"))["data"]["name"]
        (block,) = (self.data / "snapshots" / name).iterdir()
        counts = json.loads((block / "meta.json").read_text())["stats"]
        chunk_bytes = sum(path.stat().st_size for path in (block / "chunks").iterdir())
        index_bytes = (block / "index").stat().st_size
        return Block(counts["numSeries"], counts["numSamples"], chunk_bytes, index_bytes)


@contextlib.contextmanager
def prometheus_over(exporters: list[Server]) -> Iterator[Prometheus]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    targets = {"gwatt": [one.address for one in exporters], "prometheus": [address]}
    jobs = [{"job_name": job, "static_configs": [{"targets": at}]} for job, at in targets.items()]
    config = {"global": {"scrape_interval": f"{SCRAPE_SECONDS}s"}, "scrape_configs": jobs}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yml").write_text(json.dumps(config))
        command = [
            "prometheus",
            f"--config.file={folder}/config.yml",
            f"--storage.tsdb.path={folder}/data",
            f"--web.listen-address={address}",
            "--web.enable-admin-api",
            "--log.level=warn",
        ]
        with subprocess.Popen(command) as process:
            try:
                yield Prometheus(process.pid, address, Path(folder, "data"))
            finally:
                process.kill()


@contextlib.contextmanager
def fleet() -> Iterator[tuple[Scheduler, Prometheus]]:
    with contextlib.ExitStack() as stack:
        watched = [stack.enter_context(watched_node(f"node{i:03}")) for i in range(NODES)]
        prometheus = stack.enter_context(prometheus_over([exporter for _, exporter in watched]))
        yield Scheduler([node for node, _ in watched]), prometheus


def report_scrapes(prometheus: Prometheus) -> None:
    heading(f"{NODES} exporters", "Measured")
    of_all = f'{{job="gwatt"}}[{RUN_SECONDS}s]'
    made, succeeded = (
        prometheus.value(f"sum({function}_over_time(up{of_all}))") for function in ("count", "sum")
    )
    row("Scrapes, and those that failed", f"{made:,.0f}, {made - succeeded:.0f}")
    for name, expression in {
        "the median exporter's median": "quantile(0.5, quantile_over_time(0.5, {}))",
        "the longest": "max(max_over_time({}))",
    }.items():
        seconds = prometheus.value(expression.format("scrape_duration_seconds" + of_all))
        row(f"Scrape time, {name}", f"{seconds * 1000:.1f} ms")
    # Prometheus stores a time in 1 bit if its step equals the one before, else in 16 or more.
    uneven: list[bool] = []
    for series in prometheus.query("up" + of_all):
        times = [round(seconds * 1000) for seconds, _ in series["values"]]
        uneven += (c - b != b - a for a, b, c in zip(times, times[1:], times[2:]))
    row("Scrapes out of step", f"{mean(uneven):.0%}")


def report_size(prometheus: Prometheus) -> None:
    """Memory and CPU time are read first, since the snapshot adds to them."""
    memory = prometheus.value(f"max_over_time(process_resident_memory_bytes[{RUN_SECONDS}s])")
    cores = prometheus.value(f"rate(process_cpu_seconds_total[{RUN_SECONDS // 2}s])")
    live = prometheus.value('count({job="gwatt"})')
    block = prometheus.compacted()
    sample_bytes, series_bytes = block.chunk_bytes / block.samples, block.index_bytes / block.series
    heading("The block", "Series", "Samples", "Chunks, a sample", "Index, a series", "Both")
    row(
        f"{RUN_SECONDS // 60} minutes",
        f"{block.series:,}",
        f"{block.samples:,}",
        f"{sample_bytes:.2f} B",
        f"{series_bytes:.0f} B",
        f"{(block.chunk_bytes + block.index_bytes) / block.samples:.2f} B a sample",
    )
    # Every block indexes the series that were live at its start, and those of its new jobs.
    in_a_block = live + (block.series - live) * BLOCK_SECONDS / RUN_SECONDS
    a_day = 86_400 * (
        live / SCRAPE_SECONDS * sample_bytes + in_a_block * series_bytes / BLOCK_SECONDS
    )
    heading("GPUs", "Live series", "Samples a second", "Disk a day", "Memory", "Cores")
    for name, times in {f"{GPUS}": 1, "10,000, in proportion": 10_000 / GPUS}.items():
        row(
            name,
            f"{live * times:,.0f}",
            f"{live * times / SCRAPE_SECONDS:,.0f}",
            f"{a_day * times / 1e9:.2f} GB",
            f"{memory * times / 2**30:.2f} GiB",
            f"{cores * times:.3f}",
        )


def report_commands(prometheus: Prometheus) -> None:
    heading("Command", "Time", "Of that, gwatt's CPU time")
    source = ["--prometheus", f"http://{prometheus.address}"]
    for arguments in (["top", "--once"], ["report", "--user", USERS[0], "--json"]):
        costs = [cost_of([GWATT, *arguments, *source], "") for _ in range(5)]
        row(
            f"`gwatt {' '.join(arguments)}`",
            f"{median(cost.seconds for cost in costs):.2f} s",
            f"{median(cost.cpu_seconds for cost in costs):.2f} s",
        )


def report() -> None:
    with fleet() as (scheduler, prometheus):
        scheduler.run(RUN_SECONDS)
        report_scrapes(prometheus)
        row("Jobs", f"{scheduler.begun:,}")
        report_size(prometheus)
        report_commands(prometheus)
