"""`gwatt report` on a long loop of nvidia-smi's tables, beside a script that finds the power."""

from __future__ import annotations

import subprocess
import sys
import time
from pathlib import Path

from measure import GWATT, RUNTIME, cost_of, environment
from table import heading, row

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from smi_tables import table  # type: ignore[import-not-found]

SCRIPT = r"""import re, sys
power = re.compile(r"(\d+)W / ")
print(sum(int(found[1]) for found in map(power.search, open(sys.argv[1])) if found))"""


def write_loop(path: Path, gpus: int, megabytes: int) -> None:
    body = table(0, [200] * gpus).split("\n", 1)[1]
    with path.open("w") as file:
        for second in range(megabytes * 10**6 // len(body)):
            file.write(f"{time.ctime(1773741600 + second)}\n{body}")


def peak_mib(command: list[str]) -> float:
    """The highest resident set size that was seen while the command ran."""
    peak = 0.0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment("")) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text().partition("VmHWM:")[2]
            peak = max(peak, int(status.split()[0]) / 1024 if status else 0)
            time.sleep(0.05)
    return peak


def report() -> None:
    heading("GPUs", "File", "A second of CPU time", "Peak memory", "The script")
    path = Path(RUNTIME.name) / "tables.log"
    for gpus, megabytes in ((8, 50), (8, 500), (1, 500)):
        write_loop(path, gpus, megabytes)
        ours, theirs = (
            megabytes / cost_of([*command, str(path)], "").cpu_seconds
            for command in ([GWATT, "report"], [sys.executable, "-c", SCRIPT])
        )
        memory = peak_mib([GWATT, "report", str(path)])
        speeds = f"{theirs:.0f} MB ({ours / theirs:.1f}x)"
        row(gpus, f"{megabytes} MB", f"{ours:.0f} MB", f"{memory:.1f} MiB", speeds)
    path.unlink()
