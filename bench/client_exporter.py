"""Serves the series of the scrape in a file with prometheus_client, and reads no GPU."""

from __future__ import annotations

import sys
import threading
from pathlib import Path

from prometheus_client import CollectorRegistry, Metric, start_http_server
from prometheus_client.parser import text_string_to_metric_families
from prometheus_client.registry import Collector


class Prepared(Collector):
    """The library's fastest way: its Gauge and Counter would build these anew for each scrape."""

    def __init__(self, scrape: str) -> None:
        self.families = list(text_string_to_metric_families(scrape))

    def collect(self) -> list[Metric]:
        return self.families


if __name__ == "__main__":
    registry = CollectorRegistry()
    registry.register(Prepared(Path(sys.argv[1]).read_text()))
    server, _ = start_http_server(0, "127.0.0.1", registry)
    print(f"http://127.0.0.1:{server.server_port}/metrics", file=sys.stderr)
    threading.Event().wait()
