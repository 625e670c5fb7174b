"""`gwatt.lock()`."""

import os
import signal
import textwrap

import pytest
from leases import SIM, guards_of, journals, simulated
from silent_fuse import silent_fuse
from support import eventually, helpers_of, living

FREE = (700, False)


@pytest.fixture
def program(start):
    return lambda code: start(
        "import gwatt\n" + textwrap.dedent(code), GWATT_DEMO="1", GWATT_SIM=SIM
    )


def test_a_lease_changes_while_held_and_a_failed_change_leaves_it(release, program):
    job = program("""
        with gwatt.lock(gpu=1, gpu_clock=1201) as lease:
            pause([lease.gpu_clock, lease.power_limit, lease.notices])
            lease.set(power_limit=400)
            pause(gwatt.clocks(1)[0]["lease"]["pid"] == os.getpid())
            try: lease.set(power_limit=300, mem_clock=2619)
            except ValueError: pause([lease.gpu_clock, lease.power_limit])
            lease.set(gpu_clock=None)
            pause()
        pause(lease.power_limit)
        lease.set(gpu_clock=900)
        pause()
        del lease
        pause()
    """)
    snapped = [1200, None, ["GPU 1: the nearest GPU clock to 1201 MHz is 1200 MHz"]]
    for answer, state in [
        (snapped, (700, True)),
        (True, (400, True)),
        ([1200, 400], (400, True)),
        (None, (400, False)),
        (None, FREE),
        (None, (700, True)),
        (None, FREE),
    ]:
        assert (job.answer(), simulated(release)) == (answer, [FREE, state])
        job.resume()


@pytest.mark.parametrize(
    "end",
    ["raise KeyError", "os._exit(0)", "os.kill(os.getpid(), 11)", "os.execlp('true', 'true')"],
)
def test_the_holders_end_restores_while_its_forks_live_on(release, program, end):
    job = program(f"""
        import time
        with gwatt.lock(gpu=[0, 1], power_limit=300) as lease:
            if os.fork() == 0:
                lease.release()
                del lease
                os.write(1, b"1\\n")
                time.sleep(600)
            sys.stdin.readline()
            {end}
    """)
    job.answer()
    assert simulated(release) == [(300, False)] * 2
    job.resume()
    eventually(lambda: not journals(release))
    assert simulated(release) == [FREE] * 2


def test_a_busy_program_gets_a_new_guard(release, program):
    job = program("lease = gwatt.lock(0, gpu_clock=900)\npause()\nlease.release()\npause()")
    job.answer()
    (guard,) = guards_of(job.process.pid)
    os.kill(guard, signal.SIGKILL)
    eventually(lambda: f"guard {guard} " not in journals(release)[0].read_text())
    job.resume()
    job.answer()
    assert (simulated(release), guards_of(job.process.pid)) == ([FREE] * 2, [])


def test_threads_that_set_different_knobs_undo_none(program):
    assert program("""
        from concurrent.futures import ThreadPoolExecutor
        with gwatt.Lease(0) as lease:
            with ThreadPoolExecutor() as pool:
                pool.submit(lease.set, gpu_clock=900)
                pool.submit(lease.set, power_limit=300)
            pause([lease.gpu_clock, lease.power_limit])
    """).answer() == [900, 300]


def test_helpers_that_end_late_leave_no_zombie(start, tmp_path):
    fault = tmp_path / "fault"
    with silent_fuse(tmp_path / "mount"):
        job = start(
            f"""
            import gwatt
            with gwatt.Monitor() as monitor:
                pause(monitor.snapshot().simulated)
                open("{fault}", "w")
                monitor.snapshot()
            pause()
            """,
            GWATT_DEMO="1",
            GWATT_SIM=f"gpus=1,hang=0,block={tmp_path}/mount/file,while={fault}",
        )
        job.answer()
        (probe,) = helpers_of(job.pid)
        job.resume().answer()
    eventually(lambda: probe not in living())


def test_mistakes_are_named(program):
    assert program("""
        def kind(**options):
            try: gwatt.lock(**options)
            except gwatt.Error as error: return type(error).__name__
        with gwatt.lock(1, gpu_clock=900):
            pause([kind(gpu=1, gpu_clock=900), kind(gpu_clock=900)]
                  + [kind(gpu=0, gpu_clock=bad) for bad in (0, -1, "900", 1e9, float("nan"))])
    """).answer() == ["AbsentError", *["InvalidArgumentError"] * 6]
