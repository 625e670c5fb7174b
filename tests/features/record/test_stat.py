import csv
import io
import json
import signal
import subprocess
from collections import Counter

import pytest
from support import PATIENCE, ROOT, eventually, has_ended

CONTRACT = (
    "time pci_tx pci_rx gpu_util mem_util mem_used temp fan_speed "
    "gpu name state mem_total power gpu_clock cpu_util ram_used"
)


def test_a_line_a_gpu_a_tick_with_the_keys_in_order(gwatt):
    lines = gwatt.lines("--demo", "stat", "0.05", "3")
    assert [line["gpu"] for line in lines] == list(range(8)) * 3
    assert all(" ".join(line).startswith(CONTRACT) for line in lines)
    assert all(line["simulated"] is True for line in lines)


@pytest.mark.parametrize("sim", ["h100", "h100,serial"])
def test_the_first_tick_is_complete(gwatt, sim):
    for line in gwatt.lines("--demo", "stat", "1", "1", "--fields", "all", sim=sim):
        assert set(line["missing"].values()) == {"unsupported"}
        assert None not in [
            line[name] for name in ("pci_tx", "cpu_util", "nvlink_rx", "sm_activity")
        ]
        assert {name for name, value in line.items() if value is None} == set(line["missing"])


def test_whole_numbers_have_no_decimal_point(gwatt):
    (line,) = gwatt.lines("--demo", "stat", "1", "1", "--gpu", "7")
    assert [type(line[key]) for key in ("power", "mem_total", "gpu")] == [int, int, int]


def test_fields_come_in_the_order_asked(gwatt):
    (line,) = gwatt.lines("stat", "1", "1", "--fields", "temp, uuid,temp", "--demo", sim="geforce")
    assert list(line) == ["temp", "uuid", "simulated", "missing"]


def test_only_what_is_shown_is_asked_for(gwatt, tmp_path):
    log = tmp_path / "calls"
    gwatt.run("--demo", "stat", "1", "1", "--fields", "temp", sim=f"calls={log}")
    calls = log.read_text()
    assert "GetTemperature" in calls
    assert not [word for word in ("Pcie", "Processes", "Fan", "Energy", "Gpm") if word in calls]


def test_slow_calls_are_made_less_often_and_starve_no_gpu(gwatt, tmp_path):
    log = tmp_path / "calls"
    lines = gwatt.lines("--demo", "stat", "0.05", "60", sim=f"serial,calls={log}")
    calls = Counter(log.read_text().splitlines())
    for gpu in range(8):
        slow = calls[f"nvmlDeviceGetPcieThroughput {gpu}"]
        assert 4 <= slow < calls[f"nvmlDeviceGetUtilizationRates {gpu}"]
    assert all(line["pci_rx"] is not None for line in lines)


@pytest.mark.both_builds
def test_csv_has_the_same_values(gwatt):
    arguments = ("--demo", "stat", "0.01", "2", "--fields", "gpu,name,fan_speed,power,throttle")
    rows = list(csv.DictReader(io.StringIO(gwatt.run(*arguments, "--csv", sim="at=5").stdout)))
    assert rows == [
        {
            "gpu": str(line["gpu"]),
            "name": line["name"],
            "fan_speed": "",
            "power": str(line["power"]),
            "throttle": "+".join(line["throttle"]) or "none",
            "simulated": "true",
        }
        for line in gwatt.lines(*arguments, sim="at=5")
    ]


def test_csv_keeps_formulas_and_quotes_as_text(gwatt):
    log = b'index,name,pstate\n0,"=cmd|""x"",1",P0\n'
    done = gwatt.run("stat", "--from", "-", "--csv", "--fields", "name", stdin=log)
    assert list(csv.reader(io.StringIO(done.stdout))) == [["name"], ['\'=cmd|"x",1']]


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 0), (signal.SIGTERM, -15)])
def test_a_signal_ends_it_quietly_on_a_whole_line(gwatt, number, status):
    stream = gwatt.stream("--demo", "stat", "0.001", "--fields", "all")
    stream.tick(24)
    (probe,) = stream.probes()
    stream.process.send_signal(number)
    assert all(line.endswith(b"\n") and json.loads(line) for line in stream.rest())
    assert (stream.process.wait(PATIENCE), stream.process.stderr.read()) == (status, b"")
    eventually(lambda: has_ended(probe))


@pytest.mark.parametrize("delay", ["0.01", "100000"])
def test_a_closed_pipe_ends_it_quietly(gwatt, delay):
    command = [gwatt.program, "--demo", "stat", delay]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdout=pipe, stderr=pipe, env=gwatt.environment()) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(PATIENCE), process.stderr.read()) == (0, b"")


@pytest.mark.both_builds
def test_a_full_disk_is_an_error(gwatt):
    with open("/dev/full", "wb") as full:
        done = subprocess.run(
            [gwatt.program, "--demo"], stdout=full, stderr=subprocess.PIPE, env=gwatt.environment()
        )
    assert done.returncode == 1
    assert b"No space left" in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("stat -1", "DELAY '-1'"),
        ("stat nan", "DELAY 'nan'"),
        ("stat 1 0", "COUNT '0'"),
        ("stat 1 2.5", "COUNT '2.5'"),
        ("stat --fields temperature", "Did you mean temp?"),
        ("stat --gpu 0,,1", "not a list"),
        ("stats", "--help"),
        ("--from log.xml", "only one"),
    ],
)
def test_wrong_usage_exits_2_and_says_why(gwatt, arguments, words):
    done = gwatt.run("--demo", *arguments.split(), status=2)
    assert words in done.stderr
    assert done.stdout == ""


def test_fields_lists_every_key(gwatt):
    (line,) = gwatt.lines("--demo", "stat", "1", "1", "--fields", "all", sim="geforce")
    listed = {row.split()[0] for row in gwatt.run("fields").stdout.splitlines() if row}
    assert set(line) - listed == {"simulated", "missing"}


def test_the_field_reference_is_current(release):
    assert (ROOT / "docs/reference/fields.md").read_text() == release.run(
        "fields", "--markdown"
    ).stdout


def test_the_arguments_that_the_gpu_stat_script_takes(gwatt):
    assert len(gwatt.lines("stat", "0", "2.0", "--demo", "--gpu", "0")) == 2
