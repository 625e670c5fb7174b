import signal
import subprocess
import sys

import pytest
from lab import Lab
from support import ROOT, Gwatt
from terminal import Terminal

# Here gwatt parses what others have written, draws a screen or serves, and gains most from the
# sanitizers. Elsewhere the `gwatt` fixture is the optimised build, which starts far faster.
SANITIZED_FOLDERS = [
    ROOT / "tests" / folder
    for folder in ("pipeline", "features/cluster", "features/exporter", "features/top")
]


def pytest_addoption(parser):
    parser.addoption(
        "--both-builds",
        action="store_true",
        help="run each test that takes the `gwatt` fixture on both builds",
    )
    parser.addoption(
        "--races",
        action="store_true",
        help="run only the tests of the sanitised build, and on build/races instead",
    )


def pytest_generate_tests(metafunc):
    if "gwatt" not in metafunc.fixturenames:
        return
    test, option = metafunc.definition, metafunc.config.getoption
    if option("both_builds") or option("races") or test.get_closest_marker("both_builds"):
        builds = ["release", "sanitize"]
    else:
        builds = ["sanitize" if test.path.resolve().parent in SANITIZED_FOLDERS else "release"]
    metafunc.parametrize("gwatt", builds, indirect=True)


def pytest_collection_modifyitems(config, items):
    def is_sanitized(item):
        parameters = item.callspec.params if hasattr(item, "callspec") else {}
        return "sanitized" in item.fixturenames or parameters.get("gwatt") == "sanitize"

    if config.getoption("races"):
        items[:] = filter(is_sanitized, items)


def pytest_configure():
    """Background jobs and nohup ignore these, and the tests' programs would inherit that."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: None)


def provide(build, scratch):
    runner = Gwatt(build, scratch)
    yield runner
    for stream in runner.streams:
        stream.process.kill()
        stream.process.wait()
    assert [report.read_text() for report in scratch.glob("sanitizer.*")] == []


def sanitized_build(request):
    return ROOT / ("build/races" if request.config.getoption("races") else "build/sanitize")


@pytest.fixture
def gwatt(request, tmp_path):
    """Either build. `pytest_generate_tests` chooses."""
    build = ROOT / "build" if request.param == "release" else sanitized_build(request)
    yield from provide(build, tmp_path)


@pytest.fixture
def release(tmp_path):
    """The optimised build alone: other programs cannot load a sanitised library."""
    yield from provide(ROOT / "build", tmp_path)


@pytest.fixture
def sanitized(request, tmp_path):
    yield from provide(sanitized_build(request), tmp_path)


@pytest.fixture
def terminal(sanitized):
    """Opens terminals for the sanitised build, or another, and closes them."""
    opened = []

    def open_one(gwatt=sanitized, **options):
        opened.append(Terminal(gwatt, **options))
        return opened[-1]

    yield open_one
    for one in opened:
        one.close()


@pytest.fixture
def sleeper():
    """Starts idle processes with the given arguments, and ends them."""
    started = []

    def start(*arguments):
        command = [sys.executable, "-c", "print(flush=True);input()", *arguments]
        started.append(subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        started[-1].stdout.readline()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def lab(release, tmp_path):
    """Hosts behind SSH servers. Those that have gwatt have the optimised build."""
    made = Lab(release, tmp_path / "lab")
    yield made
    made.close()
