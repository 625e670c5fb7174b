import shutil
import struct
import time

import pytest
from support import picked, states, write_tree
from trees import CARD, HOST, HWMON, RADEON, gpu_metrics, pci_card, under

XE = CARD + "tile0/gt0/"
ARC = {
    **pci_card("xe", "8086:FFF0"),
    **under(XE + "freq0", act_freq=2400, min_freq=400, max_freq=2800, rp0_freq=2850),
    **under(XE + "freq0/throttle", status=1, reason_pl1=1, reason_thermal=0),
    **under(XE + "gtidle", idle_residency_ms=1000),
    **under(HWMON, name="xe", energy1_input=5_000_000, energy2_input=1, power1_cap=190_000_000),
}


def gpus(gwatt, files, *arguments, **options):
    return gwatt.snapshot("--sysroot", write_tree(gwatt.scratch, files), *arguments, **options)[
        "gpus"
    ]


def watch(gwatt, files, fields):
    root = write_tree(gwatt.scratch, files)
    return gwatt.stream("--sysroot", root, "stat", "0.05", "--fields", fields)


@pytest.mark.both_builds
def test_a_radeon(gwatt):
    expected = {
        "name": "AMD GPU 1002:fff0",
        "gpu_util": 87,
        "mem_util": 40,
        "mem_used": 6144,
        "mem_free": 10240,
        "temp": 61,
        "power": 212,
        "power_scope": "gpu",
        "gpu_clock": 2400,
        "fan_speed": 40,
        "processes": [],
    }
    (gpu,) = gpus(gwatt, RADEON)
    assert picked(gpu, expected) == expected


def test_names_come_from_the_systems_lists(gwatt):
    pci = "1001  Other\n\tfff0  Wrong\n1002  AMD\n# note\n\tfff0  Navi 99 [Radeon RX 1/2]\n"
    (gpu,) = gpus(gwatt, {**RADEON, "usr/share/hwdata/pci.ids": pci})
    assert gpu["name"] == "AMD Radeon RX 1/2"
    exact = {
        CARD + "revision": "0xc8\n",
        "usr/share/libdrm/amdgpu.ids": "FFF0,\tC7,\tRX 1\nFFF0,\tC8,\tAMD RX 2\n",
    }
    assert gpus(gwatt, exact)[0]["name"] == "AMD RX 2"


@pytest.mark.parametrize(
    "content", [b"", b"\n", b"\0" * 4096, b"8x7\n", b"655\n", b"-1\n", b"\xff\xfe", b"9" * 5000]
)
def test_a_bad_attribute_costs_one_field_and_is_tried_again(gwatt, content):
    stream = watch(gwatt, {**RADEON, CARD + "gpu_busy_percent": content}, "gpu_util,temp")
    assert stream.line() == {"gpu_util": None, "temp": 61, "missing": {"gpu_util": "error"}}
    write_tree(gwatt.scratch, {CARD + "gpu_busy_percent": b"5\n".ljust(4096, b"\0")})
    stream.until(1, lambda tick: tick[0]["gpu_util"] == 5)


def test_a_monitor_that_comes_late_is_found(gwatt):
    stream = watch(gwatt, {name: RADEON[name] for name in RADEON if "hwmon" not in name}, "temp")
    assert stream.line()["missing"] == {"temp": "unsupported"}
    write_tree(gwatt.scratch, RADEON)
    stream.until(1, lambda tick: tick[0]["temp"] == 61)


@pytest.mark.parametrize(
    "table",
    [
        b"",
        b"\x78\0\1\3" + bytes(20),
        gpu_metrics((1, 99), 400, {4: ("H", 99)}),
        b"\x10\0\1\3" + bytes(200),
    ],
)
@pytest.mark.both_builds
def test_a_short_or_unknown_table_falls_back_to_hwmon(gwatt, table):
    (gpu,) = gpus(gwatt, {**RADEON, CARD + "gpu_metrics": table})
    assert (gpu["temp"], gpu["power"], gpu["energy"], gpu["hotspot_temp"]) == (61, 212, None, None)


@pytest.mark.parametrize(
    ("revision", "size", "offsets"),
    [
        ((1, 0), 80, (18, 28, 34, 36, 54)),
        ((1, 2), 104, (6, 16, 22, 24, 54)),
        ((1, 4), 288, (4, 12, 10, 24, 240)),
        ((1, 5), 360, (4, 12, 10, 88, 312)),
        ((1, 6), 1664, (4, 12, 10, 16, 264)),
        ((1, 8), 3872, (4, 12, 10, 24, 296)),
    ],
)
def test_each_revision_of_the_table(gwatt, revision, size, offsets):
    values = [
        ("H", 70),
        ("H", 93),
        ("H", 450),
        ("I" if revision == (1, 0) else "Q", 655360),
        ("H", 2100),
    ]
    table = gpu_metrics(revision, size, dict(zip(offsets, values)))
    (gpu,) = gpus(gwatt, {**pci_card("amdgpu", "1002:74A1"), CARD + "gpu_metrics": table})
    assert [
        gpu[key] for key in ("temp", "gpu_util", "power", "energy", "gpu_clock", "mem_util")
    ] == [70, 93, 450, 10, 2100, None]


def self_describing(*records):
    """Each record is an id, a type's number, its struct format, and its values."""
    body = b"".join(
        struct.pack(f"<Q{len(values)}{layout}", len(values) | number << 10 | kind << 20, *values)
        for number, kind, layout, *values in records
    )
    return {CARD + "gpu_metrics": struct.pack("<HBBi", 8 + len(body), 1, 9, len(records)) + body}


def test_the_self_describing_revision(gwatt):
    table = self_describing(
        (0, 2, "H", 70),
        (99, 0, "B", 1, 2, 3),
        (7, 6, "Q", 655360),
        (16, 2, "H", 16),
        (17, 2, "H", 320),
        (33, 2, "H", 2100, 5),
    )
    (gpu,) = gpus(gwatt, {**pci_card("amdgpu", "1002:75A0"), **table})
    assert (gpu["temp"], gpu["energy"], gpu["gpu_clock"]) == (70, 10, 2100)
    assert (gpu["pcie_width"], gpu["pcie_gen"]) == (16, 5)


def test_the_self_describing_revisions_residencies(gwatt):
    def residencies(power):
        return self_describing((10, 4, "I", 0), (11, 4, "I", power), (14, 4, "I", 9))

    write_tree(gwatt.scratch, {**pci_card("amdgpu", "1002:75A0"), **residencies(5)})
    stream = gwatt.stream("--sysroot", gwatt.scratch, "stat", "0.02", "--fields", "throttle")
    assert stream.line()["throttle"] == []
    write_tree(gwatt.scratch, residencies(6))
    stream.until(1, lambda tick: tick[0]["throttle"] == ["power_cap"])


def test_a_boosting_rdna_3_keeps_its_top_level(gwatt):
    levels = {CARD + "pp_dpm_sclk": "0: 500Mhz\n1: 2780Mhz *\n2: 2219Mhz\n"}
    assert gpus(gwatt, {**RADEON, **levels})[0]["gpu_clock_max"] == 2219


@pytest.mark.parametrize(
    ("bits", "hotspot", "expected"),
    [
        (1 | 1 << 17, 60, ["power_cap", "current_limit"]),
        (1 << 36, 105, ["sw_thermal"]),
        (1 << 36, 46, []),
        (1 << 46, 60, ["hw_thermal"]),
    ],
)
def test_throttle_bits(gwatt, bits, hotspot, expected):
    table = gpu_metrics((1, 3), 120, {6: ("H", hotspot), 112: ("Q", bits)})
    assert gpus(gwatt, {**RADEON, CARD + "gpu_metrics": table})[0]["throttle"] == expected


def test_a_narrow_energy_counter_wraps_and_a_stuck_one_is_dropped(gwatt):
    def counter(counts):
        return {CARD + "gpu_metrics": gpu_metrics((1, 3), 120, {24: ("Q", counts)})}

    stream = watch(gwatt, {**pci_card("amdgpu", "1002:73BF"), **counter(2**32 - 65536)}, "energy")
    assert stream.line()["energy"] == 65535
    write_tree(gwatt.scratch, counter(2 * 65536))
    stream.until(1, lambda tick: tick[0]["energy"] == 65538)
    write_tree(
        gwatt.scratch,
        {CARD + "gpu_metrics": gpu_metrics((1, 3), 120, {22: ("H", 200), 24: ("Q", 2 * 65536)})},
    )
    stream.until(1, lambda tick: tick[0]["missing"] == {"energy": "error"})


@pytest.mark.parametrize(("watts", "expected"), [(520, (520, "board")), (0, (None, None))])
def test_an_mi250s_first_die_tells_the_power_of_both(gwatt, watts, expected):
    files = {**pci_card("amdgpu", "1002:740C"), **under(HWMON, power1_average=watts * 10**6)}
    (gpu,) = gpus(gwatt, files)
    assert (gpu["power"], gpu["power_scope"]) == expected


def test_a_partitioned_mi300_counts_once(gwatt):
    files = {
        **pci_card("amdgpu", "1002:74A1"),
        **under(CARD, current_compute_partition="CPX", current_memory_partition="NPS4"),
        **under(HWMON, temp2_input=48000, power1_input=140_000_000),
        "sys/class/drm/card2/device/uevent": "DRIVER=amdgpu\nMODALIAS=platform:amdgpu_xcp_0\n",
        **under(
            "sys/class/kfd/kfd/topology/nodes/2", gpu_id=11, properties="location_id 768\ndomain 0"
        ),
        **under(
            "sys/class/kfd/kfd/topology/nodes/3", gpu_id=12, properties="location_id 769\ndomain 0"
        ),
        **under("sys/class/kfd/kfd/proc/70", vram_11=1 << 30, vram_12=2 << 30),
        **under("sys/class/kfd/kfd/proc/71", vram_11=0, vram_12=0),
    }
    (gpu,) = gpus(gwatt, files)
    assert (gpu["partition_mode"], gpu["temp"], gpu["power"]) == ("CPX/NPS4", 48, 140)
    assert [(one["pid"], one["mem_used"]) for one in gpu["processes"]] == [(70, 3072)]


def test_a_sleeping_gpu_is_not_read(gwatt, tmp_path):
    (gpu,) = gpus(
        gwatt, {**RADEON, CARD + "power/runtime_status": "suspended\n", CARD + "gpu_metrics": b"x"}
    )
    assert (gpu["state"], gpu["name"], gpu["missing"]["temp"]) == (
        "asleep",
        "AMD GPU 1002:fff0",
        "asleep",
    )
    gwatt.run("--sysroot", tmp_path, "capture", "-o", tmp_path / "read.tar")  # All that it reads.
    read = (tmp_path / "read.tar").read_bytes()
    assert b"runtime_status" in read
    assert not [name for name in (b"temp1_input", b"gpu_busy", b"gpu_metrics") if name in read]


def test_vendors_mix_and_keep_their_indices(gwatt, tmp_path):
    files = {
        **RADEON,
        **pci_card("i915", "8086:9B41", "0000:00:02.0", "sys/class/drm/card7/device/"),
    }
    found = gpus(gwatt, files, "--nvml", gwatt.simulator, sim="gpus=2")
    assert [(gpu["gpu"], gpu["vendor"]) for gpu in found] == list(
        enumerate(["nvidia", "nvidia", "intel", "amd"])
    )
    assert gpus(gwatt, {}, "--nvml", gwatt.simulator, "--gpu", "3", sim="gpus=2")[0]["temp"] == 61
    assert len(gpus(gwatt, {}, "--nvml", gwatt.simulator, "--gpu", "visible", sim="gpus=2")) == 2

    stream = watch(gwatt, {}, "gpu,vendor,state")
    stream.tick(2)
    shutil.rmtree(tmp_path / "sys/class/drm/card7")
    tick = stream.until(2, lambda tick: states(tick) == ["lost", "ok"])
    assert [(line["gpu"], line["vendor"]) for line in tick] == [(0, "intel"), (1, "amd")]


def test_a_card_number_that_passes_to_another_gpu(gwatt):
    stream = watch(gwatt, RADEON, "state,pci_address")
    stream.line()
    write_tree(gwatt.scratch, pci_card("amdgpu", "1002:FFF0", "0000:0a:00.0"))
    stream.until(1, lambda tick: tick[0]["pci_address"] == "0000:0a:00.0")
    assert states(stream.tick(2)) == ["lost", "ok"]


def test_an_arc_whose_counters_stand_still_claims_no_rates(gwatt):
    (gpu,) = gpus(gwatt, ARC)
    expected = {
        "gpu_clock": 2400,
        "gpu_clock_cap": 2800,
        "power_limit": 190,
        "energy": 5,
        "throttle": ["power_cap"],
    }
    assert picked(gpu, expected) == expected
    assert (gpu["missing"]["power"], gpu["missing"]["gpu_util"]) == ("pending", "pending")


@pytest.mark.both_builds
def test_intel_power_and_time_awake_come_from_counters(gwatt):
    stream = gwatt.stream(
        "--sysroot",
        write_tree(gwatt.scratch, ARC),
        "stat",
        "2",
        "--fields",
        "time,power,gpu_util,gpu_util_method",
    )
    first = stream.line()
    write_tree(
        gwatt.scratch,
        {HWMON + "energy1_input": "205000000\n", XE + "gtidle/idle_residency_ms": "1500\n"},
    )
    second = stream.line()
    seconds = second["time"] - first["time"]
    assert second["power"] == pytest.approx(200 / seconds, rel=0.1)
    assert second["gpu_util"] == pytest.approx(100 - 50 / seconds, abs=4)
    assert second["gpu_util_method"] == "awake"


def test_a_counter_that_runs_far_above_the_limit_is_an_error(gwatt):
    root = write_tree(gwatt.scratch, ARC)
    stream = gwatt.stream("--sysroot", root, "stat", "1", "--fields", "power,energy")
    stream.line()
    write_tree(root, {HWMON + "energy1_input": "3505000000\n"})
    assert stream.line()["missing"] == {"power": "error", "energy": "error"}


def test_the_table_takes_its_second_sample_by_itself(gwatt):
    write_tree(gwatt.scratch, {**HOST, **ARC})
    stream = gwatt.stream("--sysroot", gwatt.scratch)
    while stream.process.poll() is None:
        write_tree(gwatt.scratch, {HWMON + "energy1_input": f"{int(time.monotonic() * 100e6)}\n"})
    table = b"".join(stream.rest()).decode()
    assert "/190 W" in table
    assert "pending" not in table
