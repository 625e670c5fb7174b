"""The whole command, on simulated GPUs. The controller's judgement is tested in simulated time."""

import json
import signal
import sys
import threading
import time
from contextlib import closing

import pytest
from browser import Browser
from claims import Claims, watts
from governing import FOREVER, JOB, Governed
from leases import DEVFREQ, contents, finish, hold, jetson, journals, simulated
from model_servers import ModelServer
from pytest import approx  # noqa: PT013
from support import ROOT, eventually

SIM = "gpus=1,load=100,costs=off"
UNTOUCHED = (700, False)


def test_a_job_gets_cheaper_and_the_stated_saving_is_the_true_one(release, terminal, tmp_path):
    """At the default each step takes 0.05 s, on a GPU that is fully busy."""
    files = ["--html", tmp_path / "run.html", "-o", tmp_path / "run.jsonl"]
    options = ["--demo", "--max-slowdown", 30, "--gpu-price", 2, "--price", 0.3, *files]
    governed = Governed(release, *options, "--", *JOB, "--steps", 500, sim=SIM)
    assert governed.until_held() == [{"gpu_clock": "1875"}]
    terminal(release, sim=SIM).top("--demo").until("GPU 0: governed at")
    summary = governed.finish(stops=False)
    assert (governed.process.returncode, simulated(release, SIM)) == (0, [UNTOUCHED])
    assert journals(release) == []

    governor = summary["governor"]
    seconds = float(governed.process.stdout.read().split()[3])
    at_default = watts(100) * (25 + summary["duration"] - seconds)
    assert governor["saving"] > 0.02
    assert governor["saving"] == approx(
        1 - summary["energy"] / at_default, abs=governor["saving_error"] + 0.02
    )
    assert governor["slowdown"] == approx(seconds / 25 - 1, abs=governor["slowdown_error"] + 0.03)
    assert (governor["counter"], governor["gpus"]) == ("steps (program)", [0])
    assert [one["gpu_clock"] for one in governor["settings"]][:2] == [None, 1875]
    assert "which is more than the" in governor["verdict"][1]
    assert (summary["findings"], summary["notes"]) == ([], [])

    report = ["report", tmp_path / "run.jsonl", "--json"]
    assert release.lines(*report, "--gpu-price", 2, "--price", 0.3)[0]["governor"] == governor
    assert release.lines(*report, "--last", 5)[0]["governor"] is None
    with closing(Browser(tmp_path / "chromium")) as browser:
        browser.open(tmp_path / "run.html")
        assert browser.texts("#governor h2") == governor["verdict"][:1]
        assert len(browser.texts("#governor circle")) == len(governor["settings"])
        assert browser.rows("#governor [aria-label=Trials]")[1][:2] == ["default", "baseline"]
        assert browser.problems == []


@pytest.mark.both_builds
def test_without_progress_nothing_changes_and_the_status_is_the_jobs(gwatt, tmp_path):
    calls = tmp_path / "calls"
    command = ["sh", "-c", "sleep 1; echo output; exit 7"]
    done = gwatt.run("--demo", "govern", "--", *command, sim=f"{SIM},calls={calls}", status=7)
    said = " ".join(done.stderr.split())
    assert (done.stdout, "nvmlDeviceSet" in calls.read_text()) == ("output\n", False)
    assert "The governor changed nothing. The job gives no sign of progress" in said


def test_a_counter_that_does_not_exist_is_answered_with_those_that_do(release):
    done = release.run("--demo", "govern", "--counter", "step", "--", *JOB, "--steps", 40, sim=SIM)
    assert "--counter takes one of: steps." in " ".join(done.stderr.split())


def test_a_jobs_gpus_move_together_and_are_let_go_for_a_neighbour(release, sleeper):
    claims = Claims(release, gpus=3)
    governed = Governed(release, "--", *FOREVER, "--gpu", 1, **claims.variables)
    claims.add(0, sleeper().pid)
    for gpu in (1, 2):
        claims.add(gpu, governed.job())
    eventually(lambda: governed.held() == [{"gpu_clock": "1875"}] * 2)
    assert simulated(release, claims.sim)[0] == UNTOUCHED
    claims.add(2, sleeper().pid)
    governed.until_said("left alone while GPU 2 is also used by")
    assert (journals(release), simulated(release, claims.sim)) == ([], [UNTOUCHED] * 3)
    assert governed.process.poll() is None
    assert governed.finish()["governor"]["gpus"] == [1, 2]


@pytest.mark.full
def test_a_driver_that_cannot_lock_clocks_gets_a_power_limit(release):
    sim = SIM + ",denied=0,as=3,in=nvmlDeviceSetGpuLockedClocks"
    governed = Governed(release, "--demo", "--max-slowdown", 20, "--", *FOREVER, sim=sim)
    eventually(lambda: governed.held() == [{"power_limit": "665"}])
    governed.finish()
    assert simulated(release, SIM) == [UNTOUCHED]


def test_a_governor_that_is_stopped_does_not_keep_its_setting(release):
    governed = Governed(release, "--demo", "--", *FOREVER, sim=SIM)
    governed.until_held()
    governed.process.send_signal(signal.SIGSTOP)
    eventually(lambda: not journals(release))
    assert simulated(release, SIM) == [UNTOUCHED]
    governed.process.send_signal(signal.SIGCONT)
    governed.until_said("the settings are left alone for now")
    governed.finish()


def test_a_setting_that_cannot_be_put_back_is_tried_again(release, tmp_path):
    flag = tmp_path / "lost"
    governed = Governed(release, "--demo", "--", *FOREVER, sim=f"{SIM},lost=0,while={flag}")
    governed.until_held()
    flag.touch()
    governed.until_said("cannot be put back")
    flag.unlink()
    governed.until_said("put back after all")
    assert (journals(release), simulated(release, SIM)) == ([], [UNTOUCHED])
    governed.finish()


def test_without_permission_the_job_goes_on(release):
    governed = Governed(release, "--demo", "--", *JOB, "--steps", 240, sim=SIM + ",unprivileged")
    governor = governed.finish(stops=False)["governor"]
    assert (governed.process.returncode, governor["saving"]) == (0, 0)
    assert "only root" in governor["notes"][0]


def test_a_gpu_that_lock_refuses_is_refused_before_the_job_starts(release, tmp_path):
    command = ["--", "touch", tmp_path / "started"]
    assert "used by" in release.run("--demo", "govern", "--gpu", 4, *command, status=3).stderr
    holder = hold(release, "--demo", "--gpu-clock", 1200, sim=SIM)
    assert "process" in release.run("--demo", "govern", *command, sim=SIM, status=3).stderr
    finish(holder)
    release.run("--demo", "govern", *command, sim="gpus=0", status=3)
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize(
    ("words", "variables", "expected"),
    [
        (["--", "true", "--nnodes=2"], {}, "spans several hosts (--nnodes 2)"),
        (["true"], {"SLURM_STEP_NUM_NODES": "4"}, "(SLURM_STEP_NUM_NODES=4)"),
        (["true"], {"RANK": "0", "WORLD_SIZE": "2"}, "one rank of several"),
        (["--max-slowdown", 0, "true"], {}, "no time for trials"),
        (["--max-latency", "soon", "true"], {}, "--max-latency 'soon'"),
        ([], {}, "gwatt govern -- python"),
    ],
)
def test_refusals_name_their_cause(release, words, variables, expected):
    done = release.run("--demo", "govern", *words, sim=SIM, status=2, **variables)
    assert expected in done.stderr


def test_ranks_that_turn_out_to_span_hosts_are_left_alone(release):
    claims = Claims(release, gpus=2)
    command = ["env", "WORLD_SIZE=16", "LOCAL_WORLD_SIZE=8", *FOREVER]
    governed = Governed(release, "--", *command, **claims.variables)
    claims.add(0, governed.job())
    governed.until_said("spans several hosts (WORLD_SIZE=16, LOCAL_WORLD_SIZE=8)")
    assert (journals(release), governed.process.poll()) == ([], None)
    governed.finish()


@pytest.mark.parametrize("trouble", ["queue", "silence"])
def test_a_server_in_trouble_is_let_go_and_outlives_the_governor(release, tmp_path, trouble):
    claims, server = Claims(release, gpus=2), ModelServer(tmp_path / "server").start()
    claims.add(1, server.process.pid)
    waiting, begun, ended = [0], time.monotonic(), threading.Event()

    def serve():
        while not ended.wait(0.05):
            tokens = round(200 * (time.monotonic() - begun))
            page = f"""vllm:generation_tokens_total {tokens}
vllm:num_requests_running 4
vllm:num_requests_waiting {waiting[0]}
vllm:inter_token_latency_seconds_sum {0.02 * tokens}
vllm:inter_token_latency_seconds_count {tokens}
"""
            is_silent = waiting[0] and trouble == "silence"
            server.show(0, pages={"/metrics": None if is_silent else page}, refusal=503)

    threading.Thread(target=serve, daemon=True).start()
    try:
        options = {**claims.variables, "GWATT_FIND_SERVERS": "1"}
        governed = Governed(release, "--pid", server.process.pid, **options)
        governed.until_held()
        waiting[0] = 5
        eventually(lambda: governed.held() == [{}])
        for _ in range(8):
            server.until_asked()
            waiting[0] += 1
            assert governed.held() == [{}]
        governor = governed.finish()["governor"]
        assert (governor["counter"], governor["server"]) == ("time_per_token (vllm)", True)
        assert (server.process.poll(), journals(release)) == (None, [])
    finally:
        ended.set()
        server.stop()


JETSON_JOB = """
import ctypes, os, pathlib, sys, time
sys.path.insert(0, sys.argv[1] + "/examples")
from simulated_job import step_counter
count_step = step_counter(ctypes.CDLL(sys.argv[1] + "/build/lib/libgwatt.so.0"))
ceiling, current = map(pathlib.Path, sys.argv[2:])
while os.getppid() != 1:
    new = current.with_suffix(".new")
    new.write_text("1500" if ceiling.read_text().strip() == "408000000" else "2000")
    os.replace(new, current)
    time.sleep(0.05)
    count_step()
"""


@pytest.mark.full
def test_a_jetson_is_governed_by_the_boards_energy(release, tmp_path):
    """The board draws 7.5 W at 408 MHz and 10 W otherwise, and the job is no slower for it."""
    root = jetson(tmp_path / "root")
    before = contents(root / DEVFREQ)
    (current,) = root.glob("sys/bus/i2c/**/curr1_input")
    job = [sys.executable, "-B", "-c", JETSON_JOB, ROOT, root / DEVFREQ / "max_freq", current]
    governed = Governed(release, "--sysroot", root, "--max-slowdown", 200, "--", *job)
    eventually(lambda: governed.held() == [{"gpu_clock": "408"}])
    eventually(lambda: governed.held() != [{"gpu_clock": "408"}])
    governor = governed.finish()["governor"]
    (tried,) = (one for one in governor["settings"] if one["name"] == "408 MHz")
    assert governor["energy_scope"] == "board"
    assert (1 - tried["saving"]) / (1 + tried["slowdown"]) == approx(0.75, abs=0.03)
    assert contents(root / DEVFREQ) == before


def test_a_recordings_governor_is_others_text(sanitized, tmp_path):
    lines = (ROOT / "tests/samples/run-1.jsonl").read_text().splitlines()
    odd = {
        "type": "governor",
        "time": json.loads(lines[-1])["time"],
        "saved_energy": 1e17,
        "saved_energy_error": 1,
        "slowdown": -1,
        "gpus": [-5, 1e99],
        "notes": ["", "\x1b[2Jnote", 7],
        "settings": [{"name": "\x1b]0;x", "gpu_clock": 5, "saving": -1e17}, 3],
    }
    path = tmp_path / "odd.jsonl"
    path.write_text("\n".join([*lines[:-1], json.dumps(odd), lines[-1], ""]))
    text = sanitized.run("report", path, "--gpu-price", 1).stdout
    assert ("note" in text, "\x1b" in text) == (True, False)
