"""`gwatt lock`, `clocks` and `restore`: whatever happens, the earlier settings come back."""

import contextlib
import os
import random
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from leases import SIM, contents, finish, guards_of, hold, jetson, journals, kill_both, simulated
from support import PATIENCE, ROOT, eventually, has_ended, picked

FREE = [(700, False)] * 2
HELD = [(700, False), (300, True)]
LOCK = ["--demo", "--gpu", 1, "--gpu-clock", 1200, "--power-limit", 300]


@pytest.mark.both_builds
def test_settings_hold_while_the_command_runs_and_its_status_is_passed_on(gwatt):
    show = f"{gwatt.program} --demo stat --gpu 1 --fields gpu_clock,power_limit 1 1; exit 7"
    options = ["--demo", "--gpu", 1, "--gpu-clock", "1234MHz", "--power-limit", "300.2"]
    done = gwatt.run("lock", *options, "--", "sh", "-c", show, sim=SIM, status=7)
    assert '"gpu_clock": 1230, "power_limit": 300' in done.stdout
    assert "nearest GPU clock to 1234 MHz is 1230 MHz" in done.stderr
    assert (simulated(gwatt), list(gwatt.scratch.glob("*lease*"))) == (FREE, [])


def test_the_earlier_power_limit_comes_back_rather_than_the_default(gwatt):
    kill_both(hold(gwatt, "--demo", "--gpu", 1, "--power-limit", 450).process)
    journals(gwatt)[0].unlink()
    gwatt.run("lock", *LOCK, "true", sim=SIM)
    assert simulated(gwatt)[1] == (450, False)


@pytest.mark.parametrize(
    ("send", "number"),
    [
        (os.killpg, signal.SIGINT),
        (os.killpg, signal.SIGHUP),
        (os.killpg, signal.SIGKILL),
        (os.kill, signal.SIGKILL),
        (os.kill, signal.SIGSEGV),
    ],
)
def test_any_end_of_the_holder_restores(release, send, number):
    holder = hold(release, *LOCK)
    (guard,) = guards_of(holder.process.pid)
    assert simulated(release) == HELD
    send(holder.process.pid, number)
    eventually(lambda: has_ended(guard))
    assert (simulated(release), journals(release)) == (FREE, [])
    finish(holder)


@pytest.mark.both_builds
def test_a_dead_guard_is_replaced_and_the_first_state_is_kept(gwatt):
    holder = hold(gwatt, *LOCK)
    for _ in range(3):
        (guard,) = guards_of(holder.process.pid)
        os.kill(guard, signal.SIGKILL)
        eventually(lambda old=guard: f"guard {old} " not in journals(gwatt)[0].read_text())
        assert simulated(gwatt) == HELD
    holder.process.kill()
    eventually(lambda: not journals(gwatt))
    assert simulated(gwatt) == FREE
    finish(holder)


def test_a_guard_that_is_told_to_stop_restores_and_the_holder_says_so(gwatt):
    holder = hold(gwatt, *LOCK)
    (guard,) = guards_of(holder.process.pid)
    os.kill(guard, signal.SIGTERM)
    eventually(lambda: has_ended(guard))
    assert (simulated(gwatt), finish(holder)) == (FREE, 1)
    assert b"ended early" in holder.process.stderr.read()


@pytest.mark.parametrize("repair", [["restore", "--demo"], ["lock", *LOCK[:5], "true"]])
def test_what_both_leave_is_shown_and_then_repaired(gwatt, repair):
    holder = hold(gwatt, *LOCK)
    kill_both(holder.process)
    finish(holder)
    assert simulated(gwatt) == HELD
    assert "Run `gwatt restore`" in gwatt.run("--demo", sim=SIM).stderr
    assert "left by" in gwatt.run("clocks", "--demo", sim=SIM).stdout
    gwatt.run(*repair, sim=SIM)
    assert (simulated(gwatt), gwatt.run("--demo", sim=SIM).stderr) == (FREE, "")
    assert "nothing to restore" in gwatt.run("restore", "--demo", sim=SIM).stderr


@pytest.mark.both_builds
def test_a_live_lease_is_named_and_left_alone(gwatt):
    holder = hold(gwatt, *LOCK)
    whose = f"process {holder.process.pid} (gwatt)"
    both = ["lock", "--demo", "--gpu", "0,1", "--gpu-clock", 900, "echo"]
    done = gwatt.run(*both, sim=SIM, status=3)
    assert (whose in done.stderr, done.stdout) == (True, "")
    assert whose in gwatt.run("restore", "--demo", sim=SIM).stderr
    (listed,) = gwatt.lines("clocks", "--demo", "--json", sim=SIM)
    free, held = listed["gpus"]
    expected = {"pid": holder.process.pid, "abandoned": False, "gpu_clock": 1200}
    assert (free["lease"], picked(held["lease"], expected)) == (None, expected)
    assert free["gpu_clock"]["values"] == list(range(345, 1981, 15))
    assert picked(free["power_limit"], {"min", "max"}) == {"min": 200, "max": 700}
    assert (simulated(gwatt), finish(holder)) == (HELD, 0)


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        (lambda text: text.replace("700000", "100000"), 1, "is damaged"),
        (lambda text: text.replace(text.split()[4], 36 * "0"), 0, "nothing to restore"),
    ],
    ids=["changed", "another boot"],
)
def test_a_journal_that_cannot_be_trusted_is_not_acted_on(gwatt, change, status, words):
    kill_both(hold(gwatt, *LOCK).process)
    (journal,) = journals(gwatt)
    journal.write_text(change(journal.read_text()))
    assert words in gwatt.run("restore", "--demo", sim=SIM, status=status).stderr
    assert simulated(gwatt) == HELD
    gwatt.run("lock", "--override", *LOCK, "true", sim=SIM, status=status)


def test_the_stored_sample_of_a_journal_is_repaired(gwatt):
    """It has to be given this boot's id, and so a new checksum."""
    kill_both(hold(gwatt, *LOCK).process)
    sample = (ROOT / "tests/samples/journal-1").read_text().partition("checksum")[0]
    boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
    body = sample.replace(sample.split()[4], boot)
    checksum = 0xCBF29CE484222325
    for byte in body.encode():
        checksum = (checksum ^ byte) * 0x100000001B3 % 2**64
    journals(gwatt)[0].write_text(f"{body}checksum {checksum:016x}\n")
    gwatt.run("restore", "--demo", sim=SIM)
    assert simulated(gwatt)[1] == (650, False)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (["--gpu-clock", 1200], 2, "Name yours with --gpu"),
        (["--gpu", 0], 2, "give a setting"),
        (["--gpu", 0, "--gpu-clock", 2100, "--power-limit", 300], 2, "345 to 1980 MHz"),
        (["--gpu", 0, "--power-limit", 199], 2, "200 to 700 W"),
        (["--gpu", 0, "--gpu-clock", "nan"], 2, "is no GPU clock"),
        (["--gpu", 5, "--gpu-clock", 1200], 3, "no GPU matches"),
    ],
)
def test_a_bad_request_writes_nothing(gwatt, tmp_path, options, status, words):
    calls = tmp_path / "calls"
    calls.touch()
    done = gwatt.run("lock", "--demo", *options, "echo", sim=f"{SIM},calls={calls}", status=status)
    assert (words in done.stderr, done.stdout, "Set" in calls.read_text()) == (True, "", False)


@pytest.mark.parametrize(
    ("options", "fault", "status"),
    [
        (["--mem-clock", 2619], "", 2),
        ([], "denied=1,in=nvmlDeviceSetGpuLockedClocks", 4),
        ([], "unprivileged", 4),
    ],
)
def test_a_change_that_half_succeeds_is_rolled_back(gwatt, options, fault, status):
    wanted = ["--demo", "--gpu", "0,1", "--gpu-clock", 1200, "--power-limit", 300, *options]
    assert gwatt.run("lock", *wanted, "echo", sim=f"{SIM},{fault}", status=status).stdout == ""
    assert (simulated(gwatt), journals(gwatt)) == (FREE, [])


def test_a_clock_that_is_not_reached_is_reported(gwatt):
    options = ["--demo", "--gpu", 0, "--gpu-clock", 1980]
    done = gwatt.run("lock", *options, "true", sim="gpus=2,load=100,work=capped")
    assert "has not reached 1980 MHz" in done.stderr
    done = gwatt.run("lock", *options, "--power-limit", 200, "true", sim=SIM)
    assert "has not reached 1980 MHz" in done.stderr


def test_a_restore_that_fails_is_told_and_keeps_its_journal(release, tmp_path):
    sim = f"{SIM},lost=1,while={tmp_path}/fault"
    done = release.run("lock", *LOCK, "touch", tmp_path / "fault", sim=sim, status=1)
    assert "cannot be put back" in done.stderr
    release.run("restore", "--demo", sim=SIM)
    assert simulated(release) == FREE


def test_a_driver_that_fails_for_a_moment_is_tried_again(release, tmp_path):
    sim = f"{SIM},lost=1,in=nvmlDeviceSetPowerManagementLimit,while={tmp_path}/fault"
    script = f"cd {tmp_path}; touch fault; (sleep 0.15; rm fault) &"
    release.run("lock", *LOCK, "sh", "-c", script, sim=sim)
    assert simulated(release) == FREE


@pytest.mark.full
def test_a_hung_driver_is_given_up_on_and_restored_when_it_wakes(release, tmp_path):
    (tmp_path / "fault").touch()
    sim = f"{SIM},hang=1,in=nvmlDeviceSetGpuLockedClocks,while={tmp_path}/fault"
    assert "has not answered" in release.run("lock", *LOCK, "true", sim=sim, status=1).stderr
    (tmp_path / "fault").unlink()
    eventually(lambda: not journals(release))
    assert simulated(release) == FREE


@pytest.mark.parametrize(
    "request_",
    [
        "2 hold jetson gpu_clock=306",
        "1 hold",
        "1 hold ../../etc/passwd gpu_clock=306",
        "1 hold GPU-../x gpu_clock=306",
        "1 hold jetson gpu_clock=1020",
        "1 hold jetson gpu_clock=nan",
        "1 hold jetson gpu_clock=-306",
        "1 hold jetson gpu_clock=306 gpu_clock=408",
        "1 hold jetson governor=1",
        "1 hold jetson gpu_clock=306" + 300 * " ",
        "1 write jetson gpu_clock=306",
        "\0\xff",
    ],
    ids=lambda text: ascii(text[:40]),
)
def test_the_guard_checks_each_request_itself(sanitized, tmp_path, request_):
    root = jetson(tmp_path / "root")
    before = contents(root)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    command = [sanitized.build / "bin/gwatt-guard", root, ""]
    guard = subprocess.Popen(command, stdin=theirs, env=sanitized.environment())
    with ours, theirs:
        ours.send(request_.encode())
        assert ours.recv(999)[:1] in (b"1", b"2")
        assert contents(root) == before
    assert guard.wait(PATIENCE) == 0


@pytest.mark.parametrize("rounds", [40, pytest.param(1000, marks=pytest.mark.full)])
def test_kills_at_random_moments_leave_no_setting_changed(release, tmp_path, rounds):
    chance = random.Random(rounds)
    root = jetson(tmp_path / "root")
    before = contents(root)
    machines = [["--sysroot", root], ["--demo", "--gpu", "1"]]
    for _ in range(rounds):
        machine = chance.choice(machines)
        command = [release.program, "lock", *machine, "--gpu-clock", "408", "sleep", "0.01"]
        if machine[0] == "--demo":
            command[-2:-2] = ["--power-limit", "300"]
        options = {"env": release.environment(SIM + ",costs=off,at=1e9"), "start_new_session": True}
        holder = subprocess.Popen(command, stderr=subprocess.DEVNULL, **options)
        time.sleep(chance.uniform(0, 0.025))
        victim = chance.choice(["holder", "group", "guard", "both"])
        with contextlib.suppress(ProcessLookupError):
            if victim == "both":
                kill_both(holder)
            elif victim == "guard":
                for guard in guards_of(holder.pid):
                    os.kill(guard, signal.SIGKILL)
            else:
                (os.kill if victim == "holder" else os.killpg)(holder.pid, signal.SIGKILL)
        holder.wait(PATIENCE)
        eventually(lambda: not running_guards(release))
        if victim == "both":
            release.run("restore", *machine, sim=SIM + ",at=1e9")
        assert (contents(root), simulated(release), journals(release)) == (before, FREE, []), victim


def running_guards(gwatt):
    def is_ours(process):
        with contextlib.suppress(OSError):
            is_guard = (process / "comm").read_text() == "gwatt-guard\n"
            return is_guard and os.fsencode(gwatt.scratch) in (process / "environ").read_bytes()

    return list(filter(is_ours, Path("/proc").glob("[0-9]*")))


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd")
def test_the_units_are_valid(release, tmp_path):
    for unit in (ROOT / "deploy").glob("gwatt-restore.*"):
        text = unit.read_text().replace("/usr/local/bin/gwatt", str(release.program))
        (tmp_path / unit.name).write_text(text)
    verify = ["systemd-analyze", "verify", *tmp_path.glob("gwatt-restore.*")]
    done = subprocess.run(verify, capture_output=True, text=True)
    assert (done.returncode, "gwatt" in done.stderr) == (0, False), done.stderr


def test_a_gb10_lists_no_clocks_and_is_locked_all_the_same(gwatt):
    sim = "gb10,load=80"
    holder = hold(gwatt, "--demo", "--gpu-clock", 2193, sim=sim)
    assert gwatt.demo(sim + ",at=1e9")[0]["gpu_clock"] == 2193
    assert (finish(holder), gwatt.demo(sim + ",at=1e9")[0]["gpu_clock"]) == (0, 3003)
