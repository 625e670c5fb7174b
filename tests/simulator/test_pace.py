"""Real processes at a simulated GPU's pace. A busy machine adds time, so bounds are from below."""

import json
import subprocess
import sys
import textwrap
import time

import pytest
from pacing import descendants, paced
from pytest import approx  # noqa: PT013
from support import PATIENCE, ROOT, SIMULATOR, eventually, living

EXAMPLE = [sys.executable, "-S", ROOT / "examples/simulated_job.py"]
PRELUDE = """
import json, sys, time
from ctypes import *
nvml, gpu = CDLL(sys.argv[1]), c_void_p()
assert nvml.nvmlInit_v2() == nvml.nvmlDeviceGetHandleByIndex_v2(0, byref(gpu)) == 0
def read(function, subject, value):
    assert function(subject, byref(value)) == 0
    return value.value
speed = lambda: read(nvml.gwattSimSpeed, 0, c_double())
joules = lambda: read(nvml.nvmlDeviceGetTotalEnergyConsumption, gpu, c_uint64()) / 1000
def lock(clock): assert nvml.nvmlDeviceSetGpuLockedClocks(gpu, clock, clock) == 0
def work(seconds):
    start = time.monotonic()
    assert nvml.gwattSimWork(0, c_double(seconds)) == 0
    return time.monotonic() - start
"""


def on_gpu(release, sim, program):
    """Runs a program that leaves its answer in `result`."""
    code = PRELUDE + textwrap.dedent(program) + "\nprint(json.dumps(result))"
    environment = release.environment("gpus=1,costs=off," + sim)
    command = [sys.executable, "-S", "-c", code, SIMULATOR]
    return json.loads(subprocess.check_output(command, env=environment, timeout=PATIENCE))


def test_work_takes_longer_at_a_lower_clock(release):
    assert on_gpu(release, "work=compute,noise=0,delay=0", "lock(495); result = work(0.1)") > 0.399


def test_work_loads_an_idle_gpu_and_then_leaves_it_idle(release):
    """The work adds 476 W for its 0.5 s, and for the 50 ms of work that count as queued."""
    program = """
        start, before = time.monotonic(), joules()
        seconds = work(0.5)
        time.sleep(0.3)
        result = joules() - before, seconds, time.monotonic() - start
    """
    joules, worked, seconds = on_gpu(release, "load=0,noise=0", program)
    assert 476 * 0.5 + 72 * 0.7 <= joules <= 476 * (worked + 0.07) + 72 * (seconds + 0.1)
    assert release.demo("gpus=1,load=0")[0]["power"] == 72


def test_steps_vary_with_noise_and_keep_their_mean(release):
    """With a spread of 50 %, a step is under 0.6 times its mean with a chance of 22 %."""
    steps = on_gpu(release, "noise=50", "result = [work(0.01) for _ in range(100)]")
    assert min(steps) < 0.006
    assert sum(steps) > 0.7


@pytest.mark.parametrize(("delay", "wait", "speed"), [(1000, 0, 1), (0.2, 0.21, 0.5)])
def test_a_setting_acts_after_the_delay(release, delay, wait, speed):
    program = f"lock(990); time.sleep({wait}); result = speed()"
    assert on_gpu(release, f"work=compute,load=100,delay={delay}", program) == approx(speed)


def test_the_energy_of_many_settings_is_the_same_for_every_reader(release):
    """Compute-bound, 990 MHz draws 72 + 476 x (0.9 x 0.5 x 0.72² + 0.1 x 0.94 x 0.5) W."""
    for time_, clock in enumerate([990, 1980] * 20, start=100):
        on_gpu(release, f"work=compute,load=100,at={time_}", f"lock({clock}); result = 0")
    slow = 72 + 476 * (0.9 * 0.5 * 0.72**2 + 0.1 * 0.94 * 0.5)
    joules = on_gpu(release, "work=compute,load=100,at=140", "result = joules()")
    assert joules == approx(120 * 548 + 20 * slow, abs=0.002)


def test_anothers_setting_does_not_make_a_claims_counter_jump(release, tmp_path):
    """The setter takes the GPU to have been busy since boot, and the reader knows better."""
    setter = PRELUDE + "lock(990)"
    program = f"""
        import subprocess
        start, before = time.monotonic(), joules()
        with open("{tmp_path}/claims", "w") as file: file.write("0 5000001")
        subprocess.check_call([sys.executable, "-S", "-c", {setter!r}, sys.argv[1]])
        time.sleep(0.2)
        result = joules() - before, time.monotonic() - start
    """
    joules, seconds = on_gpu(release, f"load=claims,claims={tmp_path}/claims", program)
    assert 0 < joules <= 548 * (seconds + 0.1)


def test_work_that_cannot_be_done_is_refused(release):
    program = """
        calls = [(1, 1), (0, -1), (0, float("nan")), (0, float("inf"))]
        result = [nvml.gwattSimWork(gpu, c_double(seconds)) for gpu, seconds in calls]
        result += [nvml.gwattSimSpeed(1, byref(c_double())), nvml.gwattSimSpeed(0, None)]
    """
    assert on_gpu(release, "", program) == [2] * 6  # NVML_ERROR_INVALID_ARGUMENT


def test_the_example_reports_its_steps_without_the_package(release, tmp_path):
    path = tmp_path / "summary.json"
    done = release.run("--demo", "run", "--summary", path, "--", *EXAMPLE, "--steps", 25)
    assert done.stdout.startswith("25 steps in ")
    counters = json.loads(path.read_text())["counters"]
    assert [(one["name"], one["total"]) for one in counters] == [("steps", 25)]


def test_the_example_works_on_the_gpu_that_was_picked(release):
    """The counter of an idle H100 is 72 W times the time since boot."""
    sim = "gpus=2,load=0,processes=0"
    release.run("--demo", "pick", "--gpu", 1, "--", *EXAMPLE, "--seconds", 0.3, sim=sim)
    rows = release.lines("--demo", "stat", 1, 1, "--fields", "energy", sim=sim + ",at=1e9")
    assert rows[0]["energy"] == approx(72e9, abs=0.01)
    assert rows[1]["energy"] > 72e9 + 476 * 0.02


@pytest.mark.parametrize(
    ("sim", "words", "message"),
    [("gpus=1", ["--gpu", "1"], "no GPU 1"), ("work=play", [], "'work=play' needs")],
)
def test_the_example_names_a_mistake(release, sim, words, message):
    done = subprocess.run(
        [*EXAMPLE, *words], env=release.environment(sim), capture_output=True, timeout=PATIENCE
    )
    assert (done.returncode != 0, message in done.stderr.decode()) == (True, True)


def test_an_unedited_process_and_its_child_are_paced_and_left_running(release):
    """At a quarter of the clock, 0.5 s of computing take 2 s."""
    sim = "gpus=1,load=100,work=compute,delay=0"
    on_gpu(release, sim, "lock(495); result = 0")
    compute = (
        "import time; print(flush=True); input(); start = time.process_time()\n"
        "while time.process_time() < start + 0.5: pass\n"
        "print(flush=True); input()"
    )
    command = ["sh", "-c", '"$@"; exit', "sh", sys.executable, "-S", "-c", compute]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as job:
        job.stdout.readline()
        (child,) = descendants(job.pid)
        with paced(job.pid, release, sim):
            eventually(lambda: living()[child][0] == "T")
            start = time.monotonic()
            job.stdin.write(b"\n")
            job.stdout.readline()
            assert time.monotonic() - start > 1.2
        assert "T" not in (living()[job.pid][0], living()[child][0])
        job.stdin.write(b"\n")
    assert job.returncode == 0
