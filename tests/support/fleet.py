"""Exporters, and the real servers that scrape them, all on loopback."""

import json
import os
import re
import subprocess
import urllib.error
import urllib.parse
import urllib.request

from recordings import text_of
from scrapes import Scrape
from support import PATIENCE, eventually, free_port, write_tree
from trees import process_files

LOCAL = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url, data=None, tls=None, **headers):
    """The status, the headers and the body. `tls` is an SSLContext."""
    opener = LOCAL
    if tls:
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=tls)
        opener = urllib.request.build_opener(*handlers)
    try:
        reply = opener.open(urllib.request.Request(url, data, headers), timeout=PATIENCE)
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, reply.headers, reply.read()


class Exporter:
    """A running `gwatt serve`. The `gwatt` fixture ends it."""

    def __init__(self, gwatt, *arguments, sim=None, listen="127.0.0.1:0", **environment):
        self.process = subprocess.Popen(
            [gwatt.program, "serve", "--listen", listen, *map(str, arguments)],
            stdin=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=gwatt.environment(sim, **environment),
        )
        gwatt.streams.append(self)
        self.told = ""
        while not (announced := re.search(r"(https?)://(\S+)/metrics", self.told)):
            line = self.process.stderr.readline().decode()
            assert line, self.told
            self.told += line
        self.scheme, self.address = announced.groups()
        self.url = f"{self.scheme}://{self.address}"
        self.port = int(self.address.rsplit(":", 1)[1])

    def get(self, path, **headers):
        return get(f"{self.scheme}://{self.address}{path}", **headers)

    def scrape(self):
        status, _, body = self.get("/metrics")
        assert status == 200, body
        return Scrape(body.decode())

    def until(self, condition):
        """The first scrape for which it holds."""
        scrapes = []
        eventually(lambda: scrapes.append(self.scrape()) or condition(scrapes[-1]))
        return scrapes[-1]

    def kill(self):
        self.process.kill()
        self.process.wait()


def from_lines(gwatt, lines, *options):
    """The scrape after the last of these snapshots."""
    (gwatt.scratch / "lines.jsonl").write_bytes(text_of(lines))
    exporter = Exporter(gwatt, "--from", gwatt.scratch / "lines.jsonl", *options)
    return exporter.until(lambda scrape: scrape.value("gwatt_samples_total") == len(lines))


class Node:
    """A simulated machine whose /proc is a folder, so that its processes have any owner."""

    USERS = ("ada", "bo", "cy")

    def __init__(self, gwatt, name, sim="gpus=2,load=100"):
        self.gwatt, self.name = gwatt, name
        self.root = gwatt.scratch / name
        self.sim = f"{sim},costs=off,claims={self.root}/claims"
        self.claims = {}
        self.pids = iter(range(100, 10**6))
        self.exporter = None
        passwd = "".join(f"{user}:x:{1000 + i}:0::/:/bin/sh\n" for i, user in enumerate(self.USERS))
        write_tree(self.root, {"etc/passwd": passwd, "claims": ""})

    def begin(self, gpus, user, job=None, pod=None):
        """Starts a process on those GPUs. A pod is given as NAMESPACE/NAME."""
        pid = next(self.pids)
        files = process_files(
            pid, command=b"train\0--key=hunter2\0", uid=1000 + self.USERS.index(user)
        )
        if job:
            files[f"proc/{pid}/cgroup"] = f"0::/system.slice/slurmstepd.scope/job_{job}/step_0\n"
        if pod:
            uid = f"{pid:08}-1111-4222-8333-444455556666"
            files[f"proc/{pid}/cgroup"] = f"0::/kubepods/pod{uid}/{pid:064}\n"
            files[f"var/log/pods/{pod.replace('/', '_')}_{uid}/main/0.log"] = ""
        self.claims[pid] = gpus
        write_tree(self.root, files)
        self._publish()
        return pid

    def end(self, pid):
        del self.claims[pid]
        self._publish()

    def _publish(self):
        lines = [f"{gpu} {pid}\n" for pid, gpus in self.claims.items() for gpu in gpus]
        write_tree(self.root, {"claims": "".join(lines)})

    def serve(self, *arguments, interval=0.1):
        """After a first exporter, the next takes its address."""
        source = ("--nvml", self.gwatt.simulator, "--sysroot", self.root, "--interval", interval)
        listen = self.exporter.address if self.exporter else "127.0.0.1:0"
        self.exporter = Exporter(
            self.gwatt, *source, *arguments, sim=self.sim, listen=listen, NODE_NAME=self.name
        )
        return self.exporter


def backfill(samples, directory):
    """Writes (series, value, time) as the data of a Prometheus that will run in `directory`."""
    directory.mkdir()
    lines = "".join(f"{name} {value} {time}\n" for name, value, time in samples)
    (directory / "past").write_text(lines + "# EOF\n")
    command = ["promtool", "tsdb", "create-blocks-from", "--max-block-duration=500h", "openmetrics"]
    subprocess.run(
        [*command, directory / "past", directory / "data"], check=True, capture_output=True
    )


class Database:
    """Debian's Prometheus or VictoriaMetrics, for a `with` statement. It scrapes every 0.25 s.

    `targets` are addresses. Prometheus takes some 6 s until its first scrape.
    """

    def __init__(self, kind, directory, targets, rule_files=(), **scrape_options):
        directory.mkdir(exist_ok=True)
        scraping = {"job_name": "gwatt", "static_configs": [{"targets": list(targets)}]}
        scraping |= scrape_options
        config = {"global": {"scrape_interval": "250ms"}, "scrape_configs": [scraping]}
        if rule_files:
            config["global"]["evaluation_interval"] = "1s"
            config["rule_files"] = list(map(str, rule_files))
        path, data = directory / "config.yml", directory / "data"
        path.write_text(json.dumps(config))
        address = f"127.0.0.1:{free_port()}"
        self.url = f"http://{address}"
        options = {
            "prometheus": [
                f"--config.file={path}",
                f"--storage.tsdb.path={data}",
                f"--web.listen-address={address}",
                "--storage.tsdb.retention.time=1y",
                "--scrape.discovery-reload-interval=100ms",
            ],
            "victoria-metrics": [
                f"-promscrape.config={path}",
                f"-storageDataPath={data}",
                "-retentionPeriod=12",
                f"-httpListenAddr={address}",
            ],
        }[kind]
        with (directory / "log").open("w") as log:
            self.process = subprocess.Popen(
                [kind, *options], stdout=log, stderr=log, env={"PATH": os.environ["PATH"]}
            )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def query(self, expression):
        """Each series' labels and value, now; none while the server starts."""
        assert self.process.poll() is None
        form = urllib.parse.urlencode({"query": expression, "nocache": 1})
        try:
            status, _, body = get(f"{self.url}/api/v1/query?{form}")
        except OSError:
            return []
        if status == 503:
            return []
        assert status == 200, body
        return [
            (one["metric"], float(one["value"][1])) for one in json.loads(body)["data"]["result"]
        ]

    def until(self, expression):
        """Waits until the expression has a result."""
        results = []
        eventually(lambda: results.append(self.query(expression)) or results[-1])
        return results[-1]
