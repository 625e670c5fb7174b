"""Hangs, and the energy per token of servers, on recordings whose truth is known."""

import json
import re

import pytest
from pytest import approx  # noqa: PT013
from recordings import START, event, report, text_of, tick

WORKING = {"power": 600, "gpu_util": 100, "mem_util": 50}
SPINNING = {"power": 120, "gpu_util": 100, "mem_util": 0}
IDLE = {"power": 70, "gpu_util": 0, "mem_util": 0}
LIGHT = {"power": 150, "gpu_util": 100, "mem_util": 30}


def job(*phases, counts=True, is_run=True):
    """Each phase is its seconds, whether steps go on, and the states of four GPUs."""
    lines, second, steps = [event("start", 0, command="torchrun")] * is_run, 0, 0
    for seconds, advances, states in phases:
        for _ in range(seconds):
            steps += advances
            counters = [{"name": "steps", "total": steps, "source": "pytorch"}] * counts
            lines += [event("progress", second, pids=[10, 11, 12, 13], counters=counters)] * is_run
            gpus = [
                {"power_limit": 700, "processes": [{"pid": 10 + i, "command": "rank"}], **state}
                for i, state in enumerate(states)
            ]
            lines.append(tick(second, *gpus))
            second += 1
    return lines


def hangs(gwatt, lines):
    return [one for one in report(gwatt, lines)["findings"] if one["id"] == "hang"]


TRAINS = (30, 1, [WORKING] * 4)
STUCK = [SPINNING, SPINNING, IDLE, SPINNING]


@pytest.mark.parametrize("options", [{}, {"counts": False}, {"is_run": False}])
def test_a_hang_names_the_gpu_that_differs(gwatt, options):
    (hang,) = hangs(gwatt, job(TRAINS, (91, 0, STUCK), **options))
    assert (hang["gpu"], hang["offset"]) == (2, 30)
    assert hang["evidence"].startswith("For 90.0 s, GPUs 0-1, 3 stayed fully busy at only 120 W")
    assert hang["evidence"].endswith("GPU 2 differs: 0% busy at 70 W.")


def test_a_rank_that_has_crashed_is_the_one_that_differs(gwatt):
    crashed = [SPINNING, {**IDLE, "processes": []}, SPINNING, SPINNING]
    (hang,) = hangs(gwatt, job(TRAINS, (40, 0, crashed)))
    assert hang["evidence"].endswith("GPU 1 differs: left by its process.")


def test_a_hang_of_all_gpus_points_to_another_node(gwatt):
    (hang,) = hangs(gwatt, job(TRAINS, (40, 0, [SPINNING] * 4)))
    assert "differs" not in hang["evidence"]
    assert "another node" in hang["advice"]


def test_a_very_long_hang_counts_though_the_job_went_on(gwatt):
    (hang,) = hangs(gwatt, job(TRAINS, (400, 0, STUCK), TRAINS))
    assert hang["evidence"].endswith("Then the job went on.")


@pytest.mark.parametrize(
    ("phases", "counts"),
    [
        ([TRAINS, (200, 1, [SPINNING] * 4)], True),
        ([TRAINS, (200, 0, [WORKING] * 4)], True),
        ([TRAINS, (200, 0, [IDLE] * 4)], True),
        ([TRAINS, (200, 0, [LIGHT] * 4)], True),
        ([TRAINS, (200, 0, [LIGHT] * 4)], False),
        ([TRAINS, (100, 0, STUCK), TRAINS], True),
        ([TRAINS, (25, 0, STUCK), (120, 0, [WORKING] * 4)], True),
        ([TRAINS, (100, 0, STUCK), TRAINS], False),
        ([TRAINS, (200, 0, [WORKING] + [SPINNING] * 3)], False),
        ([(1, 1, [SPINNING] * 4), (40, 0, [SPINNING] * 4)] * 5, True),
    ],
)
def test_light_work_slow_steps_and_a_checkpoint_are_no_hang(gwatt, phases, counts):
    assert hangs(gwatt, job(*phases, counts=counts)) == []


def test_a_hang_is_found_soon_after_a_long_evaluation(gwatt):
    phases = [TRAINS, (600, 0, [WORKING] * 4), (5, 1, [WORKING] * 4), (40, 0, STUCK)]
    assert [hang["offset"] for hang in hangs(gwatt, job(*phases))] == [635]


def test_a_final_checkpoint_is_no_hang_if_the_job_succeeds(gwatt):
    *lines, last = job(TRAINS, (40, 0, STUCK))
    for status in (0, 1):
        assert len(hangs(gwatt, [*lines, event("exit", 69, status=status), last])) == status


def test_top_shows_a_hang_while_it_lasts(terminal, tmp_path):
    for name, phases in {"stuck": [(40, 0, STUCK)], "over": [(40, 0, STUCK), TRAINS]}.items():
        (tmp_path / name).write_bytes(text_of(job(TRAINS, *phases)))
        screen = terminal(size=(200, 50)).top("--from", tmp_path / name, "--speed", "1000")
        screen.until(" END$")
        assert bool(re.search("seems to hang.*GPU 2 differs", screen.text())) == (name == "stuck")


def serving(requests, seconds, attached_at=0):
    """Each request is its start and end. It makes 100 tokens a second, which show at its end.

    The GPU draws 500 W while there is a request, and otherwise 100 W. It is read twice a second.
    """

    def busy(time):
        return any(begin < time < end for begin, end in requests)

    def tokens(time):
        return sum(100 * (end - begin) for begin, end in requests if attached_at < end <= time)

    lines = [event("start", attached_at, command="llama-server", was_running=True)]
    counter = {"name": "tokens", "source": "llama.cpp"}
    joules = 0
    for time in (step / 2 for step in range(2 * attached_at, 2 * seconds + 1)):
        before = time - 0.5
        joules += sum(500 if busy(before + (i + 0.5) / 20) else 100 for i in range(10)) / 20
        amount = tokens(time) - tokens(before)
        if time > attached_at and (amount or busy(time) != busy(before)):
            growth = {**counter, "amount": amount, "was_busy": busy(before), "busy": busy(time)}
            growth["brief"] = not busy(before) and not busy(time)
            lines.append(event("counts", time, since=START + before, counters=[growth]))
        total = {**counter, "total": tokens(time), "busy": busy(time)}
        lines.append(event("progress", time, pids=[7], counters=[total]))
        gpu = {"power": 500 if busy(time) else 100, "energy": joules, "gpu_util": 90 * busy(time)}
        lines.append(tick(time, {**gpu, "processes": [{"pid": 7, "gpu_util": 90 * busy(time)}]}))
    return lines


def charts(gwatt, lines):
    page = gwatt.run("report", "-", "--html", "-", stdin=text_of(lines)).stdout
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.S)[1])
    return {(one["chart"], one["name"]): one for one in data["timeline"]["series"]}


@pytest.mark.parametrize(
    ("requests", "rate"),
    [
        ([(10.25, 30.25)], 100),
        ([(10.25, 20.25), (50.25, 60.25)], 100),
        ([(10.25, 30.25), (10.25, 30.75), (10.25, 31.25)], 6150 / 21),
        ([(5.25 + 8 * i, 13.25 + 8 * i) for i in range(8)], 100),
    ],
)
def test_tokens_that_show_at_a_requests_end_get_the_energy_of_all_of_it(gwatt, requests, rate):
    lines = serving(requests, 80)
    (tokens,) = report(gwatt, lines)["counters"]
    assert (tokens["rate"], tokens["energy_per_unit"]) == approx((rate, 500 / rate), rel=0.02)
    series = charts(gwatt, lines)
    assert max(series["counter", "tokens"]["max"]) <= 1.05 * rate
    assert min(series["energy_per_unit", "tokens"]["min"]) >= 0.95 * 500 / rate


def test_requests_between_two_readings_are_not_charged_the_idle_time_around_them(gwatt):
    requests = [(3 * i + 1.125, 3 * i + 1.375) for i in range(20)]
    (tokens,) = report(gwatt, serving(requests, 62))["counters"]
    # Each has 25 tokens and takes 125 J. The idle time until the next would add 275 J.
    assert tokens["energy_per_unit"] == approx(125 / 25, rel=0.25)
    assert abs(tokens["energy_per_unit"] - 5) <= tokens["energy_per_unit_error"]


def test_requests_that_began_before_the_measurement_widen_the_error_and_make_no_spike(gwatt):
    requests = [(i + 0.25 + 20 * n, i + 20.25 + 20 * n) for i in range(4) for n in range(4)]
    lines = serving(requests, 70, attached_at=5)
    (tokens,) = report(gwatt, lines)["counters"]
    assert abs(tokens["energy_per_unit"] - 500 / 400) <= tokens["energy_per_unit_error"]
    assert max(charts(gwatt, lines)["counter", "tokens"]["max"]) <= 1.6 * 400
