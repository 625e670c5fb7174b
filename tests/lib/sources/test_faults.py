import os
import signal

import pytest
from silent_fuse import silent_fuse
from support import PATIENCE, eventually, has_ended, states, write_tree
from trees import CARD, RADEON, pci_card


@pytest.fixture
def fault(tmp_path):
    """The simulator's faults last while this file exists."""
    return tmp_path / "fault"


def watch(gwatt, sim, *arguments):
    stream = gwatt.stream("--demo", "stat", "0.05", *arguments, sim=f"gpus=3,{sim}")
    stream.until_states("ok", "ok", "ok")
    return stream


def threads_of(pid):
    return len(os.listdir(f"/proc/{pid}/task"))


@pytest.mark.both_builds
def test_a_lost_gpu_stays_listed_with_its_name_and_xid(gwatt, fault):
    stream = watch(gwatt, f"lost=1,while={fault}", "--fields", "gpu,state,name,temp,last_xid")
    fault.touch()
    stream.until_states("ok", "lost", "ok")
    _, lost, last = stream.tick(3)
    assert (lost["name"], lost["last_xid"], lost["missing"]) == (last["name"], 79, {"temp": "lost"})
    fault.unlink()
    stream.until_states("ok", "ok", "ok")


def test_a_gpu_lost_from_the_start_keeps_its_index(gwatt):
    assert [(gpu["gpu"], gpu["state"]) for gpu in gwatt.demo("gpus=2,lost=0")] == [
        (0, "lost"),
        (1, "ok"),
    ]


@pytest.mark.parametrize(
    ("status", "where", "state"),
    [
        (16, ",in=nvmlDeviceGetTemperatureV", "lost"),
        (8, ",in=nvmlDeviceGetHandleByIndex_v2", "lost"),
        (999, ",in=nvmlDeviceGetUtilizationRates", "ok"),
    ],
    ids=["needs a reset", "lacks a power cable", "one call fails"],
)
def test_other_ways_in_which_the_driver_gives_a_gpu_up(gwatt, status, where, state):
    assert states(gwatt.demo(f"gpus=2,lost=0,as={status}{where}")) == [state, "ok"]


def test_a_gpu_whose_calls_all_begin_to_fail_is_lost(gwatt, fault):
    stream = watch(gwatt, f"lost=1,as=999,while={fault}")
    fault.touch()
    stream.until_states("ok", "lost", "ok")


def test_a_log_of_a_gpu_that_needs_a_reset(gwatt):
    log = b"index, temperature.gpu, memory.used [MiB]\n0, [GPU requires reset], 0 MiB\n"
    assert states(gwatt.snapshot("--from", "-", stdin=log)["gpus"]) == ["lost"]


@pytest.mark.parametrize(
    ("sim", "expected"),
    [
        ("hang=1", "ok stalled ok"),
        ("hang=1,in=nvmlDeviceGetPcieThroughput", "ok stalled ok"),
        ("hang=all", "stalled stalled stalled"),
        ("hang=1,serial", "stalled stalled stalled"),
    ],
)
def test_a_hang_stalls_piles_nothing_up_and_passes(gwatt, fault, sim, expected):
    stream = watch(gwatt, f"{sim},while={fault}")
    (probe,) = stream.probes()
    threads = threads_of(probe)
    fault.touch()
    stream.until_states(*expected.split())
    for _ in range(20):
        tick = stream.tick(3)
        assert states(tick) == expected.split()
        assert (tick[1]["temp"], tick[1]["missing"]["temp"]) == (None, "stalled")
        assert tick[1]["name"] == "NVIDIA H100 80GB HBM3"
    assert (stream.probes(), threads_of(probe)) == ([probe], threads)
    fault.unlink()
    stream.until(3, lambda tick: all(line["temp"] and line["pci_tx"] for line in tick))


@pytest.mark.parametrize(
    "where", ["", ",in=nvmlDeviceGetFanSpeed", ",in=nvmlDeviceGetPcieThroughput"]
)
def test_a_one_off_command_outlasts_a_hang(gwatt, where):
    gpus = gwatt.demo(f"gpus=2,hang=0{where}")
    assert states(gpus) == ["stalled", "ok"]
    assert gpus[0]["name"] == gpus[1]["name"]
    assert gpus[1]["pci_rx"] is not None


def test_a_driver_that_hangs_as_it_starts(gwatt, tmp_path):
    card = "sys/bus/pci/devices/0000:1a:00.0/"
    write_tree(tmp_path, {card + "vendor": "0x10de\n", card + "class": "0x030200\n"})
    done = gwatt.run("--demo", "--sysroot", tmp_path, sim="hang=all,in=nvmlInit_v2")
    assert "0000:1a:00.0  stalled" in done.stdout
    assert "does not answer" in done.stderr


@pytest.mark.both_builds
def test_a_killed_probe_costs_no_tick(gwatt):
    stream = watch(gwatt, "costs=off")
    (probe,) = stream.probes()
    os.kill(probe, signal.SIGKILL)
    assert all(states(stream.tick(3)) == ["ok"] * 3 for _ in range(30))
    assert len(stream.probes()) == 1
    assert stream.probes() != [probe]


def test_a_crashing_driver_is_outlived(gwatt, fault):
    stream = watch(gwatt, f"crash=all,while={fault}")
    fault.touch()
    stream.until_states("stalled", "stalled", "stalled")
    fault.unlink()
    stream.until(3, lambda tick: all(list(line["missing"]) == ["fan_speed"] for line in tick))


@pytest.mark.both_builds
def test_a_call_that_always_crashes_costs_only_its_field(gwatt):
    (gpu,) = gwatt.demo("geforce,crash=0,in=nvmlDeviceGetFanSpeed")
    assert (gpu["state"], gpu["missing"]["fan_speed"]) == ("ok", "error")
    assert gpu["power"] > 0
    assert len(gpu["processes"]) == 2


@pytest.mark.parametrize(
    ("where", "state", "reason"),
    [
        ("", "stalled", "stalled"),
        (",in=nvmlDeviceGetTemperatureV", "ok", "error"),
        (",in=nvmlDeviceGetHandleByIndex_v2", "stalled", "stalled"),
    ],
)
def test_a_gpu_that_always_crashes_leaves_the_others_whole(gwatt, where, state, reason):
    healthy, broken = gwatt.demo(f"gpus=2,crash=1{where}")
    assert set(healthy["missing"].values()) == {"unsupported"}
    assert (broken["state"], broken["missing"]["temp"]) == (state, reason)


def test_an_incomplete_process_list_says_so(gwatt):
    sim = "geforce,denied=0,in=nvmlDeviceGetGraphicsRunningProcesses_v3"
    (gpu,) = gwatt.demo(sim)
    assert (len(gpu["processes"]), gpu["process_list"]) == (1, "partial")
    table = gwatt.run("--demo", sim=sim).stdout
    assert "no permission for some processes" in table
    assert "412 MiB  (unattributed)" in table


@pytest.mark.full
def test_a_silent_probe_is_replaced_when_one_gpu_is_watched(release):
    stream = release.stream("--demo", "stat", "0.1", "--gpu", "1")
    stream.line()
    os.kill(*stream.probes(), signal.SIGSTOP)
    stream.until_states("stalled")
    stream.until_states("ok")


def test_a_crash_at_the_start_is_explained(gwatt):
    assert "crashes" in gwatt.run("--demo", sim="crash=all,in=nvmlInit_v2").stderr


@pytest.mark.parametrize("where", ["", ",in=nvmlDeviceGetHandleByIndex_v2"])
def test_a_refused_gpu_gives_the_reason(gwatt, where):
    refused, other = gwatt.demo(f"gpus=2,denied=0{where}")
    assert {refused["missing"][name] for name in ("temp", "power", "processes")} == {
        "no_permission"
    }
    assert other["temp"] > 0


def test_the_probe_holds_none_of_the_callers_files_and_dies_with_it(gwatt, fault):
    with open(gwatt.scratch / "inherited", "w") as inherited:
        sim = f"gpus=1,hang=0,while={fault}"
        stream = gwatt.stream("--demo", "stat", "0.05", sim=sim, pass_fds=[inherited.fileno()])
    stream.line()
    (probe,) = stream.probes()
    held = [os.readlink(entry.path) for entry in os.scandir(f"/proc/{probe}/fd")]
    assert not [name for name in held if "inherited" in name or "pipe" in name]
    fault.touch()
    stream.until_states("stalled")
    stream.process.kill()
    eventually(lambda: has_ended(probe))


def test_an_uninterruptible_call_does_not_keep_gwatt_or_its_output(gwatt, fault, tmp_path):
    with silent_fuse(tmp_path / "mount") as stuck:
        sim = f"hang=all,block={tmp_path}/mount/file"
        assert gwatt.run("--demo", sim=sim).stdout.count("stalled") == 8
        assert stuck.is_set()
        stream = watch(gwatt, f"{sim},while={fault}")
        fault.touch()
        stream.until_states("stalled", "stalled", "stalled")
        stream.process.send_signal(signal.SIGINT)
        stream.rest()
        assert stream.process.wait(PATIENCE) == 0


@pytest.mark.full
def test_no_second_probe_joins_one_that_cannot_die(release, fault, tmp_path):
    with silent_fuse(tmp_path / "mount"):
        stream = watch(release, f"hang=all,block={tmp_path}/mount/file,while={fault}")
        first = stream.probes()
        fault.touch()
        stream.tick(3 * 300)
        assert stream.probes() == first
        fault.unlink()
    stream.until_states("ok", "ok", "ok")


def test_a_blocked_sensor_file_stalls_only_its_own_gpu(release, tmp_path):
    second = {name.replace("card1", "card2"): text for name, text in RADEON.items()}
    second |= pci_card("amdgpu", "1002:FFF0", "0000:04:00.0", CARD.replace("card1", "card2"))
    root = write_tree(tmp_path / "root", RADEON | second)
    blocked = root / CARD / "gpu_busy_percent"
    blocked.unlink()
    blocked.symlink_to(tmp_path / "mount/file")
    source, sim = ["--sysroot", root, "--demo"], "gpus=1,load=50"
    with silent_fuse(tmp_path / "mount") as stuck:
        assert states(release.snapshot(*source, sim=sim)["gpus"]) == ["ok", "stalled", "ok"]
        assert stuck.is_set()
        (summary,) = release.lines("run", *source, "--summary", "-", "sleep", "1", sim=sim)
        assert summary["mean_power"] == pytest.approx(72 + 680 * 0.7 * 0.5, rel=0.05)
        stream = release.stream("stat", *source, "0.05", sim=sim)
        stream.until_states("ok", "stalled", "ok")
        blocked.unlink()
    stream.until_states("ok", "ok", "ok")
