"""The logs of nvidia-smi dmon and pmon, dcgmi dmon, amd-smi and rocm-smi."""

import json

import pytest
from support import picked

DMON = """#Date       Time        gpu    pwr  gtemp  mtemp     sm    mem    jpg     fb  rxpci
#YYYYMMDD   HH:MM:SS    Idx      W      C      C      %      %      %     MB   MB/s
 20260317   10:00:00      0    250     61      -     95     31      0  20000      2
 20260317   10:00:00      1     30     30      -      0      0      0      0      0
"""
DCGMI = """#Entity   POWER       TOTEC      GRACT    PCITX
ID        W           mJ
GPU 1     N/A         70000      0.000    0
GPU 0     250.000     5000000    0.950    2048
GPU-I 0   N/A         N/A        0.100    0
"""
PMON = """# gpu        pid  type    sm   mem    fb   command
# Idx          #   C/G     %     %    MB   name
    0       4242     C    90    30  8900   python
    0       4243   C+G     -     -    12   Web Content
    1          -     -     -     -     -   -
"""


def amount(value, unit):
    return {"value": value, "unit": unit}


METRIC = {
    "gpu": 0,
    "usage": {"gfx_activity": amount(97, "%"), "vcn_activity": [amount(0, "%"), "N/A"]},
    "power": {"socket_power": amount(600, "W")},
    "clock": {"gfx_0": {"clk": amount(2100, "MHz")}, "mem_0": {"clk": amount(1300, "MHz")}},
    "temperature": {"edge": "N/A", "hotspot": amount(61, "C"), "mem": amount(44, "C")},
    "mem_usage": {"used_vram": amount(2048, "MB")},
}
MONITOR = {"gpu": 0, "power_usage": amount(600, "W"), "hotspot_temperature": amount(61, "C")}
MONITOR |= {"gfx": amount(97, "%"), "mem": amount(44, "%"), "vram_used": amount(2.0, "GB")}
CARD = {
    "Temperature (Sensor edge) (C)": "61.0",
    "Average Graphics Package Power (W)": "600.0",
    "GPU use (%)": "97",
    "VRAM Total Used Memory (B)": str(2048 << 20),
    "sclk clock speed:": "(2100Mhz)",
}
# Each has these readings, and what tells it from the others.
AMD = {"vendor": "amd", "gpu_util": 97, "power": 600, "temp": 61, "mem_used": 2048}
AMD_LOGS = {
    "metric csv": (
        "gpu,gfx_activity,vcn_activity,jpeg_activity,socket_power,edge,hotspot,mem,used_vram\n"
        '0,97,"[0, 0]",[0, 0],600,N/A,61,44,2048\n',
        {"mem_temp": 44, "mem_util": None},
    ),
    "monitor csv": (
        "gpu,power_usage,hotspot_temperature,gfx,mem,vram_used\n0,600,61,97,44,2.0\n",
        {"mem_temp": None, "mem_util": 44},
    ),
    "metric json": (json.dumps([METRIC], indent=4), {"mem_temp": 44, "mem_clock": 1300}),
    "newer metric json": (json.dumps({"gpu_data": [METRIC]}), {"gpu_clock": 2100}),
    "monitor json": (json.dumps([MONITOR], indent=4), {"mem_util": 44}),
    "rocm json": (json.dumps({"card0": CARD, "system": {}}), {"gpu_clock": 2100}),
    "indented rocm json": (json.dumps({"card0": CARD}, indent=4), {}),
    "rocm csv": (f"device,{','.join(CARD)}\ncard0,{','.join(CARD.values())}\n", {}),
}


def read(gwatt, log):
    return gwatt.lines("stat", "--from", "-", "--fields", "all", stdin=log.encode())


def report(gwatt, log, *more):
    (summary,) = gwatt.lines("report", "-", "--json", *more, stdin=log.encode())
    return summary


@pytest.mark.both_builds
def test_dmon(gwatt):
    expected = {"time": 1773741600, "power": 250, "temp": 61, "mem_temp": None, "gpu_util": 95}
    expected |= {"mem_util": 31, "mem_used": 20000, "pci_rx": 2048}
    assert picked(read(gwatt, DMON)[0], expected) == expected
    assert report(gwatt, DMON + DMON.replace("10:00:00", "10:00:10"))["energy"] == 2800


def test_a_time_of_day_runs_on_past_midnight(gwatt):
    summary = report(gwatt, "#Time, gpu, pwr\n23:59:55, 0, 100\n00:00:05, 0, 100\n")
    assert (summary["start"], summary["energy"]) == (None, 1000)


@pytest.mark.both_builds
def test_pmon(gwatt):
    assert [line["gpu"] for line in read(gwatt, PMON * 2)] == [0, 1, 0, 1]
    first, second = gwatt.snapshot("--from", "-", stdin=PMON.encode())["gpus"]
    keys = ("pid", "type", "gpu_util", "mem_used", "command")
    assert [[one[key] for key in keys] for one in first["processes"]] == [
        [4242, "compute", 90, 8900, "python"],
        [4243, "compute+graphics", None, 12, "Web Content"],
    ]
    assert second["processes"] == []
    assert len(read(gwatt, PMON[: PMON.index("    1 ")] * 3)) == 3


@pytest.mark.both_builds
def test_dcgmi_gives_joules_by_its_counter_even_without_times(gwatt):
    expected = {"gpu": 0, "power": 250, "energy": 5000, "gpu_util": 95, "pci_tx": 2}
    assert picked(read(gwatt, DCGMI)[0], expected) == expected
    summary = report(gwatt, DCGMI + DCGMI.replace("5000000", "5750000").replace("70000", "80000"))
    assert (summary["duration"], summary["energy"]) == (None, 760)
    assert (summary["gpus"][0]["mean_power"], summary["gpus"][0]["energy_method"]) == (
        250,
        "counter",
    )
    assert report(gwatt, DCGMI + DCGMI.replace("5000000", "100"))["gpus"][0]["energy"] is None


@pytest.mark.both_builds
@pytest.mark.parametrize("kind", AMD_LOGS)
def test_amd(gwatt, kind):
    log, own = AMD_LOGS[kind]
    (line,) = read(gwatt, log)
    assert picked(line, AMD | own) == AMD | own
    loop = "".join(f"Tue Mar 17 10:00:{second} UTC 2026\n{log}\n" for second in (10, 20))
    assert report(gwatt, loop)["energy"] == 6000


def test_amd_smi_under_watch_with_a_snapshot_that_spans_two_seconds(gwatt):
    objects = [
        METRIC | {"gpu": gpu, "timestamp": 1773741600 + second + gpu}
        for second in (0, 10, 20)
        for gpu in (0, 1)
    ]
    log = "'CTRL' + 'C' to stop watching output:\n" + json.dumps(objects, indent=4)
    assert report(gwatt, log)["energy"] == 24000
    assert report(gwatt, log[:-99])["energy"] == 12000


def test_other_json_is_refused(gwatt):
    said = gwatt.run("--from", "-", stdin=b'{\n "a": {"b": "}"}\n}\n', status=1).stderr
    assert "not from amd-smi or rocm-smi" in said
