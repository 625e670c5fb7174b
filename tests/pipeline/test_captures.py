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
