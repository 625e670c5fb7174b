import pytest
from support import picked, write_tree
from trees import JETSONS, ORIN_ENGINES, engine, hwmon_rails, process_files

NVMAP = "sys/kernel/debug/nvmap/iovmm/clients"
CLIENTS = """CLIENT                        PROCESS      PID        SIZE
user                      my trainer       500     204800K
user                      my trainer       500     102400K
kernel                        kernel         0       4096K
total                                              311296K
"""
KEYS = (
    "compute_capability",
    "gpu_util",
    "gpu_clock",
    "gpu_clock_cap",
    "gpu_clock_max",
    "mem_clock",
    "temp",
    "fan_speed",
    "power",
    "power_scope",
)
EXPECTED = {
    "nano": ("5.3", 42.7, 153.6, 844.8, 921.6, 1600, 39.5, 20, 1.5, "gpu"),
    "xavier": ("7.2", 42.7, 216.75, 1338.75, 1377, None, 32, None, 1.155, "gpu"),
    "orin-nano": ("8.7", 42.7, 408, 918, 1020, 2133, 47.625, 40, 1.68, "shared"),
    "agx-orin": ("8.7", 42.7, 408, 1224, 1300.5, 3199, 69.125, 40, 4.8, "shared"),
    "thor": ("11.0", None, 630, 1386, 1575, None, 36.875, None, 2.8, "gpu"),
}
TOTALS = {"nano": 4.2, "xavier": 4.268, "orin-nano": 6, "agx-orin": 10.1, "thor": 28.576}


def look(gwatt, files, *arguments, **options):
    return gwatt.snapshot("--sysroot", write_tree(gwatt.scratch, files), *arguments, **options)


@pytest.mark.parametrize("board", JETSONS)
def test_each_board(gwatt, board):
    snapshot = look(gwatt, JETSONS[board])
    (gpu,) = snapshot["gpus"]
    assert tuple(gpu[key] for key in KEYS) == EXPECTED[board]
    assert (gpu["mem_used"], gpu["mem_total"], gpu["mem_scope"]) == (2048, 8192, "shared")
    assert (snapshot["host"]["board_power"], snapshot["host"]["power_mode"]) == (
        TOTALS[board],
        "25W",
    )
    fields = ("--fields", "power,board_power")
    (line,) = gwatt.lines("--sysroot", gwatt.scratch, "stat", "1", "1", *fields)
    assert (line["power"], line["board_power"]) == (gpu["power"], TOTALS[board])
    assert max(map(len, gwatt.run("--sysroot", gwatt.scratch).stdout.splitlines())) <= 80


@pytest.mark.both_builds
def test_the_board_its_rails_and_its_zones(gwatt):
    host = look(gwatt, JETSONS["agx-orin"])["host"]
    assert (host["board"], host["l4t_release"]) == ("Jetson AGX Orin", "35.4.1")
    assert [(rail["name"], rail["power"]) for rail in host["rails"]] == [
        ("VDD_GPU_SOC", 4.8),
        ("VDD_CPU_CV", 1.6),
        ("VIN_SYS_5V0", 3.7),
        ("VDDQ_VDD2_1V8AO", 0.7),
    ]
    assert [(one["name"], one["temp"], one["missing"]) for one in host["sensors"]] == [
        ("gpu", 69.125, {}),
        ("cv0", None, {"temp": "asleep"}),
    ]


def test_a_container_without_device_tree_or_release(gwatt):
    files = {
        name: content for name, content in JETSONS["orin-nano"].items() if name.startswith("sys/")
    }
    (gpu,) = look(gwatt, files)["gpus"]
    assert (gpu["name"], gpu["gpu_util"], gpu["power"]) == ("NVIDIA Jetson", 42.7, 1.68)


def test_unknown_rails_give_no_total_and_claim_no_gpu_scope(gwatt):
    rails = hwmon_rails(
        "1-0040", ("VDD_GPU_NEW", 5000, 200), ("VDD_A", 5000, 1), ("VDD_B", 5000, 1)
    )
    snapshot = look(gwatt, {**JETSONS["orin-nano"], **rails})
    assert picked(snapshot["gpus"][0], ["power", "power_scope"]) == {
        "power": 1,
        "power_scope": "shared",
    }
    assert snapshot["host"]["board_power"] is None


def test_another_makers_gpu_node_is_no_jetson(gwatt):
    entry = "sys/class/devfreq/fb000000.gpu/"
    assert (
        look(gwatt, {entry + "cur_freq": "1\n", entry + "device/of_node/name": "gpu\0"})["gpus"]
        == []
    )


def test_orin_appears_once_beside_its_useless_nvml(gwatt):
    (gpu,) = look(gwatt, JETSONS["orin-nano"], "--nvml", gwatt.simulator, sim="orin")["gpus"]
    assert tuple(gpu[key] for key in KEYS) == EXPECTED["orin-nano"]
    assert gpu["driver"] == "540.4.0"


def test_thor_takes_utilisation_and_processes_from_nvml(gwatt):
    (alone,) = gwatt.demo("thor,at=5")
    (gpu,) = look(gwatt, JETSONS["thor"], "--nvml", gwatt.simulator, sim="thor,at=5")["gpus"]
    assert (gpu["gpu_util"], gpu["uuid"]) == (alone["gpu_util"], alone["uuid"])
    assert gpu["processes"] == alone["processes"] != []
    assert (gpu["gpu_clock"], gpu["power"], gpu["mem_total"]) == (630, 2.8, 8192)


def test_thor_keeps_its_own_readings_while_nvml_hangs(gwatt):
    (gpu,) = look(gwatt, JETSONS["thor"], "--nvml", gwatt.simulator, sim="thor,hang=0")["gpus"]
    assert (gpu["state"], gpu["power"], gpu["missing"]["gpu_util"]) == ("stalled", 2.8, "stalled")


def test_a_lost_card_beside_an_orin_is_another_gpu(gwatt):
    gpus = look(gwatt, JETSONS["agx-orin"], "--nvml", gwatt.simulator, sim="geforce,lost=0")["gpus"]
    assert [gpu["state"] for gpu in gpus] == ["ok", "lost"]


def test_the_board_does_not_stand_in_for_a_rail_whose_label_is_garbled(gwatt):
    label = "sys/bus/i2c/drivers/ina3221/1-0040/hwmon/hwmon0/in2_label"
    snapshot = look(gwatt, {**JETSONS["orin-nano"], label: "\n"})
    assert (snapshot["gpus"][0]["missing"]["power"], snapshot["host"]["board_power"]) == (
        "error",
        6,
    )


@pytest.mark.both_builds
def test_nvmap_gives_memory_by_process(gwatt):
    (gpu,) = look(gwatt, {**JETSONS["nano"], NVMAP: CLIENTS, **process_files(500)})["gpus"]
    assert [(one["pid"], one["mem_used"], one["command"]) for one in gpu["processes"]] == [
        (500, 300, "python train.py")
    ]


def test_in_a_container_nvmaps_pids_are_not_looked_up(gwatt, tmp_path):
    (tmp_path / "proc/self/ns").mkdir(parents=True)
    (tmp_path / "proc/self/ns/pid").symlink_to("pid:[4026532999]")
    (gpu,) = look(gwatt, {**JETSONS["nano"], NVMAP: CLIENTS, **process_files(500)})["gpus"]
    assert [(one["user"], one["command"]) for one in gpu["processes"]] == [(None, "my trainer")]


def test_heat_and_over_current_show_as_throttling(gwatt, tmp_path):
    write_tree(tmp_path, JETSONS["orin-nano"])
    stream = gwatt.stream(
        "--sysroot", tmp_path, "stat", "0.02", "--fields", "throttle,overcurrent_events"
    )
    assert picked(stream.line(), ["throttle", "overcurrent_events"]) == {
        "throttle": [],
        "overcurrent_events": 3,
    }
    write_tree(tmp_path, {"sys/class/hwmon/hwmon3/oc3_event_cnt": "9\n"})
    stream.until(1, lambda tick: tick[0]["throttle"] == ["hw_slowdown"])
    write_tree(tmp_path, {"sys/class/thermal/cooling_device2/cur_state": "2\n"})
    stream.until(1, lambda tick: tick[0]["throttle"] == ["sw_thermal"])


def test_a_gpu_that_appears_late_in_boot(gwatt, tmp_path):
    files = JETSONS["nano"]
    write_tree(tmp_path, {name: files[name] for name in files if "devfreq" not in name})
    stream = gwatt.stream("--sysroot", tmp_path, "stat", "0.1")
    assert stream.line()["gpu"] is None
    write_tree(tmp_path, files)
    stream.until(1, lambda tick: tick[0]["gpu_util"] == 42.7)


def engines_of(snapshot):
    return {
        one["name"]: tuple(one["missing"].get(field, one[field]) for field in ("state", "clock"))
        for one in snapshot["host"]["engines"]
    }


@pytest.mark.both_builds
def test_the_engines_come_from_their_devices_or_else_their_clocks(gwatt):
    assert engines_of(look(gwatt, {**JETSONS["agx-orin"], **ORIN_ENGINES})) == {
        "ape": ("on", 200),
        "dla0": ("on", 1600),
        "dla1": ("off", "asleep"),
        "nvjpg": ("off", "asleep"),
        "nvjpg1": ("on", 499.2),
        "se": ("off", "asleep"),
        "vic": ("on", 435),
    }


def test_an_engine_whose_state_is_unknown_is_not_called_off(gwatt):
    files = {**engine("15880000.nvdla0", "error"), **engine("15340000.vic", "unsupported")}
    assert engines_of(look(gwatt, {**JETSONS["agx-orin"], **files})) == {
        "dla0": ("error", "unsupported"),
        "vic": ("unsupported", 435),
    }


def test_another_makers_board_has_no_engines(gwatt):
    assert look(gwatt, ORIN_ENGINES)["host"]["engines"] == []
