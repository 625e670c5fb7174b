"""`gwatt compare`, on runs of known power."""

import gzip
import json

import pytest
from pytest import approx  # noqa: PT013
from recordings import event, report, text_of, tick
from support import ROOT


def run(
    watts=500, seconds=100, rate=10, uuid="GPU-a", name="H100", status=0, section="train", at=0
):
    lines = [event("start", at, command="python train.py")]
    for second in range(seconds + 1):
        counters = [{"name": "/steps", "total": rate * second}]
        lines.append(event("progress", at + second, pids=[7], counters=counters, ram_used=900))
        if second in (10, 60):
            edge = "begin" if second == 10 else "end"
            lines.append(event("section", at + second, name=section, edge=edge))
        if second == seconds:
            lines.append(event("exit", at + second, status=status))
        gpu = {"name": name, "uuid": uuid, "power": watts, "energy": watts * second, "gpu_util": 90}
        lines.append(tick(at + second, {**gpu, "mem_used": 4096, "processes": [{"pid": 7}]}))
    return lines


@pytest.fixture
def compare(gwatt, tmp_path):
    def compare(first, second, *options, status=0):
        for name, one in {"a": first, "b": second}.items():
            (tmp_path / name).write_bytes(one if isinstance(one, bytes) else text_of(one))
        return gwatt.run("compare", tmp_path / "a", tmp_path / "b", *options, status=status).stdout

    return compare


def figures(output):
    return {
        (one["name"], one["section"] or one["counter"]): one
        for one in json.loads(output)["figures"]
    }


def test_every_figure_stands_side_by_side(compare):
    found = figures(compare(run(), run(watts=400, seconds=125, rate=8), "--json"))
    assert {key: (one["a"], one["b"]) for key, one in found.items()} == {
        ("duration", None): (100, 125),
        ("energy", None): (50_000, 50_000),
        ("energy_per_unit", "/steps"): approx((50, 50)),
        ("rate", "/steps"): approx((10, 8)),
        ("duration", "train"): (50, 50),
        ("energy", "train"): (25_000, 20_000),
        ("peak_mem_used", None): (4096, 4096),
        ("peak_ram_used", None): (900, 900),
    }
    assert found["duration", None]["change"] == 0.25


def test_the_calibration_cancels_on_the_same_gpu_only(compare):
    same = figures(compare(run(), run(watts=520), "--json", "--fail-above", "2", status=1))
    assert (same["energy", None]["within_error"], same["energy", None]["regression"]) == (
        False,
        True,
    )
    output = compare(
        run(), run(watts=520, uuid="GPU-b", name="A100"), "--json", "--fail-above", "2"
    )
    assert figures(output)["energy", None]["within_error"] is True
    assert (
        "The hardware differs: A ran on 1 x H100, and B on 1 x A100" in json.loads(output)["notes"]
    )


@pytest.mark.parametrize(
    ("second", "failure"),
    [
        (run(watts=540), None),
        (run(watts=300), None),
        (run(seconds=200), None),
        (run(watts=600), "Energy is 20.0% worse"),
        (run(watts=400, seconds=125, rate=8), "Time is 25.0% worse"),
        (run(watts=400, seconds=200, rate=8), "/steps: rate is 25.0% worse"),
        (run(watts=300, status=1), "B ended with status 1"),
        (run(watts=0), "Energy cannot be compared"),
        (run()[:80], "B does not reach its command's end"),
    ],
    ids=range(9),
)
def test_the_gate(compare, second, failure):
    text = " ".join(
        compare(run(), second, "--fail-above", "10%", status=int(bool(failure))).split()
    )
    assert (failure or "B passes") in text
    assert "B fails" not in compare(run(), second)


def test_repeats_count_as_their_mean_and_their_spread_as_error(compare):
    varied = run(seconds=80) + run(seconds=120, at=200)
    duration = figures(compare(varied, run(seconds=110), "--json"))["duration", None]
    assert (duration["a"], duration["change_error"], duration["within_error"]) == (
        100,
        approx(0.4),
        True,
    )


def test_the_spread_of_repeats_also_covers_the_figures_per_unit(compare):
    varied = run(seconds=80) + run(seconds=120, at=200)
    assert "B passes" in compare(varied, run(seconds=125, rate=8), "--fail-above", "5")


def test_a_summary_reads_like_its_recording_however_it_was_saved(gwatt, compare):
    expected = figures(compare(run(), run(watts=600), "--json"))
    summary = report(gwatt, run())
    pretty = json.dumps(summary, indent=2, sort_keys=True).replace("\n", "\r\n")
    for saved in (
        pretty.encode("utf-16"),
        pretty.encode("utf-8-sig"),
        gzip.compress(pretty.encode()),
    ):
        assert figures(compare(saved, run(watts=600), "--json")) == expected
    piped = gwatt.run("compare", "-", gwatt.scratch / "b", "--json", stdin=text_of([summary]))
    assert figures(piped.stdout) == expected


def test_a_summary_of_the_first_release_gives_the_jobs_own_gpu(compare):
    """That release made it of a job like `run()`, beside somebody else's GPU of 300 W."""
    released = (ROOT / "tests/samples/summary-1-released.json").read_bytes()
    assert json.loads(released)["energy"] == 80_000
    found = figures(compare(released, run(), "--json", "--fail-above", "1"))
    for key in (
        ("energy", None),
        ("energy", "train"),
        ("energy_per_unit", "/steps"),
        ("peak_mem_used", None),
    ):
        assert found[key]["change"] == 0, key


def test_markdown_keeps_names_as_text(compare):
    page = compare(run(section="a|b <i>[x](y)\n"), run(watts=600), "--markdown")
    rows = [line for line in page.splitlines() if line.startswith("|")]
    assert {line.replace("\\|", "").count("|") for line in rows} == {6}
    assert r"a\|b \<i\>\[x\](y)" in page
    assert "| Energy | 50.0 kJ | 60.0 kJ | +20.0% ± " in page


@pytest.mark.parametrize(
    ("content", "told"),
    [
        ('{"type": "summary", "version": 2}', "of version 2. Use a newer gwatt"),
        ('{"type": "summary", "duration": "9"}', "is not one whole summary"),
        ('{"type": "usage", "version": 1}', "is not the summary of one run"),
        ('{"type": "summary", "version": 1, "dur', "is not one whole summary"),
    ],
)
def test_another_file_is_refused(gwatt, content, told):
    sample = ROOT / "tests/samples/summary-1.json"
    assert told in gwatt.run("compare", "-", sample, stdin=content.encode(), status=1).stderr
    assert "name two" in gwatt.run("compare", sample, status=2).stderr
