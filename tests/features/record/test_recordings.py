"""`gwatt record`, and gwatt's own JSON as a source."""

import gzip
import json
import os
import random
import re
import signal
import subprocess
import sys
import time

import pytest
from support import PATIENCE, ROOT, captures, eventually, living

SAMPLE = ROOT / "tests/samples/recording-1.jsonl"
HEADER = '{"type": "header", "version": 1}\n'
TICK = '{"type": "snapshot", "time": 5, "gpus": [{"gpu": 0, "power": 80}]}\n'
NAMES = pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])


def lines_of(path):
    """By Python's readers, which refuse a line or a gzip member that is cut off."""
    content = path.read_bytes()
    return list(
        map(
            json.loads, (gzip.decompress(content) if path.suffix == ".gz" else content).splitlines()
        )
    )


def powers(gwatt, content, **options):
    rows = gwatt.lines("stat", "--from", "-", stdin=content.encode(), **options)
    return [(row["time"], row["gpu"], row["power"]) for row in rows]


@NAMES
@pytest.mark.parametrize("sim", ["h100", "mig", "lost=1", "gb10"])
def test_a_recording_reads_back_as_it_was_written(gwatt, tmp_path, sim, name):
    gwatt.run("record", "--demo", "-o", tmp_path / name, 0.01, 3, sim=sim)
    header, *ticks = (line for line in lines_of(tmp_path / name) if line["type"] != "xid")
    assert (header["type"], header["version"], header["interval"]) == ("header", 1, 0.01)
    assert [tick.pop("type") for tick in ticks] == ["snapshot"] * 3
    assert ticks[0].keys() | {"events"} == gwatt.snapshot("--demo", sim=sim).keys()
    assert gwatt.snapshot("--from", tmp_path / name) == {**ticks[-1], "events": []}
    rows = gwatt.lines("stat", "--from", tmp_path / name, "--gpu", 0)
    assert [row["power"] for row in rows] == [tick["gpus"][0]["power"] for tick in ticks]
    assert "(simulated)" in gwatt.run("--from", tmp_path / name).stdout


@captures("nvidia-smi-xml/*.xml", "tegrastats/*")
def test_a_converted_log_shows_what_the_log_does(release, tmp_path, path):
    release.run("record", "--from", path, "-o", tmp_path / "a.gz")
    for command in (["stat", "--fields", "all"], ["top", "--json"], []):
        shown = [release.run(*command, "--from", one).stdout for one in (path, tmp_path / "a.gz")]
        assert shown[0] == shown[1]


@pytest.mark.both_builds
def test_the_sample_of_version_1_opens_whole(gwatt, tmp_path):
    """Every key of every line comes back when it is recorded again."""

    def holds(whole, part):
        if isinstance(part, dict):
            return all(holds(whole[key], value) for key, value in part.items())
        return (
            all(map(holds, whole, part)) and len(whole) == len(part)
            if isinstance(part, list)
            else whole == part
        )

    done = gwatt.run("record", "--from", SAMPLE, "-o", tmp_path / "again")
    assert {line["type"] for line in lines_of(SAMPLE)} == {"header", "snapshot", "xid", "notice"}
    assert holds(lines_of(tmp_path / "again")[1:], lines_of(SAMPLE)[1:])
    assert "raised Xid 79" in done.stderr


def test_an_incomplete_process_list_keeps_its_reason(gwatt):
    gpu = {"gpu": 0, "temp": 40, "processes": [{"pid": 7}], "processes_incomplete": "no_permission"}
    content = json.dumps({"gpus": [gpu]}).encode()
    assert "no permission for some processes" in gwatt.run("--from", "-", stdin=content).stdout
    (again,) = gwatt.snapshot("--from", "-", stdin=content)["gpus"]
    assert again["processes_incomplete"] == "no_permission"


def test_a_file_that_exists_needs_force_and_survives_mistakes(gwatt, tmp_path):
    (path := tmp_path / "a").write_text(HEADER + TICK)
    assert "--force" in gwatt.run("record", "--demo", "-o", path, 0.01, 1, status=1).stderr
    gwatt.run("record", "--demo", "--gpu", 99, "--force", "-o", path, status=3)
    gwatt.run("record", "--from", path, "--force", "-o", tmp_path / "." / "a", status=2)
    assert path.read_text() == HEADER + TICK
    gwatt.run("record", "--demo", "--force", "-o", path, 0.01, 1)
    assert [len(line.get("gpus", [])) for line in lines_of(path)] == [0, 8]


@NAMES
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_recording_that_is_ended_is_whole(gwatt, tmp_path, name, ending):
    path = tmp_path / name
    recorder = gwatt.stream("record", "--demo", "-o", path, "0.05").process
    eventually(lambda: path.exists() and path.stat().st_size > 0)
    second = gwatt.run("record", "--demo", "--force", "-o", path, status=1)
    assert "another gwatt is writing" in second.stderr
    recorder.send_signal(signal.SIGSTOP)  # Not within a write, which the next test covers.
    eventually(lambda: living()[recorder.pid][0] == "T")
    recorder.send_signal(ending)
    recorder.send_signal(signal.SIGCONT)
    assert recorder.wait(PATIENCE) == (0 if ending == signal.SIGINT else -ending)
    assert len(gwatt.lines("stat", "--from", path, "--gpu", 0)) == len(lines_of(path)) - 1 > 0


@NAMES
def test_a_file_cut_anywhere_loses_only_its_last_tick(release, tmp_path, name):
    path = tmp_path / name
    release.run("record", "--demo", "--gpu", 0, "-o", path, 0.01, 4)
    content = path.read_bytes()
    for lost in (2, 9, 10, 200, len(content) // 5):
        for padding in (b"", bytes(100)) if name.endswith("l") else (b"",):
            done = release.run("stat", "--from", "-", stdin=content[:-lost] + padding)
            assert len(done.stdout.splitlines()) >= 3
            assert "cut off" in done.stderr


@NAMES
def test_a_full_disk_leaves_whole_ticks(release, tmp_path, name):
    command = [release.program, "record", "--demo", "-o", tmp_path / name, "0.01"]
    done = subprocess.run(
        ["prlimit", "--fsize=70000", *command],
        env=release.environment(),
        capture_output=True,
        timeout=PATIENCE,
    )
    assert (done.returncode, b"What is there is whole" in done.stderr) == (1, True)
    assert len(lines_of(tmp_path / name)) > 2
    assert "No space left" in release.run("record", "--demo", "-o", "/dev/full", status=1).stderr


def test_a_pipe_is_followed_as_it_is_written(gwatt):
    reader = gwatt.stream("stat", "--from", "-")
    for piece in (HEADER + TICK, TICK, '{"time": 6, "gpu": 0, "power": 80}\n'):
        reader.process.stdin.write(gzip.compress(piece.encode()))
        reader.process.stdin.flush()
        assert reader.line()["power"] == 80


@pytest.mark.parametrize(
    "content",
    [
        HEADER + TICK + HEADER + '{"type": "later", "gpus": 3}\n' + TICK,
        "\ufeffme@node7:~$ gwatt record -o -\r\n" + (TICK * 2).replace("\n", "\r\n\r\n") + "^C\n",
        (TICK * 2).replace('"power"', '"later": {"a": [1]}, "power"').rstrip(),
        TICK + "gwatt: GPU 0 raised Xid 13\n" + TICK,
        "```json\n" + TICK.replace("\n", ",\n") + TICK + "```\n",
    ],
    ids=["joined", "from a terminal", "later keys", "with standard error", "pasted"],
)
def test_files_as_people_save_them(gwatt, content):
    assert powers(gwatt, content) == [(5, 0, 80)] * 2


@pytest.mark.parametrize("fields", ["all", "time,gpu,power", "gpu,throttle"])
def test_the_output_of_stat_reads_back(gwatt, fields):
    written = gwatt.run("stat", "--demo", 0.01, 3, "--fields", fields, sim="lost=2").stdout
    again = ("--from", "-", "--fields", fields)
    assert gwatt.run("stat", *again, stdin=written.encode()).stdout == written
    gpus = gwatt.snapshot("--from", "-", stdin=written.encode())["gpus"]
    assert [gpu["state"] for gpu in gpus] == ["ok", "ok", "lost", *["ok"] * 5]


def test_a_uuid_tells_the_lines_of_stat_apart_unless_one_lacks_it(gwatt):
    def written(sim):
        return gwatt.run(
            "stat", "--demo", 0.01, 2, "--fields", "time,uuid,temp", sim=sim
        ).stdout.encode()

    assert len(gwatt.snapshot("--from", "-", stdin=written("h100"))["gpus"]) == 8
    assert "Add `gpu`" in gwatt.run("--from", "-", stdin=written("lost=0"), status=1).stderr


def test_a_tick_of_stat_that_is_cut_off_is_left_out(gwatt):
    written = gwatt.run("stat", "--demo", 0.01, 2).stdout
    done = gwatt.run(
        "stat", "--from", "-", stdin="\n".join(written.splitlines()[:12]).encode()[:-50]
    )
    assert done.stdout.splitlines() == written.splitlines()[:8]
    assert "cut off" in done.stderr


@pytest.mark.both_builds
def test_a_pause_in_a_pipe_does_not_split_a_tick(gwatt):
    lines = gwatt.run("stat", "--demo", 0.01, 2).stdout.encode().splitlines(keepends=True)
    recorder = gwatt.stream("record", "--from", "-", "-o", "-")
    for part in (lines[:12], lines[12:]):
        recorder.process.stdin.write(b"".join(part))
        recorder.process.stdin.flush()
        time.sleep(0.5)
    assert [len(recorder.line().get("gpus", [])) for _ in range(3)] == [0, 8, 8]


def test_gpus_are_chosen_in_each_snapshot(gwatt):
    def tick(second, *uuids):
        gpus = [{"gpu": index, "uuid": uuid} for index, uuid in enumerate(uuids)]
        return json.dumps(
            {"time": second, "gpus": gpus, "events": [{"time": 0, "gpu": 0, "xid": second}]}
        )

    content = "\n".join([tick(1, "GPU-b"), tick(2, "GPU-a"), tick(3, "GPU-b", "GPU-a")]).encode()
    done = gwatt.run(
        "stat", "--from", "-", "--gpu", "GPU-a", "--csv", "--fields", "time,gpu", stdin=content
    )
    assert done.stdout.split() == ["time,gpu", "2,0", "3,1"]
    assert re.findall(r"Xid (\d)", done.stderr) == ["2"]
    assert "GPU-c" in gwatt.run("--from", "-", "--gpu", "0,GPU-c", stdin=content, status=3).stderr


def test_a_recording_tells_why_it_has_no_gpu(gwatt):
    content = gwatt.run("record", "--demo", "-o", "-", 0.01, 3, sim="init=18").stdout.encode()
    for command in ("top", "stat"):
        (told,) = gwatt.run(command, "--from", "-", stdin=content).stderr.splitlines()
        assert "differ in version" in told


def test_a_file_may_be_rewritten_through_a_pipe(release, tmp_path):
    (tmp_path / "a").write_text(HEADER + TICK * 20_000)
    (tmp_path / "a").chmod(0o600)
    line = f"cat a | {release.program} record --from - -o a --force"
    subprocess.check_call(line, shell=True, cwd=tmp_path, timeout=PATIENCE)
    assert (tmp_path / "a").read_bytes().count(b"\n") == 20_001
    assert (tmp_path / "a").stat().st_mode & 0o777 == 0o600
    line = f"{release.program} record --from a -o - >>a"
    assert subprocess.call(line, shell=True, cwd=tmp_path, timeout=PATIENCE) == 2


def test_stat_without_a_gpu_reads_back(gwatt):
    written = gwatt.run("stat", "--demo", 0.01, 2, sim="init=9").stdout
    assert gwatt.run("stat", "--from", "-", stdin=written.encode()).stdout == written
    assert gwatt.snapshot("--from", "-", stdin=written.encode())["gpus"] == []


def test_the_gpu_stat_scripts_lines_are_one_gpu(gwatt):
    keys = ["time", "pci_tx", "pci_rx", "gpu_util", "mem_util", "mem_used", "temp", "fan_speed"]
    ticks = [[9, 1, 2, 3, 4, 5, 6, 7], [9, 0, 0, 99, 0, 5, 6, float("nan")]]
    content = "".join(json.dumps(dict(zip(keys, tick))) + "\n" for tick in ticks)
    rows = gwatt.lines("stat", "--from", "-", stdin=content.encode())
    assert [[row[key] for key in keys] for row in rows] == [ticks[0], [*ticks[1][:-1], None]]
    assert [row["gpu"] for row in rows] == [0, 0]


BAD = {
    "a later version": (HEADER.replace("1", "2") + TICK, "line 1: .*format version 2.*Upgrade"),
    "a later version, joined": (TICK + HEADER.replace("1", "2")[:-1], "line 2: .*version 2"),
    "no snapshot": (HEADER, "no whole snapshot"),
    "a damaged line": (HEADER + TICK[:30] + "\n" + TICK, "line 2: the line is not JSON"),
    "pretty": (json.dumps(json.loads(TICK), indent=2), "line 1: .*jq -c"),
    "a text for a number": (TICK.replace("80", '"80 W"'), "`power` must be a number"),
    "milliseconds": (TICK.replace("5", "1798177524215"), "`time` must be in Unix seconds"),
    "a GPU twice": (TICK.replace("[", '[{"gpu": 0}, '), "different for each GPU"),
    "too many GPUs": (TICK.replace('"gpu": 0', '"gpu": 1024'), "below 1024"),
    "nameless GPUs": ('{"time": 1, "power": 5}\n' * 2, "line 2: .*Add `gpu`"),
    "another program's": ('{"name": "web", "level": "info"}\n', "none of gwatt's fields"),
    "deep": ('{"a": ' + "[" * 100_000 + "\n", "32 levels"),
    "wide": ('{"a": [' + "0," * 2_000_000 + "0]}\n", "2,000,000 values"),
    "a bomb": (None, "limit of 16 MiB"),
}


@pytest.mark.parametrize(("content", "complaint"), BAD.values(), ids=BAD)
@pytest.mark.both_builds
def test_bad_files_are_refused_with_line_and_cause(gwatt, content, complaint):
    data = content.encode() if content else gzip.compress(b'{"a": "' + b"x" * 2**24) * 50
    assert re.search(complaint, gwatt.run("--from", "-", stdin=data, status=1).stderr)


@pytest.mark.parametrize("rounds", [10, pytest.param(100, marks=pytest.mark.full)])
def test_no_value_in_a_recording_breaks_a_view(sanitized, rounds):
    chance = random.Random(1)
    numbers = [0, -1, 0.5, 1e-300, -1e18, 1e18, 2**31, 2**32 - 1, None]
    texts = ["", "\x1b[2J\n", "é" * 3000, "lost", "shared", None]

    def changed(value, key=""):
        if isinstance(value, dict):
            return {
                k: changed(v, k) for k, v in value.items() if k == "gpu" or chance.random() < 0.95
            }
        if isinstance(value, list):
            return [changed(item) for item in value]
        if key in ("gpu", "time", "type") or value is None or chance.random() < 0.7:
            return value
        if key in ("pid", "mig", "core", "last_xid", "gpu_instance", "compute_instance"):
            return chance.choice([0, 2**32 - 1, None])
        return chance.choice(texts if isinstance(value, str) else numbers)

    whole = [sanitized.snapshot("--demo", "--gpu", 0, sim=sim) for sim in ("h100", "mig")]
    whole[0]["host"].update(board="Orin", rails=[{"name": "VDD", "power": 1.0, "scope": "gpu"}])
    whole[0]["host"].update(sensors=[{"name": "cpu", "temp": 40.0}], cpu_power=1.0, board_power=2.0)
    for _ in range(rounds):
        content = json.dumps(changed(chance.choice(whole))).encode()
        table = sanitized.run("--from", "-", stdin=content, COLUMNS=chance.choice(["40", "200"]))
        assert "\x1b" not in table.stdout


def test_the_other_readers_in_the_manual_agree_with_gwatt(release, tmp_path):
    release.run("record", "--demo", "--gpu", "0,4", "-o", tmp_path / "test.jsonl", 0.02, 5)
    rows = release.lines("stat", "--from", tmp_path / "test.jsonl")
    means = [sum(row["power"] for row in rows[first::2]) / 5 for first in (0, 1)]
    manual = (ROOT / "docs/reference/recordings.md").read_text().split("## Other readers")[1]
    code = dict(re.findall(r"```(\w+)\n(.*?)```", manual, re.DOTALL))

    def output_of(*command):
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    table = [
        list(map(float, line.split(","))) for line in output_of("sh", "-c", code["sh"]).split()
    ]
    assert [power for _, *both in table for power in both] == [row["power"] for row in rows]
    printed = re.findall(r"^\d +([\d.]+)$", output_of(sys.executable, "-c", code["python"]), re.M)
    assert list(map(float, printed)) == pytest.approx(means)
    query = f"import duckdb; print([mean for _, mean in duckdb.sql({code['sql']!r}).fetchall()])"
    assert json.loads(output_of(sys.executable, "-c", query)) == pytest.approx(means)


def test_a_report_on_only_the_end_of_a_run_says_so(gwatt):
    tail = (ROOT / "tests/samples/run-1.jsonl").read_bytes().splitlines(keepends=True)[-2:]
    done = gwatt.run("report", "-", stdin=b"".join(tail), status=1)
    assert "no sample from before its command ended" in done.stderr


@pytest.mark.parametrize("name", ["night.jsonl", "night.jsonl.gz"])
def test_a_recording_that_is_emptied_starts_again(gwatt, tmp_path, name):
    path = tmp_path / name
    recorder = gwatt.stream("record", "--demo", "-o", path, "0.05", sim="gpus=1")
    eventually(lambda: path.exists() and path.stat().st_size > 5000)
    recorder.process.send_signal(signal.SIGSTOP)
    os.truncate(path, 0)
    recorder.process.send_signal(signal.SIGCONT)
    eventually(lambda: path.stat().st_size > 10_000)
    recorder.process.terminate()
    recorder.process.wait()
    content = path.read_bytes()
    assert b'"header"' in (gzip.decompress(content) if name.endswith("gz") else content)
    assert gwatt.lines("report", path, "--json")[0]["energy"] > 0


def test_a_run_beside_16000_processes_is_read_back(release, tmp_path):
    path = tmp_path / "run.jsonl"
    words = ["run", "--demo", "-o", path, "--summary", "-", "sleep", "1"]
    (summary,) = release.lines(*words, sim="gpus=8,processes=16000,costs=off")
    assert release.lines("report", path, "--json") == [summary]
    listed = [gpu["processes"] for gpu in release.snapshot("--from", path)["gpus"]]
    assert sum(map(len, listed)) > 13_000


def test_a_tick_that_outgrows_a_line_is_shortened(release, tmp_path):
    processes = [{"pid": pid, "command": "c" * 300} for pid in range(1, 40_000)]
    tick = json.dumps({"type": "snapshot", "gpus": [{"gpu": 0, "processes": processes}]})
    release.run("record", "--from", "-", "-o", tmp_path / "r", stdin=tick.encode())
    (gpu,) = release.snapshot("--from", tmp_path / "r")["gpus"]
    assert 5000 < len(gpu["processes"]) < len(processes)
