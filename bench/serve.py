"""The exporter on 8 GPUs: its memory, its speed beside prometheus_client's, and under trouble."""

from __future__ import annotations

import contextlib
import re
import resource
import select
import socket
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Callable, Iterator

from exporters import SERVE, Server, series_in, serving, watched_node
from measure import RUNTIME, cpu_seconds, family_of, real_pids, size_mib
from table import heading, row

PEER = [sys.executable, str(Path(__file__).parent / "client_exporter.py")]
HISTORY_SECONDS = 300
JOBS, JOBS_AT_ONCE = 10_000, 16
MEMORY = ("Series", "Exporter, RSS / PSS", "Probe", "Together", "Peak RSS")


@contextlib.contextmanager
def exporter(sim: str = "h100") -> Iterator[Server]:
    """With default options, and 16 real processes on its GPUs."""
    with real_pids(16) as pids, serving(SERVE, f"{sim},pids={':'.join(pids)}") as server:
        time.sleep(2)  # Rates need a second sample.
        yield server


def memory_cells(server: Server) -> list[str]:
    """In MiB. The sums of RSS count the libraries that both processes map twice."""
    series = series_in(server.get("/metrics"))
    both = family_of(server.pid)
    rss, pss = ([size_mib(pid, "smaps_rollup", key) for pid in both] for key in ("Rss", "Pss"))
    pairs = [*zip(rss, pss), (sum(rss), sum(pss))]
    peak = max(sum(rss), sum(size_mib(pid, "status", "VmHWM") for pid in both))
    return [f"{series:,}", *(f"{one:.2f} / {other:.2f}" for one, other in pairs), f"{peak:.1f}"]


def report_memory_over_scrapes() -> None:
    heading("After", *MEMORY)
    with exporter() as server:
        row("The first scrape", *memory_cells(server))
        time.sleep(HISTORY_SECONDS + 10)
        row("5 minutes: the history is full", *memory_cells(server))
        server.get("/")
        row("`/`", *memory_cells(server))
        for scrapes in range(1000, 100_001, 1000):
            server.get("/metrics", times=1000)
            time.sleep(1)  # So that a hundred samples are turned into text.
            if scrapes in (10_000, 50_000, 100_000):
                row(f"{scrapes:,} scrapes", *memory_cells(server))
        with idle_connections(server, 1000):
            row("1,000 idle connections", *memory_cells(server))


def await_jobs(server: Server, jobs: range) -> None:
    for _ in range(600):
        scrape = server.get("/metrics")
        if all(f'slurm_job="{job}"' in scrape for job in jobs):
            return
        time.sleep(0.1)
    raise RuntimeError(f"the exporter has not seen the jobs of {jobs}")


def report_memory_over_jobs() -> None:
    """Each job ends as soon as a scrape has shown it."""
    heading("After", *MEMORY)
    with watched_node("node") as (node, server):
        running: list[int] = []
        for begun in range(JOBS_AT_ONCE, JOBS + 1, JOBS_AT_ONCE):
            jobs, ended = range(begun - JOBS_AT_ONCE, begun), running
            running = [pid for job in jobs for pid in node.begin(job, [job % 8])]
            node.publish(ended)
            await_jobs(server, jobs)
            if begun % 2000 == 0:
                row(f"{begun:,} jobs", *memory_cells(server))
        server.get("/")
        row("`/`", *memory_cells(server))


def scrapes_a_second(server: Server, headers: list[str]) -> float:
    options = [word for header in headers for word in ("--header", header)]
    command = ["wrk", "-t1", "-c4", "-d3s", *options, f"http://{server.address}/metrics"]
    told = subprocess.check_output(command, text=True)
    if "Non-2xx" in told or "Socket errors" in told:
        raise RuntimeError(told)
    return float(told.split("Requests/sec:")[1].split()[0])


def lone_scrape_seconds(server: Server) -> float:
    """As under Prometheus, a new sample has come since the last scrape."""
    time.sleep(1.05)
    start = time.perf_counter()
    server.get("/metrics")
    return time.perf_counter() - start


def report_speed() -> None:
    loads = {
        "Plain": [],
        "gzip": ["Accept-Encoding: gzip"],
        "Plain, a connection each": ["Connection: close"],
        "gzip, a connection each": ["Accept-Encoding: gzip", "Connection: close"],
    }
    scrape = Path(RUNTIME.name) / "scrape"
    with exporter() as ours:
        scrape.write_text(ours.get("/metrics"))
        with serving([*PEER, str(scrape)]) as theirs:
            (series,) = {series_in(one.get("/metrics")) for one in (ours, theirs)}
            heading(f"{series} series", "gwatt", "prometheus_client", "Ratio")
            for name, headers in loads.items():
                runs = [
                    [scrapes_a_second(one, headers) for one in (ours, theirs)] for _ in range(3)
                ]
                fast, slow = map(median, zip(*runs))
                row(name, f"{fast:,.0f}/s", f"{slow:,.0f}/s", f"{fast / slow:.0f}x")
            runs = [[lone_scrape_seconds(one) for one in (ours, theirs)] for _ in range(15)]
            short, long = (1000 * median(times) for times in zip(*runs))
            row(
                "One scrape of a new sample",
                f"{short:.1f} ms",
                f"{long:.1f} ms",
                f"{long / short:.1f}x",
            )


def report_idle_cost() -> None:
    seconds = 60
    heading("Call costs", "Share of a core, never scraped")
    with exporter("costs=off") as free, exporter("costs=on") as waiting:
        before = {one: cpu_seconds(one.pid) for one in (free, waiting)}
        time.sleep(seconds)
        for name, one in {"off": free, "on": waiting}.items():
            row(name, f"{(cpu_seconds(one.pid) - before[one]) / seconds:.2%}")


@contextlib.contextmanager
def idle_connections(server: Server, count: int) -> Iterator[Callable[[], int]]:
    """Every other one has sent half a request. Yields a count of those that are still open."""
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    host, port = server.address.split(":")
    closed = select.poll()
    with contextlib.ExitStack() as stack:
        for number in range(count):
            idler = stack.enter_context(socket.create_connection((host, int(port))))
            idler.sendall(b"GET /metrics HTTP/1.1\r\n" * (number % 2))
            closed.register(idler, select.POLLIN)
        yield lambda: count - len(closed.poll(0))


def report_trouble() -> None:
    """For 8 s, which is less than the time that the exporter gives a connection to ask."""
    heading("Trouble", "Answered", "Median", "Longest", "GPUs `stalled`", "Idlers still open")
    flag = Path(RUNTIME.name) / "hang"
    for name, (fault, idlers) in {
        "None": ("h100", 0),
        "One GPU hangs": ("hang=7", 0),
        "The whole driver hangs": ("hang=all", 0),
        "1,000 idle connections": ("h100", 1000),
    }.items():
        with exporter(f"{fault},while={flag}") as server, idle_connections(server, idlers) as left:
            flag.touch()
            waits: list[float] = []
            failures = 0
            end = time.perf_counter() + 8
            while (start := time.perf_counter()) < end:
                try:
                    server.get("/metrics")
                    waits.append(time.perf_counter() - start)
                except OSError:
                    failures += 1
                time.sleep(0.02)
            stalled = re.findall(r'state="stalled"} 1', server.get("/metrics"))
            times = (f"{seconds * 1000:.1f} ms" for seconds in (median(waits), max(waits)))
            row(name, f"{len(waits)} of {len(waits) + failures}", *times, len(stalled), left())
        flag.unlink()


def report() -> None:
    report_speed()
    report_trouble()
    report_idle_cost()
    report_memory_over_scrapes()
    report_memory_over_jobs()
