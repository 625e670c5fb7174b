import os
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import captures, write_tree
from trees import under

ZONES = "sys/class/powercap/"


def zone(id, name, microjoules):
    return under(ZONES + id, name=name, energy_uj=microjoules, max_energy_range_uj=1_000_000_000)


@pytest.mark.both_builds
def test_rapl_wraps_and_counts_nothing_twice(gwatt, tmp_path):
    def zones(first, second, dram, platform):
        return {
            **zone("intel-rapl:0", "package-0", first),
            **zone("intel-rapl:0:0", "core", first // 2),
            **zone("intel-rapl:0:1", "dram", dram),
            **zone("intel-rapl:0/intel-rapl:0:1", "dram", dram),
            **zone("intel-rapl:1", "package-1", second),
            **zone("intel-rapl:2", "psys", platform),
            **zone("intel-rapl-mmio:0", "package-0", first),
        }

    write_tree(tmp_path, zones(990_000_000, 0, 0, 0))
    stream = gwatt.stream(
        "--sysroot", tmp_path, "stat", "2", "--fields", "time,cpu_power,dram_power,board_power"
    )
    first = stream.line()
    write_tree(tmp_path, zones(90_000_000, 60_000_000, 20_000_000, 300_000_000))
    second = stream.line()
    joules = [
        second[f"{part}_power"] * (second["time"] - first["time"])
        for part in ("cpu", "dram", "board")
    ]
    assert joules == pytest.approx([160, 20, 300], rel=0.1)


def test_a_total_with_a_nameless_part_is_no_total(gwatt, tmp_path):
    meter = {"power1_oem_info": "Grace Power Socket 0", "power1_average": 10**8}
    write_tree(tmp_path / "grace", under("sys/class/hwmon/hwmon0", **meter))
    write_tree(
        tmp_path / "grace", under("sys/class/hwmon/hwmon1", **{**meter, "power1_oem_info": ""})
    )
    write_tree(
        tmp_path / "x86", {**zone("intel-rapl:0", "package-0", 5), **zone("intel-rapl:1", "", 5)}
    )
    for machine in ("grace", "x86"):
        assert (
            gwatt.snapshot("--sysroot", tmp_path / machine)["host"]["missing"]["cpu_power"]
            == "error"
        )


def test_a_counter_that_needs_root_says_so(release):
    with tempfile.TemporaryDirectory() as directory:
        root = write_tree(Path(directory), zone("intel-rapl:0", "package-0", 5))
        root.chmod(0o755)
        (root / ZONES / "intel-rapl:0/energy_uj").chmod(0)
        drop = (
            ["setpriv", "--bounding-set", "-dac_override,-dac_read_search"]
            if os.getuid() == 0
            else []
        )
        command = [
            *drop,
            release.program,
            "--sysroot",
            root,
            "stat",
            "1",
            "1",
            "--fields",
            "cpu_power",
        ]
        assert b'"cpu_power": "no_permission"' in subprocess.check_output(
            command, stderr=subprocess.DEVNULL
        )


@pytest.mark.parametrize("place", ["", "/device"])
def test_graces_meters(gwatt, tmp_path, place):
    meters = {
        "Module Power Socket 0": 467,
        "Grace Power Socket 0": 100,
        "CPU Power Socket 0": 48,
        "SysIO Power Socket 0": 0,
        "Module Power Socket 1": 400,
        "Grace Power Socket 1": 90,
    }
    for number, (label, watts) in enumerate(meters.items()):
        write_tree(
            tmp_path,
            under(
                f"sys/class/hwmon/hwmon{number}{place}",
                power1_oem_info=label,
                power1_average=watts * 10**6,
            ),
        )
    host = gwatt.snapshot("--sysroot", tmp_path)["host"]
    assert (host["cpu_power"], host["board_power"]) == (190, 867)
    assert {rail["name"]: rail["power"] or 0 for rail in host["rails"]} == meters


@captures("rapl/*")
def test_captured_zones(gwatt, path):
    expected = sorted(
        (file.with_name("name").read_text().strip(), int(file.read_text()) / 1e6)
        for file in path.rglob("energy_uj")
    )
    rails = gwatt.snapshot("--sysroot", path)["host"]["rails"]
    assert sorted((rail["name"].split("/")[-1], rail["energy"]) for rail in rails) == expected
    assert len({rail["name"] for rail in rails}) == len(rails)
