"""`gwatt.measure()`, and what a program tells `gwatt run`."""

import json
import signal
import sys
import textwrap

import pytest
from pytest import approx  # noqa: PT013
from support import PATIENCE, ROOT, eventually, picked, write_tree
from trees import JETSONS, ORIN_ENGINES, cores

STEADY = "gpus=2,load=80"


@pytest.fixture
def watts(release):
    return release.demo(STEADY)[0]["power"]


@pytest.fixture
def answer(start):
    def answer(code, sim=STEADY, **variables):
        code = "import gwatt, time\n" + textwrap.dedent(code)
        return start(code, **{"GWATT_DEMO": "1", "GWATT_SIM": sim, **variables}).answer()

    return answer


def run(gwatt, code, *options, **keywords):
    code = "import gwatt, os, time\nfrom gwatt import monitoring as m\n" + textwrap.dedent(code)
    arguments = ["run", "--demo", "--summary", "-", *options, sys.executable, "-c", code]
    return gwatt.lines(*arguments, sim=STEADY, **keywords)[-1]


def test_windows_of_a_second_are_within_one_percent_where_the_bare_counter_is_not(answer, watts):
    windows = answer("""
        import threading
        def work(length, delay):
            monitor = gwatt.Monitor(0)
            monitor.snapshot()
            time.sleep(delay)
            with gwatt.measure(gpu=0) as window:
                first = monitor.snapshot()
                time.sleep(length)
                last = monitor.snapshot()
            bare = (last.gpus[0].energy - first.gpus[0].energy) / (last.time - first.time)
            found.append([window.to_dict(), bare])
        found = []
        cases = [(1.01 + 0.013 * i, 0.037 * i) for i in range(8)]
        threads = [threading.Thread(target=work, args=case) for case in cases]
        for thread in threads: thread.start()
        for thread in threads: thread.join()
        pause(found)
    """)
    assert len(windows) == 8
    for window, _ in windows:
        assert window["energy"] == approx(watts * window["duration"], rel=0.01)
        assert (window["gpus"][0]["energy_method"], window["flags"]) == ("counter", [])
    assert max(abs(bare / watts - 1) for _, bare in windows) > 0.01


def test_windows_nest_and_a_short_one_is_flagged_rather_than_zero(answer, watts):
    outer, inner, so_far = answer("""
        with gwatt.measure() as outer:
            with gwatt.measure() as inner:
                time.sleep(0.005)
            so_far = outer.duration
            time.sleep(1)
        assert outer.read() == outer.read() and outer.gpus[1].gpu == 1
        pause([outer.to_dict(), inner.to_dict(), so_far])
    """)
    assert inner["duration"] < so_far < outer["duration"]
    assert inner["energy"] == approx(watts * inner["duration"], rel=0.02)
    assert (inner["flags"], outer["flags"], outer["simulated"]) == (["too_short"], [], True)
    assert inner["energy_error"] / inner["energy"] > 3 * outer["energy_error"] / outer["energy"]


def test_the_thread_sleeps_between_windows_and_wakes_for_the_next(answer, watts, tmp_path):
    calls, window = answer(
        f"""
        with gwatt.measure(): pass
        count = lambda: os.path.getsize("{tmp_path}/calls")
        before = -1
        while before != count():
            before = count()
            time.sleep(1)
        with gwatt.measure() as window: time.sleep(1)
        pause([count() - before, window.to_dict()])
        """,
        sim=f"{STEADY},calls={tmp_path}/calls",
    )
    assert calls > 0
    assert (window["energy"], window["flags"]) == (approx(watts * window["duration"], 0.01), [])


def test_no_sensor_is_none_with_a_reason(answer):
    code = "with gwatt.measure() as w: pass\npause([w.energy, w.missing['energy'], len(w.gpus)])"
    assert answer(code, sim="gpus=0") == [None, "unsupported", 0]
    assert answer(code, sim="gpus=1,denied=0") == [None, "no_permission", 1]


def test_only_the_visible_gpus_count_unless_others_are_named(answer):
    code = """
        with gwatt.measure() as visible, gwatt.measure(gpu=[0, 1]) as named: pass
        pause([[gpu.gpu for gpu in window.gpus] for window in (visible, named)])
    """
    assert answer(code, sim="gpus=4", CUDA_VISIBLE_DEVICES="3,2") == [[2, 3], [0, 1]]


def test_a_hung_driver_holds_nothing_up(answer):
    code = "with gwatt.measure() as w: time.sleep(0.1)\npause([w.energy, w.missing['energy']])"
    assert answer(code, sim="gpus=1,hang=0") == [None, "stalled"]


def test_mistakes_are_named(answer):
    assert answer("""
        def kind(action):
            try: action()
            except gwatt.Error as error: return type(error).__name__
        pause([kind(action) for action in (
            gwatt.measure(gpu=9).__enter__, gwatt.measure("").__enter__,
            gwatt.measure("x" * 201).__enter__, lambda: gwatt.measure(0),
            lambda: gwatt.section("a\\0"), lambda: gwatt.measure().energy)])
    """) == ["AbsentError", *["InvalidArgumentError"] * 5]


def test_queued_work_is_waited_for_and_no_framework_is_started(answer):
    waits, duration = answer("""
        from types import SimpleNamespace as Fake
        waits = []
        def wait(name):
            return lambda *device: (waits.append([name, *device]), time.sleep(0.05))
        started = False
        sys.modules["torch"] = Fake(
            _C=Fake(_cuda_hasPrimaryContext=lambda device: device == 1),
            cuda=Fake(is_initialized=lambda: started, device_count=lambda: 4,
                      synchronize=wait("torch")))
        with gwatt.measure(): pass
        assert not waits and not {"cupy", "jax"} & set(sys.modules)
        started = True
        sys.modules["cupy"] = Fake(cuda=Fake(Device=lambda: Fake(synchronize=wait("cupy"))))
        sys.modules["jax"] = Fake(live_arrays=lambda: [Fake(block_until_ready=wait("jax"))])
        with gwatt.measure(sync=False): pass
        with gwatt.measure(sync=wait("own")): pass
        with gwatt.measure() as window: pass
        pause([waits, window.duration])
    """)
    assert waits == [["own"]] * 2 + [["torch", 1], ["cupy"], ["jax"]] * 2
    assert duration > 0.15


def test_a_fork_has_its_own_meter_and_leaves_the_parents_alone(answer, watts):
    status, window = answer("""
        with gwatt.measure("outer") as outer:
            if os.fork() == 0:
                try: outer.energy
                except ValueError:
                    outer.__exit__()
                    with gwatt.measure() as own: time.sleep(0.2)
                    os._exit(7 if own.energy > 0 else 1)
            status = os.waitstatus_to_exitcode(os.wait()[1])
            time.sleep(1)
        pause([status, outer.to_dict()])
    """)
    assert (status, window["energy"]) == (7, approx(watts * window["duration"], rel=0.01))


def test_a_program_may_exit_inside_a_window(release):
    code = "import gwatt; w = gwatt.measure('a').__enter__(); raise SystemExit(3)"
    done = release.run("run", sys.executable, "-c", code, GWATT_DEMO="1", status=3)
    assert done.stderr.startswith("\ngwatt")


def test_decorated_functions_of_every_kind_are_sections(release, watts):
    summary = run(
        release,
        """
        import asyncio
        @gwatt.measure
        def plain(depth):
            time.sleep(0.1)
            return depth and plain(depth - 1)
        @gwatt.section("items")
        def items():
            yield from range(2)
        window = gwatt.measure("tasks")
        @window
        async def task(): await asyncio.sleep(0.1)
        async def main(): await asyncio.gather(task(), task())
        @gwatt.measure("fails")
        def fails(): raise KeyError
        assert (plain(2), plain.__name__, list(items())) == (0, "plain", [0, 1])
        asyncio.run(main())
        assert window.duration > 0.09
        try: fails()
        except KeyError: pass
        """,
    )
    sections = summary["sections"]
    counts = [(section["name"], section["count"]) for section in sections]
    assert counts == [("plain", 3), ("items", 3), ("tasks", 2), ("fails", 1)]
    assert 0.3 < sections[0]["duration"] < summary["duration"]
    assert sections[0]["energy"] == approx(watts * sections[0]["duration"], rel=0.01)


def test_short_lived_and_killed_workers_keep_their_sections_and_counts(gwatt, watts):
    summary = run(
        gwatt,
        """
        tokens = m.Counter("/tokens", "", "kind")
        for index in range(20):
            if os.fork() == 0:
                with gwatt.section("worker"):
                    tokens.get_cell(str(index % 2)).increase_by(5)
                    if index == 19: os.kill(os.getpid(), 9)
                os._exit(0)
            os.wait()
        for _ in range(3000):
            with gwatt.section("step"): pass
        time.sleep(1.5)
        """,
    )
    worker, step = summary["sections"]
    assert (worker["count"], step["count"], step["flags"]) == (20, 3000, ["too_short"])
    assert worker["duration"] < summary["duration"] - 0.5
    (counter,) = summary["counters"]
    assert picked(counter, {"name", "total"}) == {"name": "/tokens", "total": 100}
    assert counter["energy_per_unit"] * counter["rate"] == approx(watts, rel=0.02)
    assert [series["total"] for series in counter["series"]] == [50, 50]
    assert list(gwatt.scratch.glob("gwatt-metrics-*")) == []


def test_a_named_job_keeps_its_name_and_counts_only_this_run(release):
    code = "m.Counter('n', '').get_cell().increase_by(3); assert m.job_name() == 'run-1'"
    for repeats in (1, 2):
        summary = run(release, code, "--repeat", repeats, GWATT_JOB="run-1")
        assert summary["counters"][0]["total"] == 3 * repeats


def test_without_a_place_for_metrics_the_run_says_so(release):
    summary = run(release, "with gwatt.section('a'): pass", GWATT_RUNTIME_DIR="/no/such/place")
    assert (summary["sections"], summary["energy"] > 0) == ([], True)
    assert "GWATT_RUNTIME_DIR" in summary["notes"][0]


def test_a_running_job_shows_what_it_does_from_then_on(gwatt, start, tmp_path):
    job = start("""
        import gwatt
        steps = m.Counter("steps", "").get_cell()
        steps.increase_by(1000)
        with gwatt.section("before"): pause(os.getpid())
        with gwatt.section("after"): steps.increase_by(5)
        pause()
    """)
    recording = tmp_path / "a.jsonl"
    stream = gwatt.stream("run", "--pid", str(job.answer()), "--summary", "-", "-o", recording)
    eventually(lambda: recording.exists() and "snapshot" in recording.read_text())
    job.resume()
    job.answer()
    stream.process.send_signal(signal.SIGINT)
    summary = stream.line()
    assert stream.process.wait(PATIENCE) == 0
    assert [section["name"] for section in summary["sections"]] == ["after"]
    assert summary["counters"][0]["total"] == 5


def test_the_inference_example(release, tmp_path):
    path = tmp_path / "summary.json"
    example = [sys.executable, ROOT / "examples/inference.py", 20]
    done = release.run("run", "--demo", "--summary", path, "--", *example)
    assert "160 images" in done.stdout
    assert "add up to 1.000" in done.stdout
    summary = json.loads(path.read_text())
    assert [section["name"] for section in summary["sections"]] == ["load", "inference"]
    assert summary["counters"][0]["total"] == 160
    assert 0 < summary["counters"][0]["energy_per_unit"] < 1.01 * summary["energy"] / 160
    assert "/inference/images" in done.stderr


def test_a_window_has_a_jetsons_rails_in_python_and_c(answer, sanitized, tmp_path):
    root = str(write_tree(tmp_path / "board", JETSONS["nano"]))
    rails = sanitized.snapshot("--sysroot", root)["host"]["rails"]
    watts = {rail["name"]: rail["power"] for rail in rails}
    code = """
        with gwatt.measure() as window:
            time.sleep(0.3)
        pause({rail.name: rail.energy / window.duration for rail in window.rails})
    """
    assert answer(code, GWATT_DEMO="0", GWATT_SYSROOT=root) == approx(watts, rel=1e-3)

    sanitized.program = sanitized.build / "bin/example_energy"
    mode, *lines = map(str.split, sanitized.run(GWATT_SYSROOT=root).stdout.splitlines())
    assert mode == ["Power", "mode:", "25W"]
    joules = {name.rstrip(":"): float(amount) for name, amount, *_ in lines}
    seconds = joules.pop("GPUs") / watts["POM_5V_GPU"]
    assert seconds >= 0.99
    assert joules == approx({name: power * seconds for name, power in watts.items()}, rel=0.01)


def test_a_window_has_the_power_mode_in_which_it_began(answer, tmp_path):
    root = write_tree(tmp_path / "board", JETSONS["nano"])
    code = f"""
        with gwatt.measure() as first:
            with open("{root}/var/lib/nvpmodel/status", "w") as status:
                status.write("pmode:0000")
        with gwatt.measure() as second:
            pass
        pause([first.power_mode, second.to_dict()["power_mode"]])
    """
    assert answer(code, GWATT_DEMO="0", GWATT_SYSROOT=str(root)) == ["25W", "MAXN"]


def test_a_snapshot_has_the_cores_and_engines(answer, tmp_path):
    files = {**JETSONS["agx-orin"], **ORIN_ENGINES, **cores(729.6, None)}
    code = """
        host = gwatt.snapshot().host
        pause([[core.clock for core in host.cores], host.engines[1].name, host.engines[1].state])
    """
    found = answer(code, GWATT_DEMO="0", GWATT_SYSROOT=str(write_tree(tmp_path / "board", files)))
    assert found == [[729.6, None], "dla0", "on"]
