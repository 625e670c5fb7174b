"""Findings from a file to the JSON and the text. findings_test.cpp has each one's thresholds."""

import pytest
from recordings import START, as_run, report, text_of, ticks
from support import picked


def process(pid=10, user="ada", **more):
    return {"pid": pid, "user": user, "command": "python train.py", "type": "compute", **more}


def gpu(**changes):
    """At healthy work, after a start in which the CPU is busy and memory fills."""
    return {
        "name": "H100",
        "power": 600,
        "gpu_util": lambda s: 0 if s < 10 or s % 25 == 0 else 97,
        "mem_used": lambda s: 6000 * min(s, 10),
        "mem_total": 80_000,
        "temp": 70,
        "gpu_clock": 1950,
        "gpu_clock_max": 1980,
        "throttle": [],
        "tensor_activity": 40,
        "processes": [process(cpu_util=100, mem_used=60_000)],
        **changes,
    }


def found(summary):
    assert all(finding["evidence"] and finding["advice"] for finding in summary["findings"])
    return [(finding["id"], finding["gpu"]) for finding in summary["findings"]]


@pytest.mark.both_builds
def test_a_trouble_is_found_in_a_log_and_in_a_run(gwatt):
    lines = ticks(100, gpu(gpu_util=lambda s: 100 * (s % 4 == 0)))
    for file in (lines, as_run(lines, [10], busiest_cpu_util=100)):
        summary = report(gwatt, file)
        assert found(summary) == [("cpu_bound", 0)]
        assert "25% busy" in summary["findings"][0]["evidence"]
    shown = " ".join(gwatt.run("report", "-", stdin=text_of(lines)).stdout.split())
    assert "Try: " + summary["findings"][0]["advice"] in shown


def test_a_finding_has_its_time(gwatt):
    lines = ticks(100, gpu(throttle=lambda s: ["sw_thermal"] * (s >= 70)))
    (finding,) = report(gwatt, lines, TZ="Asia/Tokyo")["findings"]
    expected = {"time": START + 70, "offset": 70, "time_of_day": "07:14:30"}
    assert picked(finding, expected) == expected
    shown = gwatt.run("report", "-", stdin=text_of(lines)).stdout
    assert "Too hot, from 22:14:30 (70.0 s in)" in shown


def test_work_in_a_container_is_not_taken_for_someone_elses(gwatt):
    newcomer = gpu(processes=lambda s: [process(12, "root")] * (s > 1), mem_used=79_000)
    summary = report(gwatt, as_run(ticks(20, gpu(), newcomer, gpu(processes=None))))
    assert [one["used"] for one in summary["gpus"]] == [False, None, None]
    assert found(summary) == [("memory_full", 1)]
