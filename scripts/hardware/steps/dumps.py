"""The raw dumps, idle and under load."""

from __future__ import annotations

from typing import Iterator

from ..checks import Check, expect
from ..context import Context
from ..dump import dump_lines
from ..load.client import full_load
from ..nvml import Nvml


def judge(lines: list[str]) -> Check:
    handles = [line for line in lines if line.startswith("nvmlDeviceGetHandleByIndex_v2 ")]
    found = sum(" = 0 " in line for line in handles)
    detail = f"{len(lines)} lines, from {found} of {len(handles)} GPUs"
    return expect("every GPU is in the dump", 0 < found == len(handles), detail)


def write(context: Context, name: str) -> Check:
    context.folder.append(name, dump_lines(Nvml()))
    return judge((context.folder.path / name).read_text(encoding="utf-8").splitlines())


def run_idle(context: Context) -> Iterator[Check]:
    yield write(context, "idle.dump")


def run_loaded(context: Context) -> Iterator[Check]:
    with full_load(context):
        context.wait(2, least=0.3)
        yield write(context, "load.dump")
