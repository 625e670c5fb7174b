"""The folder of results. Every write goes to its file at once, so a killed step keeps its past."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import Any, Iterable

from .checks import SKIPPED, Check
from .privacy import scrub

FILES = (
    "report.txt",
    "checks.jsonl",
    "outputs.jsonl",
    "idle.dump",
    "load.dump",
    "power.csv",
    "idle.xml",
    "load.xml",
)


class Folder:
    def __init__(self, path: str, private_words: list[str]) -> None:
        self.path = Path(path)
        self.private_words = private_words

    def create(self) -> None:
        """Raises FileExistsError if it holds a result, also that of a run that has just begun."""
        self.path.mkdir(parents=True, exist_ok=True)
        if any(os.path.lexists(self.path / name) for name in FILES):
            raise FileExistsError(self.path)
        (self.path / "checks.jsonl").touch(exist_ok=False)

    def append(self, name: str, lines: Iterable[str]) -> None:
        assert name in FILES
        with (self.path / name).open("a", encoding="utf-8", buffering=1) as file:
            for line in lines:
                file.write(line + "\n")

    def say(self, line: str, *, aloud: bool = True) -> None:
        line = scrub(line, self.private_words)
        self.append("report.txt", [line])
        if aloud:
            print(line, flush=True)

    def record(self, step: str, check: Check) -> None:
        detail = scrub(check.detail, self.private_words)
        entry = {"step": step, "check": check.name, "verdict": check.verdict, "detail": detail}
        self.append("checks.jsonl", [json.dumps(entry)])
        is_routine = step.startswith("fields") and check.verdict == SKIPPED and check.name != "step"
        self.say(f"  {check.verdict:<9}{check.name}: {check.detail}", aloud=not is_routine)

    def keep(self, label: str, output: Any) -> None:
        entry = {"label": label, "output": scrub(output, self.private_words)}
        self.append("outputs.jsonl", [json.dumps(entry)])

    def verdicts(self) -> list[str]:
        text = (self.path / "checks.jsonl").read_text(encoding="utf-8")
        return [json.loads(line)["verdict"] for line in text.splitlines()]
