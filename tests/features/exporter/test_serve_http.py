"""The exporter's server, through plain sockets."""

import base64
import contextlib
import http.client
import json
import re
import resource
import socket
import time
import zlib

import pytest
from browser import CHROMIUM, Browser
from fleet import Exporter, get
from recordings import text_of, ticks
from scrapes import Scrape
from support import PATIENCE, eventually

SIM = "gpus=2,load=100,costs=off"


@pytest.fixture
def exporter(sanitized):
    return Exporter(sanitized, "--demo", "-d", 0.1, sim=SIM)


def connect(exporter):
    return socket.create_connection(("127.0.0.1", exporter.port), timeout=PATIENCE)


def exchange(exporter, request):
    """All that comes until the server hangs up."""
    with connect(exporter) as link:
        link.sendall(request)
        return b"".join(iter(lambda: link.recv(65536), b""))


def is_closed(link):
    try:
        return link.recv(1, socket.MSG_DONTWAIT) == b""
    except BlockingIOError:
        return False
    except ConnectionResetError:
        return True


def test_one_connection_serves_every_route(exporter):
    link = http.client.HTTPConnection("127.0.0.1", exporter.port, timeout=PATIENCE)
    sockets = set()
    for method, path, status, kind in [
        ("GET", "/metrics?x=1", 200, "text/plain; version=0.0.4"),
        ("HEAD", "/metrics", 200, "text/plain; version=0.0.4"),
        ("GET", "/healthz", 200, "text/plain"),
        ("GET", "/../etc/passwd", 404, "text/plain"),
        ("DELETE", "/metrics", 405, "text/plain"),
        ("GET", "/snapshot", 200, "application/json"),
        ("GET", "/", 200, "text/html"),
    ]:
        link.request(method, path)
        reply = link.getresponse()
        assert (reply.status, bool(reply.read())) == (status, method != "HEAD")
        assert reply.headers["Content-Type"].startswith(kind)
        sockets.add(link.sock)
    assert len(sockets) == 1


def test_gzip_is_one_member_and_only_for_who_asks(exporter):
    for path in ("/metrics", "/metrics", "/snapshot", "/"):
        _, headers, body = exporter.get(path, **{"Accept-Encoding": "br, GZIP;q=0.5"})
        member = zlib.decompressobj(wbits=31)
        text = member.decompress(body).decode()
        assert (headers["Content-Encoding"], member.eof, member.unused_data) == ("gzip", True, b"")
        assert path != "/metrics" or Scrape(text).value("gwatt_sample_age_seconds") >= 0
    for refusal in ("gzip;q=0", "identity", "x-notgzip"):
        assert exporter.get("/metrics", **{"Accept-Encoding": refusal})[2].startswith(b"# HELP")


def test_requests_in_one_piece_or_byte_by_byte(exporter):
    request = b"GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n"
    assert (
        exchange(exporter, 300 * request + b"GET /healthz HTTP/1.0\r\n\r\n").count(b"\nok\n") == 301
    )
    with connect(exporter) as link:
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for byte in request:
            link.send(bytes([byte]))
            time.sleep(0.002)
        assert link.recv(1000).startswith(b"HTTP/1.1 200 OK")


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        (b"GET /healthz HTTP/1.0\r\nX: " + b"a" * 8000 + b"\r\n\r\n", 200),
        (b"GET /healthz HTTP/1.1\r\nX: " + b"a" * 100_000 + b"\r\n\r\n", 431),
        (b"\x16\x03\x01\x02\x00\x01\r\n\r\n", 400),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 25\r\n\r\nGET /healthz HTTP/1.1\r\n\r\n", 405),
        (b"POST / HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n", 405),
        (b"GET /healthz HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n", 200),
    ],
    ids=["long", "too long", "TLS", "body", "huge body", "chunks"],
)
def test_an_odd_request_gets_one_answer_and_the_end(exporter, request_, status):
    assert re.findall(rb"HTTP/1.1 (\d+)", exchange(exporter, request_)) == [b"%d" % status]
    assert exporter.get("/healthz")[0] == 200


def test_the_token(sanitized, tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfs3:cret\r\n")
    exporter = Exporter(sanitized, "--demo", "--token-file", tmp_path / "token", sim=SIM)
    password = "Basic " + base64.b64encode(b"anybody:s3:cret").decode()
    for path in ("/metrics", "/snapshot", "/"):
        status, headers, _ = exporter.get(path)
        assert (status, headers["WWW-Authenticate"].split()[0]) == (401, "Bearer")
        for wrong in ("Bearer s3:cre", "Bearer s3:crets3:cret", "Bearer", "s3:cret", "Basic Og=="):
            assert exporter.get(path, Authorization=wrong)[0] == 401
        for right in ("Bearer s3:cret", "bearer  s3:cret", password):
            assert exporter.get(path, Authorization=right)[0] == 200
    assert exporter.get("/healthz")[0] == 200


def has_ipv6():
    with contextlib.suppress(OSError), socket.create_server(("::1", 0), family=socket.AF_INET6):
        return True
    return False


@pytest.mark.skipif(not has_ipv6(), reason="needs IPv6")
def test_ipv6(sanitized):
    exporter = Exporter(sanitized, "--demo", sim=SIM, listen="[::1]:0")
    assert get(f"http://[::1]:{exporter.port}/healthz")[0] == 200


def test_a_bare_port_is_on_loopback_and_a_taken_one_is_refused(sanitized):
    exporter = Exporter(sanitized, "--demo", sim=SIM, listen="0")
    assert exporter.address.startswith("127.0.0.1:")
    refusal = sanitized.run("serve", "--demo", "--listen", exporter.address, status=1).stderr
    assert "Another exporter may have it" in refusal


@pytest.mark.parametrize("descriptors", [None, 64])
def test_idlers_make_room_for_a_scrape(release, descriptors):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4096), most))
    exporter = Exporter(release, "--demo", sim=SIM)
    if descriptors:
        resource.prlimit(exporter.process.pid, resource.RLIMIT_NOFILE, (descriptors, descriptors))
    with contextlib.ExitStack() as stack:
        idlers = [stack.enter_context(connect(exporter)) for _ in range(1000)]
        for link in idlers[::2]:
            with contextlib.suppress(OSError):
                link.send(b"GET /metr")
        assert exporter.scrape().value("gwatt_gpus_present") == 2
        for link in idlers:
            link.setblocking(False)
        assert sum(map(is_closed, idlers)) >= 1000 - (descriptors or 512)


def test_those_who_never_read_cannot_keep_many_samples_in_memory(release):
    exporter = Exporter(release, "--demo", "-d", 0.02, sim="gpus=64,costs=off")
    with contextlib.ExitStack() as stack:
        deaf = []
        for _ in range(16):
            deaf.append(stack.enter_context(connect(exporter)))
            deaf[-1].sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 200)
            time.sleep(0.1)
        assert exporter.get("/metrics")[0] == 200
        with contextlib.suppress(ConnectionResetError):
            received = b"".join(iter(lambda: deaf[0].recv(1 << 20), b""))
            assert received.count(b"HTTP/1.1 200") < 200


@pytest.mark.full
def test_a_request_that_trickles_is_cut_off(exporter):
    with connect(exporter) as link:
        link.sendall(b"GET /metrics HTTP/1.1\r\nX: ")
        link.setblocking(False)
        eventually(lambda: is_closed(link) or not link.send(b"a"))


@pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not installed")
def test_the_page_shows_the_last_five_minutes_and_reloads(sanitized, tmp_path):
    ada = [{"pid": 1, "user": "ada", "command": "hunter2", "gpu_util": 90}]
    gpu = {"name": "H100", "gpu_util": 90, "power": 200, "processes": ada}
    (tmp_path / "log").write_bytes(text_of(ticks(400, gpu)))
    exporter = Exporter(sanitized, "--from", tmp_path / "log")
    exporter.until(lambda scrape: scrape.value("gwatt_samples_total") == 401)
    (tmp_path / "page.html").write_bytes(exporter.get("/")[2])
    browser = Browser(tmp_path / "chromium")
    try:
        browser.open(tmp_path / "page.html")
        summary = json.loads(browser.evaluate("() => data.textContent"))["summary"]
        assert (
            browser.evaluate("() => document.querySelector('[http-equiv=refresh]').content") == "15"
        )
        assert "60.0" in browser.evaluate("() => report.innerText")
    finally:
        browser.close()
    assert (summary["duration"], summary["energy"]) == (300, 60000)
    (share,) = summary["gpus"][0]["shares"]["processes"]
    assert (summary["gpus"][0]["name"], share["user"], share["command"]) == ("H100", "ada", None)
