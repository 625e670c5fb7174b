"""Hosts whose series are written out here, and a relay that spoils a query server's replies."""

import contextlib
import json
import threading
import time
import urllib.error
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from fleet import LOCAL
from support import PATIENCE

MIB = 2**20


class Server(ThreadingHTTPServer):
    """Serves on loopback until it is closed. `answer` gives the status and the body."""

    def __init__(self, answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                status, body = answer(
                    self, self.rfile.read(int(self.headers["Content-Length"] or 0))
                )
                with contextlib.suppress(OSError):
                    self.send_response(status)
                    self.send_header("Content-Type", "text/plain; version=0.0.4")
                    self.send_header("Content-Length", len(body))
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_GET

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.address = f"127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Host:
    """What an exporter would write. With several replicas it has each series that often."""

    def __init__(self, name, missing=0, simulated=0, age=0, replicas=1):
        self.name = name
        self.missing, self.age, self.replicas = missing, age, replicas
        self.series = []
        self.gpus = 0
        self.is_down = False
        self.add("host_info", 1, hostname=name)
        self.add("simulated", simulated)

    def add(self, family, value, /, **labels):
        if value is not None:
            self.series.append((family, labels, value))

    def labels_of(self, gpu):
        return {"gpu": gpu, "uuid": f"GPU-{self.name}-{gpu}"}

    def xid(self, gpu, xid, ago=0, **labels):
        own = self.labels_of(gpu) | labels
        self.add("gpu_xid_last_seen_timestamp_seconds", time.time() - ago, **own, xid=xid)
        return self

    def restart(self):
        self.series = [one for one in self.series if "xid" not in one[0]]

    def gpu(self, model="NVIDIA H100", util=0, used=0, power=70, state="ok", listed=1, **info):
        own = self.labels_of(self.gpus)
        self.gpus += 1
        self.add("gpu_info", 1, **own, name=model, vendor=model.split()[0].lower(), **info)
        for one in ("ok", "asleep", "stalled", "lost"):
            self.add("gpu_state", int(one == state), **own, state=one)
        if state == "ok":
            self.add("gpu_process_list_complete", listed, **own)
            self.add("gpu_util_ratio", util and util / 100, **own)
            self.add("gpu_mem_used_bytes", used * MIB, **own)
            self.add("gpu_mem_free_bytes", (81920 - used) * MIB, **own)
            self.add("gpu_mem_total_bytes", 81920 * MIB, **own)
            self.add("gpu_power_watts", power, **own)
            self.add("gpu_temp_celsius", 41, **own)
        return self

    def tenant(self, user, used, util=0, idle=0, **labels):
        """On the GPU that was added last."""
        own = {**self.labels_of(self.gpus - 1), "user": user, **labels}
        self.add("tenant_info", 1, **own)
        self.add("tenant_mem_used_bytes", used * MIB, **own)
        self.add("tenant_gpu_util_ratio", util / 100, **own)
        self.add("tenant_power_share_ratio", int(util > 0), **own)
        self.add("tenant_idle_seconds", idle, **own)
        self.add("tenant_age_seconds", 7200, **own)
        return self

    def held(self, user, used, util=0, idle=0, power=70, **labels):
        return self.gpu(util=util, used=used, power=power).tenant(user, used, util, idle, **labels)

    def text(self):
        series = [
            *self.series,
            ("gpus_expected", {}, self.gpus + self.missing),
            ("gpus_present", {}, self.gpus),
            ("sample_timestamp_seconds", {}, time.time() - self.age),
        ]
        lines = []
        for replica in range(self.replicas):
            for family, labels, value in series:
                pairs = "".join(f',{key}="{escaped(word)}"' for key, word in labels.items())
                lines.append(f'gwatt_{family}{{replica="{replica}"{pairs}}} {value}\n')
        return "".join(lines).encode()

    def serve(self):
        return Server(lambda *_: (500, b"") if self.is_down else (200, self.text()))


def escaped(word):
    return str(word).replace("\\", r"\\").replace('"', r"\"").replace("\n", r"\n")


class Relay(Server):
    """Passes queries on. `spoil` takes the form and the reply, and gives a status and a reply."""

    def __init__(self, url):
        super().__init__(self.answer)
        self.upstream, self.url = url, f"http://{self.address}"
        self.spoil = None

    def answer(self, request, form):
        try:
            answered = LOCAL.open(self.upstream + request.path, form, timeout=PATIENCE)
        except urllib.error.HTTPError as refusal:
            answered = refusal
        with answered:
            status, reply = answered.status, json.load(answered)
        if self.spoil:
            status, reply = self.spoil(form.decode(), reply)
        return status, reply if isinstance(reply, bytes) else json.dumps(reply).encode()
