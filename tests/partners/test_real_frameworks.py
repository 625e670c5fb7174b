"""The programs in this folder know nothing of the hook. They compute on the CPU."""

import json
import subprocess
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013
from support import HEAVY_PYTHON, PATIENCE

pytestmark = pytest.mark.full
HERE = Path(__file__).parent
TORCHRUN = [
    "-m",
    "torch.distributed.run",
    "--nproc-per-node=2",
    "--standalone",
    "--local-addr=127.0.0.1",
]
WATTS = 72  # The simulated H100 draws this while it is idle.


def train(gwatt, program, *arguments, launcher=(), options=()):
    """What the program printed last, gwatt's summary, and all else that was printed."""
    folder = gwatt.scratch / str(len(list(gwatt.scratch.iterdir())))
    folder.mkdir()
    files = ["--summary", folder / "run.json", "-o", folder / "run.jsonl"]
    done = subprocess.run(
        [
            gwatt.program,
            "run",
            "--demo",
            *files,
            *options,
            "--",
            HEAVY_PYTHON,
            *launcher,
            HERE / program,
            folder,
            *arguments,
        ],
        env=gwatt.environment("gpus=1,load=0", HOME=str(folder)),
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert done.returncode == 0, done.stderr
    assert "_gwatt_hook" not in done.stderr
    return (
        json.loads(done.stdout.splitlines()[-1]),
        json.loads((folder / "run.json").read_text()),
        folder,
    )


@pytest.mark.parametrize(
    ("program", "arguments", "launcher", "sections"),
    [
        ("hf_trainer.py", [], [], {"evaluation": 3, "checkpoint": 2}),
        ("hf_trainer.py", [], TORCHRUN, {"evaluation": 6, "checkpoint": 4}),
        ("lightning_gan.py", [], [], {"evaluation": 4, "checkpoint": 3}),
        ("plain_torch.py", [], TORCHRUN, {}),
        ("plain_torch.py", ["compile"], [], {}),
    ],
)
def test_the_counts_are_the_programs_own_and_its_results_are_the_same(
    release, program, arguments, launcher, sections
):
    hooked, summary, _ = train(release, program, *arguments, launcher=launcher)
    plain, unhooked, _ = train(
        release, program, *arguments, launcher=launcher, options=["--no-hooks"]
    )
    totals = {counter["name"]: counter["total"] for counter in summary["counters"]}
    assert {name: totals[name] for name in hooked["counts"]} == hooked["counts"]
    assert len(set(hooked["losses"])) > 1
    assert (hooked["losses"], hooked.get("graphs")) == (plain["losses"], plain.get("graphs"))
    assert unhooked["counters"] == []
    found = {section["name"]: section["count"] for section in summary["sections"]}
    assert {name: found[name] for name in ("start-up", *sections)} == {"start-up": 1, **sections}


READ_EVENTS = """
import json, pathlib, sys
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
(path,) = pathlib.Path(sys.argv[1]).rglob("events.out.*")
events = EventAccumulator(str(path)).Reload()
tags = events.Tags()["scalars"]
print(json.dumps({tag: [one.value for one in events.Scalars(tag)] for tag in tags}))
"""


@pytest.mark.parametrize(
    ("program", "prefix"), [("hf_trainer.py", "train/"), ("lightning_gan.py", "")]
)
def test_tensorboard_finds_what_the_callbacks_log(release, program, prefix):
    _, summary, folder = train(release, program, "callback")
    scalars = json.loads(subprocess.check_output([HEAVY_PYTHON, "-c", READ_EVENTS, folder]))
    assert scalars[prefix + "gwatt/power"] == approx(
        [WATTS] * len(scalars[prefix + "gwatt/power"]), rel=0.25
    )
    assert scalars[prefix + "gwatt/energy_per_step"]
    seconds = sum(one["duration"] for one in summary["sections"] if one["name"] != "start-up")
    assert scalars[prefix + "gwatt/energy"][-1] == approx(WATTS * seconds, rel=0.25)


def test_the_profilers_steps_line_up_with_gwatts_start_up(release):
    _, _, folder = train(release, "plain_torch.py")
    release.run(
        "report",
        folder / "run.jsonl",
        "--trace",
        folder / "both.json",
        "--into",
        folder / "profile.json",
    )
    events = json.loads((folder / "both.json").read_text())["traceEvents"]
    step = min(
        (one for one in events if one["name"].startswith("Optimizer.step")),
        key=lambda one: one["ts"],
    )
    (start_up,) = (one for one in events if one["name"] == "start-up")
    late = start_up["ts"] + start_up["dur"] - step["ts"] - step["dur"]
    assert -2_000 < late < 500_000
