"""Output from real machines, if it lies beside the checkout."""

import re
import subprocess

import pytest
import smi_reference
from support import SIMULATOR, captures


def comparable(gpu, keys):
    causes = gpu["throttle"]
    return {**{key: gpu[key] for key in keys}, "throttle": causes and sorted(causes)}


@captures("nvidia-smi-xml/*.xml")
def test_xml_matches_an_independent_reader(gwatt, path):
    snapshot = gwatt.snapshot("--from", path)
    expected = smi_reference.read_xml(path)
    assert len(snapshot["gpus"]) == len(expected) > 0
    for gpu, theirs in zip(snapshot["gpus"], expected):
        gpu["time"] = snapshot["time"]
        gpu["processes"] = [
            [one["pid"], one["command"], one["mem_used"]] for one in gpu["processes"] or []
        ]
        gpu["mig"] = [
            [one["gpu_instance"], one["mem_used"], one["mem_total"]] for one in gpu["mig"] or []
        ]
        assert comparable(gpu, theirs) == theirs
    assert max(map(len, gwatt.run("--from", path).stdout.splitlines())) <= 80


@captures("nvidia-smi-csv/*.csv", "nvidia-smi-runs/*/*query-gpu.csv", "power-traces/*/gpudata.csv")
def test_csv_matches_an_independent_reader(gwatt, path):
    expected = smi_reference.read_csv(path)
    lines = gwatt.lines("stat", "--from", path, "--fields", ",".join(expected[0]))
    assert [comparable(line, expected[0]) for line in lines] == expected


def found(pattern, text):
    """The pattern's groups in each match, as numbers where they are."""
    return [
        [float(one) if one[:1].isdigit() else None for one in match]
        for match in re.findall(pattern, text)
    ]


@captures("nvidia-smi-runs/*/*-table.txt", "nvidia-smi-text/table_*")
def test_tables_match_an_independent_reader(gwatt, path):
    text = path.read_text()
    gpus = gwatt.snapshot("--from", path)["gpus"]
    keys = ("fan_speed", "temp", "power", "power_limit", "mem_used", "mem_total", "gpu_util")
    row = r"\| *(\d+|N/A|ERR!)%? +(\d+)C +P\d+ +(\d+)W / +(\d+)W \| +"
    row += r"(\d+)MiB / +(\d+)MiB \| +(\d+|N/A)"
    assert [[gpu[key] for key in keys] for gpu in gpus] == found(row, text) != []
    processes = [
        [gpu["gpu"], one["pid"], one["mem_used"]] for gpu in gpus for one in gpu["processes"] or []
    ]
    assert processes == found(r"\| +(\d+) +\S+ +\S+ +(\d+) +[CG+]+ .* (\d+|N/A)(?:MiB)? +\|", text)
    instances = [
        [one["gpu_instance"], one["mig"], one["mem_used"]]
        for gpu in gpus
        for one in gpu["mig"] or []
    ]
    assert instances == found(r"\| +\d+ +(\d+) +\d+ +(\d+) +\| +(\d+)MiB", text)


@captures("nvidia-smi-runs/*/*-query.txt", "nvidia-smi-text/query_*.valid*")
def test_queries_match_an_independent_reader(gwatt, path):
    parts = re.split(r"(?m)^GPU \w{8}:", path.read_text())[1:]
    patterns = {
        "mem_used": r"\n    FB Memory Usage\n(?:.*\n)*? +Used +: (\S+)",
        "gpu_util": r"\n    Utilization\n +G\w+ +: (\S+)",
        "temp": r"GPU Current Temp +: (\S+)",
        "power_mean": r"Power Readings\n(?:.*\n)*?.*Power Draw +: (\S+)",
        "power_limit": r"Current Power Limit +: (\S+)",
        "gpu_clock": r"\n    Clocks\n +Graphics +: (\S+)",
        "gpu_clock_max": r"\n    Max Clocks\n +Graphics +: (\S+)",
        "pci_tx": r"Tx Throughput +: (\S+)",
        "pcie_width": r"Link Width\n.*\n +Current +: (\d+)",
        "remapped_uncorrected": r"Remapped Rows(?:\n(?: {8}.*\n)*? +Uncorrectable Error)? +: (\S+)",
    }
    gpus = gwatt.snapshot("--from", path)["gpus"]
    assert len(gpus) == len(parts)
    for gpu, part in zip(gpus, parts):
        theirs = {key: found(pattern + "()", part)[0][0] for key, pattern in patterns.items()}
        assert {key: gpu[key] for key in patterns} == theirs
        assert [one["pid"] for one in gpu["processes"] or []] == [
            int(pid) for pid in re.findall(r"Process ID +: (\d+)", part)
        ]
        assert len(gpu["mig"] or []) == part.count("MIG Device\n")
        assert ("power_cap" in (gpu["throttle"] or [])) == bool(
            re.search("SW Power Cap +: Active", part)
        )


@captures("nvidia-smi-runs/*/*-query.txt")
def test_a_query_has_the_constants_of_the_same_machines_csv(gwatt, path):
    keys = "name uuid pci_address driver mem_total mem_reserved power_limit gpu_clock_max "
    keys += "mem_clock_max pcie_gen_max pcie_width_max compute_mode mig_mode ecc_uncorrected "
    keys += "recovery_action remap_failure"
    ours, theirs = (
        gwatt.lines("stat", "--from", one, "--fields", ",".join(keys.split()))
        for one in (path, path.with_name(path.name.replace(".txt", "-gpu.csv")))
    )
    assert ours == theirs


@captures("nvidia-smi-runs/*/*-dmon.txt")
def test_dmon_matches_an_independent_reader(gwatt, path):
    keys = ("gpu", "power", "temp", "mem_temp", "gpu_util", "mem_util", "enc_util", "gpu_clock")
    lines = gwatt.lines("stat", "--from", path, "--fields", ",".join(keys))
    rows = found(r"(?m)^" + r" +(\S+)" * 7 + r".* (\d+) *$", path.read_text())
    assert [[line[key] for key in keys] for line in lines] == rows


@captures("nvidia-smi-runs/*/*-pmon.txt")
def test_pmon_matches_an_independent_reader(gwatt, path):
    lines = gwatt.lines("record", "--from", path, "-o", "-")
    ticks = [line["gpus"][0]["processes"] for line in lines if line["type"] == "snapshot"]
    assert len(ticks) == 5
    assert [[one["pid"], one["gpu_util"]] for tick in ticks for one in tick] == found(
        r"(?m)^ +0 +(\d+) +\S+ +(\S+)", path.read_text()
    )


@captures("nvidia-smi-xml/580*8x-h100.xml")
def test_the_simulated_h100_is_the_captured_one(release, path):
    real, simulated = smi_reference.read_xml(path)[0], release.demo("h100")[7]
    constants = "name driver cuda_version mem_total mem_reserved power_limit gpu_clock_max "
    constants += "mem_clock_max pcie_gen_max pcie_width_max fan_speed module_power"
    assert {key: simulated[key] for key in constants.split()} == {
        key: real[key] for key in constants.split()
    }
    assert simulated["power"] == pytest.approx(real["power"], rel=0.15)


@captures("nvidia-smi-runs/*/nvml-symbols.txt")
def test_the_simulator_exports_only_what_a_real_library_does(path):
    listing = subprocess.check_output(["nm", "-D", "--defined-only", SIMULATOR], text=True)
    ours = set(re.findall(r"nvml\w+", listing))
    assert "nvmlInit_v2" in ours
    assert ours - set(re.findall(r"nvml\w+", path.read_text())) == set()
