"""The steps in their order, and the process that runs one of them."""

from __future__ import annotations

import json
import sys
from typing import Callable, Iterator, NamedTuple

from .checks import CannotRun, Check, expect, skipped
from .context import Context, capture
from .steps import (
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


class Step(NamedTuple):
    run: Callable[[Context], Iterator[Check]]
    timeout: float  # Seconds.
    needs_free_gpu: bool


# The most valuable come first, since a slow machine may use up the time for the last.
STEPS = {
    "dump-idle": Step(dumps.run_idle, 45, False),
    "fields-idle": Step(fields.run_idle, 45, False),
    "fields-load": Step(fields.run_loaded, 50, True),
    "dump-load": Step(dumps.run_loaded, 50, True),
    "power": Step(power.run, 80, True),
    "owners": Step(owners.run, 55, True),
    "training": Step(training.run, 70, True),
    "calls": Step(calls.run, 40, True),
    "probe-memory": Step(overhead.run_memory, 25, True),
    "copies": Step(copies.run, 40, True),
    "health": Step(commands.run_health, 20, False),
    "info": Step(commands.run_info, 20, False),
    "pick": Step(commands.run_pick, 25, True),
    "scrape": Step(commands.run_scrape, 20, False),
    "doctor": Step(commands.run_doctor, 50, False),
    "visible": Step(visible.run, 60, False),
    "throughput": Step(overhead.run_throughput, 70, True),
}


def need_free_gpu(context: Context) -> None:
    """Somebody may have come since the last step. The wait lets that step's own load fade."""
    pick = ("pick", "--gpu", context.uuid, "--wait", "--timeout", "5s")
    if capture(context.program, *pick).returncode != 0:
        raise CannotRun(f"GPU {context.index} is no longer free")


def main() -> None:
    name, context = sys.argv[1], Context(**json.load(sys.stdin))
    try:
        if STEPS[name].needs_free_gpu:
            need_free_gpu(context)
        for check in STEPS[name].run(context):
            context.folder.record(name, check)
    except CannotRun as reason:
        context.folder.record(name, skipped("step", str(reason)))
    except Exception as error:
        context.folder.record(name, expect("step", False, f"{type(error).__name__}: {error}"))
