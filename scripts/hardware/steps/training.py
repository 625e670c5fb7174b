"""A loop that knows nothing of gwatt, under `gwatt run`."""

from __future__ import annotations

import json
import tempfile
import time
from pathlib import Path
from typing import Iterator

from ..checks import CannotRun, Check, expect, measured, near, skipped
from ..context import Context, Json, capture
from ..load.client import drop_ended_claims, parse_reply, worker_command
from ..nvml import Device
from ..trace import counted, polled


def judge(summary: Json, steps: int, raw_joules: float | None) -> Iterator[Check]:
    attribution, energy = summary["attribution"], summary["energy"]
    is_alone = attribution in ("measured", "inferred", "device")
    yield expect("the loop gets its whole GPU", is_alone, f"attribution is {attribution}")
    if raw_joules is None:
        yield skipped("energy", "the GPU has no energy counter that moves")
    else:
        # Both read one sensor, so only the counter's step at each end may part them.
        slack = raw_joules * (0.03 + 0.2 / summary["duration"])
        yield near("energy", energy, raw_joules, slack, "J")
    if energy is not None:
        yield measured("energy per step", f"{energy / steps:.5g} J, over {steps} steps")
    counter = next((one for one in summary["counters"] if one["name"] == "steps"), None)
    if counter is None:
        yield skipped("gwatt's steps", "the summary has no counter named `steps`")
        return
    yield near("gwatt's steps", counter["total"], steps, 1)
    if energy is not None:
        # gwatt may leave out the imports, which the loop's own figure includes.
        own = energy / steps
        yield near("gwatt's energy per step", counter["energy_per_unit"], own, 0.3 * own, "J")


def run_loop(context: Context, work: str) -> list[Check]:
    device = Device(context.uuid)
    loop = worker_command(context, "loop", work, context.seconds(12, least=2))
    with tempfile.TemporaryDirectory() as scratch, polled(device.millijoules, 0.02) as counter:
        path = Path(scratch, "summary.json")
        time.sleep(0.3)
        command = [context.program, "run", "--summary", str(path), "--", *loop]
        done = capture(*command, CUDA_VISIBLE_DEVICES=context.uuid)
        drop_ended_claims(context)
        time.sleep(0.3)
        steps = parse_reply(done.stdout.strip().rpartition("\n")[2])["steps"]
        summary = json.loads(path.read_text(encoding="utf-8"))
    context.folder.keep(f"loop of {work}", summary)
    millijoules = counted(counter, summary["start"], summary["start"] + summary["duration"])
    return list(judge(summary, steps, None if millijoules is None else millijoules / 1000))


def run(context: Context) -> Iterator[Check]:
    try:
        if context.simulated:
            raise CannotRun("PyTorch cannot use a simulated GPU")
        yield from run_loop(context, "training")
    except CannotRun as reason:
        yield skipped("a PyTorch loop", f"{reason}. A loop of plain kernels follows")
        yield from run_loop(context, "kernels")
