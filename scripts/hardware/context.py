"""What a step is given, and how it runs gwatt and the other parts of this package."""

from __future__ import annotations

import contextlib
import json
import os
import re
import subprocess
import sys
import time
import urllib.request
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Dict, Iterator

from .folder import Folder

Json = Dict[str, Any]


def python_command(module: str, *arguments: object) -> list[str]:
    """Runs `main` of one of this package's modules, whatever the working directory holds."""
    scripts = str(Path(__file__).resolve().parents[1])
    code = f"import sys; sys.path[0] = {scripts!r}; from hardware.{module} import main; main()"
    return [sys.executable, "-B", "-c", code, *map(str, arguments)]


def capture(*command: str, stdin: str = "", **variables: str) -> subprocess.CompletedProcess[str]:
    """It needs no timeout, because its step has one."""
    return subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        env={**os.environ, **variables},
    )


def parse_output(done: subprocess.CompletedProcess[str]) -> Json:
    try:
        parsed: Json = json.loads(done.stdout)
    except ValueError:
        name = f"{Path(done.args[0]).name} {done.args[1]}"
        raise RuntimeError(
            f"`{name}` gave no JSON and status {done.returncode}: {done.stderr.strip()[-300:]}"
        ) from None
    return parsed


@dataclass
class Context:
    program: str
    out: str
    scale: float = 1
    private_words: list[str] = field(default_factory=list)
    simulated: bool = False
    uuid: str = ""  # Of the free GPU. It is empty if there is none.
    index: int = 0

    @property
    def folder(self) -> Folder:
        return Folder(self.out, self.private_words)

    def seconds(self, usual: float, least: float = 0) -> float:
        """`least` is what the sensors need, however small the scale."""
        return max(usual * self.scale, least)

    def wait(self, usual: float, least: float = 0) -> None:
        time.sleep(self.seconds(usual, least))

    def gwatt(self, *arguments: str, stdin: str = "") -> Json:
        return parse_output(capture(self.program, *arguments, stdin=stdin))

    def gpu(self) -> Json:
        """The free GPU's entry in a new snapshot."""
        gpu: Json = self.gwatt("top", "--json", "--gpu", self.uuid)["gpus"][0]
        return gpu

    @contextlib.contextmanager
    def serve(self, *arguments: str) -> Iterator[Exporter]:
        command = [self.program, "serve", "--listen", "127.0.0.1:0", "--user-metrics", "0"]
        with subprocess.Popen([*command, *arguments], stderr=subprocess.PIPE, text=True) as server:
            try:
                said = ""
                for said in server.stderr or ():
                    if address := re.search(r"http://127\.0\.0\.1:\d+/metrics", said):
                        yield Exporter(server.pid, address[0])
                        return
                raise RuntimeError(f"`gwatt serve` did not start: {said.strip()}")
            finally:
                server.terminate()


@dataclass
class Exporter:
    pid: int
    url: str

    def scrape(self) -> str:
        """Waits for the first reading. A proxy in the environment must not see the request."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        text = ""
        for _ in range(50):
            with contextlib.suppress(OSError), opener.open(self.url, timeout=10) as response:
                text = response.read().decode()
            if "\ngwatt_gpu_state{" in text:
                break
            time.sleep(0.2)
        return text


def series_sum(scrape: str, name: str, **labels: str) -> float | None:
    """The sum of the series that have those labels, or None if there are none."""
    values = [
        float(line.rsplit(" ", 1)[1])
        for line in scrape.splitlines()
        if line.startswith(name + "{")
        and all(re.search(rf'[{{,]{key}="{re.escape(text)}"', line) for key, text in labels.items())
    ]
    return sum(values) if values else None
