"""Unedited programs under `gwatt govern`. They compute on the CPU, and a pacer slows them down to
the speed of the simulated GPU that they claim."""

import contextlib
import json
import subprocess
import time
from pathlib import Path

import pytest
from claims import Claims
from fleet import get
from governing import Governed
from leases import journals, simulated
from pacing import paced
from support import HEAVY_PYTHON, ROOT, eventually, free_port

SERVER = ROOT / "build/llama/bin/llama-server"
pytestmark = [pytest.mark.full, pytest.mark.xdist_group("model_servers")]

TRAINING = """
import torch
torch.set_num_threads(1)
model = torch.nn.Sequential(torch.nn.Linear(512, 512), torch.nn.ReLU(), torch.nn.Linear(512, 1))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
while True:
    optimizer.zero_grad()
    model(torch.ones(512, 512)).square().mean().backward()
    optimizer.step()
"""


def check(release, governor, sim):
    """The CPU's own speed varies, so the bound is wide and the figures are checked loosely."""
    print(json.dumps({key: governor[key] for key in governor if key != "trials"}, indent=1))
    assert len(governor["settings"]) > 2
    assert governor["saving"] > 0
    assert governor["slowdown"] < governor["max_slowdown"]
    assert (journals(release), simulated(release, sim)) == ([], [(700, False)] * 2)


def test_pytorch(release):
    claims = Claims(release, gpus=2)
    command = [HEAVY_PYTHON, "-c", TRAINING]
    governed = Governed(release, "--max-slowdown", 20, "--", *command, **claims.variables)
    claims.add(1, governed.job())
    with paced(governed.job(), release, claims.sim, gpu=1):
        time.sleep(150)
    governor = governed.finish()["governor"]
    assert (governor["counter"], governor["gpus"]) == ("steps (pytorch)", [1])
    check(release, governor, claims.sim)


@pytest.mark.skipif(not SERVER.exists(), reason="needs llama.cpp in build/llama")
def test_llama_cpp(release, tmp_path):
    model, port = tmp_path / "tiny.gguf", free_port()
    subprocess.run([HEAVY_PYTHON, Path(__file__).parent / "tiny_gguf.py", model], check=True)
    claims, url = Claims(release, gpus=2), f"http://127.0.0.1:{port}"
    sim = claims.sim + ",work=decode"
    variables = {**claims.variables, "GWATT_SIM": sim, "GWATT_FIND_SERVERS": "1"}
    command = [SERVER, "-m", model, "--port", str(port), "--threads", "1", "--metrics"]
    server = subprocess.Popen(command, env={"HOME": str(tmp_path)}, stderr=subprocess.DEVNULL)
    try:

        def is_ready():
            with contextlib.suppress(OSError):
                return get(url + "/health")[0] == 200

        eventually(is_ready)
        claims.add(1, server.pid)
        governed = Governed(release, "--pid", server.pid, "--max-slowdown", 20, **variables)
        request = json.dumps({"prompt": "hello", "n_predict": 250, "ignore_eos": True}).encode()
        with paced(server.pid, release, sim, gpu=1):
            end = time.monotonic() + 150
            while time.monotonic() < end:
                assert get(url + "/completion", request)[0] == 200
        governor = governed.finish()["governor"]
        assert (governor["counter"], is_ready()) == ("time_per_token (llama.cpp)", True)
        check(release, governor, sim)
    finally:
        server.kill()
        server.wait()
