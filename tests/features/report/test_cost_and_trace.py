"""Cost and CO2 from the user's rates, and traces for Perfetto."""

import gzip
import json

import pytest
from pytest import approx  # noqa: PT013
from recordings import START, as_run, event, report, text_of, ticks

OWN = {"name": "H100", "power": 500, "gpu_util": 90, "processes": [{"pid": 7, "gpu_util": 90}]}
OTHERS = {**OWN, "processes": [{"pid": 8, "gpu_util": 90}]}
# Two of the three GPUs are the job's. In 360 s they draw 0.1 kWh, and that is 0.2 GPU-hours.
RUN = as_run(ticks(360, OWN, OWN, OTHERS), pids=[7])


def test_without_rates_there_is_no_cost(gwatt):
    summary = report(gwatt, RUN)
    assert [summary[key] for key in ("cost", "co2", "rates", "statement")] == [None] * 4
    assert report(gwatt, RUN, "--price", "0.3")["co2"] is None
    assert report(gwatt, RUN, "--carbon", "400", GWATT_PRICE="")["cost"] is None


def test_cost_and_co2_are_of_the_jobs_own_energy_and_gpus(gwatt):
    rates = ("--price", "0.3", "--carbon", "400", "--pue", "1.5", "--gpu-price", "2")
    summary = report(gwatt, RUN, *rates)
    figures = [summary[key] for key in ("energy_cost", "gpu_cost", "cost", "co2")]
    assert figures == approx([0.045, 0.4, 0.445, 60])
    assert summary["statement"] == (
        "This run used 100 Wh (within 5%) on 2 x H100, as measured by gwatt 0.1.0 (GPUs only, "
        "without the rest of the machine), or 150 Wh at a PUE of 1.5, which makes 60.0 g CO2e at "
        "400 g/kWh, an energy cost of 0.0450 at 0.3 per kWh and a rent of 0.400 for 0.200 "
        "GPU-hours at 2 each (0.445 in all)."
    )
    text = gwatt.run("report", "-", *rates, stdin=text_of(RUN)).stdout
    assert summary["statement"] in " ".join(text.split())


def test_an_option_goes_before_its_variable(gwatt):
    summary = report(gwatt, RUN, "--price", "1", GWATT_PRICE="9", GWATT_CARBON="50")
    assert (summary["cost"], summary["co2"]) == approx((0.1, 5))
    done = gwatt.run("run", "--demo", "--summary", "-", "sleep", "0.3", GWATT_GPU_PRICE="3600")
    assert json.loads(done.stdout)["cost"] == approx(json.loads(done.stdout)["duration"])


def test_an_unknown_energy_has_no_cost(gwatt):
    summary = report(gwatt, ticks(10, {"gpu_util": 5}), "--price", "1", "--gpu-price", "360")
    assert (summary["cost"], summary["gpu_cost"]) == (None, approx(1))
    assert summary["statement"].startswith("The energy is not known")


@pytest.mark.parametrize(
    "rate", ["--price=0,30", "--price=$1", "--carbon=-1", "--pue=0.9", "--pue=nan"]
)
def test_a_bad_rate_is_refused_before_the_command_starts(gwatt, rate):
    done = gwatt.run("run", rate, "echo", "started", status=2)
    assert (done.stdout, "Give one such as" in done.stderr) == ("", True)


def sectioned(seconds):
    edges = [("train", "begin", 2.5), ("eval", "begin", 4), ("train", "end", 5), ("eval", "end", 6)]
    lines = as_run(ticks(seconds, {**OWN, "power": lambda second: 300 + second % 100}), pids=[7])
    return [
        *lines[:3],
        *(event("section", at, name=name, edge=edge) for name, edge, at in edges),
        *lines[3:],
    ]


def of_gwatt(trace):
    events = [one for one in trace["traceEvents"] if one.get("cat") == "gwatt"]
    spans = {one["name"]: one for one in events if one["ph"] == "X"}
    return spans, [(one["ts"], one["args"]["W"]) for one in events if one["name"] == "GPU 0 power"]


def test_a_trace_has_every_reading_and_each_section_on_a_track(gwatt, tmp_path):
    gwatt.run("report", "-", "--trace", tmp_path / "t.json", stdin=text_of(sectioned(3000)))
    spans, power = of_gwatt(json.loads((tmp_path / "t.json").read_text()))
    assert power == [((START + second) * 1e6, 300 + second % 100) for second in range(3001)]
    assert (spans["train"]["ts"], spans["train"]["dur"]) == ((START + 2.5) * 1e6, 2.5e6)
    assert spans["train"]["tid"] != spans["eval"]["tid"]


def test_a_rate_in_a_trace_begins_when_its_steps_did(gwatt):
    lines = as_run(ticks(9, OWN), pids=[7])
    for line in filter(lambda line: line["type"] == "progress", lines):
        line["counters"] = [{"name": "steps", "total": 10 * max(line["time"] - START - 4, 0)}]
    trace = json.loads(gwatt.run("report", "-", "--trace", "-", stdin=text_of(lines)).stdout)
    rates = [one for one in trace["traceEvents"] if one["name"] == "steps rate"]
    assert next(one["ts"] for one in rates if one["args"]["/s"] == 10) == (START + 4) * 1e6


@pytest.fixture
def recording(tmp_path):
    (tmp_path / "run.jsonl").write_bytes(text_of(sectioned(300)))
    return tmp_path / "run.jsonl"


def profile(base, at=3):
    kernel = {"ph": "X", "name": "]} gemm", "pid": 0, "ts": (START + at - base) * 1e6, "dur": 9}
    events = [{"ph": "M", "name": "process_name", "ts": 0, "args": {"ts": 5}}, kernel]
    return {
        "traceEvents": events,
        "traceName": "t",
        **({"baseTimeNanoseconds": base * 10**9} if base else {}),
    }


@pytest.mark.parametrize(("base", "name"), [(START - 5000, "p.json"), (0, "p.json.gz")])
def test_into_adds_to_a_copy_on_the_profilers_clock(gwatt, tmp_path, recording, base, name):
    pack, unpack = (gzip.compress, gzip.decompress) if name.endswith("gz") else (bytes, bytes)
    original = pack(json.dumps(profile(base), indent=1).encode())
    (tmp_path / name).write_bytes(original)
    gwatt.run("report", recording, "--trace", tmp_path / f"new-{name}", "--into", tmp_path / name)
    trace = json.loads(unpack((tmp_path / f"new-{name}").read_bytes()))
    assert {**trace, "traceEvents": trace["traceEvents"][:2]} == profile(base)
    spans, power = of_gwatt(trace)
    assert spans["eval"]["ts"] == approx((START + 4 - base) * 1e6, abs=1)
    assert len(power) == 64
    assert (tmp_path / name).read_bytes() == original


@pytest.mark.parametrize(
    ("content", "told"),
    [
        (json.dumps(profile(0, at=330)), "which the report does not cover"),
        (json.dumps(profile(0, at=-9000)), "which the report does not cover"),
        (json.dumps(profile(0))[:-20], "is not JSON at byte"),
        ('{"traceEvents": []}', "has no trace events"),
        ("[" * 100_000, "is not JSON at byte"),
    ],
    ids=range(5),
)
def test_a_profile_that_does_not_fit_is_refused(gwatt, tmp_path, recording, content, told):
    (tmp_path / "p.json").write_text(content)
    options = ("--trace", tmp_path / "new.json", "--into", tmp_path / "p.json")
    assert told in gwatt.run("report", recording, *options, status=1).stderr
    assert not (tmp_path / "new.json").exists()


def test_no_input_is_written_over(gwatt, tmp_path, recording):
    theirs = tmp_path / "p.json"
    theirs.write_text(json.dumps(profile(0)))
    for options in (
        ("--trace", recording, "--force"),
        ("--trace", theirs, "--into", theirs, "--force"),
    ):
        assert "in use" in gwatt.run("report", recording, *options, status=2).stderr
    assert "--force" in gwatt.run("report", recording, "--trace", theirs, status=1).stderr
    assert json.loads(theirs.read_text()) == profile(0)
