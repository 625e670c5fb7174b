"""Makes the package behind scripts/check-hardware importable, and runs that script."""

import json
import subprocess
import sys

from support import PATIENCE, ROOT

SCRIPT = ROOT / "scripts/check-hardware"
sys.path.insert(0, str(SCRIPT.parent))


def check_hardware(gwatt, sim, *arguments, status=0, patience=PATIENCE, **variables):
    """Runs it on the simulator. Returns the process, with the folder as `out` and its `checks`."""
    out = gwatt.scratch / "out"
    variables = {"GWATT_NVML": str(gwatt.simulator), "OUT": str(out), **variables}
    done = subprocess.run(
        [sys.executable, SCRIPT, *map(str, arguments)],
        env=gwatt.environment(sim, **variables),
        capture_output=True,
        text=True,
        timeout=patience,
    )
    assert status in (None, done.returncode), done.stdout + done.stderr
    path, done.out = out / "checks.jsonl", out
    done.checks = list(map(json.loads, path.read_text().splitlines())) if path.exists() else []
    return done


def named(done, verdict):
    return [(one["step"], one["check"]) for one in done.checks if one["verdict"] == verdict]
