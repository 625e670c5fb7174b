"""The size of a history, the cost of keeping one, and the time to find a part of it."""

from __future__ import annotations

import json
import random
import shutil
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from typing import Any

from measure import GWATT, RUNTIME, cost_of, cpu_seconds, environment, pss_mib, real_pids
from table import heading, row

HOUR, DAY = 3600, 86400
START = 1_767_225_600
WORK = Path(RUNTIME.name)

# The mean, the deviation from tick to tick, and the decimals that gwatt gives. Each reading is
# drawn by itself, so none can be predicted from another.
GPU_NOISE = {
    "gpu_util": (97, 2, 0),
    "mem_util": (40, 5, 0),
    "sm_activity": (85, 4, 1),
    "sm_occupancy": (35, 2, 1),
    "tensor_activity": (55, 4, 1),
    "mem_bandwidth_util": (40, 3, 1),
    "temp": (66, 0.6, 0),
    "mem_temp": (61, 0.6, 0),
    "power": (620, 50, 3),
    "power_mean": (620, 15, 3),
    "pci_tx": (96_000, 30_000, 0),
    "pci_rx": (840_000, 250_000, 0),
    "nvlink_tx": (8e6, 1e6, 0),
    "nvlink_rx": (8e6, 1e6, 0),
}


def vary(gpu: dict[str, Any], draw: random.Random) -> None:
    for name, (mean, deviation, decimals) in GPU_NOISE.items():
        gpu[name] = round(abs(draw.gauss(mean, deviation)), decimals or None)
    gpu["gpu_util"] = min(gpu["gpu_util"], 100)
    gpu["temp_margin"] = 82 - gpu["temp"]
    gpu["energy"] = round(gpu["energy"] + draw.gauss(gpu["power_mean"], 5), 3)
    steps_down = draw.randrange(8)
    gpu["gpu_clock"], gpu["video_clock"] = 1980 - 15 * steps_down, 1755 - 15 * steps_down
    gpu["throttle"] = ["power_cap"] if steps_down else []
    gpu["power_cap_time"] = round(gpu["power_cap_time"] + draw.random(), 3)
    for process in gpu["processes"]:
        process.update(gpu_util=gpu["gpu_util"], mem_util=gpu["mem_util"])
        process.update(cpu_util=round(draw.gauss(101, 2), 1), age=process["age"] + 1)


def busy_hour(snapshot: dict[str, Any], start: int) -> Iterator[str]:
    draw = random.Random(start)
    for second in range(HOUR):
        snapshot["time"] = round(start + second + draw.random() / 300, 3)
        snapshot["host"].update(cpu_util=round(draw.gauss(20, 1), 1))
        snapshot["host"].update(ram_used=200_000 + draw.randrange(100))
        for gpu in snapshot["gpus"]:
            vary(gpu, draw)
        yield json.dumps(snapshot) + "\n"


def size_of(directory: Path) -> int:
    return sum(path.stat().st_size for path in directory.iterdir())


def seconds_of(*arguments: object) -> str:
    command = [GWATT, *map(str, arguments)]
    return f"{median(cost_of(command, '').seconds for _ in range(5)):.3f} s"


def fill_month(history: Path) -> None:
    """Names one real segment for each ten minutes that have none. Those are listed, never read."""
    real = sorted(history.glob("*.zst"))
    taken = {path.name[6:18] for path in real}
    for start in range(START, START + 30 * DAY, 600):
        date = time.strftime("%Y%m%dT%H%M%S", time.gmtime(start))
        if date[:12] not in taken:
            (history / f"gwatt-{date}.000Z-{0:012}.jsonl.zst").hardlink_to(real[0])


def report_cost(sim: str) -> None:
    live = str(WORK / "live")
    heading("Command, at 1 Hz", "Share of a core", "Memory")
    for name, arguments in {
        "record --history": ["record", "--history", live],
        "serve": ["serve", "--listen", "127.0.0.1:0"],
        "serve --history": ["serve", "--listen", "127.0.0.1:0", "--history", live],
    }.items():
        command = [GWATT, *arguments]
        with subprocess.Popen(command, env=environment(sim), stderr=subprocess.DEVNULL) as process:
            time.sleep(3)
            before = cpu_seconds(process.pid)
            time.sleep(40)
            share, memory = (cpu_seconds(process.pid) - before) / 40, pss_mib(process.pid)
            process.terminate()
        row(f"`{name}`", f"{share:.2%}", f"{memory:.1f} MiB")


def report_month(snapshot: dict[str, Any]) -> None:
    history, plain, packed = WORK / "month", WORK / "hour.jsonl", WORK / "hour.jsonl.gz"
    middle = START + 15 * DAY
    costs = []
    for start in (middle - HOUR, middle, START + 30 * DAY - 2 * HOUR, START + 30 * DAY - HOUR):
        with plain.open("w") as file:
            file.writelines(busy_hour(snapshot, start))
        costs.append(
            cost_of([GWATT, "record", "--from", str(plain), "--history", str(history)], "")
        )
    cost_of([GWATT, "record", "--from", str(plain), "-o", str(packed)], "")
    heading("What", "Measured")
    row("A day in a history", f"{size_of(history) / len(costs) * 24 / 1e6:.1f} MB")
    row("A day in a gzipped recording", f"{packed.stat().st_size * 24 / 1e6:.0f} MB")
    per_tick = median(cost.cpu_seconds for cost in costs) / HOUR
    row("Reading such a tick from a file, and storing it", f"{per_tick * 1000:.2f} ms")
    fill_month(history)
    hour = ["--since", middle, "--until", middle + HOUR - 5]
    row("An hour in the middle of 30 days", seconds_of("report", history, *hour))
    row("The last hour", seconds_of("report", history, "--last", "1h"))
    row("The table of the last tick", seconds_of("--from", history))
    for name, path in (("plain", plain), ("gzipped", packed)):
        last, whole = seconds_of("report", path, "--last", "1m"), seconds_of("report", path)
        row(f"The last minute of an hour's {name} recording", f"{last} (all of it: {whole})")
        path.unlink()
    shutil.rmtree(history)


def report() -> None:
    with real_pids(8) as pids:
        sim = "gpus=8,load=100,costs=off,processes=1,pids=" + ":".join(pids)
        command = [GWATT, "record", "-o", "-", "0.2", "2"]
        lines = subprocess.check_output(command, env=environment(sim)).splitlines()
        report_month(json.loads(lines[-1]))
        report_cost(sim)
