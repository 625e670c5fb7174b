"""The live screen on a file or a pipe."""

import gzip
import os
import time

import pytest
from recordings import event, text_of, tick, ticks
from support import captures

TRAINER = {"pid": 11, "user": "ada", "command": "train", "gpu_util": 60, "mem_used": 2048}
SERVER = {"pid": 22, "user": "bo", "command": "serve", "gpu_util": 20, "mem_used": 1024}
NOTEBOOK = {"pid": 33, "user": "bo", "command": "think", "gpu_util": 0, "mem_used": 512}
GPU = {"power": 400, "gpu_util": 80, "processes": [TRAINER, SERVER, NOTEBOOK]}


def saved(tmp_path, lines, name="r.jsonl"):
    path = tmp_path / name
    path.write_bytes(gzip.compress(text_of(lines)) if name.endswith(".gz") else text_of(lines))
    return path


def test_seeking_gives_the_energy_up_to_there(terminal, tmp_path):
    path = saved(tmp_path, ticks(1000, GPU), "r.jsonl.gz")
    screen = terminal().top("--from", path, "--speed", "0.001")
    screen.until("^0s of 16m40s", "2023-11-14 22:13:20")
    for key, position, trainer, server in [
        ("Right", "10s", "3.00", "1.00"),
        ("]", "5m10s", "93.0", "31.0"),
        ("Left", "5m00s", "90.0", "30.0"),
        ("9", "15m00s", "270", "90.0"),
        ("1", "1m40s", "30.0", "10.0"),
        ("1", "1m40s", "30.0", "10.0"),
    ]:
        screen.press(key)
        rows = [f" {trainer} kJ +train", f" {server} kJ +serve", f">{position} +0 J +think"]
        screen.until(f"^{position} of", *rows, without="seeking")
    screen.press("[", "Space", *["+"] * 13)
    screen.until("^0s of", "PAUSED", without="seeking")
    screen.press("Space")
    screen.until(" END$", "^16m40s of", " 300 kJ +train")
    screen.quit()


def test_a_seek_that_is_taken_back_on_its_way(terminal, tmp_path):
    screen = terminal().top("--from", saved(tmp_path, ticks(3000, GPU)), "--speed", "0.001")
    screen.until("^0s of 50m00s")
    screen.press("9")
    screen.until("^45m00s of")
    time.sleep(0.3)  # Mostly the seek is past 5 minutes by then, and not yet done.
    screen.press("1")
    screen.until("^5m00s of", " 90.0 kJ +train", without="seeking")


def test_the_energies_are_those_of_the_report(terminal, sanitized, tmp_path):
    path = tmp_path / "r.jsonl"
    sanitized.run("record", "--demo", "-o", path, "0.1", "21", sim="gpus=1,load=70,processes=2")
    (summary,) = sanitized.lines("report", path, "--json")
    screen = terminal().top("--from", path, "--speed", "100")
    screen.until(" END$")
    screen.press("Enter")
    shown = screen.until(r"^Energy \d+ J").split("Energy ")[1].split()[0]
    assert float(shown) == pytest.approx(summary["energy"], rel=0.06)  # One step of the counter.


def test_a_runs_counters_and_jobs(terminal, tmp_path):
    workers = [{**TRAINER, "job": "812"}, {**SERVER, "pod": "chat-0", "namespace": "prod"}]
    lines = []
    for second, snapshot in enumerate(ticks(20, {**GPU, "processes": workers})):
        totals = {"/errors": 1000, "/steps": 4 * second, "/wait_microseconds": 1e5 * second}
        counters = [{"name": name, "total": total} for name, total in totals.items()]
        lines += [event("progress", second, pids=[11], counters=counters), snapshot]
    screen = terminal().top("--from", saved(tmp_path, lines), "--speed", "100", "--group", "job")
    screen.until(r"job 812 .* 4.00 steps/s +75.0 J +train", r"^- prod/chat-0 +1.0 GiB", " END$")


def test_uncorrected_memory_errors_stand_out(terminal, tmp_path):
    path = saved(tmp_path, [tick(0, {**GPU, "ecc_uncorrected": 0}, {**GPU, "ecc_uncorrected": 5})])
    terminal().top("--from", path).until("^ 1 .*needs a reset", without="^ 0 .*needs")


def test_a_gap_is_skipped_and_counts_no_energy(terminal, tmp_path):
    lines = [tick(second, GPU) for second in (0, 1, 2, 3, 90000, 90001, 90002, 90003)]
    screen = terminal().top("--from", saved(tmp_path, lines), "--speed", "10")
    screen.until(" END$", ">1.80 kJ +train")


def test_a_log_without_times_has_energy_only_with_an_interval(terminal, tmp_path):
    path = tmp_path / "log.csv"
    path.write_text("index, power.draw [W]\n" + "0, 100.00 W\n" * 5)
    screen = terminal().top("--from", "-", "--speed", "100", after=f" <{path}; echo status $?")
    screen.press("Enter")
    screen.until(" END$", "This log has no times", "^Fields", without="^Energy")
    screen.quit()
    screen.top("--from", "-", before=f"clear; cat {path} | ").until("INPUT ENDED", "no times")
    screen.quit()
    screen.top("--from", path, "--speed", "100", "--interval", "2").press("Enter")
    screen.until("^Energy 800 J in 8.00 s")


def test_a_bad_line_ends_the_replay_and_a_bad_file_never_starts_it(terminal, tmp_path):
    path = tmp_path / "r.jsonl"
    path.write_bytes(text_of(ticks(5, GPU)) + b'{"type": ]\n' + text_of([tick(6, GPU)]))
    screen = terminal(size=(200, 40)).top("--from", path, "--speed", "100")
    screen.until(" END$", r"r\.jsonl.*7", " 1.50 kJ +train")
    assert "gwatt: " in screen.quit(status=1)
    path.write_text("hello\n")
    screen.top("--from", path, before="clear; ").until("no log that gwatt knows", "^status 1")


def test_a_pipe_is_followed_as_it_comes(terminal, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    screen = terminal().top("--from", "-", before=f"cat {pipe} | ")
    with pipe.open("wb", buffering=0) as writer:
        screen.until("waiting for the first snapshot")
        assert screen.is_put_back()
        for second in range(3):
            writer.write(text_of([tick(second / 10, {**GPU, "gpu_util": 70 + second})]))
            screen.until(f"Util +{70 + second}%", "following")
        screen.until(r"No input for \ds: these values are old", " 60.0 J +train")
        screen.press("h")
        screen.until("^Arrange")
        screen.press("q")
    screen.until("INPUT ENDED", "Util +72%", without="No input")
    screen.quit()


def test_q_does_not_wait_for_a_silent_pipe(terminal, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    screen = terminal().top("--from", pipe)
    with pipe.open("wb", buffering=0) as writer:
        writer.write(text_of([tick(0, GPU)]))
        screen.until("train")
        screen.quit()


@captures("nvidia-smi-xml/580*8x-h100.xml", "tegrastats/agx-*")
def test_real_logs(terminal, sanitized, path):
    last = sanitized.snapshot("--from", path)
    screen = terminal(size=(160, 60)).top("--from", path, "--speed", "1000")
    screen.until(" END$", *(rf" {gpu['temp']:.0f}°C" for gpu in last["gpus"]))
    screen.quit()


def test_steps_back_keep_the_energy_and_a_far_jump_says_where_it_begins(terminal, tmp_path):
    screen = terminal().top("--from", saved(tmp_path, ticks(10_000, GPU)), "--speed", "0.001")
    screen.until("^0s of 2h46m")
    for key, position, trainer in [
        ("3", "50m00s", 900),
        ("Left", "49m50s", 897),
        ("[", "44m50s", 807),
    ]:
        screen.press(key)
        screen.until(f"^{position} of", f" {trainer} kJ +train", without="seeking|count from")
    screen.press("9")
    screen.until("^2h30m of", " 180 kJ +train", "Energies count from 2023-11-15 00:33:21")
    screen.press("1")
    screen.until("^16m40s of", " 300 kJ +train", without="seeking|count from")


def test_the_live_screen_goes_back_into_the_history_and_returns(terminal, sanitized, tmp_path):
    screen = terminal().top("--demo")
    screen.until("every 1 s")
    screen.press("[")
    screen.until("GWATT_HISTORY names")
    screen.quit()
    lines = ticks(5000, GPU) + [tick(second, GPU) for second in range(20_000, 20_101)]
    sanitized.run("record", "--from", "-", "--history", tmp_path / "history", stdin=text_of(lines))
    screen.top("--demo").until("every 1 s")
    screen.press("Left")
    screen.until("2023-11-15 03:48:10", "PAUSED", "ada", "n Now")
    screen.press("[")  # This is in the gap.
    screen.until("2023-11-14 23:36:40", "PAUSED")
    screen.press("n")
    screen.until("every 1 s", "H100", without="2023-11|PAUSED")
    screen.press("0")
    screen.until("2023-11-14 22:13:20", "^0s of 5h35m")
    screen.press("n", "Left")
    screen.until("2023-11-15 03:48:10")
    screen.press("Right")
    screen.until("every 1 s", "H100")
    screen.press("Left")
    screen.until("2023-11-15 03:48:10")
    screen.press("Space", *["+"] * 4)
    screen.until("every [0-9]+ s", "H100")
    screen.quit()
