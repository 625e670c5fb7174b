"""--history: writing it, its bounds and faults, and reading it."""

import json
import os
import resource
import shlex
import shutil
import subprocess
import time
from types import SimpleNamespace

import duckdb
import pytest
from fleet import Exporter
from recordings import START, event, text_of, tick, ticks
from support import ROOT, eventually, library_to_preload

TRAINER = {"pid": 11, "user": "ada", "command": "train --secret-plan", "job": "7", "age": 5}
GPU = {"power": 100, "processes": [TRAINER]}
YEAR = 365 * 86400


@pytest.fixture
def history(tmp_path):
    """It is also the GWATT_HISTORY of every test."""
    return tmp_path / "history"


def store(gwatt, history, lines, *options, **keywords):
    arguments = ("record", "--from", "-", "--history", history, *options)
    return gwatt.run(*arguments, stdin=text_of(lines), **keywords)


def segments(history):
    return sorted(history.glob("*.zst"))


def seconds_in(gwatt, history):
    lines = gwatt.lines("stat", "--from", history, "--fields", "time,gpu", "--gpu", "0")
    return [line["time"] - START for line in lines]


def summary_of(gwatt, *arguments):
    (summary,) = gwatt.lines("report", "--json", *arguments)
    return summary


def start_writer(gwatt, history, *options):
    command = [gwatt.program, "record", "--demo", "--history", history, *options]
    process = subprocess.Popen(command, env=gwatt.environment("gpus=1"))
    gwatt.streams.append(SimpleNamespace(process=process))
    return process


def has_ticks(history):
    return any(path.stat().st_size for path in segments(history))


@pytest.mark.both_builds
def test_any_part_is_reported(gwatt, history):
    lines = ticks(3000, {**GPU, "power": lambda second: 100 if second < 1500 else 300})
    store(gwatt, history, lines)
    assert len(segments(history)) == 6
    assert seconds_in(gwatt, history) == list(range(3001))
    for options, joules in [
        (["--last", "20m"], 300 * 1200),
        (["--since", START + 590, "--until", START + 1210], 100 * 620),
        (["--since", START + 1800, "--until", START + 1801], 300),
        (["--since", "22:20", "--until", "22:30"], 100 * 600),
    ]:
        assert summary_of(gwatt, history, *options)["energy"] == pytest.approx(joules)
    assert gwatt.snapshot("--from", history)["time"] == START + 3000
    assert "Energy" in gwatt.run("compare", history, history).stdout
    said = gwatt.run("report", history, "--since", "2h", status=1).stderr
    assert "begins at 2023-11-14 22:13:20, and lasts 50 min" in said


def test_this_machines_history_needs_no_name(gwatt, history):
    assert "GWATT_HISTORY names" in gwatt.run("report", "--last", "12h", status=2).stderr
    assert "needs --since" in gwatt.run("report", "--until", "1h", status=2).stderr
    store(gwatt, history, ticks(10, GPU))
    assert "ends at 2023-11-14 22:13:30" in gwatt.run("report", "--last", "12h").stderr
    shift = int(time.time()) - START - 1000
    store(gwatt, history, [tick(shift + second, GPU) for second in range(1001)])
    assert summary_of(gwatt, "--last", "5m")["energy"] == pytest.approx(30_000)
    for name in ([], [history]):
        part = summary_of(gwatt, *name, "--since", "10m", "--until", "8m")
        assert part["energy"] == pytest.approx(12_000, rel=0.01)
        assert part["start"] >= START + shift + 400


def test_a_job_is_searched_for_back_to_its_start(gwatt, history):
    def reading(hour):
        jobs = [(1, 2, 3), (2, 100, 180), (3, 190, 195)]
        listed = [{"pid": id, "user": "ada", "job": str(id)} for id, a, b in jobs if a <= hour <= b]
        return {"power": 100, "processes": listed}

    store(gwatt, history, [tick(600 * step, reading(step / 6)) for step in range(200 * 6)])
    for job, hours, was_part in [(1, 1, False), (2, 80, False), (3, 5, True)]:
        summary = summary_of(gwatt, "--job", job)
        assert summary["energy"] == pytest.approx(100 * 3600 * hours)
        assert any("searched from" in note for note in summary["notes"]) == was_part
    assert "1, 2 and 3" in gwatt.run("report", "--job", "4", status=3).stderr


def test_the_users_unit_writes_where_report_looks(gwatt, tmp_path):
    unit = (ROOT / "deploy/gwatt-history.service").read_text()
    line = unit.split("\nExecStart=")[1].split(" $GWATT_OPTIONS\n")[0]
    host = subprocess.check_output(["uname", "-n"], text=True).strip()
    _, *arguments = shlex.split(line.replace("%h", str(tmp_path)).replace("%H", host))
    gwatt.run(*arguments, "--from", "-", stdin=text_of(ticks(10, GPU)))
    system = tmp_path / "root/var/lib/gwatt-history"
    environment = gwatt.environment(HOME=str(tmp_path), GWATT_SYSROOT=str(tmp_path / "root"))
    del environment["GWATT_HISTORY"]

    def joules():
        command = [gwatt.program, "report", "--last", "5s", "--json"]
        return json.loads(subprocess.check_output(command, env=environment))["energy"]

    assert joules() == pytest.approx(500)
    store(gwatt, system, [tick(9000 + second, {"power": 20}) for second in range(10)])
    assert joules() == pytest.approx(100)
    if shutil.which("systemd-analyze"):
        path = tmp_path / "gwatt-history.service"
        path.write_text(unit.replace("/usr/local/bin/gwatt", str(gwatt.program)))
        checked = subprocess.run(["systemd-analyze", "verify", path], capture_output=True)
        assert path.name.encode() not in checked.stdout + checked.stderr


def test_owners_xids_and_throttling_are_kept(gwatt, history):
    lines = ticks(3, {**GPU, "throttle": ["power_cap"], "health": "warn"})
    store(gwatt, history, [*lines[:3], event("xid", 3, gpu=0, xid=79), lines[3]])
    last = gwatt.snapshot("--from", history)
    assert [one["xid"] for one in last["events"]] == [79]
    assert last["gpus"][0]["throttle"] == ["power_cap"]
    assert last["gpus"][0]["processes"][0].items() >= TRAINER.items()


def test_the_stored_sample_opens(gwatt):
    """It has 100 W for 700 s, in a segment of one frame and one of a frame for each tick."""
    assert summary_of(gwatt, ROOT / "tests/samples/history-1")["energy"] == pytest.approx(70_000)


def test_a_later_version_is_neither_read_nor_written(gwatt, history):
    store(gwatt, history, ticks(3, GPU))
    (history / "gwatt-history").write_text('{"type": "history", "version": 2}\n')
    assert "has version 2" in gwatt.run("report", history, status=1).stderr
    assert "Upgrade gwatt" in store(gwatt, history, ticks(3, GPU), status=1).stderr
    assert len(segments(history)) == 1


def test_the_time_bound_deletes_only_segments(gwatt, history):
    history.mkdir()
    others = [history / name for name in ("notes.txt", "old.jsonl.zst", "gwatt-2020.jsonl.zst")]
    for path in others:
        path.write_text("mine")
    store(gwatt, history, ticks(1000, GPU), "--keep", "100s")
    assert seconds_in(gwatt, history) == list(range(900, 1001))
    assert [path.read_text() for path in others] == ["mine"] * 3


def test_the_size_bound(gwatt, history):
    lines = ticks(20_000, {**GPU, "mem_used": lambda second: hash((second, 1)) % 10**9})
    store(gwatt, history, lines, "--keep", "64K")
    assert 48_000 < sum(path.stat().st_size for path in history.iterdir()) <= 65_536
    kept = seconds_in(gwatt, history)
    assert kept == list(range(int(kept[0]), 20_001))


@pytest.mark.parametrize("step", [50 * YEAR, -50 * YEAR])
def test_a_wrong_clock_deletes_nothing(gwatt, history, step):
    for start in (0, step, 200):
        store(gwatt, history, [tick(start + second, GPU) for second in range(101)], "--keep", "1h")
    assert len(seconds_in(gwatt, history)) == 303
    assert gwatt.snapshot("--from", history)["time"] == START + 300
    assert summary_of(gwatt, history, "--last", "50s")["energy"] == pytest.approx(5000)


def test_a_clock_that_keeps_stepping_deletes_nothing(release, history, tmp_path):
    store(release, history, ticks(100, GPU))
    clock = {"LD_PRELOAD": str(library_to_preload("stepping_clock", tmp_path))}
    arguments = ("record", "--demo", "--history", history, "0.01", "30")
    release.run(*arguments, sim="gpus=1", CLOCK_STEP=str(40 * 86400), **clock)
    assert len(segments(history)) == 31


def test_a_damaged_segment_costs_only_itself(gwatt, history):
    store(gwatt, history, ticks(2399, GPU))
    _, second, _, last = segments(history)
    for path in (second, last):
        data = bytearray(path.read_bytes())
        data[len(data) // 2] ^= 1
        path.write_bytes(data)
    assert seconds_in(gwatt, history) == [*range(600), *range(1200, 1800)]
    done = gwatt.run("report", history)
    assert f"{second} is damaged" in done.stderr
    assert "Could not read all of 2 segments" in done.stdout
    assert gwatt.snapshot("--from", history)["time"] == START + 1799


def test_an_emptied_segment_is_named(gwatt, history):
    store(gwatt, history, ticks(1300, GPU))
    segments(history)[1].write_bytes(b"")
    assert f"{segments(history)[1]} is cut off" in gwatt.run("report", history).stderr


def test_a_killed_writer_leaves_whole_files_and_no_lock(gwatt, history):
    writer = start_writer(gwatt, history, "0.01")
    eventually(lambda: has_ticks(history))
    said = gwatt.run("record", "--demo", "--history", history, status=1).stderr
    assert "another gwatt is writing" in said
    eventually(lambda: len(seconds_in(gwatt, history)) > 5)
    seen = seconds_in(gwatt, history)
    writer.kill()
    writer.wait()
    gwatt.run("record", "--demo", "--history", history, "0.01", "3", sim="gpus=1")
    kept = seconds_in(gwatt, history)
    assert kept[: len(seen)] == seen
    text = subprocess.check_output(["zstd", "-dc", *segments(history)])
    assert text.count(b'"snapshot"') == len(kept)
    query = f"SELECT count(gpus) FROM read_json('{history}/*.zst', union_by_name = true)"
    assert duckdb.sql(query).fetchall() == [(len(kept),)]


def test_a_full_disk_leaves_whole_ticks(gwatt, history):
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = subprocess.run(
        [gwatt.program, "record", "--from", "-", "--history", history],
        input=text_of(ticks(500, GPU)),
        env=gwatt.environment(),
        preexec_fn=limit,
        capture_output=True,
    )
    assert (done.returncode, b"What is there is whole" in done.stderr) == (1, True)
    subprocess.check_call(["zstd", "-tq", *segments(history)])
    kept = seconds_in(gwatt, history)
    assert len(kept) > 50
    assert kept == list(range(len(kept)))


@pytest.mark.skipif(os.geteuid() != 0, reason="only root may choose any group")
def test_segments_get_the_group_of_their_directory(gwatt, history):
    history.mkdir()
    os.chown(history, -1, 4242)
    history.chmod(0o750)
    store(gwatt, history, ticks(700, GPU))
    found = [(path.stat().st_gid, path.stat().st_mode & 0o777) for path in segments(history)]
    assert found == [(4242, 0o640)] * 2


def test_what_others_may_read_has_no_commands(gwatt, history):
    notice = event("notice", 0, text="see /home/ada")
    store(gwatt, history, [notice, *ticks(3, GPU)])
    assert history.stat().st_mode & 0o777 == 0o700
    history.chmod(0o755)
    store(gwatt, history, [notice, event("start", 9, command="secret-plan"), tick(10, GPU)])
    private, shared = segments(history)
    assert [path.stat().st_mode & 0o777 for path in (private, shared)] == [0o600, 0o644]
    texts = [subprocess.check_output(["zstd", "-dc", path]) for path in (private, shared)]
    assert [(b"secret-plan" in text, b"/home" in text) for text in texts] == [
        (True, True),
        (False, False),
    ]
    (process,) = gwatt.snapshot("--from", history)["gpus"][0]["processes"]
    assert (process["user"], process["missing"]["command"]) == ("ada", "no_permission")


@pytest.mark.both_builds
def test_serve_goes_on_without_its_history_and_takes_it_up_again(gwatt, history):
    history.write_text("in the way")
    exporter = Exporter(gwatt, "--demo", "-d", "0.05", "--history", history, sim="gpus=1")
    scrape = exporter.until(
        lambda scrape: (
            scrape.all("gwatt_history_failing") and scrape.value("gwatt_history_failing") == 1
        )
    )
    assert scrape.value("gwatt_gpus_present") == 1
    history.unlink()
    exporter.until(lambda scrape: scrape.value("gwatt_history_failing") == 0)
    (first,) = segments(history)
    first.unlink()
    eventually(lambda: has_ticks(history))
    assert seconds_in(gwatt, history)
    exporter.process.terminate()
    said = exporter.told + exporter.process.stderr.read().decode()
    assert said.count("serving goes on without a history: cannot write") == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--keep", "7d", "-o", "x"], "--keep goes with --history"),
        (["--history", "DIR", "--keep", "30"], "Give it a unit"),
        (["--history", "DIR", "--keep", "soon"], "such as 30d"),
        (["--history", "DIR", "--keep", "0d"], "1s or more"),
        (["--history", "DIR", "--keep", "1K"], "64K or more"),
        (["--history", "DIR", "-o", "x"], "takes the place of -o"),
        (["--history", ""], "needs a directory"),
    ],
)
def test_wrong_options_create_nothing(gwatt, history, options, words):
    options = [history if word == "DIR" else word for word in options]
    assert words in gwatt.run("record", "--demo", *options, status=2).stderr
    assert not history.exists()


def test_a_history_is_of_one_machine(gwatt, history):
    said = gwatt.run(
        "record", "--hosts", "http://127.0.0.1:1", "--history", history, status=2
    ).stderr
    assert "of one machine" in said
    assert not history.exists()


def test_input_without_dates_and_a_directory_without_segments(gwatt, history, tmp_path):
    assert "needs dates" in store(gwatt, history, [{"gpus": []}], status=1).stderr
    assert "has no history" in gwatt.run("report", tmp_path, status=1).stderr
