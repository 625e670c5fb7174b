"""Each check of scripts/check-hardware passes on right readings, and fails on a planted error."""

import struct

import hardware_parts  # noqa: F401
import pytest

# isort: split
from hardware import nvml, privacy, runner, trace
from hardware.checks import FAILED, PASSED, SKIPPED
from hardware.steps import (
    calls,
    commands,
    copies,
    dumps,
    fields,
    overhead,
    owners,
    power,
    training,
    visible,
)


def failed(checks):
    return [check.name for check in checks if check.verdict == FAILED]


@pytest.mark.parametrize(
    ("name", "ours", "before", "after", "verdict"),
    [
        ("power_limit", 700, 700, 700, PASSED),
        ("power_limit", 699, 700, 700, FAILED),
        ("power_limit", None, 700, 700, FAILED),
        ("power_limit", None, None, 700, FAILED),
        ("power_limit", None, None, None, SKIPPED),
        ("power_limit", 700, None, None, SKIPPED),
        ("a_new_field", 0, 1, 1, FAILED),
        ("power_mean", 310, 290, 300, PASSED),
        ("power_mean", 330, 290, 300, FAILED),
        ("temp_margin", -3, -1, -1, PASSED),
        ("temp_margin", -4, -1, -1, FAILED),
        ("throttle", None, [], [], FAILED),
        ("processes", None, [], [], FAILED),
        ("processes", [{"pid": 1, "mem_used": 5}], [{"pid": 1, "mem_used": 6}], [], FAILED),
        ("mig", None, [], [], SKIPPED),
    ],
)
def test_a_field(name, ours, before, after, verdict):
    live = {name: ours, "missing": {name: "unsupported"} if ours is None else {}}
    assert fields.judge_field(name, live, {name: before}, {name: after}).verdict == verdict


def test_a_read_that_broke_fails_without_a_reference():
    live = {"energy": None, "missing": {"energy": "error"}}
    assert fields.judge_field("energy", live, {}, {}).verdict == FAILED


def test_gpus_are_counted_and_derived_fields_left_out():
    ours, theirs = {"gpu": 3, "health": "ok", "missing": {}}, {"gpu": 0, "health": "fail"}
    assert failed(fields.judge([ours], [theirs], [theirs])) == []
    assert failed(fields.judge([ours], [theirs] * 2, [theirs] * 2)) == ["GPU count"]
    assert failed(fields.judge([], [], [])) == ["GPU count"]


def stepping(period, value, seconds=4):
    """A sensor that takes a new value once a period, read every millisecond."""
    return [(ms / 1000, value(ms // round(period * 1000) * period)) for ms in range(seconds * 1000)]


def wave(period, window):
    """100 W and 300 W in turns, through a sensor that averages over the window."""
    level = lambda time: 300 if time % period < period / 2 else 100  # noqa: E731
    means = [sum(level(n / 10 - window * k / 50) for k in range(50)) / 50 for n in range(40)]
    return stepping(0.1, lambda time: means[round(time * 10)])


COUNTER, STEADY = stepping(0.1, lambda time: 200 * time), stepping(0.1, lambda _: 200)
REPORT = {"energy": 800, "energy_error": 60}
HANDLE = "nvmlDeviceGetHandleByIndex_v2"
WELL = {"status": "ok", "action": None, "reasons": []}
ILL = {"status": "fail", "action": "reset", "reasons": ["Xid 79"]}
STATE = 'gwatt_gpu_state{gpu="0",uuid="A",state="%s"} 1\n'


def doctor(name, status):
    return {"checks": [{"id": name, "status": status}]}


def health(gpu):
    return {"status": gpu["status"], "gpus": [gpu]}


def cuda(*gpus):
    return {"gpus": list(gpus), "error": ""}


# A judge, arguments that pass, and arguments with a planted error.
PLANTED = [
    (dumps.judge, ([f"{HANDLE} 0 = 0 64"],), ([f"{HANDLE} 0 = 0 64", f"{HANDLE} 1 = 15"],)),
    (dumps.judge, ([f"{HANDLE} 0 = 0 64"],), (["nvmlInit_v2 = 9"],)),
    (fields.judge_load, ({"gpu_util": 99, "missing": {}},), ({"gpu_util": 0, "missing": {}},)),
    (power.judge_rise, (70, 300), (70, 71)),
    (power.judge_period, ("", COUNTER, 0.07, 0.13), ("", stepping(0.5, float), 0.07, 0.13)),
    (power.judge_period, ("", COUNTER, 0.07, 0.13), ("", stepping(0.02, float), 0.07, 0.13)),
    (power.judge_period, ("", COUNTER, 0, 0.13), ("", STEADY, 0, 0.13)),
    (power.judge_window, (wave(0.53, 0.1), wave(2, 0.1)), (wave(0.53, 1), wave(2, 1))),
    (power.judge_mean, ("", STEADY, COUNTER), ("", [(0, 160)], COUNTER)),
    (power.judge_mean, ("", STEADY, COUNTER), ("", STEADY, STEADY)),
    (power.judge_error_bar, ("", REPORT, 870, 200), ("", REPORT, 890, 200)),
    (power.judge_error_bar, ("", REPORT, 800, 0), ("", {"energy": None}, 800, 0)),
    (calls.judge, ({"a": [21, 21, 500]},), ({"a": [1], "b": [21, 500, 500]},)),
    (calls.judge, ({"a": [1]},), ({},)),
    (overhead.judge_throughput, ("", [102, 100], [99, 101]), ("", [102, 100], [96, 97])),
    (overhead.judge_throughput, ("", [1], [1]), ("", [0], [0])),
    (overhead.judge_memory, (25,), (400,)),
    (overhead.judge_memory, (25,), (None,)),
    (copies.judge_traffic, ("rx", [1.1e6], 2**30), ("rx", [1.1e3], 2**30)),
    (copies.judge_traffic, ("rx", [None, 1.1e6], 2**30), ("rx", [None], 2**30)),
    (copies.judge_unit, ("rx", 1.022e9, 1e6), ("rx", 1.002e9, 1e6)),
    (visible.judge, ("1,0", ["a", "b"], cuda("b", "a")), ("0,0", ["a"], cuda())),
    (commands.judge_doctor, (doctor("python", "fail"), 1), (doctor("python", "fail"), 0)),
    (commands.judge_doctor, (doctor("driver-start", "ok"), 0), (doctor("driver-start", "fail"), 1)),
    (commands.judge_health, (health(ILL), 1, 1), (health(ILL), 0, 1)),
    (commands.judge_health, (health(ILL), 1, 1), (health({**ILL, "reasons": []}), 1, 1)),
    (commands.judge_health, (health(WELL), 0, 1), (health(WELL), 0, 2)),
    (commands.judge_info, ({"gpus": [{"uuid": "A", "vendor": "nvidia"}]}, ["A"]), (cuda(), ["A"])),
    (commands.judge_pick, (0, "A", "A"), (0, "B", "A")),
    (commands.judge_pick, (0, "A", "A"), (1, "A", "A")),
    (commands.judge_picked_gpu, (cuda("a"), "a"), (cuda("a", "b"), "a")),
    (commands.judge_scrape, (STATE % "ok", ["A"]), (STATE % "lost", ["A"])),
    (commands.judge_scrape, (STATE % "ok", ["A"]), (STATE % "ok", ["A", "B"])),
]


@pytest.mark.parametrize(("judge", "right", "wrong"), PLANTED, ids=[x[0].__name__ for x in PLANTED])
def test_a_planted_error_fails(judge, right, wrong):
    assert (judge(*right).verdict, judge(*wrong).verdict) == (PASSED, FAILED)


def test_what_cannot_be_judged_is_skipped():
    checks = [
        power.judge_rise(None, None),
        power.judge_period("", [], 0, 1),
        power.judge_window([], []),
        power.judge_mean("", STEADY, []),
        copies.judge_unit("rx", None, 1e6),
        copies.judge_unit("rx", 1.012e9, 1e6),
        runner.judge_ending(None, 60, cut_short=True),
    ]
    assert {check.verdict for check in checks} == {SKIPPED}


@pytest.mark.parametrize(
    ("error", "names"),
    [
        ({}, []),
        ({"pid": 9}, ["lists both"]),
        ({"user": "bob"}, ["small owner"]),
        ({"command": None}, ["small owner"]),
        ({"gpu_util": 60}, ["small duty"]),
        ({"mem_used": 600}, ["memory difference"]),
        ({"mem_used": None}, ["small memory", "memory difference"]),
    ],
)
def test_two_processes_in_top(error, names):
    owner = {"user": "ann", "command": "python -c from hardware.load.worker import main"}
    small = {"pid": 1, "mem_used": 256 + 400, "gpu_util": 20, **owner, **error}
    large = {"pid": 2, "mem_used": 768 + 400, "gpu_util": 60, **owner}
    checks = owners.judge_top({"processes": [small, large]}, (1, 2), "ann")
    assert [name.split(" ", 1)[1] for name in failed(checks)] == names


def test_two_processes_in_a_scrape():
    right = {"processes": 2, "mem_used_bytes": 2**31, "gpu_util_ratio": 0.8, "power_share_ratio": 1}

    def judge(values, user="ann"):
        lines = (f'gwatt_tenant_{name}{{uuid="A",user="ann"}} {x}\n' for name, x in values.items())
        return failed(owners.judge_serve("".join(lines), "A", user))

    assert judge(right) == []
    assert len(judge(right, user="bob")) == 4
    assert len({judge({**right, name: right[name] / 4}).pop() for name in right}) == 4


def test_a_share():
    right = {"attribution": "shared", "energy": 250, "used_energy": 1000}
    assert failed(owners.judge_share("run", right)) == []
    for error in ({"attribution": "measured"}, {"energy": 500}, {"energy": None}):
        assert len(failed(owners.judge_share("run", {**right, **error}))) == 1


def test_a_training_loop():
    counter = {"name": "steps", "total": 100, "energy_per_unit": 30}
    right = {"attribution": "measured", "energy": 3000, "duration": 10, "counters": [counter]}

    def judge(**error):
        return failed(training.judge({**right, **error}, 100, 3010))

    assert judge() == []
    assert judge(attribution="shared") == ["the loop gets its whole GPU"]
    assert judge(energy=2800) == judge(energy=None) == ["energy"]
    assert judge(counters=[{**counter, "total": 200}]) == ["gwatt's steps"]
    assert judge(counters=[{**counter, "energy_per_unit": 15}]) == ["gwatt's energy per step"]
    *_, per_step, steps = training.judge({**right, "counters": []}, 100, 3010)
    assert (per_step.detail, steps.verdict) == ("30 J, over 100 steps", SKIPPED)


def test_counters_are_read_between_steps_and_across_a_wrap():
    assert trace.counted(COUNTER, 0.55, 2.58) == pytest.approx(200 * 2.03)
    assert copies.byte_rate([(0, 2**32 - 100), (1, 200), (2, 500)]) == 300


def test_samples_are_decoded_by_their_type():
    raw = struct.pack("QI4sQI4s", 1, 70_000, b"junk", 2, 80_000, b"junk") + bytes(16)
    assert nvml.decode_samples(1, 2, raw) == [(1, 70_000), (2, 80_000)]


@pytest.mark.parametrize("name", ["nvmlDeviceSetPersistenceMode", "nvmlDeviceResetGpuLockedClocks"])
def test_a_call_that_writes_is_refused(release, monkeypatch, name):
    monkeypatch.setenv("GWATT_NVML", str(release.simulator))
    with pytest.raises(ValueError, match="not known to only read"):
        nvml.Nvml().call(name, None, 0)


def test_names_are_removed():
    output = {"name": "H100", "fix": "ask ann on node7", "all": [{"pid": 1, "name": "train.py"}]}
    assert privacy.scrub({**output, "user": "bob", "note": "planned"}, ["ann", "node7"]) == {
        "name": "H100",
        "fix": "ask [removed] on [removed]",
        "all": [{"pid": 1, "name": "[removed]"}],
        "user": "[removed]",
        "note": "planned",
    }
