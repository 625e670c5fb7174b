"""The installed package: snapshots, the command, types; and the C and C++ examples."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from programs import Scrape
from support import PATIENCE, ROOT, eventually, helpers_of

import gwatt as package


@pytest.fixture
def demo(monkeypatch):
    monkeypatch.setenv("GWATT_DEMO", "1")
    return lambda machine: monkeypatch.setenv("GWATT_SIM", machine)


def test_importing_starts_nothing_and_opens_no_device(release, tmp_path_factory):
    trace = tmp_path_factory.mktemp("trace") / "calls"
    traced = ["strace", "-f", "-o", trace, "-e", "trace=%file,%process"]
    code = "import gwatt; from gwatt import monitoring"
    subprocess.check_call([*traced, sys.executable, "-c", code], env=release.environment())
    calls = trace.read_text()
    assert "libgwatt.so" in calls
    assert not any(word in calls for word in ("clone", "fork(", "nvidia-ml.so", '"/sys/class'))
    assert list(release.scratch.iterdir()) == []


def test_a_snapshot_has_what_the_command_prints(release, demo):
    demo("h100")
    printed = release.snapshot("--demo")
    snapshot = package.snapshot()
    assert snapshot.gpus[0].mem_used == printed["gpus"][0]["mem_used"]
    assert snapshot.gpus[0].processes[0].command == printed["gpus"][0]["processes"][0]["command"]
    assert (snapshot.gpus[0].fan_speed, snapshot.simulated) == (None, True)
    plain = json.loads(json.dumps(snapshot.to_dict()))
    assert plain.keys() == {*printed, "notices"}
    assert [gpu["missing"] for gpu in plain["gpus"]] == [gpu["missing"] for gpu in printed["gpus"]]
    assert pickle.loads(pickle.dumps(snapshot)) == snapshot


def test_snapshots_in_quick_succession_are_complete(demo):
    demo("h100")
    for _ in range(20):
        snapshot = package.snapshot(gpu=0)
        assert "pending" not in [
            *snapshot.host.missing.values(),
            *snapshot.gpus[0].missing.values(),
        ]


def test_gpus_are_chosen_and_the_variables_followed(demo):
    demo("h100")
    assert [gpu.gpu for gpu in package.snapshot(gpu=[4, 1]).gpus] == [1, 4]
    with pytest.raises(package.AbsentError, match="H100"):
        package.snapshot(gpu=8)
    with pytest.raises(ValueError, match="list"):
        package.snapshot(gpu=[])
    demo("lost=0")
    lost = package.snapshot().gpus[0]
    assert (lost.state, lost.processes, lost.missing["processes"]) == ("lost", None, "lost")


def test_without_a_driver_the_notices_say_why(demo):
    demo("init=9")
    snapshot = package.snapshot()
    assert snapshot.gpus == []
    assert "kernel driver is not loaded" in snapshot.notices[0]


def test_a_closed_monitor_leaves_no_helper(start):
    code = """
        import gwatt
        with gwatt.Monitor() as monitor:
            pause(len(monitor.snapshot().gpus))
        try: monitor.snapshot()
        except ValueError as error: pause(str(error))
    """
    program = start(code, GWATT_DEMO="1")
    assert (program.answer(), len(helpers_of(program.pid))) == (8, 1)
    assert "closed" in program.resume().answer()
    eventually(lambda: not helpers_of(program.pid))


def test_a_fork_during_a_snapshot_gets_its_own_and_exit_is_clean(start):
    program = start(
        """
        import gwatt, threading
        def watch():
            while True:
                gwatt.snapshot()
        gwatt.snapshot()
        threading.Thread(target=watch, daemon=True).start()
        if os.fork() == 0:
            os._exit(len(gwatt.snapshot().gpus))
        pause([os.waitstatus_to_exitcode(os.wait()[1]), gwatt.snapshot().gpus[0].state])
        """,
        GWATT_DEMO="1",
    )
    assert program.answer() == [8, "ok"]
    program.finish()


@pytest.mark.parametrize("work", ["sampler.value()", "with m.MonitoredTimer(cell, 'a'): pass"])
def test_a_busy_daemon_thread_does_not_abort_the_exit(start, work):
    for _ in range(5):
        start(f"""
            import threading, time
            cell, sampler = m.Counter("/a", "").get_cell(), m.Sampler("/b", [1], "").get_cell()
            def work():
                while True:
                    {work}
            for _ in range(8):
                threading.Thread(target=work, daemon=True).start()
            time.sleep(0.05)
        """).finish()


def test_the_command_is_installed_with_its_helpers(release):
    release.program = Path(sys.executable).with_name("gwatt")
    assert [len(release.demo(machine)) for machine in ("h100", "early535")] == [8, 4]
    assert release.run("--version").stdout.split() == ["gwatt", package.__version__]


def test_the_fields_stub_is_current(release):
    stub = release.run("fields", "--python-stub").stdout
    assert stub == (ROOT / "python/gwatt/_fields.pyi").read_text()


def test_a_type_checker_understands_the_package(tmp_path):
    (tmp_path / "user.py").write_text(
        "import gwatt\n"
        "reveal_type(gwatt.snapshot().gpus[0].mem_used)\n"
        "reveal_type(gwatt.monitoring.Sampler('a', [1], '').get_cell().value().bucket)\n"
        "gwatt.monitoring.Counter('a', '').get_cell().increase_by(1.5)\n"
    )
    check = [sys.executable, "-m", "mypy", "--strict", "user.py"]
    lines = subprocess.run(check, cwd=tmp_path, capture_output=True, text=True).stdout.splitlines()
    assert lines[0].endswith('"float | None"')
    assert lines[1].endswith('"list[float]"')
    assert lines[2].startswith("user.py:4: error")


def test_the_library_exports_only_what_its_header_declares():
    listed = subprocess.check_output(["nm", "-D", "--defined-only", ROOT / "build/lib/libgwatt.so"])
    header = (ROOT / "include/gwatt/gwatt.h").read_text()
    names = [line.split()[-1] for line in listed.decode().splitlines()]
    assert len(names) == header.count("\nGWATT_API ")
    assert all(name in header for name in names)


@pytest.mark.parametrize("language", ["c", "cpp"])
def test_the_examples_run(sanitized, language):
    sanitized.program = sanitized.build / f"bin/example_{language}"
    text = sanitized.run(GWATT_DEMO="1").stdout
    assert Scrape(text).by("phase", "train_steps_total") == {"warmup": 100}
    assert text.count(" MiB\n") == 8


@pytest.mark.full
def test_without_the_commands_libraries_the_api_builds_and_the_command_says_what_to_do(tmp_path):
    subprocess.check_call([sys.executable, "-m", "venv", tmp_path / "venv"])
    hidden = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("CLI11", "pugixml", "ZLIB")]
    subprocess.check_call(
        [tmp_path / "venv/bin/pip", "install", "--quiet", ROOT],
        env={**os.environ, "CMAKE_ARGS": " ".join(hidden)},
        timeout=20 * PATIENCE,
    )
    code = "import gwatt; assert len(gwatt.snapshot().gpus) == 8"
    subprocess.check_call([tmp_path / "venv/bin/python", "-c", code], env={"GWATT_DEMO": "1"})
    done = subprocess.run([tmp_path / "venv/bin/gwatt"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "pugixml" in done.stderr.splitlines()[-1]
    assert "pip install" in done.stderr.splitlines()[-1]
