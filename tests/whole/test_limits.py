"""The limits that the manual states: just within and just past each, with little memory."""

import contextlib
import gzip
import re
import shlex
import socket
import subprocess
import threading
import zlib
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from fleet import Exporter
from support import PATIENCE

MIB = 2**20
CAP = 400 * MIB
TICK = '{"time": 5, "gpus": [{"gpu": 0, "power": 80}]}\n'
TEGRA = "RAM 1/2MB (lfb 1x4MB) CPU [1%@102] GR3D_FREQ 5%"


def capped(gwatt, *arguments, cap=CAP, status=0, stdin=subprocess.DEVNULL, sim=None):
    """What it told. The cap is on what a process has asked for, whether it uses that or not."""
    done = subprocess.run(
        ["prlimit", f"--data={cap}", gwatt.program, *map(str, arguments)],
        stdin=stdin,
        capture_output=True,
        text=True,
        cwd=gwatt.scratch,
        env=gwatt.environment(sim),
        timeout=PATIENCE,
    )
    assert done.returncode == status, done.stderr
    return done.stderr


def padded(start, end, size):
    return start + "x" * (size - len(start) - len(end)) + end


def xml(inside):
    return f"<nvidia_smi_log>{inside}</nvidia_smi_log>\n"


def snapshot(gpus):
    return '{"time": 5, "gpus": [' + ",".join(gpus) + "]}\n"


def with_processes(count):
    processes = ",".join(f'{{"pid": {pid + 1}}}' for pid in range(count))
    return snapshot([f'{{"gpu": 0, "processes": [{processes}]}}'])


# The limit, a file of a given size, and words of the refusal.
FILES = {
    "line": (16 * MIB, lambda n: padded('{"gpu": 0, "name": "', '"}', n) + "\n", "16 MiB"),
    "document": (
        16 * 1024,
        lambda n: xml("<gpu/>" + (padded("<a>", "</a>\n", 1024)) * (n - 1)),
        "16 MiB",
    ),
    "tegrastats": (8192, lambda n: padded(TEGRA + " ", "", n) + "\n", "8192"),
    "tags": (500_000, lambda n: xml("<gpu/>" + "<a/>" * (n - 3)), "500000"),
    "values": (2_000_000, lambda n: '{"power": 1, "a": [0' + ",0" * (n - 4) + "]}\n", "2,000,000"),
    "xml nesting": (32, lambda n: xml("<gpu/>" + "<a>" * n + "</a>" * n), "limit of 32"),
    "json nesting": (
        32,
        lambda n: '{"power": 1, "a": ' + "[" * (n - 1) + "]" * (n - 1) + "}",
        "32",
    ),
    "columns": (
        4096,
        lambda n: "index,pstate" + ",x" * (n - 2) + "\n0,P0" + ",1" * (n - 2),
        "4096",
    ),
    "xml gpus": (1024, lambda n: xml("<gpu/>" * n), "1024"),
    "json gpus": (1024, lambda n: snapshot(f'{{"gpu": {i}}}' for i in range(n)), "1024"),
    "csv gpus": (
        1024,
        lambda n: "timestamp,index,pstate\n" + "".join(f"1773741600,{i},P0\n" for i in range(n)),
        "1024",
    ),
    "processes": (50_000, with_processes, "50,000"),
    "events": (
        100_000,
        lambda n: '{"type":"xid","time":1,"gpu":0,"xid":5}\n' * n + TICK,
        "100,000",
    ),
    "lines before": (1000, lambda n: "title\n" * n + TICK, "first 1000 lines"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_read_up_to_its_limit_and_refused_past_it(release, name):
    limit, make, words = FILES[name]
    (release.scratch / "log").write_text(make(limit))
    capped(release, "report", "log", "--html", "page")
    page = (release.scratch / "page").read_bytes()
    (release.scratch / "log").write_text(make(limit + 1))
    told = capped(release, "report", "log", "--html", "page", status=1)
    assert re.search(rf"log: line \d+: .*{words}.*\. [A-Z]", told), told
    assert (release.scratch / "page").read_bytes() == page


# What is repeated, how often, and words of the refusal if there is one. Each is larger than the cap
# when it is all in memory.
BOMBS = {
    "one line": ('{"a": "' + "x" * MIB, 2000, "16 MiB"),
    "long events": (
        padded('{"type":"start","time":1,"command":"', '"}\n', 16000) * 64,
        2000,
        "50 MB",
    ),
    "processes at one time": (with_processes(2000), 400, None),
    "texts at one time": (snapshot([padded('{"gpu": 0, "name": "', '"}', MIB)]), 450, None),
    "empty processes": (
        xml("<gpu><processes>" + "<process_info/>" * 499_000 + "</processes></gpu>"),
        1,
        None,
    ),
}


@pytest.mark.full
@pytest.mark.parametrize("name", BOMBS)
def test_a_small_file_that_unpacks_to_a_large_one_takes_little_memory(release, name):
    piece, count, words = BOMBS[name]
    (release.scratch / "log").write_bytes(gzip.compress(piece.encode()) * count)
    assert (words or "") in capped(release, "report", "log", status=1 if words else 0)


@pytest.mark.full
@pytest.mark.parametrize(
    ("item", "mebibytes", "words"),
    [
        (b" ", 255, "See whether it scrapes"),
        (b" ", 257, "limit of 256 MiB"),
        (b"{},", 48, "See whether"),
    ],
)
def test_a_reply_has_up_to_256_mib(release, item, mebibytes, words):
    start = b'{"status": "success", "data": {"resultType": "vector", "result": ['
    packer = zlib.compressobj(1, wbits=31)
    pieces = [start, *[item * (MIB // len(item))] * mebibytes, b"{}]}}"]
    body = b"".join(map(packer.compress, pieces)) + packer.flush()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_response(200)
            self.send_header("Content-Encoding", "gzip")
            self.end_headers()
            with contextlib.suppress(OSError):
                self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        told = capped(release, "report", "--prometheus", url, "--job", 7, cap=2 * CAP, status=1)
        server.shutdown()
    assert words in told


def test_too_little_memory_is_named(release):
    (release.scratch / "log").write_text(with_processes(50_000))
    assert "out of memory. Raise" in capped(release, "--from", "log", cap=20 * MIB, status=1)


@pytest.mark.parametrize("path", ["/dev/zero", "/dev/urandom", "/dev/fd"])
def test_what_has_no_end_or_is_no_file_is_refused(release, path):
    for words in (
        "--from",
        "report",
        "record -o out --from",
        "--nvml",
        "serve --demo --listen 127.0.0.1:0 --token-file",
        "info --demo --python",
    ):
        assert path in capped(release, *words.split(), path, status=1)
    assert not (release.scratch / "out").exists()


@pytest.mark.parametrize("line", ["", "y", "<a>"])
def test_an_endless_stream_without_readings_is_refused(release, line):
    with subprocess.Popen(["yes", line], stdout=subprocess.PIPE) as endless:
        assert "standard input: line" in capped(
            release, "--from", "-", stdin=endless.stdout, status=1
        )
        endless.kill()


# Where N stands, the greatest that it may be, and the status with that. No simulated GPU is 99.
OPTIONS = {
    "stat N --gpu 99": (1_000_000, 3),
    "record N -o out --gpu 99": (1_000_000, 3),
    "top --interval N": (3600, 0),
    "pick -n N": (1024, 3),
    "run --repeat N sh -c 'exit 7'": (10_000, 7),
    "tune --gpu 0 --steps N sh -c 'exit 7'": (200, 7),
    "tune --gpu 99 --repeat N true": (1000, 3),
    "tune --gpu 99 --warmup N true": (1000, 3),
    "lock --gpu 0 --power-limit N true": (700, 0),
    "info --no-import --timeout N": (3600, 0),
    "serve --token-file absent --listen 127.0.0.1:0 --interval N": (3600, 1),
    "serve --token-file absent --listen 127.0.0.1:0 --linger N": (86_400, 1),
    "serve --token-file absent --listen 127.0.0.1:0 --user-metrics N": (256, 1),
    "serve --token-file absent --listen 127.0.0.1:0 --expect-gpus N": (1024, 1),
}


@pytest.mark.parametrize("words", OPTIONS)
def test_an_option_is_taken_up_to_its_limit_and_refused_past_it(release, words):
    most, status = OPTIONS[words]

    def attempt(number, status):
        arguments = shlex.split(words.replace("N", str(number)))
        return capped(release, "--demo", *arguments, status=status, sim="gpus=1,costs=off")

    attempt(most, status)
    for number in (most + 1, 10**30):
        assert re.search(f"to {most}|an hour", attempt(number, 2))
    assert not (release.scratch / "out").exists()


def test_a_sweep_has_up_to_1000_settings(release):
    def attempt(limits, status):
        watts = ",".join(str(300 + n) for n in range(limits))
        lists = ["--gpu-clock", "600,900,1200,1500", "--power-limit", watts]
        return capped(release, "tune", "--demo", "--gpu", 0, *lists, "false", status=status)

    assert "run 1 of 3004" in attempt(250, 1)
    assert "more than 1000 settings. List fewer" in attempt(251, 2)


def test_a_token_has_up_to_4096_characters_and_a_header_8_kib(release):
    (token := release.scratch / "token").write_text("x" * 4097)
    serve = ["serve", "--demo", "--listen", "127.0.0.1:0", "--token-file", token]
    assert "up to 4096" in capped(release, *serve, status=1)
    token.write_text("x" * 4096)
    exporter = Exporter(release, "--demo", "--token-file", token)
    start = f"GET /metrics HTTP/1.1\r\nAuthorization: Bearer {'x' * 4096}\r\nA: "
    for size, status in ((8192, b" 200 "), (8192 + 100, b" 431 ")):
        with socket.create_connection(("127.0.0.1", exporter.port), PATIENCE) as client:
            client.sendall(padded(start, "\r\n\r\n", size).encode())
            assert status in client.recv(100)
