"""Chooses the GPU, and runs each step in a process of its own."""

from __future__ import annotations

import contextlib
import dataclasses
import json
import os
import signal
import subprocess
import time
from collections import Counter

from .checks import FAILED, MEASURED, PASSED, SKIPPED, Check, expect, skipped
from .context import Context, python_command
from .load.claims import claims_file
from .load.client import drop_ended_claims
from .plan import STEPS

TIME_LIMIT = 470  # Seconds. The rest of eight minutes is for ending the last step.
SURVEY_TIMEOUT = 30


def run_bounded(
    command: list[str], timeout: float, stdin: str = "", stdout: int | None = None
) -> tuple[int | None, str]:
    """Gives the status, or None after a timeout. What the command started ends with it."""
    # Standard error can name other users, so it is never saved.
    process = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=stdout,
        stderr=None if stdout is None else subprocess.DEVNULL,
        encoding="utf-8",
        start_new_session=True,
    )
    try:
        output, _ = process.communicate(stdin, timeout)
        return process.returncode, output or ""
    except subprocess.TimeoutExpired:
        return None, ""
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        # A process that is stuck in the driver outlasts even SIGKILL.
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(2)


def choose_gpu(context: Context, wanted: str | None) -> str:
    """Fills in the context. Returns why no load may be made, or nothing."""

    def gwatt(*arguments: str) -> tuple[int | None, str]:
        return run_bounded([context.program, *arguments], SURVEY_TIMEOUT, stdout=subprocess.PIPE)

    status, output = gwatt("top", "--json")
    if status is None or not output:
        return "`gwatt top --json` gave no snapshot"
    snapshot = json.loads(output)
    context.simulated = snapshot.get("simulated", False)
    for gpu in snapshot["gpus"]:
        context.folder.say(f"GPU {gpu['gpu']}: {gpu['name']}, driver {gpu['driver']}")
    if context.simulated:
        context.folder.say("These GPUs are simulated, so the results say nothing about hardware.")
        if claims_file() is None:
            return "load on the simulator needs GWATT_SIM=claims=FILE,load=claims"
    # `pick` also obeys a scheduler's CUDA_VISIBLE_DEVICES, and other people's reservations.
    status, output = gwatt("pick", *(["--gpu", wanted] if wanted else []))
    if status != 0:
        which = f"--gpu {wanted} names no free GPU" if wanted else "no GPU is free"
        return f"{which}. `gwatt pick` says why; name another with --gpu"
    for gpu in snapshot["gpus"]:
        if gpu["uuid"] == output.strip():
            context.uuid, context.index = gpu["uuid"], gpu["gpu"]
            return ""
    return "`gwatt pick` chose a MIG instance or a GPU without a UUID; name a whole GPU with --gpu"


def judge_ending(status: int | None, timeout: float, *, cut_short: bool) -> Check | None:
    if status is None and cut_short:
        return skipped("step", "the eight minutes ran out during it")
    if status is None:
        return expect("step", False, f"it did not end within {timeout:g} s")
    return expect("step", False, f"it crashed with status {status}") if status else None


def run_steps(context: Context, names: list[str], wanted: str | None, timeout: float | None) -> int:
    """Returns the exit status."""
    deadline, folder = time.monotonic() + TIME_LIMIT, context.folder
    no_load = choose_gpu(context, wanted)
    folder.say(f"No load is made: {no_load}" if no_load else f"Load goes to GPU {context.index}.")
    for name in names:
        folder.say(f"\n{name}")
        allowed, left = timeout or STEPS[name].timeout, deadline - time.monotonic()
        if STEPS[name].needs_free_gpu and no_load:
            folder.record(name, skipped("step", no_load))
        elif left < 5:
            folder.record(name, skipped("step", "the eight minutes have run out"))
        else:
            settings = json.dumps(dataclasses.asdict(context))
            status, _ = run_bounded(python_command("plan", name), min(allowed, left), settings)
            drop_ended_claims(context)
            if ending := judge_ending(status, allowed, cut_short=left < allowed):
                folder.record(name, ending)
    counts = Counter(folder.verdicts())
    totals = (f"{counts[one]} {one.lower()}" for one in (PASSED, FAILED, SKIPPED, MEASURED))
    folder.say("\n" + ", ".join(totals))
    return 1 if counts[FAILED] else 0 if counts[PASSED] else 3
