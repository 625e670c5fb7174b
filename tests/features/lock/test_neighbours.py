"""`lock`, `tune`, `pick` and the table, on a machine that others use too."""

import re
import signal

import pytest
from leases import DEVFREQ, finish, hold, jetson, kill_both
from support import eventually, living, write_tree
from trees import under

IDLE = "gpus=2,claims=/dev/null,load=0,costs=off"
# GPU 5 has an idle notebook, and 7 nothing.
CLUSTER = "at=10,costs=off"
LOCK = ["lock", "--demo", "--gpu-clock", 900]
TUNE = ["tune", "--demo", "--gpu-clock", 900, "--repeat", 1, "--warmup", 0]


def warnings_of(done):
    return [line for line in done.stderr.splitlines() if "warning" in line]


def reserve(gwatt, *options, sim=IDLE):
    command = ["sh", "-c", "echo 0; exec cat"]
    holder = gwatt.stream("--demo", "pick", *options, "--", *command, sim=sim)
    holder.line()
    return holder


@pytest.mark.parametrize("words", [LOCK, TUNE])
def test_another_users_gpu_is_refused_before_anything_is_written(release, words):
    calls = release.scratch / "calls"
    command = ["--gpu", 5, "sh", "-c", "echo begun >&2"]
    said = release.run(*words, *command, sim=f"{CLUSTER},calls={calls}", status=3).stderr
    assert re.fullmatch(r"gwatt: GPU 5: used by student \(PID 4400005.*--override.*\n", said)
    assert ("nvmlDeviceGet" in calls.read_text(), "Locked" in calls.read_text()) == (True, False)
    said = release.run(*words, "--override", *command, sim=CLUSTER).stderr
    assert re.search(r"warning: GPU 5: used by student (?s:.*)begun", said)
    assert warnings_of(release.run(*words, "--gpu", 7, "true", sim=CLUSTER)) == []


def test_ones_own_job_is_no_obstacle_and_an_unknown_one_is(sanitized, sleeper):
    words = ["lock", "--nvml", sanitized.simulator, "--gpu-clock", 900, "true"]
    sim = f"gpus=1,costs=off,pids={sleeper().pid}"
    sanitized.run(*words, sim=sim)
    assert "used by PID 5000000." in sanitized.run(*words, sim=sim + ":5000000", status=3).stderr


def test_a_gpu_whose_processes_cannot_be_listed_is_refused(release):
    sim = IDLE + ",denied=0,in=nvmlDeviceGetComputeRunningProcesses_v3"
    assert "cannot be listed" in release.run(*LOCK, "--gpu", 0, "true", sim=sim, status=3).stderr


def test_visible_without_the_variable_is_not_every_gpu(release):
    done = release.run(*LOCK, "--gpu", "visible", "true", sim=IDLE, status=3)
    assert "CUDA_VISIBLE_DEVICES is not set" in done.stderr


def test_a_reservation_is_in_the_table_and_is_respected(sanitized):
    holder = reserve(sanitized, "-n", "2")
    whose = rf"reserved by \S+ \(PID {holder.process.pid}\)"
    assert re.search(f"\nGPU 0, 1: {whose}\n", sanitized.run("--demo", sim=IDLE).stdout)
    refusal = sanitized.run(*LOCK, "--gpu", 1, "true", sim=IDLE, status=3).stderr
    assert re.search(f"GPU 1: {whose}", refusal)
    line = sanitized.run("--demo", "top", "--json", sim=IDLE).stdout.encode()
    assert "reserved" not in sanitized.run("--from", "-", stdin=line).stdout
    finish(holder)
    assert "reserved" not in sanitized.run("--demo", sim=IDLE).stdout


def test_a_reserved_mig_instance_is_in_the_table(release):
    """Only the instance in slot 4 has no process."""
    holder = reserve(release, sim="mig,costs=off")
    assert "\nGPU 0 MIG 4: reserved by" in release.run("--demo", sim="mig,costs=off").stdout
    finish(holder)


def test_a_picked_gpu_is_tuned_as_visible(release):
    words = ["--demo", "pick", "--", release.program, *TUNE]
    assert "`--gpu visible`" in release.run(*words, "true", sim=CLUSTER, status=2).stderr
    done = release.run(*words, "--gpu", "visible", "true", sim=CLUSTER)
    assert (done.stdout.startswith("gwatt tune on GPU 7 "), warnings_of(done)) == (True, [])


def test_a_gpu_that_the_command_cannot_see_is_refused_and_the_variable_stays(release):
    def said(words, visible, status):
        command = ["--gpu", 0, "printenv", "CUDA_VISIBLE_DEVICES"]
        return release.run(*words, *command, sim=IDLE, status=status, CUDA_VISIBLE_DEVICES=visible)

    assert "hides GPU 0, and CUDA's device 0 is gwatt's GPU 1" in said(LOCK, "1", 3).stderr
    assert "hides GPU 0" in said(TUNE, "", 3).stderr
    assert said([*LOCK, "--override"], "1", 0).stdout == "1\n"
    assert warnings_of(said(LOCK, "1,0", 0)) == []


def await_queue(waiter):
    assert any(b"waiting for" in line for line in waiter.process.stderr)


def test_waiters_are_served_in_order(release):
    """One GPU is free all along, and a small request would take it."""
    first = reserve(release)

    def wait(count):
        words = ["--demo", "pick", "--wait", "-n", count, "--", "sh", "-c", "echo 0; exec cat"]
        waiter = release.stream(*words, sim=IDLE)
        await_queue(waiter)
        return waiter

    large, small = wait("2"), wait("1")
    refusal = release.run("--demo", "pick", "true", sim=IDLE, status=3).stderr
    assert "an earlier launch waits for it (PID " in refusal
    finish(first)
    large.line()
    assert small.unread.empty()
    finish(large)
    small.line()
    finish(small)


def test_a_stopped_waiter_keeps_nobody_waiting(release):
    first = reserve(release)
    large = release.stream("--demo", "pick", "--wait", "-n", "2", "true", sim=IDLE)
    await_queue(large)
    large.process.send_signal(signal.SIGSTOP)
    eventually(lambda: living()[large.process.pid][0] == "T")
    release.run("--demo", "pick", "true", sim=IDLE)
    finish(first)


def test_a_gpu_under_anothers_lease_is_not_free(sanitized):
    def picked(*options, **more):
        return sanitized.run("--demo", "pick", *options, sim=IDLE, **more)

    first, second = (gpu["uuid"] + "\n" for gpu in sanitized.demo(IDLE))
    within = sanitized.run(*LOCK, "--gpu", 0, sanitized.program, "--demo", "pick", sim=IDLE)
    assert within.stdout == first

    holder = hold(sanitized, "--demo", "--gpu", 0, "--gpu-clock", 900, sim=IDLE)
    assert picked("--free", "1G").stdout == second
    reason = f"GPU 0: held at GPU clock 900 MHz by process {holder.process.pid} "
    assert reason in picked("-n", 2, status=3).stderr

    kill_both(holder.process)
    holder.process.stdin.close()
    warning = "a lease has died, and left GPU 0 at GPU clock 900 MHz"
    done = picked()
    assert (done.stdout, warning in done.stderr) == (second, True)
    assert "GPU 0: left at GPU clock 900 MHz" in picked("-n", 2, status=3).stderr
    assert warning in sanitized.run("--demo", "run", "true", sim=IDLE).stderr
    assert "gwatt: GPU 0: put back" in sanitized.run("--demo", "restore", sim=IDLE).stderr
    assert picked().stdout == first


def test_a_jetson_that_something_else_has_pinned_says_so(sanitized, tmp_path):
    root = jetson(tmp_path / "root")

    def pinned():
        return sanitized.lines("clocks", "--json", "--sysroot", root)[0]["gpus"][0]["pinned_clock"]

    assert pinned() is None
    holder = hold(sanitized, "--sysroot", root, "--gpu-clock", 408)
    assert pinned() is None
    finish(holder)
    write_tree(root, under(DEVFREQ, min_freq=918_000_000, max_freq=918_000_000))
    assert pinned() == 918
    assert "at 918 MHz, and not by gwatt" in sanitized.run("clocks", "--sysroot", root).stdout


def test_a_count_or_an_assignment_in_the_commands_place_gets_its_remedy(sanitized):
    def refusal(*words):
        return sanitized.run("--demo", *words, status=127).stderr

    assert "give -n 2" in refusal("pick", 2, "--", "true")
    assert "assignment before `gwatt`" in refusal("run", "--", "PYTHONPATH=/a/b", "true")
    assert "Check its spelling" in refusal("run", "--", "./lr=3/train")
