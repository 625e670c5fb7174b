"""`gwatt top --hosts` on 50 hosts, beside as many plain logins."""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from measure import BUILD, GWATT, pss_of
from screen import screen
from table import heading, row

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))
from lab import Lab  # type: ignore[import-not-found]
from support import Gwatt  # type: ignore[import-not-found]

HOSTS = [f"node{number}" for number in range(50)]
SMI_CAPTURE = BUILD.parents[1] / "shared/captures/nvidia-smi-xml/580.105.08_8x-h100.xml"
WATCHED_SECONDS = 20
# Fifty real hosts have their own processors. Here one recording of eight busy GPUs stands in for
# each host's gwatt, so that those do not take this machine's.
REPLAY = 'while read -r line; do printf "%s\\n" "$line"; sleep $4; done < "$HOME/ticks"'


def own_cpu_seconds(pid: int) -> float:
    files = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in files) / 1e9


def seconds_of_logins(path: str) -> float:
    start = time.perf_counter()
    logins = [subprocess.Popen(["env", path, "ssh", "-n", host, "true"]) for host in HOSTS]
    for login in logins:
        login.wait()
    return time.perf_counter() - start


def watch(name: str, path: str) -> None:
    logins = seconds_of_logins(path)
    start = time.perf_counter()
    table = subprocess.check_output(["env", path, GWATT, "--hosts", ",".join(HOSTS)], text=True)
    shown = time.perf_counter() - start
    if "of 400 GPUs" not in table:
        raise RuntimeError(table)
    with screen(["env", path, GWATT, "top", "--hosts", ",".join(HOSTS)], "") as running:
        time.sleep(logins + 4)
        before = own_cpu_seconds(running.process.pid)
        time.sleep(WATCHED_SECONDS)
        share = (own_cpu_seconds(running.process.pid) - before) / WATCHED_SECONDS
        memory = pss_of(running.process.pid)
    row(name, f"{logins:.2f} s", f"{shown:.2f} s", f"{share:.1%}", f"{memory:.0f} MiB")


def report() -> None:
    heading("50 hosts of 8 GPUs", "Plain logins", "The table", "Live screen's CPU", "Its memory")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        gwatt = Gwatt(BUILD, folder)
        lab = Lab(gwatt, folder / "lab")
        try:
            host = lab.bare(HOSTS[0]).program("gwatt", REPLAY)
            for other in HOSTS[1:]:
                lab.name(other, host.port)
            lines = gwatt.lines("--demo", "record", "-o", "-", 0.1, 40, sim="load=100")[1:]
            ticks = (json.dumps({**line, "time": 3 * at}) for at, line in enumerate(lines))
            (host.folder / "ticks").write_text("\n".join(ticks) + "\n")
            path = "PATH=" + lab.variables["PATH"]
            watch("With gwatt", path)
            if SMI_CAPTURE.exists():
                (host.folder / "bin/gwatt").unlink()
                host.program("nvidia-smi", f"exec cat {SMI_CAPTURE}")
                watch("With only nvidia-smi", path)
        finally:
            lab.close()
