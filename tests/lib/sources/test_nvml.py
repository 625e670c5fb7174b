"""The traps of real drivers, as the simulator sets them."""

import json

import pytest
from support import states, write_tree


def pids_and_memory(gpus):
    return [[(one["pid"], one["mem_used"]) for one in gpu["processes"]] for gpu in gpus]


def card(address, status):
    files = {"vendor": "0x10de\n", "class": "0x030200\n", "power/runtime_status": status + "\n"}
    return {f"sys/bus/pci/devices/{address}/{name}": content for name, content in files.items()}


def test_used_memory_leaves_out_the_reserve(gwatt):
    for gpu in gwatt.demo("at=5"):
        assert gpu["mem_used"] == sum(process["mem_used"] for process in gpu["processes"])
        assert gpu["mem_used"] + gpu["mem_reserved"] + gpu["mem_free"] == gpu["mem_total"] == 81559


@pytest.mark.both_builds
def test_early_535_entries_are_read_whole(gwatt):
    found = pids_and_memory(gwatt.demo("early535,gpus=1,pids=11:22:33"))
    assert found == [[(11, 2048), (22, 2048), (33, 2048)]]


def test_a_driver_without_the_newer_symbols(sanitized):
    old = sanitized.build / "lib/gwatt/old/libnvidia-ml.so.1"
    gpus = sanitized.snapshot("--nvml", old, sim="gpus=1,at=5,pids=11:22")["gpus"]
    (new,) = sanitized.demo("gpus=1,at=5,pids=11:22")
    assert pids_and_memory(gpus) == [[(11, 2048), (22, 2048)]]
    assert gpus[0]["mem_used"] == new["mem_used"] + new["mem_reserved"]
    assert (gpus[0]["temp"], gpus[0]["throttle"]) == (new["temp"], new["throttle"])
    assert gpus[0]["power"] > 500
    absent = ("mem_reserved", "mem_temp", "sm_activity", "mig", "last_xid")
    assert {gpus[0]["missing"][name] for name in absent} == {"unsupported"}


@pytest.mark.parametrize(
    ("driver", "expected"),
    [("570.124.04", None), ("575.51.03", 0), ("580.76.05", 0), ("580.82.07", 0), ("590.48.01", 0)],
)
def test_throttle_times_follow_their_moved_ids(gwatt, driver, expected):
    (gpu,) = gwatt.demo(f"gpus=1,driver={driver}")
    assert [gpu["hw_thermal_time"], gpu["power_brake_time"]] == [expected] * 2
    # Older drivers have this one as field 75.
    assert gpu["sw_thermal_time"] == 0


@pytest.mark.both_builds
def test_a_growing_list_is_read_whole(gwatt):
    (gpu,) = gwatt.demo("gpus=1,processes=1500,growing")
    assert len({process["pid"] for process in gpu["processes"]}) == 1500


@pytest.mark.both_builds
def test_the_largest_machine(gwatt):
    gpus = gwatt.demo("gpus=64,processes=4000")
    assert states(gpus) == ["ok"] * 64
    assert sum(len(gpu["processes"]) for gpu in gpus) == 4000


def test_lists_merge_without_counting_memory_twice(gwatt):
    (gpu,) = gwatt.demo("geforce,at=5")
    found = [(one["type"], one["gpu_util"]) for one in gpu["processes"]]
    assert found == [("graphics", 0), ("compute+graphics", gpu["gpu_util"])]
    assert sum(one["mem_used"] for one in gpu["processes"]) == gpu["mem_used"]


@pytest.mark.parametrize("sim", ["mig", "mig,unprivileged"])
@pytest.mark.both_builds
def test_mig_instances_with_their_memory_and_processes(gwatt, sim):
    split, whole = gwatt.demo(sim)
    assert [
        (one["mig"], one["name"], one["mem_total"], one["sm_count"]) for one in split["mig"]
    ] == [
        (0, "3g.40gb", 40448, 60),
        (1, "2g.20gb", 20096, 32),
        (3, "1g.10gb", 9984, 16),
        (4, "1g.10gb", 9984, 16),
    ]
    held = {one["gpu_instance"]: one["mem_used"] for one in split["processes"]}
    assert held == {one["gpu_instance"]: one["mem_used"] for one in split["mig"][:3]}
    assert [one["sm_activity"] > 0 for one in split["mig"]] == [True, True, False, False]
    assert (
        split["missing"]["gpu_util"]
        == split["processes"][0]["missing"]["gpu_util"]
        == "unsupported"
    )
    assert split["missing"].get("mem_used") == ("no_permission" if "unprivileged" in sim else None)
    assert (whole["mig"], [one["type"] for one in whole["processes"]]) == ([], ["mps", "mps"])


@pytest.mark.parametrize("sim", ["gb10", "gb10,unified_answers"])
def test_unified_memory_is_the_hosts(gwatt, tmp_path, sim):
    write_tree(tmp_path, {"proc/meminfo": "MemTotal: 8388608 kB\nMemAvailable: 6291456 kB\n"})
    (gpu,) = gwatt.demo(sim, "--sysroot", tmp_path)
    assert [gpu[f"mem_{key}"] for key in ("used", "free", "total", "scope")] == [
        2048,
        6144,
        8192,
        "shared",
    ]
    meaningless = ("mem_util", "mem_temp", "pcie_gen", "pcie_width", "power_limit")
    assert {gpu["missing"][name] for name in meaningless} == {"unsupported"}
    assert gpu["pci_address"].startswith("000f:")


@pytest.mark.parametrize(
    ("option", "scope", "cpu_watts", "method"),
    [("", "gpu", 0, "power"), (",module_only", "shared", 110, "counter")],
)
def test_a_grace_hoppers_energy_has_the_scope_of_its_power(
    release, tmp_path, option, scope, cpu_watts, method
):
    """Its counter is the whole module's. Idle, its GPU draws 72 W and the rest 110 W."""
    sim = f"gh200,load=0{option}"
    (gpu,) = release.demo(sim)
    assert (gpu["power"], gpu["power_scope"], gpu["module_power"]) == (72 + cpu_watts, scope, 182)
    release.run("--demo", "run", "--summary", tmp_path / "run.json", "--", "sleep", 0.5, sim=sim)
    (run,) = json.loads((tmp_path / "run.json").read_text())["gpus"]
    assert (run["power_scope"], run["energy_method"]) == (scope, method)
    assert run["mean_power"] == pytest.approx(72 + cpu_watts, rel=0.15)


def test_work_that_is_charged_to_another_pid_is_not_called_idleness(gwatt):
    def shares(sim, gpu=0):
        return [one["gpu_util"] for one in gwatt.demo(sim)[gpu]["processes"]]

    assert shares("gpus=1,load=80,pids=11:22,charged=22") == [0, 40]
    assert shares("gpus=1,load=80,pids=11:22,charged=33") == [None, None]
    assert shares("gpus=1,load=0,pids=11:22,charged=33") == [0, 0]
    server = gwatt.demo("mig")[1]["processes"][0]["pid"]
    assert shares(f"mig,load=80,charged={server}", gpu=1) == [40, None]


def test_wsl_gives_no_absurd_memory_and_valid_json(gwatt):
    (gpu,) = gwatt.demo("wsl")
    assert gpu["name"] == "NVIDIA GeForce RTX 4090\ufffd\ufffd"
    assert [process["missing"]["mem_used"] for process in gpu["processes"]] == ["unsupported"] * 2


def test_rates_need_hopper_and_links(gwatt):
    hopper, ampere = gwatt.demo("mig")[1], gwatt.demo("early535")[0]
    assert hopper["sm_activity"] > hopper["tensor_activity"] > hopper["mem_bandwidth_util"] > 0
    assert hopper["nvlink_tx"] > hopper["nvlink_rx"] > 0
    assert ampere["missing"]["sm_activity"] == "unsupported"


def test_an_xid_is_reported_once(gwatt):
    snapshot = gwatt.snapshot("--demo", sim="gpus=2,xid=31")
    assert [(event["gpu"], event["xid"]) for event in snapshot["events"]] == [(0, 31)]
    assert [(gpu["xid_count"], gpu["last_xid"]) for gpu in snapshot["gpus"]] == [(1, 31), (0, 0)]


def test_a_sleeping_gpu_is_not_woken(gwatt, tmp_path):
    write_tree(tmp_path, card("0000:1a:00.0", "suspended"))
    log = tmp_path / "calls"
    arguments = ("--sysroot", tmp_path, "--nvml", gwatt.simulator, "stat", "0.05")
    stream = gwatt.stream(*arguments, sim=f"geforce,calls={log}")
    line = stream.line()
    assert (line["state"], line["missing"]["temp"], log.exists()) == ("asleep", "asleep", False)
    write_tree(tmp_path, card("0000:1a:00.0", "active"))
    stream.until(1, lambda tick: tick[0]["temp"] is not None)


def test_a_sleeping_gpu_beside_a_waking_one_is_left_alone(gwatt, tmp_path):
    write_tree(tmp_path, {**card("0000:1a:00.0", "active"), **card("0000:1d:00.0", "suspended")})
    gpus = gwatt.demo(f"geforce,gpus=2,calls={tmp_path}/calls", "--sysroot", tmp_path)
    assert states(gpus) == ["ok", "asleep"]
    assert " 1\n" not in (tmp_path / "calls").read_text()


@pytest.mark.full
def test_an_idle_laptop_gpu_is_let_go(release, tmp_path):
    power = "sys/bus/pci/devices/0000:2f:00.0/power/"
    files = {power + "control": "auto\n", power + "runtime_suspended_time": "5000\n"}
    write_tree(tmp_path, {**card("0000:2f:00.0", "active"), **files})
    stream = release.stream("--demo", "--sysroot", tmp_path, "stat", "0.2", "--gpu", "7")
    assert stream.line()["gpu_util"] == 0
    stream.until(1, lambda tick: tick[0]["missing"].get("gpu_util") == "asleep")
    stream.tick(2)
    assert stream.probes() == []


def test_power_far_above_the_limit_is_an_error_that_a_run_tells_of(gwatt):
    sim = "gpus=2,defect=power_spike"
    lines = gwatt.lines("--demo", "stat", "1", "1", "--fields", "power", sim=sim)
    assert [line["missing"] for line in lines] == [{"power": "error"}, {}]
    said = gwatt.run("--demo", "run", "--gpu", "0", "--", "sleep", "0.3", sim=sim).stderr
    assert "of GPU 0 that failed or cannot be true" in " ".join(said.split())
