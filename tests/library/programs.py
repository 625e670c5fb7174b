"""Programs with metrics, and what Prometheus's own tools make of the text."""

import contextlib
import json
import os
import select
import signal
import subprocess

import pytest
import scrapes
from support import PATIENCE

COUNT = """
    m.Counter("/steps", "Steps.").get_cell().increase_by({})
    pause([m.job_name(), m.sharing_problem()])
"""

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
needs_namespaces = pytest.mark.skipif(
    subprocess.run(["unshare", "-pfm", "--mount-proc", "true"], capture_output=True).returncode
    != 0,
    reason="may not make namespaces",
)


class Program:
    def __init__(self, process):
        self.process = process
        self.pid = process.pid

    def answer(self, patience=PATIENCE):
        """What the program gave to its next `pause`."""
        line = b""
        while not line.endswith(b"\n"):
            assert select.select([self.process.stdout], [], [], patience)[0], "it hangs"
            byte = os.read(self.process.stdout.fileno(), 1)
            assert byte, f"it ended with status {self.process.wait()}"
            line += byte
        return json.loads(line)

    def resume(self):
        os.write(self.process.stdin.fileno(), b"\n")
        return self

    def finish(self):
        self.process.stdin.close()
        assert self.process.wait(PATIENCE) == 0

    def kill(self):
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
        self.process.wait()


class Scrape(scrapes.Scrape):
    """Prometheus text that promtool has parsed, and that has no series twice."""

    def __init__(self, text):
        check = subprocess.run(
            ["promtool", "check", "metrics"], input=text.encode(), capture_output=True
        )
        advice_only = 3
        assert check.returncode in (0, advice_only), check.stderr
        super().__init__(text)
        self.advice = check.stderr.decode()
        series = {
            (s.name, *sorted(item for item in s.labels.items() if item[1])) for s in self.samples
        }
        assert len(series) == len(self.samples)


def scrape(gwatt, *arguments, **options):
    done = gwatt.run("metrics", *arguments, **options)
    result = Scrape(done.stdout)
    result.warnings = done.stderr
    return result


def job_files(gwatt):
    return sorted(gwatt.scratch.glob("gwatt-metrics-*/*"))
