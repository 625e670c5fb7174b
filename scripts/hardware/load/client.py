"""Starts workers on the free GPU, and talks to them."""

from __future__ import annotations

import contextlib
import json
import os
import subprocess
from typing import Any, Iterator

from ..checks import CannotRun
from ..context import Context, Json, python_command
from . import claims


def worker_command(context: Context, *task: Any) -> list[str]:
    index = context.index if context.simulated else None
    return python_command("load.worker", json.dumps([index, *task]))


def parse_reply(line: str) -> Json:
    if not line:
        raise RuntimeError("the process that makes the load ended without an answer")
    reply: Json = json.loads(line)
    if "skipped" in reply:
        raise CannotRun(reply["skipped"])
    if "error" in reply:
        raise RuntimeError(f"the process that makes the load failed: {reply['error']}")
    return reply


def drop_ended_claims(context: Context) -> None:
    path = claims.claims_file()
    if context.simulated and path is not None:
        claims.replace_claim(path)


class Load:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        assert process.stdin is not None
        assert process.stdout is not None
        self.pid, self.requests, self.replies = process.pid, process.stdin, process.stdout
        parse_reply(self.replies.readline())

    def ask(self, **request: Any) -> Json:
        print(json.dumps(request), file=self.requests, flush=True)
        return parse_reply(self.replies.readline())

    def rate_since(self, earlier: Json) -> float:
        """Steps or bytes a second, since an earlier `ask()`."""
        now = self.ask()
        rate: float = (now["done"] - earlier["done"]) / (now["time"] - earlier["time"])
        return rate

    def stop(self) -> None:
        self.requests.close()


@contextlib.contextmanager
def load(context: Context, *task: Any) -> Iterator[Load]:
    """`task` is a method of Worker and its arguments. The block begins once the work has."""
    try:
        with subprocess.Popen(
            worker_command(context, *task),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={**os.environ, "CUDA_VISIBLE_DEVICES": context.uuid},
        ) as process:
            yield Load(process)
    finally:
        drop_ended_claims(context)


def full_load(context: Context) -> contextlib.AbstractContextManager[Load]:
    return load(context, "hold", 256, 100, 0)
