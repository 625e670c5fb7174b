"""`gwatt govern` as a running process, and the settings that it holds."""

import json
import re
import subprocess
import sys

from leases import journals
from support import PATIENCE, ROOT, eventually, living

JOB = [sys.executable, ROOT / "examples/simulated_job.py", "--step-time", "0.05"]
FOREVER = [*JOB, "--seconds", "600"]


class Governed:
    def __init__(self, gwatt, *arguments, **variables):
        self.gwatt = gwatt
        self.summary, self.errors = gwatt.scratch / "summary.json", gwatt.scratch / "errors"
        words = [gwatt.program, "govern", "--summary", self.summary, *arguments]
        with self.errors.open("w") as errors:
            self.process = subprocess.Popen(
                list(map(str, words)),
                env=gwatt.environment(**variables),
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        gwatt.streams.append(self)

    def held(self):
        """The settings in each GPU's journal."""
        try:
            lines = [re.search("^held(.*)", one.read_text(), re.M) for one in journals(self.gwatt)]
        except FileNotFoundError:
            return self.held()
        return [dict(word.split("=") for word in line[1].split()) for line in lines if line]

    def until_held(self):
        seen = []
        eventually(lambda: seen.append(self.held()) or (seen[-1] and all(seen[-1])))
        return seen[-1]

    def until_said(self, words):
        eventually(lambda: words in self.errors.read_text())

    def job(self):
        """The PID of the command."""

        def children():
            own = [pid for pid, (_, parent) in living().items() if parent == self.process.pid]
            return [pid for pid in own if not re.match("cat$|gwatt", name_of(pid))]

        eventually(children)
        return children()[0]

    def finish(self, stops=True, patience=PATIENCE):
        """The summary."""
        if stops:
            self.process.terminate()
        self.process.wait(patience)
        return json.loads(self.summary.read_text())


def name_of(pid):
    try:
        with open(f"/proc/{pid}/comm") as file:
            return file.read()
    except OSError:
        return "gwatt"
