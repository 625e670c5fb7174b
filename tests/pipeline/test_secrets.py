"""What gwatt's files and its exporter give away."""

import os
import stat
import subprocess

import pytest
from claims import Claims
from environments import distribution, make_environment
from fleet import Exporter
from recordings import as_run, report, text_of, ticks
from support import eventually, free_port


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("--hf-token=abc --lr 3", "--hf-token=*** --lr 3"),
        ("--api_key abc --max-tokens 512", "--api_key *** --max-tokens 512"),
        (
            "--tokenizer gpt2 --key-file a.pem --password abc",
            "--tokenizer gpt2 --key-file a.pem --password ***",
        ),
        ("--use-auth-token --lr 3", "--use-auth-token --lr 3"),
        ("AWS_SECRET_ACCESS_KEY=abc db.password=abc", "AWS_SECRET_ACCESS_KEY=*** db.password=***"),
        ("--secret 'a b' next", "--secret *** next"),
        ("'--secret=a b' next", "'--secret=***' next"),
        ("--db postgres://ada:a/b#c@db:5432/x", "--db postgres://ada:***@db:5432/x"),
        (
            "https://0123456789abcdefghij@git/x ssh://git@host/x",
            "https://***@git/x ssh://git@host/x",
        ),
        ("http://host:80/a?token=abc", "http://host:80/a?token=***"),
        ('{"apiKey": "abc", "n": 1}', '{"apiKey": *** "n": 1}'),
        ("--urls=http://a/b,pg://u:abc@h/db", "--urls=http://a/b,pg://u:***@h/db"),
        ("--hf-token \\\n  abc x", "--hf-token \\\n  *** x"),
        ("'--hf-token' 'abc' x", "'--hf-token' *** x"),
        ("-H 'X-API-Key: abc' MYSQL_PWD=abc PWD=/a", "-H 'X-API-Key: ***' MYSQL_PWD=*** PWD=/a"),
        ('token = "abc" token count', "token = *** token count"),
        ("-H Authorization: Bearer abc", "-H Authorization: Bearer ***"),
    ],
)
def test_secrets_in_a_log_are_masked_and_nothing_else(gwatt, typed, shown):
    lines = ticks(1, {"processes": [{"pid": 7, "command": "train " + typed}]})
    for _ in range(2):
        lines = gwatt.lines("record", "--from", "-", "-o", "-", stdin=text_of(lines))
        assert lines[-1]["gpus"][0]["processes"][0]["command"] == "train " + shown


def test_a_runs_files_have_neither_its_secrets_nor_its_neighbours_arguments(release):
    claims = Claims(release)
    neighbour = subprocess.Popen(
        ["sh", "-c", "read line", "unpublished-idea"], stdin=subprocess.PIPE
    )
    for gpu in (0, 1):
        claims.add(gpu, neighbour.pid)
    page, recording = release.scratch / "page.html", release.scratch / "run.jsonl"
    command = ["sh", "-c", claims.in_shell(0) + "; sleep 0.6; true", "--hf-token=hf_abc"]
    command += ["--password", "two words", "--max-tokens", "512"]
    summary, text = claims.run("--html", page, "-o", recording, "--", *command)
    neighbour.communicate(b"")
    for content in (str(summary), text, page.read_text(), recording.read_text()):
        assert [
            word for word in ("hf_abc", "two words", "*** words", "unpublished") if word in content
        ] == []
    assert summary["command"].endswith("--max-tokens 512")
    assert [one["command"] for one in summary["gpus"][1]["shares"]["processes"]] == ["sh"]


@pytest.mark.parametrize("is_run", [False, True])
def test_a_report_names_other_users_by_their_program(release, is_run):
    other = {"pid": 7, "user": "somebody", "command": "/opt/bin/python idea.py", "gpu_util": 90}
    lines = ticks(5, {"power": 100, "gpu_util": 90, "processes": [other]})
    (share,) = report(release, as_run(lines) if is_run else lines)["gpus"][0]["shares"]["processes"]
    assert (share["user"], share["command"]) == ("somebody", "python")


def test_a_recording_is_its_owners_alone(gwatt, tmp_path):
    path = tmp_path / "night.jsonl"
    for _ in range(2):
        gwatt.run("record", "--demo", "--force", "-o", path, 1, 1, sim="gpus=1")
        assert stat.S_IMODE(os.stat(path).st_mode) == 0o600
        path.chmod(0o644)


def test_on_loopback_a_foreign_host_is_refused(gwatt):
    exporter = Exporter(gwatt, "--demo", sim="gpus=1")
    eventually(lambda: exporter.get("/snapshot")[0] == 200)
    for host, status in {
        "localhost:9400": 200,
        "[::1]:9400": 200,
        "rebound.example:9400": 403,
        "127.0.0.1.example": 403,
    }.items():
        assert exporter.get("/snapshot", Host=host)[0] == status


@pytest.mark.parametrize("password", ["left/right", "left#right", "left?right", "left@right"])
def test_no_part_of_a_password_is_printed(release, password):
    address = f"127.0.0.1:{free_port()}"
    words = ["report", "--prometheus", f"http://ada:{password}@{address}", "--job", 1]
    said = release.run(*words, status=1).stderr
    assert (f"http://{address}:" in said, "left" in said, "right" in said) == (True, False, False)


def test_a_framework_that_is_inspected_stays_offline(release, tmp_path):
    mark = tmp_path / "mark"
    code = f"""
import os, socket
with socket.create_server(("127.0.0.1", 0)) as server, open({str(mark)!r}, "w") as mark:
    mark.write(os.environ["NM_DISABLE_ANALYTICS"])
    try:
        socket.socket().connect(server.getsockname())
        mark.write(" connected")
    except OSError:
        pass
"""
    files = distribution("deepsparse", "1.8.0") | {"deepsparse/__init__.py": code}
    release.run("info", "--python", make_environment(tmp_path / "env", files))
    assert mark.read_text() == "1"
