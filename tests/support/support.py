"""Runs gwatt as a user would."""

import json
import os
import queue
import socket
import subprocess
import threading
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CAPTURES = ROOT.parent / "shared" / "captures"
SIMULATOR = ROOT / "build/lib/gwatt/libnvidia-ml.so.1"
HEAVY_PYTHON = ROOT / "build/venv-full/bin/python"
PATIENCE = 60  # Seconds until a test calls something a hang. No test measures speed.


class Gwatt:
    def __init__(self, build, scratch):
        self.build = build
        self.program = build / "bin/gwatt"
        self.simulator = build / "lib/gwatt/libnvidia-ml.so.1"
        self.scratch = scratch
        self.streams = []

    def environment(self, sim=None, **extra):
        return {
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "GWATT_RUNTIME_DIR": str(self.scratch),
            "GWATT_FIND_SERVERS": "0",  # Or it would ask other tests' servers, and the user's.
            "GWATT_HISTORY": str(self.scratch / "history"),  # Never the user's or the system's.
            "ASAN_OPTIONS": f"log_path={self.scratch}/sanitizer",
            "UBSAN_OPTIONS": f"log_path={self.scratch}/sanitizer",
            "TSAN_OPTIONS": f"log_path={self.scratch}/sanitizer atexit_sleep_ms=0",
            **({"GWATT_SIM": sim} if sim else {}),
            **extra,
        }

    def run(self, *arguments, sim=None, stdin=b"", status=0, **extra):
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            env=self.environment(sim, **extra),
            timeout=PATIENCE,
        )
        done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
        assert done.returncode == status, done.stderr
        return done

    def lines(self, *arguments, **options):
        return [json.loads(line) for line in self.run(*arguments, **options).stdout.splitlines()]

    def snapshot(self, *arguments, **options):
        (snapshot,) = self.lines("top", "--json", *arguments, **options)
        return snapshot

    def demo(self, sim, *arguments):
        return self.snapshot("--demo", *arguments, sim=sim)["gpus"]

    def stream(self, *arguments, sim=None, **options):
        self.streams.append(Stream([self.program, *arguments], self.environment(sim), **options))
        return self.streams[-1]


class Stream:
    """A running `gwatt stat`."""

    def __init__(self, command, environment, **options):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, **options
        )
        self.unread = queue.Queue()
        threading.Thread(target=self._pump, daemon=True).start()

    def _pump(self):
        for line in self.process.stdout:
            self.unread.put(line)
        self.unread.put(None)

    def line(self):
        line = self.unread.get(timeout=PATIENCE)
        assert line is not None, self.process.stderr.read()
        return json.loads(line)

    def tick(self, gpus):
        return [self.line() for _ in range(gpus)]

    def until(self, gpus, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(tick := self.tick(gpus)):
            assert time.monotonic() < deadline, tick
        return tick

    def until_states(self, *wanted):
        return self.until(len(wanted), lambda tick: states(tick) == list(wanted))

    def rest(self):
        """The lines up to the end of the output, which must come."""
        return list(iter(lambda: self.unread.get(timeout=PATIENCE), None))

    def probes(self):
        return [pid for pid, (_, parent) in living().items() if parent == self.process.pid]


def captures(*patterns):
    """Runs a test on each matching capture as `path`; skips it if there are none here."""
    paths = sorted(path for pattern in patterns for path in CAPTURES.glob(pattern))
    assert paths or not CAPTURES.exists()
    return pytest.mark.parametrize(
        "path", paths, ids=lambda path: f"{path.parent.name}/{path.name}"
    )


def library_to_preload(name, directory):
    """Builds the C file of that name, and gives the path for LD_PRELOAD."""
    library, source = directory / f"{name}.so", ROOT / f"tests/support/{name}.c"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return str(library)


def picked(record, expected):
    """The part of a record that has the keys of another."""
    return {key: record[key] for key in expected}


def states(gpus):
    return [gpu["state"] for gpu in gpus]


def helpers_of(pid):
    """Its children's states, and those of the library's helpers, which are no children of it."""

    def runtime_directory(one):
        variables = Path(f"/proc/{one}/environ").read_bytes().split(b"\0")
        return [entry for entry in variables if entry.startswith(b"GWATT_RUNTIME_DIR=")]

    def is_orphan_helper(one, parent):
        try:
            return (
                Path(f"/proc/{one}/comm").read_text().startswith("gwatt-")
                and runtime_directory(one) == runtime_directory(pid)
                and Path(f"/proc/{parent}/comm").read_text() != "gwatt\n"
            )
        except OSError:
            return False

    return {
        one: state
        for one, (state, parent) in living().items()
        if parent == pid or (state != "Z" and is_orphan_helper(one, parent))
    }


def living():
    """Each process's state and parent."""
    found = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        try:
            state, parent = Path(f"/proc/{entry}/stat").read_bytes().rsplit(b")")[-1].split()[:2]
        except (OSError, ValueError):
            continue
        found[int(entry)] = (state.decode(), int(parent))
    return found


def has_ended(pid):
    return living().get(pid, "Z")[0] == "Z"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def write_tree(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name(path.name + ".new")
        draft.write_bytes(content if isinstance(content, bytes) else content.encode())
        draft.rename(path)
    return root


def commands(gwatt):
    """Their names, as the help lists them."""
    listed = gwatt.run("--help").stdout.split("\nCommands:\n")[1].split("\n\n")[0]
    return [line.split()[0] for line in listed.splitlines() if line[2] != " "]


def write_program(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path
