"""The controller on the measured curves that it was not tuned on, in simulated time."""

import pytest
from governed_curves import held_out_half, measured_curves, replay, scores
from support import CAPTURES


@pytest.mark.skipif(not CAPTURES.exists(), reason="needs the captures")
@pytest.mark.parametrize("step_seconds", [0.1, pytest.param(1, marks=pytest.mark.full)])
def test_half_an_hour_on_each_curve(release, step_seconds):
    curves = held_out_half(measured_curves(CAPTURES / "dvfs"))
    runs = replay(release.build / "bin/replay_governor", curves, step_seconds, seeds=1)
    score = scores(runs)
    assert score["median_saving"] >= 0.85 * score["median_best"] > 0.05
    assert score["share_of_best"] >= 0.85
    assert score["over_bound"] < 0.05
    assert score["worst_extra_energy"] <= 0.01
    assert score["covered"] >= 0.9
    assert step_seconds > 0.1 or max(run["settled_after"] for run in runs) < 120
