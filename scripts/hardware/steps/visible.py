"""Gives odd values of CUDA_VISIBLE_DEVICES to CUDA and to gwatt."""

from __future__ import annotations

import json
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Iterator

from ..checks import CannotRun, Check, expect
from ..context import Context, Json, capture, parse_output, python_command


def odd_values(uuid: str, count: int) -> list[str]:
    indices = ["", "0", "-1", str(count), "0,0", "0,-1,1", "1,0", "0,x", " 0", "0,", "00", "0x"]
    return [*indices, uuid, uuid[:12], uuid.upper(), f"{uuid},0", "GPU-"]


def judge(value: str, ours: list[str], cuda: Json) -> Check:
    """gwatt lists GPUs by index, so the order does not count."""
    detail = f"gwatt {ours}; CUDA {cuda['gpus']} {cuda['error']}".strip()
    return expect(f"CUDA_VISIBLE_DEVICES={value!r}", sorted(ours) == sorted(cuda["gpus"]), detail)


def ask_cuda(**variables: str) -> Json:
    return parse_output(capture(*python_command("load.cuda"), **variables))


def run(context: Context) -> Iterator[Check]:
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    gpus = [gpu for gpu in context.gwatt("top", "--json")["gpus"] if gpu["vendor"] == "nvidia"]
    cuda = ask_cuda()
    if cuda["error"]:
        raise CannotRun(cuda["error"])
    if sorted(cuda["gpus"]) != sorted(gpu["pci_address"] or "" for gpu in gpus):
        raise CannotRun("CUDA and NVML see different GPUs even without the variable")

    def check(value: str) -> Check:
        stat = ("stat", "1", "1", "--gpu", "visible", "--fields", "pci_address")
        lines = capture(context.program, *stat, CUDA_VISIBLE_DEVICES=value).stdout.splitlines()
        addresses = (json.loads(line)["pci_address"] for line in lines)
        return judge(value, list(filter(None, addresses)), ask_cuda(CUDA_VISIBLE_DEVICES=value))

    with ThreadPoolExecutor(3) as pool:  # Starting CUDA can take seconds.
        yield from pool.map(check, odd_values(context.uuid or gpus[0]["uuid"], len(gpus)))
