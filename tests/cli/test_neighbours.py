"""`lock`, `tune`, `pick` and the table, on a machine that others use too."""

import re

from leases import DEVFREQ, finish, hold, jetson, kill_both
from support import write_tree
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


def test_another_users_job_is_named_before_the_command_starts(release):
    for words in (LOCK, TUNE):
        said = release.run(*words, "--gpu", 5, "sh", "-c", "echo begun >&2", sim=CLUSTER).stderr
        assert re.search(
            r"warning: GPU 5: used by student \(PID 4400005: python.*\n(?s:.*)begun", said
        )
    release.run(*LOCK, "--gpu", 5, "sh", "-c", "exit 9", sim=CLUSTER, status=9)
    assert warnings_of(release.run(*LOCK, "--gpu", 7, "true", sim=CLUSTER)) == []


def test_ones_own_job_is_no_cause_for_a_warning_and_an_unknown_one_is(sanitized, sleeper):
    words = ["lock", "--nvml", sanitized.simulator, "--gpu-clock", 900, "true"]
    done = sanitized.run(*words, sim=f"gpus=1,costs=off,pids={sleeper().pid}:5000000")
    assert warnings_of(done) == [
        "gwatt: warning: GPU 0: used by PID 5000000. Your settings can slow that work"
    ]


def test_a_reservation_is_in_the_table_and_is_warned_of(sanitized):
    holder = reserve(sanitized, "-n", "2")
    whose = rf"reserved by \S+ \(PID {holder.process.pid}\)"
    assert re.search(f"\nGPU 0, 1: {whose}\n", sanitized.run("--demo", sim=IDLE).stdout)
    (warning,) = warnings_of(sanitized.run(*LOCK, "--gpu", 1, "true", sim=IDLE))
    assert re.search(f"GPU 1: {whose}", warning)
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


def test_a_gpu_that_the_command_cannot_see_is_warned_of_and_the_variable_stays(release):
    def said(words, visible):
        command = ["--gpu", 1, "printenv", "CUDA_VISIBLE_DEVICES"]
        return release.run(*words, *command, sim=IDLE, CUDA_VISIBLE_DEVICES=visible)

    done = said(LOCK, "0")
    assert (done.stdout, "CUDA_VISIBLE_DEVICES=0 hides GPU 1" in done.stderr) == ("0\n", True)
    assert "hides GPU 1" in said(TUNE, "").stderr
    assert warnings_of(said(LOCK, "0,1")) == []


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
