"""A use of every command, and harsh surroundings to run it in."""

import contextlib
import os
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path

from recordings import text_of, ticks
from support import PATIENCE, Stream, eventually, library_to_preload

# GPU 1 is lost, so that `health` and a check of the doctor's fail on any machine.
SIM = "gpus=2,load=80,costs=off,lost=1"
FAILS = ["--", "sh", "-c", "exit 7"]
FAILS_LATER = ["--", "sh", "-c", 'mkdir "$INPUTS/ran" 2>/dev/null || exit 7']

HAS_NAMESPACES = (
    os.geteuid() == 0
    and subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode == 0
)


@dataclass
class Use:
    words: str
    command: tuple = ()
    status: int = 0
    prints: bool = True
    files: dict = None  # Each option that names a file to write, and such a name.


RESULTS = {"--summary": "a.json", "--html": "a.html"}
USES = {
    "table": Use("--demo"),
    "--help": Use("--help"),
    "--version": Use("--version"),
    "top": Use("top --demo --json"),
    "pick": Use("pick --demo --free 0.5G"),
    "pick CMD": Use("pick --demo --free 0.5G --timeout 1.5s", FAILS, 7, prints=False),
    "stat": Use("stat --demo 0.01 2"),
    "stat --csv": Use("stat --from LOG --csv --fields time,power"),
    "run": Use("run --demo", FAILS, 7, prints=False, files={"-o": "a.jsonl", **RESULTS}),
    "govern": Use("govern --demo --max-slowdown 2.5", FAILS, 7, prints=False, files=RESULTS),
    "report": Use("report LOG --since 0.5s", files={"--html": "a.html"}),
    "compare": Use("compare LOG LOG --fail-above 2.5"),
    "record": Use("record --demo 0.01 2", prints=False, files={"-o": "a.jsonl"}),
    "lock": Use("lock --demo --gpu 0 --power-limit 300.5", FAILS, 7, prints=False),
    "tune": Use("tune --demo --gpu 0 --gpu-clock 1200 --warmup 0", FAILS_LATER, 7, files=RESULTS),
    "clocks": Use("clocks --demo --gpu 0"),
    "restore": Use("restore --demo", prints=False),
    "info": Use("info --demo --no-import"),
    "doctor": Use("doctor --demo --no-import", status=1),
    "serve": Use("serve --demo -d 0.5", prints=False, files={"--textfile": "a.prom"}),
    "metrics": Use("metrics", prints=False),
    "fields": Use("fields"),
    "health": Use("health --demo", status=1),
    "capture": Use("capture --demo", prints=False, files={"-o": "a.tar.gz"}),
    "help": Use("help run"),
    "manual": Use("manual"),
    "completions": Use("completions bash"),
}


def run(gwatt, name, *more, before=(), cwd=None, stdout=-1, stderr=-1, **variables):
    """Runs one of USES with all its files, in `cwd`. `serve` is ended once it has written."""
    use, inputs = USES[name], gwatt.scratch
    cwd = cwd or inputs
    (inputs / "log").write_bytes(text_of(ticks(3, {"power": 1234.5})))
    (inputs / "log").chmod(0o644)
    with contextlib.suppress(FileNotFoundError):
        (inputs / "ran").rmdir()
    words = [inputs / "log" if word == "LOG" else word for word in use.words.split()]
    files = [word for pair in (use.files or {}).items() for word in pair]
    process = subprocess.Popen(
        [*before, gwatt.program, *words, *files, *more, *use.command],
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=stderr,
        cwd=cwd,
        env=gwatt.environment(SIM, INPUTS=str(inputs), **variables),
        text=True,
    )
    try:
        if name == "serve":
            written = cwd / use.files["--textfile"]
            eventually(
                lambda: (
                    process.poll() is not None
                    or (written.exists() and "gwatt_gpu_" in written.read_text())
                )
            )
            process.send_signal(signal.SIGTERM)
        said = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    return subprocess.CompletedProcess(process.args, process.returncode, *said)


class SmallDisk:
    """A tmpfs in a mount namespace of its own, which others reach through /proc."""

    def __init__(self, gwatt):
        (place := gwatt.scratch / "disk").mkdir()
        script = 'mount -t tmpfs -o size=512k none "$0"; echo 1; exec cat'
        keeper = Stream(["unshare", "-m", "sh", "-ec", script, place], gwatt.environment())
        gwatt.streams.append(keeper)
        keeper.line()
        self.path = Path(f"/proc/{keeper.process.pid}/root{place}")

    def fill(self):
        with open(self.path / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
            while True:
                filler.write(bytes(65536))


def comma_locale(directory):
    """The variables of a locale in which a half is 0,5."""
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", directory / "de.UTF-8"], check=True)
    variables = {"LOCPATH": str(directory), "LC_ALL": "de.UTF-8"}
    assert subprocess.check_output(["/usr/bin/printf", "%.1f", "1"], env=variables) == b"1,0"
    return variables


def stepping_clock(directory):
    """The library that makes CLOCK_STEP act."""
    return library_to_preload("stepping_clock", directory)
