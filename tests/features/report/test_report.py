"""`gwatt report`, on files whose true energy is known. summarizer_test.cpp has the arithmetic."""

import csv
import itertools
import json
import re
from datetime import datetime

import power_traces
import pytest
from pytest import approx  # noqa: PT013
from recordings import START, event, report, text_of, tick, ticks
from support import ROOT, captures, picked

KEYS = {"energy", "energy_error", "energy_method", "power_scope", "idle_share", "peak_mem_used"}


def only_gpu(gwatt, lines, *options):
    (gpu,) = report(gwatt, lines, *options)["gpus"]
    return gpu


def test_power_is_integrated_as_a_line_through_its_samples(gwatt):
    ramp = {"power": lambda s: 100 + 10 * s, "power_scope": "gpu", "mem_used": lambda s: 50 - s}
    summary = report(gwatt, ticks(20, ramp, {"power": 50, "gpu_util": lambda s: 80 * (s > 4)}))
    assert (summary["duration"], summary["energy"], summary["start"]) == (20, 5000, START)
    first, second = summary["gpus"]
    assert first.keys() >= KEYS
    expected = {"energy": 4000, "energy_method": "power", "mean_power": 200, "peak_power": 300}
    assert picked(first, expected) == expected
    assert (first["peak_mem_used"], first["idle_share"], first["flags"]) == (50, None, [])
    assert (second["idle_share"], second["mean_gpu_util"]) == (4.5 / 20, 80 * 15.5 / 20)
    assert 0.05 * 1000 < second["energy_error"] < 0.06 * 1000
    assert summary["energy_error"] == approx(first["energy_error"] + second["energy_error"])


@pytest.mark.parametrize(("on", "off"), [(0.6, 0.73), (1.2, 0.2), (0.15, 0.17)])
def test_the_error_covers_sections_that_the_samples_barely_resolve(release, on, off):
    def joules(time):
        cycles, rest = divmod(time, on + off)
        return 50 * time + 250 * (cycles * on + min(rest, on))

    def intel(time):
        watts = (joules(time) - joules(time - 1 / 3)) * 3
        return tick(time, {"vendor": "intel", "energy": joules(time), "power": watts})

    count = int(60 / (on + off)) - 1
    edges = [
        event("section", (cycle + 1) * (on + off) + length, name="on", edge=edge)
        for cycle in range(count)
        for edge, length in (("begin", 0), ("end", on))
    ]
    lines = sorted(
        [intel(third / 3) for third in range(183)] + edges, key=lambda line: line["time"]
    )
    (section,) = report(release, lines)["sections"]
    assert abs(section["energy"] - 300 * on * count) <= section["energy_error"]


def test_without_a_sensor_there_is_a_reason_and_no_number(gwatt):
    refused = {"power": None, "missing": {"power": "no_permission"}}
    lines = ticks(5, {"power": 100}, refused, {"temp": 40})
    summary = report(gwatt, lines)
    assert [gpu["energy"] for gpu in summary["gpus"]] == [500, None, None]
    assert [gpu["missing"].get("energy") for gpu in summary["gpus"]][1:] == [
        "no_permission",
        "unsupported",
    ]
    assert (summary["energy"], summary["missing"]["energy"]) == (None, "no_permission")
    assert report(gwatt, lines, "--gpu", "0")["energy"] == 500
    assert report(gwatt, ticks(5))["energy"] is None
    assert report(gwatt, ticks(0, {"power": 100}))["missing"]["energy"] == "pending"
    assert "not known (no permission)" in gwatt.run("report", "-", stdin=text_of(lines)).stdout


def test_a_short_gap_widens_the_error_and_a_long_one_withdraws_the_total(gwatt):
    lines = ticks(100, {"power": 100, "gpu_util": lambda s: 0 if s <= 40 else 50})
    gpu = only_gpu(gwatt, lines[:41] + lines[60:])
    assert (gpu["energy"], gpu["flags"], gpu["idle_share"]) == (10_000, ["gap"], 0.5)
    assert gpu["energy_error"] > 2000
    gpu = only_gpu(gwatt, lines[:11] + lines[90:])
    assert (gpu["energy"], gpu["partial_energy"], gpu["flags"]) == (None, 2000, ["gap"])
    assert only_gpu(gwatt, lines[::10])["flags"] == []


def test_the_host_is_measured_apart_and_added_to_nothing(gwatt):
    def rails(second):
        zones = {"package-0": ("cpu", 40), "package-0/core": ("other", 30), "psys": ("board", 90)}
        return [{"name": n, "scope": s, "energy": w * second} for n, (s, w) in zones.items()]

    summary = report(gwatt, ticks(10, {"power": 20}, rails=rails, cpu_power=40, board_power=90))
    totals = [summary[f"{part}energy"] for part in ("", "cpu_", "dram_", "board_")]
    assert totals == [200, approx(400), None, approx(900)]
    assert [(part["part"], part["energy_method"]) for part in summary["host"]] == [
        ("cpu", "counter"),
        ("board", "counter"),
    ]


def test_shares_follow_activity_and_add_up(gwatt):
    def processes(second):
        listed = [(1, "a", "7", 60), (2, "b", "7", 20), (3, "c", None, 20)]
        activity = 0 if second >= 20 else 1
        return [{"pid": p, "user": u, "job": j, "gpu_util": activity * x} for p, u, j, x in listed]

    load = {"power": 100, "gpu_util": lambda s: 100 * (s < 30), "processes": processes}
    shares = only_gpu(gwatt, ticks(40, load))["shares"]
    assert [(share["pid"], share["energy"]) for share in shares["processes"]] == [
        (1, 0.6 * 1950),
        (2, 0.2 * 1950),
        (3, 0.2 * 1950),
    ]
    assert (shares["estimate"], shares["unattributed"], shares["idle"]) == (True, 1000, 1050)
    assert [(job["job"], job["energy"]) for job in shares["jobs"]] == [("7", 0.8 * 1950)]


def test_thousands_of_processes_keep_the_largest_and_the_sum(release):
    def processes(second):
        return [{"pid": 1, "gpu_util": 50}, {"pid": second + 2, "gpu_util": 50}]

    gpu = only_gpu(release, ticks(5000, {"power": 10, "gpu_util": 100, "processes": processes}))
    shares = gpu["shares"]
    assert picked(shares["processes"][0], {"pid", "energy"}) == {"pid": 1, "energy": 25_000}
    assert len(shares["processes"]) <= 1024
    named = sum(share["energy"] for share in shares["processes"])
    assert named + shares["unattributed"] + shares["idle"] == approx(50_000)


@pytest.mark.parametrize(
    ("since", "until"),
    [
        ("10.5", "70s"),
        ("+10500ms", "1m10s"),
        (START + 10.5, START + 70),
        ("22:13:30.5", "22:14:30"),
        ("2023-11-14 22:13:30.5", "2023-11-15T00:14:30+02:00"),
    ],
)
def test_since_and_until_cut_between_samples(gwatt, since, until):
    load = {"power": lambda s: 2 * s, "mem_used": lambda s: s}
    summary = report(gwatt, ticks(100, load), "--since", since, "--until", until)
    assert (summary["start"], summary["duration"]) == (START + 10.5, 59.5)
    assert (summary["energy"], summary["gpus"][0]["peak_mem_used"]) == (70**2 - 10.5**2, 70)


@pytest.mark.both_builds
def test_a_range_is_cut_to_the_file_and_may_pass_midnight(gwatt):
    lines = [tick(600 * step, {"power": 1}) for step in range(30)]
    assert report(gwatt, lines, "--since", "2020-01-01", "--until", "9d")["duration"] == 17_400
    assert report(gwatt, lines, "--since", "2h", "--until", "02:13:20")["duration"] == 7200
    assert report(gwatt, lines, "--since", "23:00", "--until", "01:00")["duration"] == 7200


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--since", "yesterday"], 2, "is no time"),
        (["--until", "25:00"], 2, "is no time"),
        (["--since", "5", "--until", "2"], 2, "before --until"),
        (["--since", "1h"], 1, "begins at 2023-11-14 22:13:20, and lasts 10.0 s"),
        (["--until", "2001-01-01"], 1, "nothing in the file"),
        (["--interval", "0"], 2, "is no time from 0.001"),
        (["--gpu", "3"], 3, "no GPU matches"),
        (["--html", "/no/such/place.html"], 1, "with --html"),
        (["--from", "other"], 2, "one recording or log"),
    ],
)
def test_mistakes_are_named(gwatt, options, status, words):
    done = gwatt.run("report", "-", *options, stdin=text_of(ticks(10, {"power": 1})), status=status)
    assert words in done.stderr
    assert done.stdout == ""


def test_a_log_without_times_needs_an_interval(gwatt):
    lines = [{"gpu": 0, "power": 30, "gpu_util": util} for util in (0, 0, 50, 50, 50)]
    summary = report(gwatt, lines)
    assert (summary["duration"], summary["energy"], summary["start"]) == (None, None, None)
    assert picked(summary["gpus"][0], {"mean_power", "idle_share"}) == {
        "mean_power": 30,
        "idle_share": 1.5 / 4,
    }
    assert "--interval" in summary["notes"][0]
    assert report(gwatt, lines, "--interval", "0.5")["energy"] == 60


def test_the_old_scripts_output_gives_all_but_energy(gwatt):
    line = {"pci_tx": 0, "pci_rx": 0, "mem_util": 0, "temp": 40, "fan_speed": 30}
    lines = [{"time": START + s, **line, "gpu_util": 9 * (s > 4), "mem_used": s} for s in range(10)]
    summary = report(gwatt, lines)
    assert (summary["duration"], summary["energy"]) == (9, None)
    assert picked(summary["gpus"][0], {"idle_share", "peak_mem_used"}) == {
        "idle_share": 0.5,
        "peak_mem_used": 9,
    }


@pytest.mark.both_builds
def test_the_stored_sample_of_a_run_opens_whole(gwatt):
    (summary,) = gwatt.lines("report", ROOT / "tests/samples/run-1.jsonl", "--json")
    assert (summary["command"], summary["signal"], summary["cpu_time"]) == ("./job", "SIGKILL", 1.5)
    assert (summary["duration"], summary["energy"], summary["cpu_energy"]) == (2, 600, 80)
    assert picked(summary["gpus"][0], {"used", "peak_power"}) == {"used": True, "peak_power": 300}
    assert summary["sections"][0]["energy"] == 300
    assert summary["counters"][0]["energy_per_unit"] == 60


@pytest.mark.both_builds
def test_others_text_stays_text(gwatt):
    evil = "\x1b]0;x\x07\n‮"
    process = {"pid": 1, "user": evil, "command": evil, "job": evil, "gpu_util": 9}
    lines = ticks(5, {"name": evil, "power": 9, "gpu_util": 9, "processes": [process]})
    lines[1:1] = [event("section", 1, name=evil, edge="begin"), event("notice", 1, text=evil)]
    shown = gwatt.run("report", "-", stdin=text_of(lines)).stdout
    assert shown.count("\\x1b]0;x") >= 4
    assert not re.search("[\x1b\x07‮]", shown)
    assert gwatt.run(
        "report", "-", stdin=text_of(ticks(2, {"power": 9})), LANG="C"
    ).stdout.isascii()


@pytest.mark.both_builds
def test_a_page_replaces_only_an_earlier_page(gwatt, tmp_path):
    log, page = tmp_path / "a.jsonl", tmp_path / "a.html"
    log.write_bytes(text_of(ticks(2, {"power": 9})))
    page.write_text("mine")
    assert "--force" in gwatt.run("report", log, "--html", page, status=1).stderr
    assert page.read_text() == "mine"
    gwatt.run("report", log, "--html", page, "--force")
    gwatt.run("report", log, "--html", page)
    gwatt.run("report", log, "--html", log, "--force", status=2)
    assert json.loads(log.read_text().splitlines()[0])["type"] == "snapshot"


@captures("power-traces/*/gpudata.csv")
def test_a_real_log_gives_the_plain_integral(release, path):
    header, *rows = csv.reader(path.read_text().splitlines(), skipinitialspace=True)
    samples = [
        (datetime.strptime(row[0], "%Y/%m/%d %H:%M:%S.%f").timestamp(), float(row[-1]))
        for row in rows
        if len(row) == len(header)
    ]
    joules = sum((t1 - t0) * (p0 + p1) / 2 for (t0, p0), (t1, p1) in itertools.pairwise(samples))
    (summary,) = release.lines("report", path, "--json")
    assert (summary["energy"], summary["findings"]) == (approx(joules, rel=0.002), [])


@captures("tegrastats/*", "nvidia-smi-xml/*.xml", "nvidia-smi-csv/*.csv")
def test_every_captured_log_has_a_summary(release, path):
    (summary,) = release.lines("report", path, "--json")
    assert len(summary["gpus"]) == len(release.snapshot("--from", path)["gpus"])
    assert summary["energy"] is None or 0 < summary["energy"] <= summary["board_energy"]


@captures("power-traces/*-square-wave")
@pytest.mark.parametrize(
    "length",
    [pytest.param(one, marks=[] if one == 1 else pytest.mark.full) for one in power_traces.LENGTHS],
)
def test_the_stated_error_covers_an_external_meter_and_is_of_use(release, path, length):
    found = power_traces.compare(release.program, path, length)
    assert found.covered >= 0.9
    assert found.stated_error <= 3 * found.true_error
