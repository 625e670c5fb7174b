"""Compares gwatt's live readings with nvidia-smi's, taken just before and just after."""

from __future__ import annotations

import json
import subprocess
from typing import Any, Dict

Gpu = Dict[str, Any]

# How far a moving reading may lie outside nvidia-smi's two, as an amount and as a share.
# Every other field must equal one of them.
SLACK = {
    **dict.fromkeys(("gpu_util", "mem_util", "enc_util", "dec_util", "fan_speed"), (5, 0.0)),
    **dict.fromkeys(("mem_used", "mem_free", "mem_reserved", "mem_total"), (1, 0.0)),
    **dict.fromkeys(("temp", "mem_temp"), (1, 0.0)),
    **dict.fromkeys(("power", "module_power"), (2, 0.05)),
    **dict.fromkeys(("gpu_clock", "video_clock"), (15, 0.0)),
    **dict.fromkeys(("pci_tx", "pci_rx"), (2000, 0.5)),
    **dict.fromkeys(("ecc_corrected", "pcie_replays"), (0, 0.0)),
    **{
        f"{cause}_time": (0.001, 0.0)
        for cause in ("power_cap", "sync_boost", "sw_thermal", "hw_thermal", "power_brake")
    },
}
ATTEMPTS = 5


def run(*command: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, timeout=120).stdout


def gpus_in(snapshot: bytes) -> list[Gpu]:
    gpus: list[Gpu] = json.loads(snapshot)["gpus"] if snapshot else []
    for gpu in gpus:
        for name, key in (("processes", "pid"), ("mig", "gpu_instance")):
            if gpu[name] is not None:
                gpu[name] = sorted({(item[key], item["mem_used"] or 0) for item in gpu[name]})
    return gpus


def read_smi(gwatt: str) -> list[Gpu]:
    """gwatt's file readers, which the tests hold to an independent one, parse the output."""
    parse = (gwatt, "top", "--json", "--from", "-")
    gpus = gpus_in(run(*parse, stdin=run("nvidia-smi", "-q", "-x")))
    table = run("nvidia-smi", "--query-gpu=index,compute_cap", "--format=csv")
    for gpu, extra in zip(gpus, gpus_in(run(*parse, stdin=table))):
        gpu["compute_capability"] = extra["compute_capability"]
    return gpus


def judge(name: str, ours: Any, before: Any, after: Any) -> str:
    if before is None and after is None:
        return "both absent" if ours is None else "only gwatt"
    if ours in (before, after) or (ours is None and before == []):
        return "ok"
    if name in SLACK and None not in (ours, before, after):
        amount, share = SLACK[name]
        low, high = sorted((before, after))
        if low - amount - share * low <= ours <= high + amount + share * high:
            return "ok"
    return "DIFFERS"


def compare(gwatt: str) -> dict[tuple[int, str], tuple[str, Any, Any]]:
    """A reading can move and come back between two looks, so a field has several chances."""
    verdicts: dict[tuple[int, str], tuple[str, Any, Any]] = {}
    for _ in range(ATTEMPTS):
        before, live, after = read_smi(gwatt), gpus_in(run(gwatt, "top", "--json")), read_smi(gwatt)
        same = len(before) == len(live) > 0
        verdicts[0, "GPU count"] = ("ok" if same else "DIFFERS", len(live), len(before))
        for ours, first, last in zip(live, before, after):
            for name in ours:
                key = (ours["gpu"], name)
                if name != "missing" and verdicts.get(key, ("DIFFERS",))[0] == "DIFFERS":
                    shown = ours["missing"].get(name, ours[name])
                    verdicts[key] = (
                        judge(name, ours[name], first[name], last[name]),
                        shown,
                        first[name],
                    )
        if all(verdict != "DIFFERS" for verdict, _, _ in verdicts.values()):
            break
    return verdicts


def check_energy(gwatt: str) -> dict[tuple[int, str], tuple[str, Any, Any]]:
    """nvidia-smi does not show the energy counter, so it is held to three seconds of power."""
    output = run(gwatt, "stat", "0.1", "31", "--fields", "time,gpu,power,energy")
    lines = [
        line for line in map(json.loads, output.splitlines()) if line["energy"] and line["power"]
    ]
    verdicts = {}
    for gpu in sorted({line["gpu"] for line in lines}):
        own = [line for line in lines if line["gpu"] == gpu]
        seconds = max(own[-1]["time"] - own[0]["time"], 0.1)
        counted = (own[-1]["energy"] - own[0]["energy"]) / seconds
        sampled = sum(line["power"] for line in own) / len(own)
        verdict = "ok" if abs(counted - sampled) <= 0.15 * sampled else "DIFFERS"
        verdicts[gpu, "energy, as mean W"] = (verdict, round(counted, 1), round(sampled, 1))
    summary = run(gwatt, "run", "--summary", "-", "--", "sleep", "3")
    for gpu in json.loads(summary)["gpus"] if summary else []:
        in_doubt = {"counter_disagrees", "gap"} & set(gpu["flags"])
        verdicts[gpu["gpu"], "run, as mean W"] = (
            "DIFFERS" if in_doubt else "ok",
            gpu["mean_power"],
            gpu["flags"],
        )
    return verdicts


def report(gwatt: str) -> int:
    """Returns the number of disagreements."""
    verdicts = {**compare(gwatt), **check_energy(gwatt)}
    print(f"{'GPU':<4}{'Field':<20}{'Verdict':<13}{'gwatt':<42}Reference")
    for (gpu, name), (verdict, ours, theirs) in sorted(
        verdicts.items(), key=lambda item: item[0][0]
    ):
        print(f"{gpu:<4}{name:<20}{verdict:<13}{json.dumps(ours):<41} {json.dumps(theirs)}")
    return sum(verdict == "DIFFERS" for verdict, _, _ in verdicts.values())
