"""Which part of a file a report covers: joined recordings, hosts, nights and the end."""

import json
import subprocess

import pytest
from recordings import START, as_run, report, text_of, tick, ticks
from support import ROOT, picked

HOUR = 3600


def run_at(second, watts, **progress):
    """10 s, with an energy counter that never stops, and a step a second."""
    gpu = {"power": watts, "energy": lambda s: 500 * second + watts * s}
    lines = as_run(ticks(10, {**gpu, "processes": [{"pid": 10}]}), [10], **progress)
    for line in lines:
        if line["type"] == "progress":
            done = line["time"] - START
            line |= {"cpu_time": done, "counters": [{"name": "n", "total": done}] * (done > 0)}
        line["time"] += second
    return lines


@pytest.mark.parametrize("pause", [1, HOUR])
def test_a_killed_run_and_its_restart_are_two_runs_without_the_pause(gwatt, pause):
    killed = [line for line in run_at(0, 100) if line["type"] != "exit"]
    killed.insert(3, {"type": "section", "time": START + 1, "name": "open", "edge": "begin"})
    summary = report(gwatt, killed + run_at(10 + pause, 300))
    assert [(run["exit_status"], run["duration"]) for run in summary["runs"]] == [
        (None, 10),
        (0, 10),
    ]
    assert [run["energy"] for run in summary["runs"]] == pytest.approx([1000, 3000], rel=0.003)
    assert (summary["duration"], summary["cpu_time"], summary["flags"]) == (20, 20, [])
    assert (summary["counters"][0]["total"], summary["sections"][0]["duration"]) == (20, 9)
    assert "breaks off" in summary["notes"][0]


def test_two_hosts_are_never_added_up(gwatt):
    def on(host, watts):
        return [line | {"hostname": host} for line in ticks(10, {"power": watts})]

    lines = on("node1", 100) + on("node2", 300)
    done = gwatt.run("report", "-", stdin=text_of(lines), status=1)
    assert ("node1 and node2" in done.stderr, "--host" in done.stderr, done.stdout) == (
        True,
        True,
        "",
    )
    assert [report(gwatt, lines, "--host", f"node{n}")["energy"] for n in (1, 2)] == [1000, 3000]
    assert (
        "It has node1 and node2"
        in gwatt.run("report", "-", "--host", "x", stdin=text_of(lines), status=3).stderr
    )


def test_a_renamed_machine_is_still_one(release):
    lines = ticks(10, {"power": 100, "uuid": "GPU-a"})
    renamed = [line | {"hostname": f"pod-{number // 5}"} for number, line in enumerate(lines)]
    assert report(release, renamed)["energy"] == 1000


MIDNIGHT = START + 6400  # 2023-11-15 00:00 UTC


def days(first_hour, last_hour):
    return [
        tick(6400 + 600 * step, {"power": 1}) for step in range(6 * first_hour, 6 * last_hour + 1)
    ]


@pytest.mark.parametrize(
    ("file", "options", "hours"),
    [
        ((0, 84), ["--since", "22:00", "--until", "06:00"], (70, 78)),
        ((0, 95), ["--since", "22:00", "--until", "06:00"], (70, 78)),
        ((0, 78), ["--since", "22:00", "--until", "06:00"], (70, 78)),
        ((20, 27), ["--since", "22:00", "--until", "06:00"], (22, 27)),
        ((0, 84), ["--since", "09:00"], (81, 84)),
        ((0, 84), ["--until", "13:00"], (0, 61)),
        ((0, 84), ["--since", "2023-11-15 22:00", "--until", "06:00"], (22, 30)),
        ((0, 84), ["--last", "90m"], (82.5, 84)),
        ((0, 84), ["--last", "30d"], (0, 84)),
    ],
)
def test_a_time_of_day_is_the_last_such(release, tmp_path, file, options, hours):
    expected = {"start": MIDNIGHT + hours[0] * HOUR, "duration": (hours[1] - hours[0]) * HOUR}
    assert picked(report(release, days(*file), *options), expected) == expected
    path = tmp_path / "days.jsonl"
    path.write_bytes(text_of(days(*file)))
    assert picked(release.lines("report", path, "--json", *options)[0], expected) == expected


def test_last_reads_a_redirected_file_twice_and_goes_with_no_other_range(gwatt, tmp_path):
    path = tmp_path / "days.jsonl"
    path.write_bytes(text_of(days(0, 5)))
    with path.open() as file:
        command = [gwatt.program, "report", "-", "--last", "1h", "--json"]
        shown = subprocess.check_output(command, stdin=file, env=gwatt.environment())
    assert json.loads(shown)["energy"] == HOUR
    assert "not both" in gwatt.run("report", path, "--last", "1h", "--since", "1h", status=2).stderr
    failed = gwatt.run("report", "-", "--last", "1h", stdin=b"x", TMPDIR="/no/such", status=1)
    assert "TMPDIR" in failed.stderr


def test_a_summary_still_has_all_that_version_1_had(release):
    def shape(value):
        if isinstance(value, list):
            return {f"[].{key}" for item in value for key in shape(item)}
        if not isinstance(value, dict):
            return {""}
        return {
            f"{key}.{inner}" for key in value if key != "missing" for inner in shape(value[key])
        }

    samples = ROOT / "tests/samples"
    stored = json.loads((samples / "summary-1.json").read_text())
    (summary,) = release.lines("report", samples / "run-1.jsonl", "--json")
    assert summary["version"] == stored["version"] == 1
    assert shape(summary) >= shape(stored)
