"""scripts/check-hardware, with the simulator as the GPU, and stand-ins for nvidia-smi and CUDA."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from claims import Claims, watts
from hardware_parts import SCRIPT, check_hardware, named
from support import PATIENCE, commands, eventually, living, write_program

SMI = """#!{python}
import sys
from pynvml import *
nvmlInit()
gpu = nvmlDeviceGetHandleByIndex(0)
if "-x" in sys.argv:
    print(f'''<nvidia_smi_log><gpu>
      <product_name>{{nvmlDeviceGetName(gpu)}}</product_name><serial>1650123</serial>
      <clocks><mem_clock>{{nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_MEM) + {error}}} MHz</mem_clock>
      </clocks>{extra}
    </gpu></nvidia_smi_log>''')
else:
    print("index, compute_cap\\n0, %d.%d" % nvmlDeviceGetCudaComputeCapability(gpu))
"""

# Answers `health` as a gwatt would whose GPU is well, if the real one lacks that command.
WITH_HEALTH = """#!/bin/sh
if [ "$1" = health ] && {lacks_health}; then
  echo '{{"status": "ok", "gpus": [{{"status": "ok", "action": null, "reasons": []}}]}}'
else
  exec {gwatt} "$@"
fi
"""


def with_smi(gwatt, error=0, extra=""):
    text = SMI.format(python=sys.executable, error=error, extra=extra)
    smi = write_program(gwatt.scratch / "bin/nvidia-smi", text)
    return {"PATH": str(smi.parent), "LD_LIBRARY_PATH": str(gwatt.simulator.parent)}


@pytest.fixture(scope="module")
def made_up_cuda(tmp_path_factory):
    """The folder of its libcuda.so.1."""
    folder, source = tmp_path_factory.mktemp("cuda"), Path(__file__).with_name("made_up_cuda.c")
    options = ["-shared", "-fPIC", "-I/usr/local/cuda/include"]
    subprocess.run(["cc", *options, "-o", folder / "libcuda.so.1", source], check=True)
    return folder


def test_a_wrong_field_and_an_unreadable_one_fail(release):
    smi = with_smi(release, error=100, extra="<fan_speed>30 %</fan_speed>")
    done = check_hardware(release, "gpus=1,load=0", "--steps", "fields-idle", status=1, **smi)
    failed = {check for _, check in named(done, "FAILED")}
    assert failed == {"GPU 0 mem_clock", "GPU 0 fan_speed"}
    assert ("fields-idle", "GPU 0 compute_capability") in named(done, "passed")
    assert ("fields-idle", "GPU 0 temp") in named(done, "skipped")
    assert "1650123" not in (done.out / "idle.xml").read_text()


def test_a_gpu_in_use_gets_no_load_and_its_user_is_not_named(release):
    claims = Claims(release, gpus=1)
    command = [sys.executable, "-c", "input()", "--secret-model"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL) as other:
        claims.add(0, other.pid, percent=0)
        before = claims.path.read_text()
        process = f"<pid>{other.pid}</pid><process_name>secret-model</process_name>"
        smi = with_smi(
            release, extra=f"<processes><process_info>{process}</process_info></processes>"
        )
        steps = ("--steps", "fields-idle,power,info,scrape", "--gpu", "0")
        done = check_hardware(release, claims.sim, *steps, status=None, **smi)
    assert ("power", "step") in named(done, "skipped")
    assert "--gpu 0 names no free GPU" in done.stdout
    assert claims.path.read_text() == before
    saved = "".join(path.read_text() for path in done.out.iterdir())
    assert f'"pid": {other.pid}' in saved
    assert "secret-model" not in saved
    assert not re.search(rf"\b{re.escape(socket.gethostname())}\b", saved)
    assert set(re.findall(r'"user": "([^"]*)"', saved)) == {"[removed]"}
    assert "user=" not in saved


def test_the_load_goes_to_the_free_gpu(release):
    claims = Claims(release, gpus=2)
    claims.add(0, os.getpid(), percent=0)
    done = check_hardware(release, claims.sim + ",costs=off", "--steps=dump-load", "--scale=0.01")
    busy = re.findall(r"UtilizationRates (\d+) = 0 (..)", (done.out / "load.dump").read_text())
    assert [(gpu, int(percent, 16) > 0) for gpu, percent in busy] == [("100", False), ("200", True)]
    assert claims.path.read_text() == f"0 {os.getpid()} 512 0\n"


def test_a_crash_loses_one_step_and_keeps_what_it_wrote(release):
    sim = "gpus=1,costs=off,crash=0,in=nvmlDeviceGetBAR1MemoryInfo"
    done = check_hardware(release, sim, "--steps", "dump-idle,info", status=1)
    assert named(done, "FAILED") == [("dump-idle", "step")]
    assert named(done, "passed") == [("info", "info")]
    assert "nvmlDeviceGetMemoryInfo 100 = 0 " in (done.out / "idle.dump").read_text()


def test_a_hang_is_ended_and_the_next_step_comes(release):
    sim = "gpus=1,hang=0,in=nvmlDeviceGetBAR1MemoryInfo"
    done = check_hardware(release, sim, "--steps", "dump-idle,power", "--timeout", 1, status=1)
    assert "did not end within 1 s" in done.checks[0]["detail"]
    assert named(done, "skipped") == [("power", "step")]

    def is_step(pid):
        try:
            return str(release.scratch).encode() in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False

    eventually(lambda: not any(map(is_step, living())))


def test_nothing_checked_is_no_success(release):
    done = check_hardware(release, "init=9", "--steps", "health,power", status=3)
    assert named(done, "skipped") == [("health", "step"), ("power", "step")]


def test_an_earlier_result_is_kept(release):
    earlier = release.scratch / "out/power.csv"
    earlier.parent.mkdir()
    earlier.write_text("earlier")
    assert "holds an earlier result" in check_hardware(release, "", status=2).stderr
    assert [path.read_text() for path in earlier.parent.iterdir()] == ["earlier"]


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--steps=powr", "there is no step 'powr'"),
        ("--gwatt=/no/gwatt", "Run scripts/build"),
        ("--scale=0", "above 0"),
        ("--out=/dev/null/out", "cannot write to"),
    ],
)
def test_bad_options_are_refused(release, option, message):
    done = check_hardware(release, "", option, status=2)
    assert message in done.stderr
    assert not done.out.exists()


def test_the_calls_to_cuda_carry_their_arguments(made_up_cuda):
    code = (
        "from hardware.load.cuda import CudaGpu; gpu = CudaGpu(); gpu.allocate(5000);"
        "gpu.spin(0.75); gpu.copy('rx'); gpu.copy('tx')"
    )
    environment = {"LD_LIBRARY_PATH": str(made_up_cuda), "PYTHONPATH": str(SCRIPT.parent)}
    asked = subprocess.check_output([sys.executable, "-B", "-c", code], env=environment, text=True)
    assert asked.splitlines()[2:] == [
        f"allocate {5000 * 2**20}",
        "launch 528 x 256 for 500000000 ns",
        "launch 528 x 256 for 250000000 ns",
        f"to the GPU {2**20}",
        f"to the host {2**20}",
    ]


@pytest.mark.parametrize(
    ("task", "request_", "call"),
    [
        (["hold", 256, 20, 0], {}, "launch 528 x 256 for 7400000 ns"),
        (["waves"], {"period": 0.02, "duty": 0.5, "cycles": 2}, "launch 528 x 256 for 10000000 ns"),
        (["copies", "tx"], {}, f"to the host {2**20}"),
    ],
)
def test_a_worker_drives_cuda_until_its_input_closes(made_up_cuda, task, request_, call):
    from hardware.context import python_command

    command = python_command("load.worker", json.dumps([None, *task]))
    pipe, environment = subprocess.PIPE, {"LD_LIBRARY_PATH": str(made_up_cuda)}
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, text=True) as worker:
        print(json.dumps(request_), file=worker.stdin, flush=True)
        assert any(call in line for line in worker.stdout)
        worker.communicate(timeout=PATIENCE)
    assert worker.returncode == 0


@pytest.mark.skipif(not shutil.which("ptxas"), reason="needs CUDA's assembler")
def test_the_kernel_assembles(tmp_path):
    from hardware.load.cuda import PTX

    (tmp_path / "spin.ptx").write_text(PTX)
    subprocess.run(["ptxas", "-arch=sm_80", "spin.ptx"], cwd=tmp_path, check=True)


@pytest.mark.full
def test_every_step_runs_and_only_reads(release, made_up_cuda):
    claims, calls = Claims(release, gpus=1), release.scratch / "calls"
    lacks_health = "false" if "health" in commands(release) else "true"
    wrapper = WITH_HEALTH.format(gwatt=release.program, lacks_health=lacks_health)
    program = write_program(release.scratch / "bin/gwatt", wrapper)
    (release.scratch / "lib").symlink_to(release.build / "lib")
    variables = with_smi(release)
    variables["LD_LIBRARY_PATH"] += f":{made_up_cuda}"
    sim, options = f"{claims.sim},calls={calls}", ("--gwatt", program, "--scale", 0.3)
    done = check_hardware(release, sim, *options, status=None, patience=480, **variables)

    from hardware.plan import STEPS

    assert {one["step"] for one in done.checks if one["verdict"] in ("passed", "FAILED")} == {
        *STEPS
    }
    assert [one for one in done.checks if one["check"] == "step"] == []
    # A busy machine disturbs these. And of the odd values, CUDA's stand-in knows only the plain.
    open_steps = ("power", "throughput", "copies", "calls", "visible")
    assert [one for one in named(done, "FAILED") if one[0] not in open_steps] == []
    passed = named(done, "passed")
    assert ("owners", "measure: share of energy") in passed
    assert ("power", "load raises the power") in passed
    for value in ("", "0", "-1", "1"):
        assert ("visible", f"CUDA_VISIBLE_DEVICES={value!r}") in passed
    rows = [line.split(",") for line in (done.out / "power.csv").read_text().splitlines()]
    highest = max(float(row[3]) for row in rows if row[:2] == ["busy", "instant"])
    assert highest == pytest.approx(watts(100), abs=1)
    assert len(list(done.out.iterdir())) == 8
    assert "DeviceGet" in calls.read_text()
    assert not re.search("DeviceSet|Reset", calls.read_text())
