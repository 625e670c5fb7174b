"""`report --prometheus` before a server that misbehaves, and with wrong options."""

import base64
import json
import shlex
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from browser import CHROMIUM, Browser
from support import free_port


def success(*series, **more):
    result = [{"metric": labels, "value": [1, str(value)]} for labels, value in series]
    return {"status": "success", "data": {"resultType": "vector", "result": result}, **more}


def without_allocations(labels):
    """Answers that each counter has grown by 7200."""
    return lambda query: (200, success(*[(labels, 7200)] * ("allocation" not in query)))


@pytest.fixture
def server():
    """`answer` takes a query, and gives a status and a body."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            form = urllib.parse.parse_qs(
                self.rfile.read(int(self.headers["Content-Length"])).decode()
            )
            fake.requests.append((self.path, self.headers, {k: v[0] for k, v in form.items()}))
            status, body = fake.answer(form["query"][0])
            body = body if isinstance(body, bytes) else json.dumps(body).encode()
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            return

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as fake:
        fake.requests = []
        fake.url = f"http://127.0.0.1:{fake.server_port}"
        threading.Thread(target=fake.serve_forever, args=[0.01], daemon=True).start()
        yield fake
        fake.shutdown()


def job(gpus, user="ada", seconds=3600, **more):
    """A server that has only a job's counters, at 100 W a GPU. `more` is for the last GPU."""
    end = int(time.time()) - 10
    series = []
    for position in range(gpus):
        labels = {"instance": f"n{position // 8}:9400", "gpu": str(position % 8), "user": user}
        labels["uuid"] = f"GPU-{position}"
        numbers = {"held_seconds_total": seconds, "energy_joules_total": 100 * seconds}
        numbers["last_seen_timestamp_seconds"] = end
        for name, value in (numbers | (more if position == gpus - 1 else {})).items():
            for scraper in ("a", "b"):
                own = {"__name__": f"gwatt_slurm_job_{name}", "since": str(end - seconds)}
                series.append((labels | own | {"job": scraper}, value))
    return lambda query: (200, success(*(series if "job_held" in query else [])))


@pytest.mark.parametrize(
    ("status", "body", "exit_status", "words"),
    [
        (422, {"status": "error", "error": "too many \x1b[31msamples"}, 1, "too many \\x1b[31m"),
        (503, b"busy", 1, "status 503 (busy). Try again later"),
        (401, b"", 4, "--token-file"),
        (200, b"<html>Sign in", 1, "not as Prometheus's query API does"),
        (200, json.dumps(success(({}, 1))).encode()[:-9], 1, "not as Prometheus's"),
        (200, {"status": "success", "data": None}, 1, "not as Prometheus's"),
        (200, b"[" * 100_000, 1, "not as Prometheus's"),
        (200, success(({"instance": "a:1", "exported_user": "bo"}, 1)), 1, "has a label `user`"),
        (200, success(), 1, "See whether it scrapes `gwatt serve`"),
        (200, success(warnings=["store 2 is down"]), 1, "may be incomplete: store 2 is down"),
        (200, success(({"__name__": "x", "gpu": "-1"}, "NaN"), ({}, 1)), 1, "has no GPU time"),
    ],
    ids=range(11),
)
def test_a_bad_reply_is_named(sanitized, server, status, body, exit_status, words):
    server.answer = lambda _: (status, body)
    done = sanitized.run("report", "--prometheus", server.url, "--job", 7, status=exit_status)
    assert (words in done.stderr, done.stdout) == (True, ""), done.stderr


@pytest.mark.parametrize("mark", [{"isPartial": True}, {"warnings": ["store 2 is down"]}])
def test_a_partial_reply_is_marked(sanitized, server, mark):
    whole = job(1)
    server.answer = lambda query: (200, whole(query)[1] | mark)
    command = ("report", "--prometheus", server.url, "--job", 7)
    assert "gwatt (incomplete): Slurm job 7" in sanitized.run(*command).stdout
    done = sanitized.run(*command, "--json")
    assert json.loads(done.stdout)["partial"]
    assert "may be incomplete" in done.stderr
    server.answer = lambda _: (200, success(({"user": "ada"}, 1), **mark))
    assert "may be incomplete" in sanitized.run(*command[:3], "--csv").stderr


def test_a_large_job_keeps_to_the_server_s_limits_and_two_scrapers_count_once(release, server):
    server.answer = job(4000, seconds=29 * 86400)
    (summary,) = release.lines("report", "--prometheus", server.url, "--job", 7, "--json")
    assert (len(summary["gpus"]), summary["energy"]) == (4000, 4000 * 100 * 29 * 86400)
    ranges = [form for path, _, form in server.requests if path.endswith("_range")]
    assert 0 < max((float(f["end"]) - float(f["start"])) / float(f["step"]) for f in ranges) < 11000
    assert max(len(form["query"]) for _, _, form in server.requests) < 16384
    text = release.run("report", "--prometheus", server.url, "--job", 7).stdout
    assert "on 4000 GPUs of 500 hosts" in text
    assert "and 3936 more" in text


def test_energy_that_is_mostly_unmeasured_is_no_total(sanitized, server):
    server.answer = job(2, unmeasured_seconds_total=3000)
    (summary,) = sanitized.lines("report", "--prometheus", server.url, "--job", 7, "--json")
    assert [gpu["energy"] for gpu in summary["gpus"]] + [summary["energy"]] == [360000, None, None]
    assert summary["users"][0]["unmeasured_hours"] == pytest.approx(3000 / 3600)


def test_credentials_are_sent_and_never_shown(sanitized, server, tmp_path):
    server.answer = lambda _: (200, success())
    (tmp_path / "token").write_text("s3cret\n")
    pasted = server.url.replace("//", "//me:hunter2@") + "/prom/graph?g0.expr=up"
    assert "hunter2" not in sanitized.run("report", "--prometheus", pasted, status=1).stderr
    sanitized.run(
        "report", "--prometheus", server.url, "--token-file", tmp_path / "token", status=1
    )
    assert {(path, headers["Authorization"]) for path, headers, _ in server.requests} == {
        ("/prom/api/v1/query", "Basic " + base64.b64encode(b"me:hunter2").decode()),
        ("/api/v1/query", "Bearer s3cret"),
    }


def test_lengths_of_time_count_back_from_now(sanitized, server):
    server.answer = without_allocations({"user": "ada"})
    before = time.time()
    options = ("--since", "1w", "--until", "2d", "--json")
    (usage,) = sanitized.lines("report", "--prometheus", server.url, *options)
    assert before - 0.01 <= usage["start"] + 7 * 86400 <= time.time()
    assert (usage["duration"], usage["gpu_hours"], usage["kwh"]) == (5 * 86400, 2, 0.004)


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--job 7", 2, "go with --prometheus"),
        ("run.jsonl --by job", 2, "go with --prometheus"),
        ("run.jsonl --csv", 2, "go with --prometheus"),
        ("--prometheus {} --by group", 2, "`pod` or `namespace`"),
        ("--prometheus {} --by user --job 7", 2, "Leave out --job"),
        ("--prometheus {} --user ada --csv", 2, "--by job"),
        ("--prometheus {} --by job --user ''", 2, "needs a name"),
        ("--prometheus {} --csv --json", 2, "not both"),
        ("--prometheus {} --csv --html -", 2, "in use"),
        ("--prometheus {} run.jsonl", 2, "Leave out the file"),
        ("--prometheus {} --job 7 --pod a", 2, "not both"),
        ("--prometheus {} --pod ml/", 2, "needs a name"),
        ("--prometheus {} --since 1h --until 2h", 2, "must be before"),
        ("--prometheus file:///etc/passwd", 2, "needs a URL"),
        ("--prometheus {}", 1, "no reply from"),
    ],
)
def test_wrong_options(sanitized, options, status, words):
    arguments = shlex.split(options.format(f"http://127.0.0.1:{free_port()}"))
    assert words in sanitized.run("report", *arguments, status=status).stderr


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_the_pages_keep_others_text_as_text(release, server, tmp_path):
    hostile = "</script><img src=x onerror=console.error(1)>"
    browser = Browser(tmp_path / "chromium")
    try:
        for answer, options, words in [
            (job(9, user=hostile), ["--job", 7], "n1:9400 GPU 0"),
            (without_allocations({"user": hostile}), [], "All users"),
            (
                without_allocations({"pod_name": hostile, "pod_namespace": "ml"}),
                ["--by", "pod"],
                "PodsNamespacePodGPU-hoursBusy hourskWhOf which idle",
            ),
        ]:
            server.answer = answer
            release.run(
                "report", "--prometheus", server.url, *options, "--html", tmp_path / "a.html"
            )
            browser.open(tmp_path / "a.html")
            shown = browser.evaluate("() => document.body.textContent")
            assert words in shown
            assert hostile in shown
            assert browser.problems == []
    finally:
        browser.close()


def test_headers_and_a_query_string_reach_the_server_whose_refusal_is_shown(sanitized, server):
    server.answer = lambda _: (401, b"no org id\x1b[2J\n")
    headers = ("--header", "X-Scope-OrgID: lab", "--header", "A:b")
    url = server.url + "/?extra_label=a%3Db"
    said = sanitized.run("report", "--prometheus", url, *headers, status=4).stderr
    assert ("(no org id" in said, "\x1b" in said, "query string" in said) == (True, False, True)
    path, sent, _ = server.requests[0]
    assert (path, sent["X-Scope-OrgID"], sent["A"]) == (
        "/api/v1/query?extra_label=a%3Db",
        "lab",
        "b",
    )
    for option in (("--header", "A: b\r\nC: d"), ("--header", "A"), ("--match", "a")):
        sanitized.run("report", "--prometheus", server.url, *option, status=2)


@pytest.mark.parametrize("command", ["report", "report --job 1", "report --by job", "top --once"])
def test_every_selector_has_the_match(sanitized, server, command):
    labels = {"instance": "a", "gpu": "0", "since": "1", "user": "u", "slurm_job": "1"}
    names = ("gwatt_slurm_job_held_seconds_total", "gwatt_host_info")
    server.answer = lambda _: (200, success(*(({"__name__": one, **labels}, 1) for one in names)))
    sanitized.run(*command.split(), "--prometheus", server.url, "--match", "site=x")
    for _, _, form in server.requests:
        query = form["query"]
        assert query.count('site="x"') == query.count("{__name__") > 0 or "(up)" in query
