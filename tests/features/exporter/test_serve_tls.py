"""`serve --web.config.file`: TLS, client certificates and passwords."""

import gzip
import http.client
import socket
import ssl

import pytest
import yaml
from certificates import BCRYPT, Authority, login
from fleet import Exporter

SERVER = {"cert_file": "host.crt", "key_file": "host.key"}
VERIFIES = SERVER | {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "etc").issue("host", "IP:127.0.0.1")


def configure(authority, **config):
    path = authority.folder / "web.yml"
    path.write_text(yaml.safe_dump(config))
    return path


def serve(gwatt, authority, *more, sim=None, **config):
    path = configure(authority, **config)
    return Exporter(gwatt, "--demo", "--web.config.file", path, *more, sim=sim)


def is_admitted(exporter, tls):
    try:
        return exporter.get("/metrics", tls=tls)[0] == 200
    except OSError:
        return False


def test_large_replies_on_one_connection_beside_silent_clients(sanitized, authority):
    exporter = serve(
        sanitized, authority, "--compat", "dcgm", sim="gpus=64", tls_server_config=SERVER
    )
    silent = [socket.create_connection(("127.0.0.1", exporter.port)) for _ in range(50)]
    silent[-1].sendall(b"\x16\x03\x01")
    client = http.client.HTTPSConnection("127.0.0.1", exporter.port, context=authority.client())
    narrow = socket.socket()
    # Set after connecting, a small buffer would drop what the window has already allowed.
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", exporter.port))
    client.sock = authority.client().wrap_socket(narrow, server_hostname="127.0.0.1")
    for encoding, decode in (("identity", bytes), ("gzip", gzip.decompress), ("identity", bytes)):
        client.request("GET", "/metrics", headers={"Accept-Encoding": encoding})
        assert decode(client.getresponse().read()).count(b"\ngwatt_gpu_info{") == 64
    for one in (client, *silent):
        one.close()


def test_plain_http_gets_nothing(sanitized, authority):
    exporter = serve(sanitized, authority, tls_server_config=SERVER)
    exporter.scheme = "http"
    with pytest.raises((OSError, http.client.HTTPException)):
        exporter.get("/metrics")


@pytest.mark.parametrize(
    ("kind", "admitted"),
    [
        ("RequestClientCert", [True, True, True]),
        ("RequireAnyClientCert", [False, True, True]),
        ("VerifyClientCertIfGiven", [True, False, True]),
        ("RequireAndVerifyClientCert", [False, False, True]),
    ],
)
def test_clients_with_no_certificate_a_strangers_and_a_good_one(
    sanitized, authority, kind, admitted
):
    stranger = Authority(authority.folder.with_name("stranger")).issue("client")
    authority.issue("client")
    exporter = serve(sanitized, authority, tls_server_config=VERIFIES | {"client_auth_type": kind})
    clients = authority.client(), authority.client("client", stranger), authority.client("client")
    assert [is_admitted(exporter, tls) for tls in clients] == admitted


def test_only_the_allowed_names_are_admitted(sanitized, authority):
    authority.issue("good", "DNS:prom.lab").issue("wild", "DNS:*.lab").issue(
        "prom.lab", "DNS:other"
    )
    settings = VERIFIES | {"client_allowed_sans": ["prom.lab"]}
    exporter = serve(sanitized, authority, tls_server_config=settings)
    names = ("good", "wild", "prom.lab", "host")
    assert [name for name in names if is_admitted(exporter, authority.client(name))] == ["good"]


def test_versions_ciphers_and_headers(sanitized, authority):
    suite = {"max_version": "TLS12", "cipher_suites": ["TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"]}
    headers = {"http2": True, "headers": {"X-Frame-Options": "deny"}}
    exporter = serve(
        sanitized, authority, tls_server_config=SERVER | suite, http_server_config=headers
    )
    assert exporter.get("/", tls=authority.client())[1]["X-Frame-Options"] == "deny"
    plain = socket.create_connection(("127.0.0.1", exporter.port))
    with authority.client().wrap_socket(plain, server_hostname="127.0.0.1") as secure:
        assert secure.cipher()[:2] == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
    configure(authority, tls_server_config=SERVER | {"min_version": "TLS13"})
    old = authority.client()
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    assert [is_admitted(exporter, tls) for tls in (old, authority.client())] == [False, True]


def test_passwords(sanitized, authority):
    exporter = serve(sanitized, authority, basic_auth_users={"prom": BCRYPT})
    wrong = ("", login("prom", "U*"), login("other"), login("prom", "U*U\0x"), "Bearer U*U")
    for _ in range(2):
        assert {exporter.get("/metrics", Authorization=one)[0] for one in wrong} == {401}
        assert exporter.get("/metrics", Authorization=login("prom"))[0] == 200
    assert exporter.get("/healthz")[0] == 200


def test_changed_files_count_at_once_but_never_open_the_exporter(sanitized, authority):
    exporter = serve(sanitized, authority, tls_server_config=SERVER, basic_auth_users={"a": BCRYPT})

    def statuses():
        logins = ("", login("a"), login("b"))
        tls = authority.client()
        return [exporter.get("/metrics", tls=tls, Authorization=one)[0] for one in logins]

    assert statuses() == [401, 200, 401]
    Authority(authority.folder).issue("host", "IP:127.0.0.1")
    path = configure(authority, tls_server_config=SERVER, basic_auth_users={"b": BCRYPT})
    assert statuses() == [401, 401, 200]
    for broken in ("", "tls_server_config: [", yaml.safe_dump({"tls_server_config": SERVER})):
        path.write_text(broken)
        assert statuses() == [401, 401, 200]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("basic_auth_user:\n  a: b\n", "line 1: gwatt does not know the key `basic_auth_user`"),
        ("basic_auth_users:\n  a: secret\n", "line 2: this is no bcrypt hash"),
        ("tls_server_config:\n\tcert_file: a\n", "line 2: this is not YAML"),
        ("tls_server_config: {cert_file: host.crt}", "needs both"),
        ("tls_server_config: {cert_file: host.crt, key_file: ca.key}", "cannot use the key"),
        ("tls_server_config: {cert_file: none, key_file: host.key}", "cannot use the certificate"),
        (
            yaml.safe_dump({"tls_server_config": SERVER | {"client_ca_file": "ca.crt"}}),
            "admit every",
        ),
        ("a: " + "[" * 100_000, "past the limit"),
    ],
    ids=range(8),
)
def test_a_bad_configuration_is_refused(sanitized, authority, text, words):
    (path := authority.folder / "web.yml").write_text(text)
    options = ("--listen", "127.0.0.1:0", "--web.config.file", path)
    assert words in sanitized.run("serve", "--demo", *options, status=1).stderr


def test_no_other_command_loads_openssl(release):
    assert "libssl" not in release.run("--demo", LD_DEBUG="files").stderr
