"""The parts of the soak: machines with changing processes, what runs on them, and its holdings."""

import collections
import gzip
import itertools
import json
import os
import re
import shutil
import signal
import socket
import subprocess
from pathlib import Path
from typing import NamedTuple

from fleet import Exporter, Node
from support import PATIENCE, ROOT, Stream, eventually, helpers_of, write_tree
from trees import RADEON

GPUS = 8  # Simulated. A tree has a Radeon after them.


class Machine:
    """Each simulated GPU has a process, and `churn` replaces the oldest."""

    def __init__(self, gwatt, root):
        self.root = root
        self.faults = root / "faults"
        self.sim = f"gpus={GPUS},load=80,costs=off,claims={root}/claims,faults={self.faults}"
        self.variables = {"GWATT_NVML": str(gwatt.simulator)}
        self.pids = collections.deque()
        self.begun = 0

    def set_faults(self, faults):
        write_tree(self.root, {"faults": faults})

    def churn(self):
        self.pids.append(self.begin(self.begun % GPUS))
        self.begun += 1
        if len(self.pids) > GPUS:
            self.end(self.pids.popleft())

    def close(self):
        while self.pids:
            self.end(self.pids.pop())


class BuiltMachine(Machine):
    """Each process is a Slurm job of its own, in a made-up /proc."""

    def __init__(self, gwatt):
        self.node = Node(gwatt, "machine")
        super().__init__(gwatt, write_tree(self.node.root, RADEON))
        self.variables["GWATT_SYSROOT"] = str(self.root)

    def begin(self, gpu):
        return self.node.begin([gpu], Node.USERS[gpu % 3], job=self.begun + 1)

    def end(self, pid):
        shutil.rmtree(self.root / f"proc/{pid}")
        self.node.end(pid)


class ThisMachine(Machine):
    """Only in the real /proc does gwatt keep processes' files open."""

    def __init__(self, gwatt):
        super().__init__(gwatt, gwatt.scratch)
        self.running = {}

    def begin(self, gpu):
        process = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
        self.running[process.pid] = (gpu, process)
        claims = "".join(f"{gpu} {pid}\n" for pid, (gpu, _) in self.running.items())
        write_tree(self.root, {"claims": claims})
        return process.pid

    def end(self, pid):
        self.running.pop(pid)[1].communicate()


class Subject:
    """What is soaked. `read` gives its newest GPUs, and renews `counts`, which must all go on."""

    machine_kind = BuiltMachine
    lists_processes = True
    seconds_of_growth = 0

    def __init__(self, gwatt, machine):
        self.counts = collections.Counter()
        self.start(gwatt, machine)

    def follow(self, gwatt, machine, *command):
        self.stream = Stream(command, gwatt.environment(machine.sim, **machine.variables))
        gwatt.streams.append(self.stream)
        self.process = self.stream.process

    def new_lines(self):
        lines = [self.stream.unread.get(timeout=PATIENCE)]
        while not self.stream.unread.empty():
            lines.append(self.stream.unread.get())
        assert lines[-1] is not None, self.process.stderr.read()
        return lines

    def stop(self):
        self.process.send_signal(signal.SIGINT)


class Stat(Subject):
    lists_processes = False

    def start(self, gwatt, machine):
        self.follow(gwatt, machine, gwatt.program, "stat", "0.01", "--fields", "all")
        self.lines = []

    def read(self):
        size = GPUS + 1
        while len(self.lines) < size:
            self.lines += self.new_lines()
        ticks = len(self.lines) // size
        self.counts["ticks"] += ticks
        newest = self.lines[(ticks - 1) * size : ticks * size]
        del self.lines[: ticks * size]
        return list(map(json.loads, newest))


class Record(Subject):
    machine_kind = ThisMachine

    def start(self, gwatt, machine):
        self.follow(gwatt, machine, gwatt.program, "record", "-o", "-", "0.01")

    def read(self):
        snapshots = []
        while not snapshots:
            snapshots = [line for line in self.new_lines() if b'"snapshot"' in line[:30]]
        self.counts["ticks"] += len(snapshots)
        return json.loads(snapshots[-1])["gpus"]


class Serve(Subject):
    seconds_of_growth = 300  # Until the history behind its page is full.

    def start(self, gwatt, machine):
        self.textfile = gwatt.scratch / "gwatt.prom"
        options = (
            "--interval",
            0.02,
            "--linger",
            1,
            "--compat",
            "dcgm",
            "--textfile",
            self.textfile,
        )
        self.exporter = Exporter(gwatt, *options, sim=machine.sim, **machine.variables)
        self.process = self.exporter.process
        self.turns = itertools.count()

    def fetch(self, path, **headers):
        status, _, body = self.exporter.get(path, **headers)
        assert status == 200, body
        self.counts["requests"] += 1
        return body

    def read(self):
        def samples_in(text):
            return int(re.search(rb"^gwatt_samples_total (\d+)", text, re.MULTILINE)[1])

        if next(self.turns) % 4 == 0:
            packed = self.fetch("/metrics", **{"Accept-Encoding": "gzip"})
            self.counts["ticks"] = samples_in(gzip.decompress(packed))
            self.counts["written ticks"] = samples_in(self.textfile.read_bytes())
            self.fetch("/")
            with socket.create_connection(("127.0.0.1", self.exporter.port)) as deserter:
                deserter.sendall(b"GET /metrics HTTP/1.1\r\nHost:")
        return json.loads(self.fetch("/snapshot"))["gpus"]


class Library(Subject):
    def start(self, gwatt, machine):
        program = gwatt.build / "bin/busy_program"
        if gwatt.build == ROOT / "build":  # The optimised build has no tests' programs.
            program, lib = gwatt.scratch / program.name, gwatt.build / "lib"
            source = Path(__file__).with_name("busy_program.cpp")
            linking = (f"-L{lib}", "-lgwatt", f"-Wl,-rpath,{lib}", "-pthread", "-o", program)
            subprocess.check_call(
                ["c++", "-std=c++20", "-O1", f"-I{ROOT}/include", source, *linking]
            )
        self.follow(gwatt, machine, program)

    def read(self):
        lines = self.new_lines()
        self.counts["ticks"] += len(lines)
        newest = json.loads(lines[-1])
        for name in ("windows", "energies", "leases"):
            self.counts[name] = newest[name]
        assert newest["kept"] == 400
        return newest["gpus"]

    def stop(self):
        self.process.stdin.close()


class Holdings(NamedTuple):
    """Of a process and its children together."""

    descriptors: int
    threads: int
    children: int
    zombies: int


def holdings_of(pid):
    def look():
        children = helpers_of(pid)
        try:
            entries = (
                sum(len(os.listdir(f"/proc/{one}/{kind}")) for one in (pid, *children))
                for kind in ("fd", "task")
            )
            found.append(Holdings(*entries, len(children), list(children.values()).count("Z")))
        except OSError:
            assert os.path.exists(f"/proc/{pid}")  # Then a child has just gone.
        return found

    found = []
    eventually(look)
    return found[0]


def own_memory(pid):
    """In KiB, without the files that it maps. None if it has ended."""
    try:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    except OSError:
        return None
    return found and int(found[1])
