"""gwatt finds inference servers, reads their counts, and asks nobody else."""

import json
import signal
import subprocess
import time

import pytest
from claims import Claims, watts
from fleet import Exporter
from model_servers import KINDS, ModelServer
from support import PATIENCE, eventually, free_port

# `top` and `serve` ask every server on the machine.
pytestmark = pytest.mark.xdist_group("model_servers")
FINDS = {"GWATT_FIND_SERVERS": "1"}


@pytest.fixture
def server(tmp_path):
    made = []

    def make(*arguments, **options):
        made.append(ModelServer(tmp_path / f"server{len(made)}", *arguments, **options))
        return made[-1]

    yield make
    for one in made:
        one.stop()


class Run:
    def __init__(self, gwatt, *arguments, **variables):
        self.path = gwatt.scratch / "run.json"
        self.process = subprocess.Popen(
            [gwatt.program, "run", "--demo", "--summary", self.path, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=gwatt.environment("gpus=1", **FINDS, **variables),
            text=True,
        )
        gwatt.streams.append(self)

    def summary(self, stop=False):
        if stop:
            self.process.send_signal(signal.SIGINT)
        self.text = " ".join(self.process.communicate(timeout=PATIENCE)[1].split())
        assert self.process.returncode == 0, self.text
        return json.loads(self.path.read_text())


def totals(summary):
    return {counter["name"]: counter["total"] for counter in summary["counters"]}


@pytest.mark.parametrize("kind", KINDS)
def test_a_server_that_the_run_starts_is_found_and_counted_from_zero(gwatt, server, kind):
    one = server(kind)
    one.show(3, running=2, waiting=5)
    run = Run(gwatt, "--", *one.command, **one.variables, http_proxy=f"127.0.0.1:{one.other_port}")
    one.until_asked()
    one.show(4, running=2, waiting=5)
    one.until_asked()
    one.stop()
    summary = run.summary()
    requests = {} if kind == "llama.cpp" else {"requests": 4}
    assert totals(summary) == {"tokens": 200, "prompt_tokens": 28, **requests}
    assert (summary["counters"][0]["name"], summary["counters"][0]["source"]) == ("tokens", kind)
    gauges = {gauge["name"]: gauge["mean"] for gauge in summary["gauges"]}
    latency = {"time_per_token": 2 / 50} if kind == "llama.cpp" else {"request_latency": 2}
    assert {key: gauges[key] for key in ("queue", *latency)} == pytest.approx(
        {"queue": 5, **latency}
    )
    assert set(one.requests()) == {(one.port, KINDS[kind][1])}


def test_a_running_server_counts_from_the_start_to_the_very_end_and_through_a_restart(
    gwatt, server
):
    one = server()
    one.show(100)
    recording = gwatt.scratch / "run.jsonl"
    run = Run(gwatt, "--pid", one.start().process.pid, "-o", recording)
    for requests in (100, 103, 2):
        one.show(requests)
        one.until_asked()
    one.show(6)
    summary = run.summary(stop=True)
    assert totals(summary)["tokens"] == 50 * (3 + 6)
    assert "From vllm: tokens, requests, prompt_tokens. Tokens are those generated" in run.text
    (replayed,) = gwatt.lines("report", recording, "--json")
    assert (replayed["counters"], replayed["gauges"]) == (summary["counters"], summary["gauges"])


def test_a_server_that_answers_late_does_not_count_its_past(gwatt, server):
    one = server()
    one.show(1000, pages={"/metrics": None}, refusal=503)
    run = Run(gwatt, "--pid", one.start().process.pid)
    for requests in (None, 1000, 1002):
        if requests:
            one.show(requests)
        one.until_asked()
    summary = run.summary(stop=True)
    assert totals(summary)["tokens"] == 100
    assert "what it did before its first answer is not counted" in summary["notes"][0]


def test_for_ends_the_measurement_and_not_the_process(gwatt, sleeper):
    process = sleeper()
    summary = Run(gwatt, "--pid", process.pid, "--for", "0.7s").summary()
    assert 0.7 <= summary["duration"] < 10
    assert process.poll() is None
    assert "--for goes with --pid" in gwatt.run("run", "--for", "1", "true", status=2).stderr


def test_only_a_known_server_is_asked_and_only_on_a_port_that_it_names_and_owns(gwatt, server):
    rank = server(command="train.py vllm serve --port {port}").start()
    client = server(command="vllm bench serve --port {port}").start()
    squatter = server(command=f"vllm serve model --port {rank.port}").start()
    secure = server(command="vllm serve model --port {port} --ssl-keyfile key.pem").start()
    real = server().start()
    Exporter(gwatt, "--demo", **FINDS)
    real.until_asked()
    real.until_asked()
    assert [one.requests() for one in (rank, client, squatter, secure)] == [[]] * 4
    assert {port for port, _ in real.requests()} == {real.port}


def test_a_run_asks_no_server_outside_its_job(gwatt, server):
    one = server().start()
    assert Run(gwatt, "--", "sleep", "1.2").summary()["counters"] == []
    assert one.requests() == []


@pytest.mark.parametrize("is_asleep", [False, True])
def test_an_idle_llama_server_is_left_to_sleep(gwatt, server, is_asleep):
    one = server("llama.cpp", "llama-server -m m.gguf --port {port} --sleep-idle-seconds 60")
    one.show(1, pages={"/props": json.dumps({"is_sleeping": is_asleep})})
    run = Run(gwatt, "--pid", one.start().process.pid)
    eventually(one.requests)
    time.sleep(3)
    # The first reading is the baseline, and the stand-in's threads may still be ending after it.
    assert one.requests().count((one.port, "/metrics")) <= (0 if is_asleep else 2)
    run.summary(stop=True)


@pytest.mark.parametrize(
    ("behaviour", "told"),
    [
        ({"pages": {"/metrics": None}}, "status 404. Start it with --enable-metrics"),
        ({"copies": 30_000}, "its reply is past the limit of 8 MiB"),
        ({"delay": 600}, "it does not answer|timed out"),
    ],
)
def test_a_server_without_usable_metrics_is_named_with_the_cause(gwatt, server, behaviour, told):
    one = server("sglang")
    one.show(1, **behaviour)
    summary = Run(gwatt, "--pid", one.start().process.pid, "--for", "0.3").summary()
    (note,) = summary["notes"]
    assert note.startswith(f"No counts from sglang (process {one.process.pid}): ")
    assert any(words in note for words in told.split("|"))
    assert summary["counters"] == []
    assert len(one.requests()) == 1 or "copies" in behaviour


def test_scrape_takes_any_endpoints_counters_and_gauges(gwatt, server):
    def show(images):
        text = (
            f'# TYPE images_total counter\nimages_total{{size="s"}} {images}\n'
            f'images_total{{size="l"}} {2 * images} 1700000000000\nstill_total 4\nbroken{{ 3\n'
            f"process_cpu_seconds_total {images}\n# TYPE backlog gauge\nbacklog 3\n"
        )
        one.show(0, pages={"/own": text})

    one = server(command="app.py")
    show(10)
    run = Run(gwatt, "--scrape", f"http://127.0.0.1:{one.start().port}/own", "--", "cat")
    one.until_asked()
    show(15)
    summary = run.summary()
    assert totals(summary) == {"images_total": 15}
    assert summary["counters"][0]["source"] == "scrape"
    assert [(gauge["name"], gauge["mean"]) for gauge in summary["gauges"]] == [("backlog", 3)]


def test_scrape_knows_a_servers_names_and_asks_it_alone(gwatt, server):
    one = server()
    one.show(1000)
    run = Run(gwatt, "--scrape", one.url, "--", *one.command, **one.variables)
    one.until_asked()
    one.show(1002)
    one.until_asked()
    one.stop()
    assert totals(run.summary())["tokens"] == 100


def test_a_url_that_never_answers_is_told_without_its_secrets(gwatt):
    address = f"127.0.0.1:{free_port()}"
    run = Run(gwatt, "--scrape", f"http://ada:hunter2@{address}/metrics?key=hunter2", "--", "true")
    (note,) = run.summary()["notes"]
    assert note.startswith(f"No counts from http://{address}/metrics: ")
    assert "hunter2" not in note + run.text
    refusal = gwatt.run("run", "--scrape", "file:///etc/passwd", "true", status=2)
    assert "needs a whole URL" in refusal.stderr


def test_top_and_serve_give_the_joules_per_token_of_the_servers_own_gpu(gwatt, server, terminal):
    one = server().start()
    claims = Claims(gwatt, gpus=2)
    claims.add(1, one.process.pid)
    claims.add(0, 1)
    exporter = Exporter(gwatt, "--interval", "0.5", **claims.variables, **FINDS)
    screen = terminal(size=(200, 50), **claims.variables, **FINDS).top()
    began = time.monotonic()

    def has_worked_for_long(scrape):
        one.show(round(2 * (time.monotonic() - began), 2), running=1, waiting=4)
        return any(s.value > 1000 for s in scrape.all("gwatt_workload_units_total", unit="tokens"))

    scrape = exporter.until(has_worked_for_long)
    labels = {"unit": "tokens", "source": "vllm", "pid": str(one.process.pid)}
    assert scrape.value("gwatt_workload_units_per_second", **labels) == pytest.approx(100, rel=0.3)
    each = scrape.value("gwatt_workload_joules_per_unit", **labels)
    assert each == pytest.approx(watts(100) / 100, rel=0.3)
    assert scrape.value("gwatt_workload_requests", state="queue") == 4
    seconds, count = (
        scrape.value(f"gwatt_workload_latency_{name}_total", latency="request_latency")
        for name in ("seconds", "observations")
    )
    assert seconds / count == pytest.approx(2)
    screen.until(rf"{one.process.pid} .* [\d.]+ tokens/s +[\d.]+ J")
