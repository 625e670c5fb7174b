"""Stand-ins for inference servers, with the commands and the metrics of the real ones.

The names are from the servers' sources. A stand-in also listens on a second port, as a rank does,
and notes every request to either.
"""

import json
import subprocess
import sys

from support import eventually, free_port, write_program, write_tree

PROGRAM = """
import http.server, json, os, sys, threading, time

folder = os.environ["FOLDER"]

class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        with open(folder + "/requests", "a") as log:
            log.write(f"{self.server.server_port} {self.path}\\n")
        state = json.load(open(folder + "/state"))
        time.sleep(state.get("delay", 0))
        body = state["pages"].get(self.path)
        self.send_response(state.get("refusal", 404) if body is None else 200)
        self.end_headers()
        for _ in range(state.get("copies", 1)):
            self.wfile.write((body or "").encode())

    def log_message(self, *_):
        pass

for port in os.environ["PORTS"].split():
    server = http.server.ThreadingHTTPServer(("127.0.0.1", int(port)), Handler)
    server.handle_error = lambda *_: None
    threading.Thread(target=server.serve_forever, daemon=True).start()
open(folder + "/pid", "w").write(str(os.getpid()))
while not os.path.exists(folder + "/stop"):
    time.sleep(0.3)
"""

LATENCIES = """{p}time_to_first_token_seconds_sum {prompt_seconds}
{p}time_to_first_token_seconds_count {requests}
{p}e2e_request_latency_seconds_bucket{{le="+Inf"}} {requests}
{p}e2e_request_latency_seconds_sum {seconds}
{p}e2e_request_latency_seconds_count {requests}
"""
# For each: its program and arguments, its path, its prefix and its metrics.
KINDS = {
    "vllm": (
        "vllm serve model --port {port}",
        "/metrics",
        "vllm:",
        """# TYPE vllm:generation_tokens_total counter
vllm:generation_tokens_total{{engine="0",model_name="a}} b"}} {half}
vllm:generation_tokens_total{{engine="1",model_name="a}} b"}} {half}
vllm:generation_tokens_created{{engine="0"}} 1.7e+09
vllm:prompt_tokens_total{{engine="0"}} {prompt}
vllm:request_success_total{{finished_reason="stop"}} {requests}
vllm:num_requests_running{{engine="0"}} {running}
vllm:num_requests_waiting{{engine="0"}} {waiting}
"""
        + LATENCIES,
    ),
    "sglang": (
        "sglang serve --port={port}",
        "/metrics",
        "sglang:",
        """sglang:realtime_tokens_total{{mode="decode",tp_rank="0"}} {tokens}
sglang:realtime_tokens_total{{mode="decode",tp_rank="1"}} {tokens}
sglang:realtime_tokens_total{{mode="prefill_compute",tp_rank="0"}} {prompt}
sglang:generation_tokens_total{{is_streaming="true"}} 0
sglang:prompt_tokens_total{{is_streaming="true"}} {prompt}
sglang:num_requests_total{{is_streaming="true"}} {requests}
sglang:num_running_reqs{{tp_rank="0"}} {running}
sglang:num_queue_reqs{{tp_rank="0"}} {waiting}
"""
        + LATENCIES,
    ),
    "llama.cpp": (
        "llama-server -m model.gguf --port {port}",
        "/metrics",
        "llamacpp:",
        """llamacpp:prompt_tokens_total {prompt}
llamacpp:tokens_predicted_total {tokens}
llamacpp:tokens_predicted_seconds_total {seconds}
llamacpp:requests_processing {running}
llamacpp:requests_deferred {waiting}
""",
    ),
    "tgi": (
        "text-generation-router --port {port}",
        "/metrics",
        "tgi_",
        """tgi_request_generated_tokens_sum {tokens}
tgi_request_input_length_sum {prompt}
tgi_request_success {requests}
tgi_batch_current_size {running}
tgi_queue_size {waiting}
tgi_request_duration_sum {seconds}
tgi_request_duration_count {requests}
""",
    ),
    "tensorrt-llm": (
        "trtllm-serve model --port {port}",
        "/prometheus/metrics",
        "trtllm_",
        """trtllm_generation_tokens_total{{model_name="m"}} {tokens}
trtllm_prompt_tokens_total{{model_name="m"}} {prompt}
trtllm_request_success_total{{finished_reason="stop"}} {requests}
trtllm_num_requests_running {running}
trtllm_num_requests_waiting {waiting}
"""
        + LATENCIES,
    ),
    "triton": (
        "tritonserver --http-port={other} --metrics-port={port}",
        "/metrics",
        "nv_",
        """nv_inference_request_success{{model="m",version="1"}} {requests}
nv_inference_request_duration_us{{model="m",version="1"}} {microseconds}
nv_inference_pending_request_count{{model="m",version="1"}} {waiting}
nv_llm_output_token_len_sum{{model="m"}} {tokens}
nv_llm_input_token_len_sum{{model="m"}} {prompt}
""",
    ),
}


class ModelServer:
    """Each of its requests has 7 tokens of prompt and 50 of output, and takes 2 s."""

    def __init__(self, folder, kind="vllm", command=None):
        self.folder, self.kind = folder, kind
        self.port, self.other_port = free_port(), free_port()
        line = (command or KINDS[kind][0]).format(port=self.port, other=self.other_port)
        program, *arguments = line.split()
        self.command = [
            write_program(folder / program, f"#!{sys.executable}\n{PROGRAM}"),
            *arguments,
        ]
        self.variables = {"FOLDER": str(folder), "PORTS": f"{self.port} {self.other_port}"}
        self.url = f"http://127.0.0.1:{self.port}{KINDS[kind][1]}"
        self.process = None
        write_tree(folder, {"requests": ""})
        self.show(0)

    def show(self, requests, running=0, waiting=0, pages=None, **behaviour):
        _, path, prefix, template = KINDS[self.kind]
        text = template.format(
            p=prefix,
            requests=requests,
            tokens=50 * requests,
            half=25 * requests,
            prompt=7 * requests,
            seconds=2 * requests,
            microseconds=2_000_000 * requests,
            prompt_seconds=0.25 * requests,
            running=running,
            waiting=waiting,
        )
        state = {"pages": {path: text, **(pages or {})}, **behaviour}
        write_tree(self.folder, {"state": json.dumps(state)})

    def start(self):
        self.process = subprocess.Popen(self.command, env=self.variables)
        eventually((self.folder / "pid").exists)
        return self

    def requests(self):
        """The port and the path of each."""
        lines = (self.folder / "requests").read_text().splitlines()
        return [(int(port), path) for port, path in map(str.split, lines)]

    def until_asked(self):
        """Returns when gwatt has read what it shows now."""
        before = len(self.requests())
        eventually(lambda: len(self.requests()) >= before + 2)

    def stop(self):
        (self.folder / "stop").touch()
        if self.process:
            self.process.kill()
            self.process.wait()
