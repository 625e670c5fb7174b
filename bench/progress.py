"""What the hook adds to a Python program, and what `gwatt run` costs beside CodeCarbon and Zeus."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from measure import BUILD, GWATT, Cost, cost_of, environment, real_pids
from table import heading, row

HEAVY_PYTHON = str(BUILD / "venv-full/bin/python")
PEERS_PYTHON = str(BUILD / "venv-peers/bin/python")
SECONDS = 60

# The optimiser has nothing to do, so that the hook's time stands out. The hooks are taken out and
# put back in turns, within one process.
STEP_COST = """
import json, statistics, sys, timeit, torch, tqdm
class Idle(torch.optim.Optimizer):
    def step(self): pass
module, step = sys.modules["torch.optim.optimizer"], Idle([torch.zeros(1)], {}).step
hooks = [module._global_optimizer_pre_hooks, module._global_optimizer_post_hooks]
saved, times = [dict(one) for one in hooks], []
assert all(saved)
for _ in range(60):
    hooked = timeit.timeit(step, number=2000)
    for one in hooks: one.clear()
    times.append([timeit.timeit(step, number=2000) / 2000, hooked / 2000])
    for one, content in zip(hooks, saved): one.update(content)
print(json.dumps([statistics.median(column) for column in zip(*times)]))
"""
BAR_COST = """
import timeit, tqdm
print(min(timeit.repeat(lambda: sum(tqdm.trange(100000, disable=True)), number=1)) / 100000)
"""
JOB = f"import time, tqdm\nfor _ in tqdm.trange({10 * SECONDS}, disable=True): time.sleep(0.1)\n"
CODECARBON = f"""
import codecarbon
tracker = codecarbon.OfflineEmissionsTracker(
    country_iso_code="FRA", save_to_file=False, log_level="error", allow_multiple_runs=True)
tracker.start()
{JOB}tracker.stop()
assert tracker.final_emissions_data.gpu_energy > 0
"""
ZEUS_START = """
import logging, pynvml; logging.disable()
pynvml.nvmlDeviceGetArchitecture = lambda _: pynvml.NVML_DEVICE_ARCH_HOPPER  # It is not simulated.
from zeus.monitor import PowerMonitor, ZeusMonitor
"""
ZEUS = f"""{ZEUS_START}
monitor = ZeusMonitor()
monitor.begin_window("job", sync_execution=False)
{JOB}assert monitor.end_window("job", sync_execution=False).total_energy > 0
"""
ZEUS_TIMELINE = f"""{ZEUS_START}
monitor = PowerMonitor(update_period=1.0)
{JOB}assert monitor.get_all_power_timelines()
monitor.stop()
"""


def output_of(code: str, *options: str) -> str:
    command = [GWATT, "run", *options, "--", HEAVY_PYTHON, "-c", code]
    done = subprocess.run(command, env=environment("costs=off"), capture_output=True, check=True)
    return done.stdout.decode()


def start_times() -> list[float]:
    """Of `python -c pass`, without the hook and with it, in turns."""
    with tempfile.TemporaryDirectory() as folder:
        hook = {"PYTHONPATH": str(BUILD / "lib/gwatt/python"), "GWATT_HOOK_DIR": folder}

        def seconds(variables: dict[str, str]) -> float:
            began = time.perf_counter()
            subprocess.run([HEAVY_PYTHON, "-c", "pass"], env=variables, check=True)
            return time.perf_counter() - began

        return [median(one) for one in zip(*((seconds({}), seconds(hook)) for _ in range(100)))]


def report_hook() -> None:
    heading("The hook", "Without", "With", "Added")
    bar = [float(output_of(BAR_COST, *options)) for options in (["--no-hooks"], [])]
    for name, (plain, hooked), factor, unit in (
        ("Python's start", start_times(), 1e3, "ms"),
        ("An optimiser's step", json.loads(output_of(STEP_COST)), 1e6, "us"),
        ("A step of a tqdm bar", bar, 1e6, "us"),
    ):
        row(name, *(f"{factor * one:.2f} {unit}" for one in (plain, hooked, hooked - plain)))


def report_peers() -> None:
    heading(f"A job of {SECONDS} s on 8 GPUs", "Added CPU time", "Share of a core", "Added time")
    with real_pids(16) as pids, tempfile.TemporaryDirectory() as folder:
        # CodeCarbon reads NVML only where there is a command nvidia-smi.
        os.symlink("/bin/true", f"{folder}/nvidia-smi")
        os.environ["PATH"] += f":{folder}"
        sim = f"costs=off,pids={':'.join(pids)}"
        commands = {
            "the job alone": [PEERS_PYTHON, "-c", JOB],
            "gwatt run": [GWATT, "run", "--", PEERS_PYTHON, "-c", JOB],
            "CodeCarbon, offline": [PEERS_PYTHON, "-c", CODECARBON],
            "Zeus, one window": [PEERS_PYTHON, "-c", ZEUS],
            "Zeus, power once a second": [PEERS_PYTHON, "-c", ZEUS_TIMELINE],
        }

        def cost_in_turn(turn: int, command: list[str]) -> Cost:
            time.sleep(4 * turn)
            return cost_of(command, sim)

        # They mostly sleep, and so run side by side, where the machine's speed is the same for all.
        with ThreadPoolExecutor(len(commands)) as pool:
            rounds = [
                list(pool.map(cost_in_turn, range(len(commands)), commands.values()))
                for _ in range(3)
            ]
    for position, name in list(enumerate(commands))[1:]:
        added = median(one[position].cpu_seconds - one[0].cpu_seconds for one in rounds)
        longer = median(one[position].seconds - one[0].seconds for one in rounds)
        row(name, f"{added:.2f} s", f"{added / SECONDS:.2%}", f"{longer:.2f} s")


def report() -> None:
    report_hook()
    report_peers()
