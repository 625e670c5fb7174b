"""Running exporters, and simulated Slurm nodes for them to watch. All listen on loopback."""

from __future__ import annotations

import contextlib
import gzip
import http.client
import itertools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Iterable, Iterator

from measure import BUILD, GWATT, environment

SERVE = [GWATT, "serve", "--listen", "127.0.0.1:0"]
GZIP = {"Accept-Encoding": "gzip"}
USERS = [f"user{number:02}" for number in range(50)]


class Server:
    def __init__(self, pid: int, address: str) -> None:
        self.pid, self.address = pid, address

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.address, timeout=120)

    def get(self, path: str, method: str = "GET", times: int = 1) -> str:
        """On a new connection, and with gzip, as Prometheus asks. Raises unless all succeed."""
        with contextlib.closing(self.connect()) as connection:
            for _ in range(times):
                connection.request(method, path, headers=GZIP)
                reply = connection.getresponse()
                body = reply.read()
                if reply.status != 200:
                    raise ConnectionError(f"{path}: {reply.status} {body!r}")
        return (gzip.decompress(body) if reply.getheader("Content-Encoding") else body).decode()


def series_in(scrape: str) -> int:
    return sum(not line.startswith("#") for line in scrape.splitlines())


@contextlib.contextmanager
def serving(command: list[str], sim: str = "", **variables: str) -> Iterator[Server]:
    """Runs a command that tells its URL on standard error."""
    env = {**environment(sim), **variables}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=env, text=True) as process:
        try:
            found = (re.search(r"http://(\S+)/metrics", line) for line in process.stderr or [])
            yield Server(process.pid, next(filter(None, found))[1])
            if process.poll() is not None:
                raise RuntimeError(f"{command[0]} ended early")
        finally:
            process.kill()


class Node:
    """Eight H100s, and a folder for /proc in which a job is a process on each of its GPUs."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.pids = itertools.count(1000)
        self.gpu_of_pid: dict[int, int] = {}
        (root / "etc").mkdir()
        accounts = (f"{user}:x:{1000 + i}:0::/:/bin/sh\n" for i, user in enumerate(USERS))
        (root / "etc/passwd").write_text("".join(accounts))
        (root / "proc").mkdir()
        for name in ("stat", "meminfo", "loadavg", "uptime"):
            (root / "proc" / name).symlink_to(f"/proc/{name}")

    def begin(self, job: int, gpus: Iterable[int]) -> list[int]:
        """The users take turns. The exporter sees the job after `publish`."""
        uid = 1000 + job % len(USERS)
        begun = {next(self.pids): gpu for gpu in gpus}
        for pid in begun:
            process = self.root / f"proc/{pid}"
            process.mkdir()
            for name, content in {
                "stat": f"{pid} (python) S 1" + " 0" * 17 + " 100 0 500000 0",
                "status": f"Name:\tpython\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n",
                "cmdline": "python\0train.py\0",
                "cgroup": f"0::/system.slice/slurmstepd.scope/job_{job}/step_0\n",
            }.items():
                (process / name).write_text(content)
        self.gpu_of_pid.update(begun)
        return list(begun)

    def publish(self, ended: Iterable[int] = ()) -> None:
        """Replaces the driver's list of processes at one stroke."""
        gone = {pid: self.gpu_of_pid.pop(pid) for pid in ended}
        draft = self.root / "claims.new"
        draft.write_text("".join(f"{gpu} {pid} 30000\n" for pid, gpu in self.gpu_of_pid.items()))
        draft.rename(self.root / "claims")
        for pid in gone:
            shutil.rmtree(self.root / f"proc/{pid}")


@contextlib.contextmanager
def watched_node(name: str) -> Iterator[tuple[Node, Server]]:
    with tempfile.TemporaryDirectory() as root:
        node = Node(Path(root))
        node.publish()
        source = ["--sysroot", root, "--nvml", str(BUILD / "lib/gwatt/libnvidia-ml.so.1")]
        with serving([*SERVE, *source], f"costs=off,claims={root}/claims", NODE_NAME=name) as one:
            yield node, one
