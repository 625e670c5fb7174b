"""A real llama.cpp server, which `scripts/test --full` installs where micromamba is."""

import contextlib
import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from claims import Claims, watts
from fleet import get
from pytest import approx  # noqa: PT013
from support import HEAVY_PYTHON, PATIENCE, ROOT, eventually, free_port, living

SERVER = ROOT / "build/llama/bin/llama-server"
pytestmark = [
    pytest.mark.full,
    pytest.mark.xdist_group("model_servers"),
    pytest.mark.skipif(not SERVER.exists(), reason="needs llama.cpp in build/llama"),
]


class Llama:
    """The server under `gwatt run`, on a simulated GPU that it keeps fully busy."""

    def __init__(self, gwatt, *options):
        model, self.path = gwatt.scratch / "tiny.gguf", gwatt.scratch / "run.json"
        subprocess.run([HEAVY_PYTHON, Path(__file__).parent / "tiny_gguf.py", model], check=True)
        claims, port = Claims(gwatt, gpus=2), free_port()
        self.url = f"http://127.0.0.1:{port}"
        command = [SERVER, "-m", model, "--port", str(port), "--threads", "1", *options]
        self.process = subprocess.Popen(
            [gwatt.program, "run", "--summary", self.path, "--", *command],
            env=gwatt.environment(
                **claims.variables, GWATT_FIND_SERVERS="1", HOME=str(gwatt.scratch)
            ),
        )
        eventually(self.is_ready)
        for pid, (_, parent) in living().items():
            if (
                parent == self.process.pid
                and Path(f"/proc/{pid}/comm").read_text() == "llama-server\n"
            ):
                claims.add(1, pid)
        time.sleep(2)

    def is_ready(self):
        with contextlib.suppress(OSError):
            return get(self.url + "/health")[0] == 200

    def complete(self, tokens):
        request = {
            "prompt": "hello",
            "n_predict": tokens,
            "ignore_eos": True,
            "cache_prompt": False,
        }
        return json.loads(get(self.url + "/completion", json.dumps(request).encode())[2])["timings"]

    def finish(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(PATIENCE)
        return json.loads(self.path.read_text())


@pytest.fixture
def llama(release):
    started = []
    yield lambda *options: started.append(Llama(release, *options)) or started[-1]
    for one in started:
        one.finish()


def test_the_counts_are_the_servers_own_and_each_token_has_its_joules(llama):
    server = llama("--metrics")
    began, timings = time.monotonic(), []
    while time.monotonic() < began + 12:
        timings.append(server.complete(2000))
    seconds = time.monotonic() - began
    time.sleep(3)
    summary = server.finish()
    tokens, prompt_tokens = summary["counters"]
    assert tokens["total"] == sum(one["predicted_n"] for one in timings)
    assert prompt_tokens["total"] == sum(one["prompt_n"] for one in timings)
    true = watts(100) * seconds / tokens["total"]
    print(f"{tokens['energy_per_unit']} J a token, true {true}")
    assert tokens["energy_per_unit"] == approx(true, abs=tokens["energy_per_unit_error"])
    assert tokens["energy_per_unit_error"] < 0.15 * true
    each = sum(one["predicted_ms"] for one in timings) / 1000 / tokens["total"]
    assert {one["name"]: one["mean"] for one in summary["gauges"]}["time_per_token"] == approx(
        each, rel=0.02
    )


def test_it_falls_asleep_and_stays_so(llama):
    server = llama("--metrics", "--sleep-idle-seconds", "3")
    for _ in range(2):
        server.complete(500)
        eventually(lambda: json.loads(get(server.url + "/props")[2])["is_sleeping"])
        for _ in range(15):
            time.sleep(0.2)
            assert json.loads(get(server.url + "/props")[2])["is_sleeping"]
    assert server.finish()["counters"][0]["total"] == 1000


def test_without_its_metrics_the_summary_names_the_option(llama):
    (note,) = llama().finish()["notes"]
    assert note.endswith("Start it with --metrics")
