"""Parts of recordings that are large enough for gwatt to seek in."""

import pytest
from recordings import START, as_run, report, text_of, tick, ticks

GPU = {"power": lambda second: 100 if second < 2000 else 300, "health": "ok", "name": "x" * 100}


def recorded(gwatt, path, lines):
    gwatt.run("record", "--from", "-", "-o", path, stdin=text_of(lines))
    assert path.stat().st_size > 256 * 1024
    return path


def summary_of(gwatt, *arguments):
    (summary,) = gwatt.lines("report", "--json", *arguments)
    return summary


@pytest.mark.both_builds
@pytest.mark.parametrize("name", ["r.jsonl", "r.jsonl.gz", "r.jsonl.zst"])
def test_parts_of_each_kind_of_file(gwatt, tmp_path, name):
    path = recorded(gwatt, tmp_path / name, ticks(3000, GPU))
    last = summary_of(gwatt, path, "--last", "1m")
    assert (last["start"], last["energy"]) == (START + 2940, pytest.approx(18_000))
    part = summary_of(gwatt, path, "--since", "10m", "--until", "20m")
    assert (part["start"], part["energy"]) == (START + 600, pytest.approx(60_000))
    assert summary_of(gwatt, path, "--last", "1d")["start"] == START
    assert gwatt.snapshot("--from", path)["time"] == START + 3000
    path.write_bytes(path.read_bytes()[:-300])
    assert gwatt.snapshot("--from", path)["time"] == START + 2999


def test_what_comes_before_is_not_parsed(gwatt, tmp_path):
    path = tmp_path / "r.jsonl"
    path.write_bytes(text_of(ticks(3000, GPU)).replace(b'"power": 100', b'"power": "bad"'))
    assert "must be a number" in gwatt.run("report", path, status=1).stderr
    assert summary_of(gwatt, path, "--last", "1m")["energy"] == pytest.approx(18_000)
    assert summary_of(gwatt, path, "--since", "49m")["energy"] == pytest.approx(18_000)
    assert gwatt.snapshot("--from", path)["time"] == START + 3000


def steady(seconds, watts):
    return [tick(second, {**GPU, "power": watts}) for second in seconds]


@pytest.mark.parametrize(
    "lines",
    [
        steady(range(2000), 100) + steady(range(500, 2500), 300),
        steady(range(4000), 100) + steady(range(3900, 3930), 300),
        steady(range(9000, 11_000), 100) + steady(range(2000), 300),
        steady(range(2000), 100) + steady(range(9000, 9030), 300),
        as_run(steady(range(3000), 100)),
        steady(range(-3000, -10), 100) + as_run(steady(range(3000), 300)),
    ],
    ids=["step", "step at the end", "older second", "gap", "run", "run after a recording"],
)
@pytest.mark.parametrize("options", [["--last", "1m"], ["--since", "30m", "--until", "40m"]])
def test_seeking_changes_no_result(gwatt, tmp_path, lines, options):
    """Standard input is always read from its start."""
    path = tmp_path / "r.jsonl"
    path.write_bytes(text_of(lines))
    assert summary_of(gwatt, path, *options) == report(gwatt, lines, *options)


def test_two_hosts_are_still_refused(gwatt, tmp_path):
    lines = [{**one, "hostname": "ab"[i // 1500]} for i, one in enumerate(ticks(2999, GPU))]
    path = recorded(gwatt, tmp_path / "r.jsonl", lines)
    assert "more than one host" in gwatt.run("report", path, "--last", "1m", status=1).stderr


def test_damaged_zstd_data_is_named(gwatt, tmp_path):
    path = recorded(gwatt, tmp_path / "r.jsonl.zst", ticks(1000, GPU))
    path.write_bytes(path.read_bytes() + b"not zstd")
    assert "`zstdcat FILE > COPY`" in gwatt.run("report", path, status=1).stderr
