"""Runs the examples of the README, the manual and --help, on the simulator."""

import os
import re
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from fleet import Database, Node
from recordings import text_of, tick
from support import PATIENCE, ROOT, commands, write_tree

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# A block with one of these installs or builds something. tests/install and test_deploy have those.
SETS_UP = re.compile(
    r"\b(sudo|docker|kubectl|openssl|pip|cmake|pkg-config|scripts/\w+)\b|/usr/local|\.local|^tar ",
    re.M,
)
# These go on until Ctrl+C, or for a minute.
ENDLESS = re.compile(r"gwatt (--demo )?(stat|record|serve)\b(?!.*--from [^-])")
SERVER = re.compile(r"(http://)?(monitor|prom):9090")

SMI_XML = """<?xml version="1.0" ?>
<nvidia_smi_log><gpu id="00000000:01:00.0"><product_name>Made up</product_name></gpu>
</nvidia_smi_log>
"""
# What the examples take the reader to have.
FILES = {
    "train.py": "",
    "smi.xml": SMI_XML,
    "log.csv": "index, power.draw [W]\n0, 100.00 W\n",
    "tegrastats.log": "RAM 1000/4000MB CPU [5%@102] GR3D_FREQ 40% POM_5V_GPU 80/80\n",
    "bare.csv": "2026/01/01 00:00:00.000, 0, 7, 100.00\n",
    "token": "secret\n",
    "web.yml": "",
    "node-exporter/.keep": "",
}
PROGRAMS = {
    "bench": "",
    "benchmark": "",
    "trial": "",
    "bin/nvidia-smi": "cat smi.xml",
    "bin/ssh": 'case $1 in -*) until [ "$1" = -- ]; do shift; done; shift; esac\n'
    'shift; exec sh -c "$*"',
    "hosts.txt": "node1 node2",
    "bin/man": "groff -man -Tutf8",
}


def blocks(language):
    for page in PAGES:
        for block in re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S):
            yield page.name, block


def shell_examples(release):
    for _, block in blocks("sh"):
        if not SETS_UP.search(block):
            yield from block.replace("\\\n", "").splitlines()
    for name in ["--help", *commands(release)]:
        examples = release.run(name, "--help").stdout.split("\nExamples:\n")[1]
        yield from map(str.strip, examples.splitlines())


class Reader:
    """Somebody who types the examples, each in a fresh folder."""

    def __init__(self, release):
        self.release = release
        self.given = write_tree(release.scratch / "given", FILES)
        for name, script in PROGRAMS.items():
            write_tree(self.given, {name: f"#!/bin/sh\n{script}\n"})
            (self.given / name).chmod(0o755)
        (self.given / ".venv").symlink_to(sys.prefix)
        for name in ("build", "examples", "include"):
            (self.given / name).symlink_to(ROOT / name)
        self.record()
        self.changes = {
            "4242": str(os.getpid()),
            "/etc/gwatt/token": "token",
            "/etc/gwatt/web.yml": "web.yml",
            "/var/lib/prometheus/node-exporter": "node-exporter",
            "--listen :9400": "--listen 127.0.0.1:0",
            "--expect-gpus 8": "--expect-gpus 4",
            "gwatt-hardware/load.dump": f"{ROOT}/tests/simulator/simulated-geforce-1.dump",
        }

    def record(self):
        """Two hours, so that any --since of the examples is inside."""
        process = {"pid": 7, "user": "ada", "job": "48213"}
        gpus = [{"power": 100, "processes": [process]}] * 4
        log = text_of(tick(60 * minute, *gpus) for minute in range(120))
        for name in ("night.jsonl.gz", "run.jsonl.gz", "test.jsonl"):
            self.release.run("record", "--from", "-", "-o", self.given / name, stdin=log)
        for history in (self.given / "history", self.release.scratch / "history"):
            self.release.run("record", "--from", "-", "--history", history, stdin=log)
        summary = self.release.run("report", "-", "--json", stdin=log).stdout
        write_tree(self.given, {"old.json": summary, "new.json": summary})
        self.release.run("capture", "--demo", "-o", self.given / "gwatt-capture.tar.gz")

    def try_line(self, number, line):
        """What went wrong, if anything."""
        folder = self.release.scratch / str(number)
        subprocess.check_call(["cp", "-a", self.given, folder])
        for made in re.findall(r" (?:-o|--output) (\S+)", line) + ["gwatt-capture.tar.gz"] * (
            "gwatt capture" in line
        ):
            (folder / made).unlink(missing_ok=True)
        for written, here in self.changes.items():
            line = line.replace(written, here)
        line = re.sub(r"^gwatt serve(?= +#)", "gwatt serve --listen 127.0.0.1:0", line)
        path = [
            self.release.program.parent,
            folder / "bin",
            f"{sys.prefix}/bin",
            os.environ["PATH"],
        ]
        environment = self.release.environment(
            None if "--demo" in line else "gpus=4,load=0,processes=0,costs=off",
            PATH=":".join(map(str, path)),
            GWATT_DEMO="1",
            GWATT_RUNTIME_DIR=str(folder),
        )
        process = subprocess.Popen(
            ["bash", "-c", line],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        is_endless = ENDLESS.search(line) or "--pid" in line or "record -o - " in line
        try:
            _, said = process.communicate(timeout=1.5 if is_endless else PATIENCE)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGINT)
            _, said = process.communicate(timeout=PATIENCE)
            if is_endless and process.returncode in (0, 130, -signal.SIGINT):
                return None
        expected = 1 if "see a failure" in line else 3 if "will not do" in line else 0
        return None if process.returncode == expected else (line, process.returncode, said)

    def faults(self, lines):
        assert lines
        with ThreadPoolExecutor(6) as pool:
            return [fault for fault in pool.map(self.try_line, range(len(lines)), lines) if fault]


def test_the_commands_of_one_machine(release):
    lines = sorted({line for line in shell_examples(release) if not SERVER.search(line)})
    assert Reader(release).faults(lines) == []


def test_the_commands_of_a_cluster(release):
    node = Node(release, "node1")
    write_tree(node.root, {"etc/slurm/slurm.conf": "ClusterName=east\n"})
    node.begin([0], "ada", job="48213")
    node.begin([1], "bo", pod="ml/trainer-0")
    with Database("prometheus", release.scratch / "data", [node.serve().address]) as server:
        server.until("gwatt_pod_held_seconds_total > 1 and on() gwatt_slurm_job_active")
        lines = [line for line in shell_examples(release) if SERVER.search(line)]
        lines = [re.sub(r"--until \S+", "", SERVER.sub(server.url, line)) for line in lines]
        assert Reader(release).faults(lines) == []
        for _, query in blocks("promql"):
            assert server.until(query)


# The tests of those two pages give their examples a kernel and a recording.
@pytest.mark.parametrize(
    "code",
    [
        pytest.param(code, id=page)
        for page, code in blocks("python")
        if page not in ("kernel-tuner.md", "recordings.md")
    ],
)
def test_the_python_examples(release, code):
    given = "import gwatt, time\ndef work(): time.sleep(0.2)\n"
    command = [sys.executable, "-W", "error", "-c", given + code]
    environment = release.environment(GWATT_DEMO="1")
    done = subprocess.run(
        command, env=environment, capture_output=True, text=True, timeout=PATIENCE
    )
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout


def test_the_cpp_examples_compile(tmp_path):
    examples = [code for _, code in blocks("cpp")]
    assert examples
    for code in examples:
        includes, body = code.split("\n\n", 1)
        source = body if "int main" in body else f"int main() {{\n{body}}}"
        compiler = ["c++", "-std=c++17", "-fsyntax-only", "-I", ROOT / "include", "-xc++", "-"]
        subprocess.run(compiler, input=f"{includes}\n{source}", text=True, check=True)


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings}

    broken = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append((page.name, path, anchor))
    assert broken == []
