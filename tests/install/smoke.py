"""What every installation of gwatt must do, without the checkout that it came from."""

import json
import re
import subprocess

from support import PATIENCE, ROOT, eventually

BUILDING = 60 * PATIENCE
STOCK_LIMIT = 700  # Watts, of an H100 SXM.
PYTHON_PROGRAM = """
import json, time, gwatt
gwatt.monitoring.Counter("/steps", "Steps done.").get_cell().increase_by(7)
with gwatt.lock(gpu=0, power_limit=300), gwatt.measure("held") as window:
    limits = [gpu.power_limit for gpu in gwatt.snapshot().gpus]
    time.sleep(0.5)
print(json.dumps([limits, window.energy]))
"""


def call(*words, **options):
    """Runs a step of building or installing, and gives its output."""
    done = subprocess.run(
        list(map(str, words)), capture_output=True, text=True, timeout=BUILDING, **options
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


class Place:
    """Runs programs with a bare environment, and fails if one looks for a file in the checkout.

    `enter` is the words that lead into another root, in which `home` is the scratch directory.
    The system calls in `lacks` answer as on a kernel without them.
    """

    def __init__(self, scratch, enter=(), home=None, lacks=()):
        self.scratch = scratch
        self.enter = enter
        self.home = home or scratch
        self.trace = scratch / "trace"
        calls = ",".join(["%file", *lacks])
        self.words = ["strace", "--seccomp-bpf", "-f", "-qq", "-o", self.trace, f"--trace={calls}"]
        self.words += [*(f"--inject={name}:error=ENOSYS" for name in lacks), *enter]
        self.environment = {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": str(self.home),
            "GWATT_RUNTIME_DIR": str(self.home),
        }

    def run(self, *words, status=0, **variables):
        done = subprocess.run(
            list(map(str, [*self.words, *words])),
            env={**self.environment, **variables},
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=10 * PATIENCE,
        )
        assert done.returncode == status, done.stdout + done.stderr
        in_checkout = rf'^\d+ +\w+\((?:\w+, )?"{re.escape(str(ROOT))}/.*'
        assert re.findall(in_checkout, self.trace.read_text(), re.MULTILINE) == []
        return done.stdout


def check_command(place, gwatt):
    assert "RAM" in place.run(gwatt)
    assert place.run(gwatt, "--demo", "top", "--once").count(" H100 ") == 8
    assert place.run(gwatt, "--demo", GWATT_SIM="early535").count("A100") == 4

    demo = [gwatt, "--demo", "--gpu", "0"]
    place.run(*demo, "run", "--summary", f"{place.home}/cost", "--", "sleep", "0.5")
    assert json.loads((place.scratch / "cost").read_text())["energy"] > 0
    hooks = 'test -f "${PYTHONPATH%%:*}/_gwatt_hook/output.py" && test -f "$NVTX_INJECTION64_PATH"'
    place.run(*demo, "run", "--nvtx", "--", "sh", "-c", hooks)

    def limit(*before):
        line = place.run(*before, *demo, "stat", "--fields", "power_limit", "1", "1")
        return json.loads(line)["power_limit"]

    lock = [*demo, "lock", "--power-limit", "300", "--"]
    assert limit(*lock) == 300
    assert limit() == STOCK_LIMIT
    # The guard must not be in its holder's process group.
    place.run("setsid", *lock, "sh", "-c", "kill -9 0", status=-9)
    eventually(lambda: limit() == STOCK_LIMIT)


def check_python(place, gwatt, python, **variables):
    run = [gwatt, "run", "--summary", f"{place.home}/cost", "--"]
    printed = place.run(*run, python, "-c", PYTHON_PROGRAM, GWATT_DEMO="1", **variables)
    limits, energy = json.loads(printed)
    assert limits == [300] + [STOCK_LIMIT] * 7
    assert energy > 0
    summary = json.loads((place.scratch / "cost").read_text())
    assert [section["name"] for section in summary["sections"]] == ["held"]


def check_example(place, program, **variables):
    """One that was compiled from examples/metrics.c or examples/metrics.cpp."""
    printed = place.run(program, GWATT_DEMO="1", **variables)
    assert 'train_steps_total{phase="warmup"} 100\n' in printed
    assert printed.count(" MiB\n") == 8
