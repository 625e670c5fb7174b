"""What a notebook's user does: start and stop a window, look at it, and read a recording."""

import re
import time

import pytest
from claims import watts
from recordings import as_run, text_of, ticks

import gwatt


@pytest.fixture(autouse=True)
def demo(monkeypatch):
    monkeypatch.setenv("GWATT_DEMO", "1")
    monkeypatch.setenv("GWATT_SIM", "gpus=2,load=100")


def cells(page):
    return [re.findall("<t[dh]>(.*?)</t[dh]>", row) for row in re.findall("<tr>.*?</tr>", page)]


def test_a_window_starts_and_stops_and_shows_its_figures():
    window = gwatt.measure("<b>epoch</b>", gpu=0)
    assert {"energy", "mean_power", "start", "stop"} <= set(dir(window))
    assert window._repr_html_() is None
    with pytest.raises(ValueError, match="not open"):
        window.stop()
    window.start()
    time.sleep(1)
    duration = window.stop().duration
    assert window.mean_power == pytest.approx(watts(100), rel=0.05)
    assert window.duration == duration >= 1
    page = window._repr_html_()
    assert "&lt;b&gt;epoch&lt;/b&gt;: " in page
    assert cells(page)[1][::2] == ["This job", f"{window.mean_power:.0f} W"]


def test_a_snapshot_is_a_row_for_each_gpu():
    headings, _, second = cells(gwatt.snapshot()._repr_html_())
    row = dict(zip(headings, second))
    assert (row["GPU"], row["Util"], row["Power"]) == ("1", "100 %", f"{watts(100):.0f} W")


def test_report_reads_a_recording_without_the_command_on_the_path(tmp_path, monkeypatch):
    gpu = {"power": 360, "processes": [{"pid": 7}]}
    (tmp_path / "-run.jsonl").write_bytes(text_of(as_run(ticks(100, gpu), pids=[7])))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", "/nowhere")
    summary = gwatt.report("-run.jsonl", since="50s", gpu_price=72)
    assert (summary.energy, summary.gpus[0].peak_power, summary.cost) == (18_000, 360, 1)
    assert "18,000 J" in summary._repr_html_()
    with pytest.raises(gwatt.Error, match=r"cannot open .*missing\.jsonl"):
        gwatt.report(tmp_path / "missing.jsonl")
    with pytest.raises(ValueError, match="--since"):
        gwatt.report("-run.jsonl", sinse="1s")
