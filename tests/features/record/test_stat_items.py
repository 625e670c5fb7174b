"""Rails, sensors, cores and engines in `gwatt stat`, and in what reads its lines."""

import csv
import io
import json
import re
import subprocess

import pytest
from support import ROOT, picked, write_tree
from trees import HOST, JETSONS, ORIN_ENGINES, cores, hwmon_rails

ORIN = {**JETSONS["orin-nano"], **ORIN_ENGINES, **cores(729.6, None)}
EVERY_LIST = "time,rails,sensors,cores,engines"


def stat(gwatt, fields, *more, files=ORIN, **options):
    root = write_tree(gwatt.scratch / "root", files)
    return gwatt.run("--sysroot", root, "stat", 1, 1, "--fields", fields, *more, **options)


@pytest.mark.both_builds
def test_each_item_has_a_column_under_the_name_that_was_typed(gwatt):
    expected = {
        "rail.VDD_SOC": 2.32,  # 5 V at 464 mA.
        "rail.VDD_IN.voltage": 5,
        "rail.VDD_IN.current": 1.2,
        "sensor.cpu": 48,
        "core.0.clock": 729.6,
        "core.1": None,
        "engine.dla0": "on",
        "engine.dla0.clock": 1600,
    }
    line = json.loads(stat(gwatt, ",".join(expected)).stdout)
    assert list(line.items()) == [*expected.items(), ("missing", {"core.1": "asleep"})]


def test_a_list_gives_a_column_for_each_item_once(gwatt):
    assert stat(gwatt, "rail.VDD_SOC,rails,core.*.clock", "--csv").stdout.splitlines() == [
        "rail.VDD_SOC,rail.VDD_IN,rail.VDD_CPU_GPU_CV,core.0.clock,core.1.clock",
        "2.32,6,1.68,729.6,",
    ]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ("rail.VDD_GPU", "The rails are VDD_IN, VDD_CPU_GPU_CV, VDD_SOC"),
        ("rail.VDD_IN.volts", "voltage, current"),
        ("VDD_IN", "write rail.VDD_IN"),
        ("core.2.clock", "The cores are 0, 1"),
        ("engine.pva0", "dla0, dla1"),
    ],
)
def test_an_unknown_item_is_refused_with_those_there_are(gwatt, fields, words):
    done = stat(gwatt, "time," + fields, "--csv", status=2)
    assert (done.stdout, words in done.stderr) == ("", True)


def test_a_machine_without_rails_says_so(gwatt):
    assert "no rails" in stat(gwatt, "rail.VDD_IN", files=HOST, status=2).stderr
    done = stat(gwatt, "ram_used,rails", "--csv", files=HOST)
    assert (done.stdout, "no rails" in done.stderr) == ("ram_used\n2048\n", True)


def test_a_rails_label_is_escaped_everywhere(gwatt):
    label = 'a"b,\\\x1b[2J.power'
    files = {**JETSONS["orin-nano"], **hwmon_rails("1-0040", (label, 5000, 1000))}
    as_json, as_csv = (stat(gwatt, "rails", *more, files=files).stdout for more in ([], ["--csv"]))
    refusal = stat(gwatt, "rail.none", files=files, status=2).stderr
    assert "\x1b" not in as_json + as_csv + refusal
    assert json.loads(as_json)[f"rail.{label}.power"] == 5
    header, row = csv.reader(io.StringIO(as_csv))
    assert (header[0].startswith('rail.a"b,'), row) == (True, ["5", "1.68", "2.32"])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ("time,gpu_util,cpu_util,ram_used", set()),
        ("rail.VDD_SOC", {"in3_input", "curr3_input"}),
        ("core.0.util", set()),
        ("core.0.clock", {"cpuinfo", "scaling_cur_freq"}),
        ("engine.dla0", {"runtime_status"}),
    ],
)
def test_only_what_is_asked_for_is_read(release, tmp_path, fields, expected):
    root, trace = write_tree(tmp_path / "root", ORIN), tmp_path / "trace"
    command = [release.program, "--sysroot", root, "stat", "1", "1", "--fields", fields]
    traced = ["strace", "-o", trace, "-e", "trace=%file", *command]
    subprocess.run(traced, env=release.environment(), check=True, capture_output=True)
    costly = r'/(\w+\d_input|cpuinfo|scaling_cur_freq|runtime_status|clk_rate)"'
    assert set(re.findall(costly, trace.read_text())) == expected


@pytest.mark.both_builds
@pytest.mark.parametrize("form", ["json", "csv", "recording"])
def test_what_was_written_is_read_back(gwatt, tmp_path, form):
    live = json.loads(stat(gwatt, EVERY_LIST).stdout)
    log = tmp_path / "log"
    if form == "recording":
        gwatt.run("--sysroot", tmp_path / "root", "record", "-o", log, 1, 1)
    else:
        log.write_text(stat(gwatt, EVERY_LIST, *["--csv"] * (form == "csv")).stdout)
    (line,) = gwatt.lines("stat", "--from", log, "--fields", EVERY_LIST)
    present = {key: value for key, value in live.items() if "." in key and value is not None}
    assert (picked(line, present), present["engine.vic.clock"]) == (present, 435)
    if form != "csv":  # An empty cell has no reason.
        assert line["missing"] == live["missing"]


def test_a_recording_from_before_these_fields_has_none(gwatt):
    old = ROOT / "tests/samples/recording-1.jsonl"
    host = gwatt.snapshot("--from", old)["host"]
    assert (host["cores"], host["engines"], host["swap_used"]) == ([], [], None)
    assert host["missing"]["swap_used"] == "unsupported"


def test_an_engine_may_first_appear_later_in_a_log(gwatt):
    log = b"RAM 1/2MB GR3D_FREQ 0%\nRAM 1/2MB GR3D_FREQ 0% NVENC 716\n"
    done = gwatt.run(
        "stat", "--from", "-", "--csv", "--fields", "gpu,engine.nvenc.clock", stdin=log
    )
    assert (done.stdout.split()[1:], "no engines" in done.stderr) == (["0,", "0,716"], True)
    lines = gwatt.lines("stat", "--from", "-", "--fields", "engine.*", stdin=log)
    assert [line.get("engine.nvenc") for line in lines] == [None, "on"]


def test_someone_elses_headings_keep_their_meaning(gwatt):
    log = b"index,power.draw,core.clock,sensor.id\n0,100.00,1500,left\n"
    (line,) = gwatt.lines("stat", "--from", "-", "--fields", "power,gpu_clock", stdin=log)
    assert (line["power"], line["gpu_clock"]) == (100, 1500)
