"""Runs `doctor`, `health`, `info`, `pick` and one scrape."""

from __future__ import annotations

import sys
from typing import Iterator

from ..checks import Check, expect, skipped
from ..context import Context, Json, capture, parse_output, series_sum
from ..nvml import Nvml
from .visible import ask_cuda

# Doctor may rightly fault a Python environment, but not a driver that answers.
DRIVER_CHECKS = {"gpu-hardware", "nvidia-module", "driver-start", "container-devices"}


def judge_doctor(report: Json, status: int) -> Check:
    failed = [check["id"] for check in report["checks"] if check["status"] == "fail"]
    holds = bool(report["checks"]) and status == bool(failed) and not DRIVER_CHECKS & set(failed)
    return expect("doctor", holds, f"status {status}, {len(report['checks'])} checks, {failed=}")


def judge_health(report: Json, status: int, count: int) -> Check:
    """A GPU in bad health is a right answer too, if it has its reasons."""
    gpus = report["gpus"]
    failing = [gpu for gpu in gpus if gpu["status"].startswith("fail")]
    holds = (
        len(gpus) >= count
        and status == bool(failing) == report["status"].startswith("fail")
        and all(gpu["reasons"] for gpu in failing)
    )
    return expect("health", holds, f"status {status}, GPUs {[gpu['status'] for gpu in gpus]}")


def judge_info(report: Json, uuids: list[str]) -> Check:
    listed = [gpu["uuid"] for gpu in report["gpus"] if gpu["vendor"] == "nvidia"]
    return expect("info", sorted(filter(None, listed)) == sorted(uuids) != [], f"GPUs {listed}")


def judge_pick(status: int, seen: str, uuid: str) -> Check:
    return expect("pick", status == 0 and seen == uuid, f"status {status}, Python got {seen!r}")


def judge_picked_gpu(cuda: Json, address: str) -> Check:
    detail = f"CUDA sees {cuda['gpus']}, expected {address} {cuda['error']}".strip()
    return expect("CUDA takes pick's value", cuda["gpus"] == [address], detail)


def judge_scrape(scrape: str, uuids: list[str]) -> Check:
    found = sum(series_sum(scrape, "gwatt_gpu_state", uuid=one, state="ok") == 1 for one in uuids)
    return expect("scrape", 0 < found == len(uuids), f"{found} of {len(uuids)} GPUs are ok in it")


def run_doctor(context: Context) -> Iterator[Check]:
    Nvml().start()
    done = capture(context.program, "doctor", "--all", "--json", "--timeout", "15s")
    report = parse_output(done)
    context.folder.keep("doctor", report)
    yield judge_doctor(report, done.returncode)


def run_health(context: Context) -> Iterator[Check]:
    count = len(Nvml().start().uuids())
    done = capture(context.program, "health", "--json")
    report = parse_output(done)
    context.folder.keep("health", report)
    yield judge_health(report, done.returncode, count)


def run_info(context: Context) -> Iterator[Check]:
    report = context.gwatt("info", "--json", "--no-import")
    context.folder.keep("info", report)
    yield judge_info(report, Nvml().start().uuids())


def run_pick(context: Context) -> Iterator[Check]:
    code = "import os; print(os.environ['CUDA_VISIBLE_DEVICES'])"
    done = capture(context.program, "pick", "--gpu", context.uuid, "--", sys.executable, "-c", code)
    seen = done.stdout.strip()
    yield judge_pick(done.returncode, seen, context.uuid)
    cuda = ask_cuda(CUDA_VISIBLE_DEVICES=seen)
    if context.simulated or "cannot be loaded" in cuda["error"]:
        yield skipped("CUDA takes pick's value", "no CUDA library drives this GPU")
    else:
        yield judge_picked_gpu(cuda, context.gpu()["pci_address"])


def run_scrape(context: Context) -> Iterator[Check]:
    with context.serve() as exporter:
        scrape = exporter.scrape()
    # The other series have users, jobs and pods as labels.
    nameless = ("gwatt_gpu_", "gwatt_mig_", "gwatt_exporter_")
    context.folder.keep("scrape", [x for x in scrape.splitlines() if x.startswith(nameless)])
    yield judge_scrape(scrape, Nvml().start().uuids())
