"""Each finding comes when its trouble is there, and not when something merely resembles it."""

import pytest
from recordings import START, as_run, event, report, text_of, tick, ticks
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


HEALTHY = {
    "plain": [gpu()] * 4,
    "touching the power limit": [gpu(throttle=["power_cap"])],
    "a moment of heat": [gpu(throttle=lambda s: ["sw_thermal"] * (s == 30))],
    "locked clocks": [gpu(throttle=["clock_setting"], gpu_clock=1000)],
    "a lightly loaded server": [gpu(gpu_util=20, processes=[process(cpu_util=15)])],
    "a long start": [gpu(gpu_util=lambda s: 97 * (s > 70))],
    "a model loaded early": [gpu(gpu_util=lambda s: 97 * (s > 70) + 2 * (s == 3))],
    "a GeForce at its limit": [gpu(throttle=["power_cap"], gpu_clock=2700, gpu_clock_max=3105)],
    "a free GPU": [gpu(), gpu(gpu_util=0, mem_used=0, processes=[])],
    "a desktop": [gpu(gpu_util=0, processes=[process(type="graphics")])],
    "a video": [gpu(gpu_util=0, dec_util=30)],
    "a display server": [gpu(processes=[process(), process(11, "root", type="graphics")])],
    "two of one user": [gpu(processes=[process(), process(11)])],
    "MIG": [gpu(processes=[process(gpu_instance=1), process(11, "bob", gpu_instance=2)])],
    "another's lighter job": [gpu(), gpu(), gpu(gpu_util=40, processes=[process(11, "bob")])],
    "another model": [gpu(), gpu(), gpu(name="L4", gpu_clock=1200)],
    "one step in memory": [gpu(mem_used=lambda s: 10_000 + 9000 * (s > 50))],
    "a sawtooth in memory": [gpu(mem_used=lambda s: 10_000 + 1000 * (s % 10))],
    "no tensor sensor": [gpu(tensor_activity=None)],
}


@pytest.mark.parametrize("name", HEALTHY)
def test_a_healthy_machine_has_none(release, name):
    assert found(report(release, ticks(100, *HEALTHY[name]))) == []


TROUBLES = [
    ("cpu_bound", gpu(gpu_util=lambda s: 100 * (s % 4 == 0)), "25% busy"),
    ("held_idle", gpu(gpu_util=0), "process 10 of ada (python"),
    ("held_idle", gpu(gpu_util=0, processes=None), "a program held"),
    ("thermal_throttling", gpu(throttle=["sw_thermal"], temp=91), "100% of the time, at up to 91"),
    ("thermal_throttling", gpu(throttle=["hw_thermal", "hw_slowdown"]), "Heat"),
    ("power_throttling", gpu(throttle=["power_cap"], gpu_clock=1400), "1400 of 1980 MHz"),
    ("power_throttling", gpu(throttle=["power_brake"]), "brake"),
    ("memory_full", gpu(mem_used=79_000), "77.1 GiB of 78.1 GiB"),
    ("memory_growing", gpu(mem_used=lambda s: 9000 + 100 * s), "rose steadily"),
    ("other_user", gpu(processes=[process(), process(11, "bob")]), "process 11 of bob"),
    ("tensor_cores_idle", gpu(tensor_activity=0), "0% of the time"),
    ("gpu_lost", gpu(state=lambda s: "ok" if s < 50 else "lost"), "stopped answering"),
]


@pytest.mark.parametrize(("id", "sick", "evidence"), TROUBLES, ids=[case[0] for case in TROUBLES])
def test_each_trouble_is_found_in_a_log_and_in_a_run(gwatt, id, sick, evidence):
    lines = ticks(100, sick)
    for file in (lines, as_run(lines, [10], busiest_cpu_util=100)):
        summary = report(gwatt, file)
        assert found(summary) == [(id, 0)]
        assert evidence in summary["findings"][0]["evidence"]
    shown = " ".join(gwatt.run("report", "-", stdin=text_of(lines)).stdout.split())
    assert "Try: " + summary["findings"][0]["advice"] in shown


@pytest.mark.parametrize(
    ("rest", "odd"),
    [(gpu(), gpu(gpu_clock=1300)), (gpu(), gpu(gpu_util=55)), (gpu(gpu_util=62), gpu(gpu_util=99))],
    ids=["slow", "behind", "waited for"],
)
def test_the_gpu_that_is_out_of_step_is_named(gwatt, rest, odd):
    assert found(report(gwatt, ticks(100, rest, rest, odd, rest))) == [("lagging_gpu", 2)]


def test_waiting_without_a_busy_cpu_is_told_of_a_command_alone(gwatt):
    lines = ticks(100, gpu(gpu_util=10, processes=[process(cpu_util=15)]))
    assert found(report(gwatt, as_run(lines, [10], busiest_cpu_util=15))) == [("underused", 0)]
    assert found(report(gwatt, lines)) == []


def test_a_long_idle_hold_counts_in_a_busy_day(release):
    summary = report(release, ticks(3000, gpu(gpu_util=lambda s: 97 * (s < 2000))))
    assert found(summary) == [("held_idle", 0)]
    assert "for 16 min" in summary["findings"][0]["evidence"]


def test_only_faults_count_on_a_gpu_that_the_command_did_not_use(gwatt):
    others = gpu(gpu_util=0, throttle=["sw_thermal"], processes=[process(11, "bob")])
    lines = as_run(ticks(20, gpu(), others), [10])
    lines.insert(9, event("xid", 4, gpu=1, xid=48))
    summary = report(gwatt, lines)
    assert found(summary) == [("xid", 1)]
    assert [one["used"] for one in summary["gpus"]] == [True, False]
    assert (summary["energy"], summary["used_energy"]) == (12_000, 12_000)
    advice = summary["findings"][0]["advice"]
    assert ("its results stand" in advice, "do not trust" in advice) == (True, False)


def test_a_stall_is_a_finding(gwatt):
    def reading(second):
        return {"state": "stalled"} if 1 < second < 12 else gpu(gpu_util=97, mem_used=100)

    lines = as_run([tick(second, reading(second)) for second in range(13)], [10])
    summary = report(gwatt, lines)
    assert found(summary) == [("gpu_stalled", 0)]
    assert "for 10.0 s, 83% of the time" in summary["findings"][0]["evidence"]


def test_only_the_jobs_own_load_is_starving_it(release):
    waiting = gpu(gpu_util=25, processes=[process(cpu_util=10)])

    def ids(cpus_of_job=0, **host):
        lines = as_run(ticks(20, waiting, cpu_count=16, **host), [10], busiest_cpu_util=70)
        for line in lines:
            line["cpu_time"] = cpus_of_job * (line["time"] - START)
        return [id for id, _ in found(report(release, lines))]

    assert ids(cpu_util=99, cpus_of_job=1) == ["host_crowded"]
    assert ids(cpu_util=99, cpus_of_job=14) == ["cpu_bound"]
    assert ids(cpu_util=30, cpus_of_job=1) == []
    beside_a_busy_one = gpu(gpu_util=25, processes=[process(), process(11, "bob", cpu_util=100)])
    summary = report(release, as_run(ticks(20, beside_a_busy_one), [10], busiest_cpu_util=5))
    assert found(summary) == [("other_user", 0)]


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


def test_a_jetsons_overcurrent_events_are_counted_from_the_start(release):
    board = gpu(mem_scope="shared")
    summary = report(release, ticks(100, board, overcurrent_events=lambda s: 7 + 400 * (s > 50)))
    assert found(summary) == [("power_throttling", 0)]
    assert "Events: 400." in summary["findings"][0]["evidence"]
    assert found(report(release, ticks(100, board, overcurrent_events=7))) == []


def test_held_clocks_a_new_power_mode_and_a_kill_get_a_note(release):
    def notes(*gpus, signal=None, **host):
        lines = as_run(ticks(20, *gpus, **host), pids=[10])
        lines[-2]["signal"] = signal
        return " ".join(report(release, lines)["notes"])

    assert notes(gpu(throttle=["clock_setting"]), power_mode="25W") == ""
    assert "at 600 of 1980 MHz" in notes(gpu(throttle=["clock_setting"], gpu_clock=600))
    assert "changed to MAXN" in notes(gpu(), power_mode=lambda s: "MAXN" if s > 9 else "25W")
    assert "RAM runs out" in notes(gpu(), signal="SIGKILL")
