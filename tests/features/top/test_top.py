"""What the live screen shows of a machine, and what its keys do."""

import os
import re
import signal
import subprocess
import sys
import time

import pytest
from support import write_tree
from trees import JETSONS

STILL = "at=5,costs=off"  # Four ranks, a server, a notebook and a sweep.
PIDS = [4200000, 4200001, 4200002, 4200003, 4300004, 4400005, 4500060]


def in_order(*words):
    return r"(?s:.*)".join(map(str, words))


def on_gpus(terminal, *processes, options=(), **variables):
    screen = terminal(
        sim="gpus=1,load=50,pids=" + ":".join(str(one.pid) for one in processes), **variables
    )
    screen.top("--nvml", screen.gwatt.simulator, *options)
    screen.until(*(rf" {one.pid} " for one in processes))
    return screen


def test_it_agrees_with_the_snapshot_at_each_size(terminal, sanitized):
    gpus = sanitized.demo(STILL)
    screen = terminal(sim=STILL, COLUMNS="50", LINES="10").top("--demo")
    for columns, rows in [(120, 40), (60, 15), (300, 80), (10, 3), (80, 24)]:
        screen.resize(columns, rows)
        if columns == 10:
            screen.until(r"\Agwatt|every")
            continue
        text = screen.until(rf"\A.{{{columns - 9}}}every 1 s\n(.*\n){{{rows - 2}}}q Quit")
        assert "(simulated)" in text
        for gpu in gpus:
            assert f" {gpu['gpu_util']}%" in text
            assert re.search(rf" {gpu['power']:.0f}(W|/700)", text)
            assert f" {gpu['temp']}°C" in text
    screen.quit()


def test_a_card_has_clocks_pcie_tensor_and_the_throttle_cause(terminal, sanitized):
    gpu = next(gpu for gpu in sanitized.demo("at=7") if gpu["throttle"] == ["power_cap"])
    screen = terminal(sim="at=7", size=(140, 40)).top("--demo", "--gpu", gpu["gpu"])
    screen.until(
        rf"{gpu['name']} +{gpu['temp']}°C +{gpu['gpu_clock']} MHz +mem {gpu['mem_clock']} MHz"
        rf" +tensor +\d+% +PCIe +↑{gpu['pci_tx'] / 1000:.0f}M +↓{gpu['pci_rx'] / 1000:.0f}M"
        " .* throttled: power cap",
        "⣿",
    )


def test_mig_instances_have_lines_and_their_processes_an_estimated_energy(terminal):
    screen = terminal(sim="mig").top("--demo", "-d", "0.1")
    screen.until(
        r"MIG 0 3g.40gb +30.5/39.5 GiB", r"0:1 +4300000 .* k?J +python", r" k?J +\./md_run"
    )


def test_faults_stand_out_and_keys_answer_during_a_hang(terminal, tmp_path):
    fault = tmp_path / "fault"
    screen = terminal(sim=f"gpus=3,hang=all,while={fault}").top("--demo", "-d", "0.2")
    screen.until("train.py")
    fault.touch()
    screen.until(
        in_order(*["stalled: the driver does not answer"] * 3), r"\? .*\(last seen\) python"
    )
    screen.press("Enter")
    screen.until(r"^stalled: The call", r"^  gpu_util ")
    fault.unlink()
    screen.until(r"gpu_util +\d+ %", r"mem_temp +\d+ °C", without="^stalled")
    fault.touch()
    screen.until("^stalled")
    screen.quit()


def test_the_process_of_a_stalled_gpu_can_be_ended_and_its_energy_is_a_least(
    terminal, sleeper, tmp_path
):
    culprit, other, fault = sleeper(), sleeper(), tmp_path / "fault"
    screen = terminal(sim=f"gpus=1,load=50,pids={culprit.pid}:{other.pid},hang=0,while={fault}")
    screen.top("--nvml", screen.gwatt.simulator, "-d", "0.2", "--filter", culprit.pid)
    screen.until(rf" {culprit.pid} .* [\d.]+ J ")
    fault.touch()
    screen.until("stalled", r">[\d.]+ k?J +\(last seen\) python")
    screen.press("Down", "K")
    screen.until("Send SIGKILL")
    screen.press("y")
    screen.until("No process matches")
    assert culprit.wait() == -signal.SIGKILL


def test_a_lost_gpu_and_its_xid(terminal):
    screen = terminal(sim="gpus=2,lost=1,after=1").top("--demo", "-d", "0.2")
    screen.until(r"lost: the driver cannot reach it, Xid 79", r"^Xid 79 on GPU 1 at ")


def test_a_sensor_that_blocks_makes_the_values_old_and_q_still_quits(terminal, tmp_path):
    root = write_tree(tmp_path / "root", JETSONS["nano"])
    screen = terminal().top("--sysroot", root, "-d", "0.1")
    screen.until("Util")
    os.mkfifo(tmp_path / "never")
    (tmp_path / "never").rename(root / "proc/stat")
    screen.until(r"No reading for \ds: these values are old")
    screen.quit()


@pytest.mark.parametrize("board", ["nano", "agx-orin"])
def test_a_jetson_shows_its_rails_and_power_mode(terminal, sanitized, tmp_path, board):
    root = write_tree(tmp_path / "root", JETSONS[board])
    host = sanitized.snapshot("--sysroot", root)["host"]
    rails = [rf"{rail['name']} {rail['power']:.2f} W" for rail in host["rails"]]
    assert rails
    terminal(size=(80, 24)).top("--sysroot", root).until(*rails, f"power mode {host['power_mode']}")


def test_without_a_gpu_it_says_why(terminal):
    screen = terminal(sim="init=18", size=(60, 15)).top("--demo")
    screen.until("no GPU found", "Reboot", "RAM")
    screen.press("Enter", "Down", "Tab", "End", ">", "k", "u")
    screen.quit()


def test_sorting_filtering_and_grouping(terminal):
    screen = terminal(sim=STILL).top("--demo")
    screen.until(in_order(*PIDS))
    screen.press("Down", "Down", "M")
    by_memory = [4300004, 4200003, 4200002, 4200001, 4200000, 4400005, 4500060]
    screen.until(in_order("Memory▼", *by_memory))
    screen.until_selected(4200001)
    screen.press("r")
    screen.until(in_order("Memory▲", *reversed(by_memory)))
    screen.type("/RANK nlpq\x7f gpu:2 gpu:0\n")
    screen.until("Filter: RANK nlp gpu:2 gpu:0 ", "4200000", "4200002", without="4200001|4300004")
    screen.press("Escape")
    screen.until("4300004", without="Filter:")
    screen.press("u")
    screen.until("Filter: user:nlp", "4200003", without="4300004")
    screen.press("u", "g")
    total = sum(68410 + 96 * rank for rank in range(4)) / 1024
    screen.until(rf"^- nlp +{total:.1f} GiB +400% .* 4 processes on GPU 0,1,2,3")
    screen.press("End", "Up", "Up", "Up", "Up", "Enter")
    screen.until(r"^\+ nlp", without="4200001")


@pytest.mark.parametrize("term", ["screen", "xterm-256color"])
def test_the_mouse(terminal, term):
    screen = terminal(sim=STILL, size=(90, 30)).top("--demo", before=f"TERM={term} ")
    screen.until("4500060")
    screen.mouse("PID")
    screen.until("PID▲")
    screen.mouse("4200001")
    screen.until_selected(4200001)
    screen.mouse("4200001", button=65)
    screen.until_selected(4300004)
    screen.mouse("4300004")
    screen.until("^Process 4300004 of serving on GPU 4")
    screen.mouse("Help")
    screen.until("^Arrange")


def test_a_pause_freezes_the_screen_but_not_the_energy(terminal):
    def watched(text):
        return float(re.search(r"in ([\d.]+) s of watching", text)[1])

    screen = terminal(sim="gpus=1,load=50").top("--demo", "-d", "0.1")
    screen.press("Enter")
    screen.until(r"in [\d.]+ s of watching")
    screen.press("Space")
    frozen = screen.until("PAUSED")
    time.sleep(1)
    assert screen.text() == frozen
    screen.press("Space", "+", "+")
    assert watched(screen.until("every 0.5 s")) >= watched(frozen) + 0.5


def test_thousands_of_processes_scroll(terminal):
    screen = terminal(sim="processes=4000,costs=off").top("--demo", "--sort", "pid")
    screen.until(r"rows 1 to \d+ of 4000")
    screen.press("End")
    screen.until_selected("--shard 3999")
    screen.press("Home")
    screen.until_selected("--shard 0")


def test_others_text_stays_text_and_a_long_command_can_be_read(terminal, sleeper):
    odd = sleeper("訓練\x1b]0;title\x07", "x" * 100, "the-end")
    screen = on_gpus(terminal, odd, size=(200, 40))
    screen.until(r"訓練\\x1b\]0;title\\x07", without="the-end")
    assert screen.flags("pane_title") != "title"
    screen.type("/訓練\n")
    screen.until("Filter: 訓練 ", f" {odd.pid} ")
    screen.press(*["Right"] * 20)
    screen.until("the-end")
    screen.press("Down", "Enter")
    screen.until(rf"^Process {odd.pid} ", "訓練", "the-end", r"ram_used +\d+ MiB")


def test_ascii_and_no_colour(terminal, sleeper):
    screen = on_gpus(terminal, sleeper("é訓"), size=(200, 40), LANG="C", NO_COLOR="1")
    assert screen.until(r"input\(\) \?\?\?$", "###").isascii()
    assert not re.search(r"\x1b\[(\d+;)*3[1-8]", screen.text("-e"))


@pytest.mark.parametrize(("options", "accent"), [([], "36"), (["--light"], "38;5;25")])
def test_colours_leave_the_background_alone(terminal, options, accent):
    screen = terminal(sim=STILL).top("--demo", *options, before="TERM=xterm-unheard-of ")
    text = screen.until("4500060", rf"\x1b\[{accent}mgwatt", options=["-e"])
    assert not re.search(r"\x1b\[(\d+;)*4[0-8][m;]", text)


def test_a_signal_needs_a_yes(terminal, sleeper):
    first, second = sorted([sleeper(), sleeper()], key=lambda one: one.pid)
    screen = on_gpus(terminal, first, second)
    screen.press("k")
    screen.until("Select a process first")
    screen.press("Down", "K")
    screen.until(rf"Send SIGKILL to {first.pid}\? .*python")
    screen.press("Enter")
    screen.until("No signal was sent")
    screen.type("\x1bOBlucky")
    screen.until(f"Send SIGTERM to {second.pid}")
    screen.press("Tab", "Tab", "Tab", "y")
    screen.until(f"Sent SIGHUP to {second.pid}")
    assert second.wait() == -signal.SIGHUP
    assert first.poll() is None


def test_no_signal_reaches_the_next_owner_of_a_pid(terminal, sleeper):
    first = sleeper()
    screen = on_gpus(terminal, first)
    screen.press("Down", "K")
    screen.until("Send SIGKILL")
    first.kill()
    first.wait()
    try:
        for _ in range(20):
            with open("/proc/sys/kernel/ns_last_pid", "w") as last:
                last.write(str(first.pid - 1))
            if (heir := sleeper()).pid == first.pid:
                break
    except OSError:
        heir = None  # Only root can choose a PID. The refusal is the same without an heir.
    screen.press("y")
    screen.until(f"No signal was sent: process {first.pid} has ended")
    assert heir is None or heir.poll() is None


@pytest.mark.parametrize("option", ["--readonly", "--demo", "--from"])
def test_signals_are_impossible(terminal, sanitized, sleeper, tmp_path, option):
    victim = sleeper()
    sim, source = f"gpus=1,pids={victim.pid}", ["--nvml", sanitized.simulator]
    sanitized.run("record", *source, "-o", tmp_path / "r", "1", "1", sim=sim)
    options = {"--readonly": source, "--demo": [], "--from": [tmp_path / "r"]}[option]
    screen = terminal(sim=sim).top(option, *options)
    assert "Signal" not in screen.until(f" {victim.pid} ")
    screen.press("Down", "K")
    screen.until(f"No signals under {option}")
    screen.press("y")
    screen.quit()
    assert victim.poll() is None


def test_a_programs_counter_has_a_rate_and_joules_each(terminal, release):
    """It counts milliseconds, on a GPU whose power is steady."""
    code = (
        "import time; from gwatt import monitoring as m\n"
        "m.Gauge('/loss', 'Loss.').get_cell().set(0.25)\n"
        "cell, start = m.Counter('/train/tokens', 'Tokens.').get_cell(), time.monotonic()\n"
        "while not time.sleep(0.005):\n"
        "    cell.increase_by(int((time.monotonic() - start) * 1000) - cell.value())\n"
    )
    with subprocess.Popen([sys.executable, "-c", code], env=release.environment()) as program:
        try:
            screen = on_gpus(terminal, program, options=["-d", "0.2"])
            watts = release.demo("gpus=1,load=50")[0]["power"]
            near = "|".join(str(round(watts) + step) for step in range(-15, 16))
            screen.until(rf" (9[6-9]\d|1\.0[0-3]k) tokens/s +({near}) mJ")
            screen.press("Down", "Enter")
            screen.until(r"^/train/tokens +\d+ ", r"^/loss +0.25")
        finally:
            program.kill()


def test_a_reservation_is_shown(terminal, sanitized):
    sim = "gpus=1,load=0,processes=0"
    holder = sanitized.stream("--demo", "pick", "--", "sh", "-c", "echo 1; exec cat", sim=sim)
    holder.line()
    screen = terminal(sim=sim, size=(160, 40)).top("--demo")
    screen.until(rf"reserved by \S+ \(PID {holder.process.pid}\)")
    screen.resize(24, 6)
    screen.press("c")
    screen.until(r"72W r$")
    holder.process.stdin.close()


def test_no_tensor_leaves_the_profiling_counters_alone(terminal, tmp_path):
    calls = tmp_path / "calls"
    screen = terminal(sim=f"mig,calls={calls}").top("--demo", "--no-tensor")
    screen.press("Enter")
    screen.until(r"pcie_gen +5", without=r"tensor +\d")
    assert "Gpm" not in calls.read_text()


@pytest.mark.parametrize(
    ("options", "remedy"),
    [
        (["-d", "0"], "from 0.001"),
        (["--sort", "size"], "memory"),
        (["--group", "pod"], "`user` or `job`"),
        (["--speed", "2"], "--from"),
    ],
)
def test_wrong_options(sanitized, options, remedy):
    assert remedy in sanitized.run("top", "--demo", *options, status=2).stderr
