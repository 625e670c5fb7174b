"""A lease and the settings that somebody else has made."""

import os
import signal
import subprocess
import sys
import time

import pytest
from leases import finish, hold, kill_both, simulated
from support import PATIENCE, write_tree
from trees import CARD, HOST, HWMON, pci_card, under

BUSY, IDLE = "gpus=2,load=90", "gpus=2,load=0,claims=/dev/null"
XE = CARD + "tile0/gt0/freq0"


def administrator(gwatt, sim, call):
    """Makes a call of NVML on GPU 0."""
    code = (
        f"import pynvml as n; n.nvmlInit(); gpu = n.nvmlDeviceGetHandleByIndex(0); print(n.{call})"
    )
    # Without the delay, the setting shows in the readings by the time that gwatt has looked.
    environment = gwatt.environment(sim + ",delay=0", LD_LIBRARY_PATH=str(gwatt.simulator.parent))
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).strip()


def lock(gwatt, *options, command="lock", sim=BUSY, **more):
    return gwatt.run(command, "--demo", "--gpu", 0, *options, "true", sim=sim, **more)


@pytest.mark.parametrize("sim", [BUSY, BUSY + ",clock_setting=off", IDLE])
@pytest.mark.parametrize("command", ["lock", "tune"])
def test_an_administrators_lock_is_refused_and_stays(release, sim, command):
    administrator(release, sim, "nvmlDeviceSetGpuLockedClocks(gpu, 1005, 1005)")
    done = lock(release, "--gpu-clock", 900, command=command, sim=sim, status=3)
    assert "somebody else has locked" in done.stderr
    lock(release, "--power-limit", 400, sim=sim)
    assert administrator(release, sim, "nvmlDeviceGetClockInfo(gpu, 0)") == "1005"
    lock(release, "--gpu-clock", 900, "--override", sim=sim)


def test_a_power_limit_is_not_raised(release):
    administrator(release, BUSY, "nvmlDeviceSetPowerManagementLimit(gpu, 400000)")
    assert "above the 400 W in force" in lock(release, "--power-limit", 500, status=3).stderr
    lock(release, "--power-limit", 400)
    holder = hold(release, "--demo", "--gpu", 0, "--power-limit", 500, "--override", sim=BUSY)
    assert simulated(release, BUSY)[0][0] == 500
    assert (finish(holder), simulated(release, BUSY)[0][0]) == (0, 400)


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_limit_that_somebody_changes_meanwhile_stays(release, is_killed):
    holder = hold(release, "--demo", "--gpu", 0, "--power-limit", 500, sim=BUSY)
    administrator(release, BUSY, "nvmlDeviceSetPowerManagementLimit(gpu, 250000)")
    if is_killed:
        kill_both(holder.process)
        release.run("restore", "--demo", sim=BUSY)
    finish(holder)
    assert simulated(release, BUSY)[0][0] == 250


@pytest.mark.both_builds
def test_an_arc_b580s_limit_is_leased_and_others_changes_stay(gwatt, tmp_path):
    files = {
        **HOST,
        **pci_card("xe", "8086:E20B"),
        **under(XE, min_freq=1200, max_freq=2850, rpn_freq=400, rp0_freq=2850, act_freq=0),
        **under(HWMON, name="xe", power1_cap=190_000_000),
    }
    root = write_tree(tmp_path / "root", files)

    def settings():
        names = (HWMON + "power1_cap", XE + "/min_freq", XE + "/max_freq")
        return [int((root / name).read_text()) for name in names]

    options = ["--sysroot", root, "--power-limit", 120, "--gpu-clock", 1500]
    holder = hold(gwatt, *options)
    assert settings() == [120_000_000, 1500, 1500]
    assert (finish(holder), settings()) == (0, [190_000_000, 1200, 2850])
    holder = hold(gwatt, *options)
    write_tree(root, {**under(HWMON, power1_cap=100_000_000), **under(XE, max_freq=2000)})
    assert (finish(holder), settings()) == (0, [100_000_000, 1200, 2000])


def test_a_lost_gpu_does_not_keep_a_healthy_one_from_being_leased_and_restored(gwatt):
    sim = BUSY + ",lost=1"
    holder = hold(gwatt, "--demo", "--gpu", 0, "--gpu-clock", 900, sim=sim)
    assert simulated(gwatt, BUSY)[0] == (700, True)
    kill_both(holder.process)
    finish(holder)
    gwatt.run("restore", "--demo", sim=sim)
    assert simulated(gwatt, BUSY)[0] == (700, False)


@pytest.mark.parametrize("words", [["run"], ["lock", "--gpu", "0", "--power-limit", "300"]])
def test_a_signal_to_the_group_just_before_the_command_starts_is_not_lost(release, words):
    """It comes as soon as the witness is there, which is started just before the command."""
    for _ in range(15):
        process = subprocess.Popen(
            [release.program, "--demo", *words, "sleep", "1000"],
            env=release.environment(IDLE + ",costs=off"),
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            deadline = time.monotonic() + PATIENCE
            while not has_child_in_group(process.pid):
                assert time.monotonic() < deadline
            os.killpg(process.pid, signal.SIGTERM)
            assert process.wait(20) == 128 + signal.SIGTERM
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def has_child_in_group(pid):
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        try:
            return any(
                os.getpgid(int(child)) == pid and not is_gwatt(child)
                for child in children.read().split()
            )
        except OSError:
            return False


def is_gwatt(pid):
    return "gwatt" in os.path.basename(os.readlink(f"/proc/{pid}/exe"))
