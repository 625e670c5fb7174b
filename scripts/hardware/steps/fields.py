"""Compares gwatt's live readings with nvidia-smi's, taken just before and just after."""

from __future__ import annotations

import json
import shutil
from typing import Any, Iterator

from ..checks import FAILED, CannotRun, Check, expect, skipped, within
from ..context import Context, Json, capture
from ..load.client import full_load
from ..privacy import scrub_xml

# How far a moving reading may lie outside nvidia-smi's two, as an amount and as a share.
# Every other field must equal one of them.
SLACK = {
    **dict.fromkeys(("gpu_util", "mem_util", "enc_util", "dec_util", "fan_speed"), (5, 0.0)),
    **dict.fromkeys(("mem_used", "mem_free", "mem_reserved", "mem_total"), (1, 0.0)),
    **dict.fromkeys(("temp", "mem_temp"), (1, 0.0)),
    **dict.fromkeys(("temp_margin", "mem_unattributed"), (2, 0.0)),
    **dict.fromkeys(("power", "power_mean", "module_power"), (2, 0.05)),
    **dict.fromkeys(("gpu_clock", "video_clock"), (15, 0.0)),
    **dict.fromkeys(("pci_tx", "pci_rx"), (2000, 0.5)),
    **dict.fromkeys(("ecc_corrected", "ecc_corrected_lifetime", "pcie_replays"), (0, 0.0)),
    **{
        f"{cause}_time": (0.001, 0.0)
        for cause in ("power_cap", "sync_boost", "sw_thermal", "hw_thermal", "power_brake")
    },
}
# nvidia-smi's XML has no index, and gwatt derives the health from other fields.
NOT_COMPARED = {"gpu", "missing", "health", "health_action", "health_reason"}
BROKEN_READS = {"error", "stalled", "lost"}
ATTEMPTS = 3


def comparable(gpu: Json, name: str) -> Any:
    """Lists are reduced to ids and memory, so no process's owner reaches the report."""
    key = {"processes": "pid", "mig": "gpu_instance"}.get(name)
    if key is None or gpu.get(name) is None:
        return gpu.get(name)
    items = sorted({(item[key], item["mem_used"] or 0) for item in gpu[name]})
    return items if items or name == "processes" else None


def judge_field(name: str, live: Json, before: Json, after: Json) -> Check:
    ours = comparable(live, name)
    theirs = [v for v in (comparable(before, name), comparable(after, name)) if v is not None]
    reason = live["missing"].get(name, "absent")
    shown = reason if ours is None else json.dumps(ours)
    if not theirs and reason not in BROKEN_READS:
        return skipped(name, f"gwatt {shown}; nvidia-smi does not show it")
    agrees = ours in theirs
    if not agrees and theirs and ours is not None and name in SLACK:
        amount, share = SLACK[name]
        low, high = min(theirs), max(theirs)
        agrees = low - amount - share * abs(low) <= ours <= high + amount + share * abs(high)
    return expect(name, agrees, f"gwatt {shown}; nvidia-smi {json.dumps(theirs)[1:-1] or 'absent'}")


def judge(live: list[Json], before: list[Json], after: list[Json]) -> list[Check]:
    counts = f"gwatt {len(live)}; nvidia-smi {len(before)}, {len(after)}"
    checks = [expect("GPU count", 0 < len(live) == len(before) == len(after), counts)]
    for ours, first, last in zip(live, before, after):
        for name in {**ours, **first}:
            if name not in NOT_COMPARED:
                check = judge_field(name, ours, first, last)
                checks.append(check._replace(name=f"GPU {ours['gpu']} {name}"))
    return checks


def judge_load(gpu: Json) -> Check:
    """Without this, the second comparison could be one more of an idle GPU."""
    if gpu["missing"].get("gpu_util") == "unsupported":
        return skipped("the load shows", "the GPU reports no utilisation")
    return within("the load shows", gpu["gpu_util"], 90, 100, "%")


def read_smi(context: Context) -> tuple[str, list[Json]]:
    """gwatt's file readers, which the tests hold to an independent one, parse the output."""
    smi = ["nvidia-smi", *(["-i", context.uuid] if context.uuid else [])]
    parse = ("top", "--json", "--from", "-")
    done = capture(*smi, "-q", "-x")
    if "<nvidia_smi_log" not in done.stdout:
        raise RuntimeError(f"nvidia-smi gave no XML: {(done.stdout + done.stderr)[:200].strip()}")
    gpus = context.gwatt(*parse, stdin=done.stdout)["gpus"]
    table = capture(*smi, "--query-gpu=index,compute_cap", "--format=csv")
    if table.returncode == 0:  # Old drivers lack this column.
        for gpu, extra in zip(gpus, context.gwatt(*parse, stdin=table.stdout)["gpus"]):
            gpu["compute_capability"] = extra["compute_capability"]
    return done.stdout, gpus


def compare(context: Context, label: str) -> Iterator[Check]:
    """A reading can move and come back between two looks, so a field has several chances."""
    xml, before = read_smi(context)
    context.folder.append(f"{label}.xml", [scrub_xml(xml)])
    settled: set[str] = set()
    for attempt in range(1, ATTEMPTS + 1):
        snapshot = context.gwatt("top", "--json", *(["--gpu", context.uuid] * bool(context.uuid)))
        live = [gpu for gpu in snapshot["gpus"] if gpu["vendor"] == "nvidia"]
        after = read_smi(context)[1]
        context.folder.keep(f"fields {label}", {"gwatt": snapshot, "nvidia-smi": [before, after]})
        checks = [check for check in judge(live, before, after) if check.name not in settled]
        for check in checks:
            if check.verdict != FAILED or attempt == ATTEMPTS:
                settled.add(check.name)
                yield check
        if all(check.name in settled for check in checks):
            return
        before = after


def need_smi() -> None:
    if not shutil.which("nvidia-smi"):
        raise CannotRun("nvidia-smi is not on the PATH")


def run_idle(context: Context) -> Iterator[Check]:
    need_smi()
    if not context.uuid:
        yield skipped("an idle GPU", "none is free, so every GPU is compared as it is")
    yield from compare(context, "idle")


def run_loaded(context: Context) -> Iterator[Check]:
    need_smi()
    with full_load(context):
        context.wait(4, least=1.2)
        yield judge_load(context.gpu())
        yield from compare(context, "load")
