"""Simulated H100s that work for whoever claims them, and their true power."""

import json
import shlex

IDLE_WATTS = 72


def watts(percent):
    """From the simulator's model: 680 W for the heaviest work, of which a claim's is 0.7."""
    return IDLE_WATTS + 680 * 0.7 * percent / 100


class Claims:
    def __init__(self, gwatt, gpus=4):
        self.gwatt = gwatt
        self.path = gwatt.scratch / "claims"
        self.path.touch()
        self.sim = f"gpus={gpus},load=claims,claims={self.path}"
        self.variables = {"GWATT_NVML": str(gwatt.simulator), "GWATT_SIM": self.sim}

    def add(self, gpu, pid, mebibytes=512, percent=100):
        with self.path.open("a") as file:
            file.write(f"{gpu} {pid} {mebibytes} {percent}\n")

    def in_shell(self, gpu, pid="$$", mebibytes=512, percent=100):
        return f"echo {gpu} {pid} {mebibytes} {percent} >> {shlex.quote(str(self.path))}"

    def in_python(self):
        """Defines `claim(gpu, percent)`, after which the process works that hard."""
        return (
            "import os\n"
            "def claim(gpu, percent=100, mebibytes=512):\n"
            f"    with open({str(self.path)!r}, 'a') as file:\n"
            "        file.write(f'{gpu} {os.getpid()} {mebibytes} {percent}\\n')\n"
        )

    def run(self, *arguments, **options):
        """The summary of `gwatt run`, and its text on one line."""
        path = self.gwatt.scratch / "summary.json"
        words = ["run", "--nvml", self.gwatt.simulator, "--summary", path, *arguments]
        done = self.gwatt.run(*words, **{"sim": self.sim, **options})
        return json.loads(path.read_text()), " ".join(done.stderr.split())
