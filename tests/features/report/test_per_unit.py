"""Energy for each unit that a program counts, on recordings whose true figures are known."""

import pytest
from pytest import approx  # noqa: PT013
from recordings import START, as_run, event, report, text_of, ticks
from support import picked

WORKER = {"pid": 10, "user": "ada", "type": "compute"}


def run_of(seconds, power, steps, workers=1, sections=()):
    """`steps` are (time, labels). The counters are read every 50 ms, as `gwatt run` does."""
    lines = as_run(ticks(seconds, {"power": power, "processes": [WORKER]}), [10])
    for line in lines:
        if line["type"] == "progress":
            total = sum(time <= line["time"] - START for time, _ in steps)
            line["counters"] = [{"name": "steps", "total": total, "workers": workers}]
    more = []
    for reading in range(1, 20 * seconds + 1):
        since, time = (reading - 1) / 20, reading / 20
        done = [labels for at, labels in steps if since < at <= time]
        counters = [{"name": "steps", "amount": len(done)}] + [
            {"name": "steps", "labels": labels, "amount": done.count(labels)}
            for labels in set(done) - {""}
        ]
        more += [event("counts", time, since=START + since, counters=counters)] * bool(done)
    for name, begin, end in sections:
        more += [event("section", begin, name=name, edge="begin")]
        more += [event("section", end, name=name, edge="end")]
    return sorted(more + lines, key=lambda line: line["time"])


def steps_of(count, seconds, begin, labels=""):
    return [(begin + seconds * (step + 1), labels) for step in range(count)]


@pytest.mark.both_builds
def test_each_label_and_section_has_its_own_figure(gwatt):
    steps = steps_of(10, 1, 9.99, 'phase="warm"') + steps_of(40, 0.25, 19.99, 'phase="main"')
    sections = [("load", 0.1, 9.99), ("warm", 9.99, 19.991), ("train", 19.991, 29.991)]
    lines = run_of(35, 200, steps, sections=sections)
    summary = report(gwatt, lines)
    (counter,) = summary["counters"]
    labels = {one["labels"]: one["energy_per_unit"] for one in counter["series"]}
    assert labels == approx({'phase="warm"': 200, 'phase="main"': 50}, rel=0.01)
    found = [
        (section["name"], one["total"], one["energy_per_unit"])
        for section in summary["sections"]
        for one in section["counters"]
    ]
    assert found == [("warm", 10, approx(200, 0.01)), ("train", 40, approx(50, 0.01))]
    shown = " ".join(gwatt.run("report", "-", stdin=text_of(lines)).stdout.split())
    assert ('phase="main" 40 4.00/s 50.0 J' in shown, "in train 40 4.00/s 50.0 J" in shown) == (
        True,
        True,
    )


def test_ranks_that_count_the_same_steps_get_both_figures(release):
    """The second rank ends each step of 2 s a little later than the first."""
    lines = run_of(50, 100, sorted(steps_of(20, 2, 5.01) + steps_of(20, 2, 5.13)), workers=2)
    summary = report(release, lines)
    (counter,) = summary["counters"]
    assert picked(counter, {"total", "workers"}) == {"total": 40, "workers": 2}
    job = counter["per_worker"]
    assert job["total"] == 20
    assert abs(job["energy_per_unit"] - 200) < min(job["energy_per_unit_error"], 6)
    assert job["energy_per_unit"] == 2 * counter["energy_per_unit"]
    assert any("several workers: steps" in caveat for caveat in summary["caveats"])


def test_a_counter_that_changes_once_is_of_the_whole_run_and_says_so(release):
    summary = report(release, run_of(10, 100, [(9.51, "")] * 4))
    (counter,) = summary["counters"]
    assert (counter["energy_per_unit"], counter["timed"]) == (250, False)
    assert "over the whole run: steps" in summary["caveats"][0]


def test_a_recording_with_totals_at_its_ticks_alone_leaves_out_loading_too(release):
    lines = run_of(60, lambda s: 300 if s >= 30 else 80, steps_of(2550, 0.01, 30.005))
    (counter,) = report(release, [line for line in lines if line["type"] != "counts"])["counters"]
    assert counter["energy_per_unit"] == approx(3, rel=0.005)


def test_a_wait_after_a_warm_up_step_is_left_out(release):
    steps = [(1.01, ""), *steps_of(15, 0.4, 16.01)]
    summary = report(release, run_of(24, lambda s: 500 if s >= 16 else 70, steps))
    (counter,) = summary["counters"]
    assert (counter["rate"], counter["energy_per_unit"]) == (approx(2.5), approx(200, 0.01))
    assert any("leaves out pauses of 15" in caveat for caveat in summary["caveats"])
