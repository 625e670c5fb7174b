"""Whole frames, tables and summaries of one made-up run, compared with the files in pinned/.

The files are gwatt's own earlier output. They show that nothing has changed by accident; the other
tests show that the figures are right. After an intended change, run this with GWATT_REPIN=1 and
read the difference.
"""

import json
import os
import re
import time
import urllib.request
from pathlib import Path

import pytest
from support import eventually

PINNED = Path(__file__).parent / "pinned"
START = 1_798_200_000
SECONDS = 90


def process(pid, user, command, util, memory, **more):
    owner = {"pid": pid, "user": user, "command": command, "type": "compute", **more}
    return {**owner, "gpu_util": util, "mem_used": memory, "cpu_util": 98, "ram_used": 2100}


def gpu_at(index, second):
    """GPU 0 trains and gets hot, 1 is shared, 2 is split and held idle, and 3 falls off the bus."""
    util = [80 + second % 20, 60 + 3 * (second % 7), 0, 0][index]
    processes = [
        [process(700, "ada", "/usr/bin/python train.py --epochs 3", util, 30000 + 90 * second)],
        [
            process(701, "ada", "python eval.py", util - 20, 9000, job="4821"),
            process(900, "bo", "python", 20, 4000, pod="serve-0", namespace="ml"),
        ],
        [process(910, "cy", "jupyter", 0, 2000, gpu_instance=1, compute_instance=0)],
        [],
    ][index]
    identity = {"gpu": index, "name": "NVIDIA H100 80GB HBM3", "uuid": f"GPU-{index:08}"}
    if index == 3 and second >= 60:
        return {**identity, "state": "lost", "processes": None, "missing": {"processes": "lost"}}
    instances = [
        {"mig": mig, "name": "3g.40gb", "gpu_instance": mig + 1, "compute_instance": 0}
        | {"mem_used": 2000 * (1 - mig), "mem_total": 40000}
        for mig in range(2 if index == 2 else 0)
    ]
    return identity | {
        "vendor": "nvidia",
        "driver": "570.86.15",
        "state": "ok",
        "gpu_util": util,
        "mem_used": sum(one["mem_used"] for one in processes),
        "mem_total": 81559,
        "temp": 35 + util // 2,
        "power": 70 + 6 * util,
        "power_limit": 700,
        "gpu_clock": 1980 if util else 345,
        "throttle": ["sw_thermal"] if index == 0 and second > 70 else [],
        "mig_mode": "enabled" if instances else "disabled",
        "mig": instances,
        "processes": processes,
    }


def lines_at(second):
    now = {"time": START + second}
    counters = [{"name": "/train/steps", "total": 4 * second, "workers": 1}]
    usage = {"cpu_time": 1.9 * second, "ram_used": 4200, "pids": [700, 701], "unidentified": []}
    yield {"type": "progress", **now, **usage, "counters": counters}
    if second == 0:
        yield {"type": "start", **now, "command": "python train.py", "was_running": True}
    if second in (10, 70):
        yield {"type": "section", **now, "name": "train", "edge": "end" if second > 10 else "begin"}
    if second == 60:
        yield {"type": "xid", **now, "gpu": 3, "xid": 79}
    if second == SECONDS:
        yield {"type": "exit", **now, "status": 0}
    host = {"cpu_util": 31, "cpu_count": 64, "ram_used": 9000, "ram_total": 512000}
    gpus = [gpu_at(index, second) for index in range(4)]
    yield {"type": "snapshot", **now, "hostname": "node1", "host": host, "gpus": gpus}


@pytest.fixture
def recording(tmp_path):
    lines = [line for second in range(SECONDS + 1) for line in lines_at(second)]
    path = tmp_path / "run.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def assert_pinned(name, parts):
    text = "".join(f"=== {title}\n{part}" for title, part in parts.items())
    text = re.sub(r" +$", "", text, flags=re.M)
    if os.environ.get("GWATT_REPIN"):
        (PINNED / name).write_text(text)
    assert text == (PINNED / name).read_text()


def test_the_table(release, recording):
    def table(columns, locale):
        return release.run("--from", recording, COLUMNS=columns, LANG=locale).stdout

    sizes = [("140", "C.UTF-8"), ("80", "C.UTF-8"), ("56", "C")]
    assert_pinned("table.txt", {" ".join(size): table(*size) for size in sizes})


def test_the_summary(release, recording):
    summary = release.lines("report", recording, "--json")[0]
    for section in summary["sections"] + summary["runs"]:
        del section["gpus"]
    parts = {
        "text": release.run("report", recording, COLUMNS="100").stdout,
        "the end": release.run("report", recording, "--last", "25s", COLUMNS="70").stdout,
        "json": "".join(f"{key}: {json.dumps(value)}\n" for key, value in summary.items()),
    }
    assert_pinned("summary.txt", parts)


def test_the_exporters_series(release, recording):
    def scrape():
        with urllib.request.urlopen(address) as reply:
            return reply.read().decode()

    server = release.stream("serve", "--from", recording, "--listen", "127.0.0.1:0").process
    address = next(
        found[0] for line in server.stderr if (found := re.search(r"http\S+", line.decode()))
    )
    eventually(lambda: f"gwatt_samples_total {SECONDS + 1}\n" in scrape())
    varying = re.compile(r"#|gwatt_(exporter_|sample_age|host_info)")
    series = sorted(line for line in scrape().splitlines(True) if not varying.match(line))
    assert_pinned("series.txt", {"series": "".join(series)})


@pytest.mark.parametrize("size", [(150, 44), (80, 24), (58, 14)], ids=str)
def test_the_screen(release, terminal, recording, size):
    def settled(*patterns):
        """The frame, once two looks agree: a terminal may show a half-drawn one."""
        earlier = None
        while (frame := screen.until(*patterns)) != earlier:
            earlier = frame
            time.sleep(0.05)
        return frame

    screen = terminal(release, size=size).top("--from", recording, "--speed", 1e6)
    frames = {"overview": settled(" END", r"of 1m30s")}
    for title, keys, sign in (
        ("a GPU", ["Tab", "Enter"], "Esc Back"),
        ("grouped rows", ["Escape", "c", "g"], "^- ada"),
        ("a process", ["Tab", "Down", "Enter"], "^Process 700"),
    ):
        for key in keys:
            screen.press(key)
            time.sleep(0.05)
        frames[title] = settled(sign)
    assert_pinned("screen-{}x{}.txt".format(*size), frames)
