"""What `gwatt metrics` sees of real processes, as they live and die."""

import getpass
import os
import subprocess
import sys
import time

import pytest
from programs import COUNT, Scrape, job_files, scrape
from support import ROOT, eventually


def test_every_kind_is_seen_from_outside(gwatt, start):
    program = start(
        """
        m.Counter("/train/steps", "Steps done.", "phase").get_cell("warmup").increase_by(7)
        m.IntGauge("/train/epoch", "Epoch.").get_cell().set(-3)
        m.BoolGauge("/train/resumed", "Resumed.").get_cell().set(True)
        loss, stage = m.Gauge("/train/loss", "Loss."), m.StringGauge("/train/stage", "Stage.")
        sampler = m.Sampler("/serve/latency", m.ExponentialBuckets(1, 2, 2), "Latency.")
        for text, number in [("load", 2), ("fit", 3), ("é" * 500, 0.25)]:
            stage.get_cell().set(text)
            loss.get_cell().set(number)
            sampler.get_cell().add(number)
            pause()
        """,
        GWATT_JOB='my "job"',
        RANK="5",
    )
    for text in ("load", "fit"):
        program.answer()
        assert scrape(gwatt).by("value", "train_stage_info") == {text: 1}
        program.resume()
    program.answer()
    seen = scrape(gwatt)
    assert (seen.advice, seen.warnings) == ("", "")
    ours = {"gwatt_job": 'my "job"', "gwatt_user": getpass.getuser()}
    assert [(s.labels, s.value) for s in seen.all("train_steps_total")] == [
        ({"phase": "warmup", **ours}, 7)
    ]
    assert seen.by("gwatt_worker", "train_epoch", **ours) == {"0": -3}
    assert (seen.values("train_resumed"), seen.values("train_loss")) == ([1], [0.25])
    assert seen.by("value", "train_stage_info") == {"é" * 120: 1}
    assert seen.by("le", "serve_latency_bucket") == {"1": 1, "2": 2, "+Inf": 3}
    assert seen.values("serve_latency_sum") == [5.25]
    assert seen.by("pid", "gwatt_worker_info", rank="5") == {str(program.pid): 1}
    assert "# HELP train_steps_total Steps done.\n" in seen.text


def test_programs_started_apart_are_jobs_apart(gwatt, start):
    programs = [start(COUNT.format(count)) for count in (1, 2)]
    names = [program.answer()[0] for program in programs]
    assert names[0].startswith(f"job.py-{programs[0].pid}-")
    assert scrape(gwatt).by("gwatt_job", "steps_total") == {names[0]: 1, names[1]: 2}
    assert scrape(gwatt, "--job", names[1]).values("steps_total") == [2]
    assert names[0] in gwatt.run("metrics", "--job", "other", status=1).stderr


def test_without_a_job_there_is_no_text_but_a_hint(gwatt):
    for directory in (gwatt.scratch, gwatt.scratch / "missing"):
        done = gwatt.run("metrics", GWATT_RUNTIME_DIR=str(directory))
        assert done.stdout == ""
        assert "no running job" in done.stderr


def test_a_killed_worker_keeps_its_counts_and_loses_its_gauges(gwatt, start):
    code = """
        m.Gauge("/loss", "").get_cell().set(os.getpid())
        m.Sampler("/size", [1], "").get_cell().add(0.5)
    """ + COUNT.format(10).replace("\n    ", "\n        ")
    workers = []
    for _ in range(2):
        workers.append(start(code, GWATT_JOB="a"))
        workers[-1].answer()
    workers[0].kill()
    seen = scrape(gwatt)
    assert (seen.values("steps_total"), seen.values("gwatt_job_workers")) == ([20], [1])
    assert seen.values("loss") == [workers[1].pid]

    files = job_files(gwatt)
    (successor := start(code, GWATT_JOB="a")).answer()
    seen = scrape(gwatt)
    assert (seen.values("steps_total"), seen.values("size_sum")) == ([30], [1.5])
    assert seen.by("gwatt_worker", "loss") == {"0": successor.pid, "1": workers[1].pid}
    assert job_files(gwatt) == files


def test_a_fork_counts_from_zero_and_shares_only_what_it_sets(gwatt, start):
    program = start("""
        cells = [m.Counter("/steps", "", "i").get_cell(str(i)) for i in range(1500)]
        rate = m.Gauge("/rate", "").get_cell()
        rate.set(0.1)
        cells[1200].increase_by(5)
        if os.fork() == 0:
            cells[1200].increase_by(2)
            cells[1201].increase_by(1)
            pause([cells[1200].value(), rate.value()])
        else:
            os.wait()
    """)
    assert program.answer() == [2, 0.1]
    seen = scrape(gwatt)
    assert {i: n for i, n in seen.by("i", "steps_total").items() if n} == {"1200": 7, "1201": 1}
    assert (seen.values("rate"), seen.values("gwatt_job_workers")) == ([0.1], [2])


def test_a_daemon_keeps_the_job_after_its_parent_and_its_descriptors_are_gone(gwatt, start):
    program = start("""
        cell = m.Counter("/steps", "").get_cell()
        cell.increase_by(5)
        if os.fork() == 0:
            pause()
            cell.increase_by(1)
            os.closerange(3, 1000)
            many = m.Counter("/many", "", "i")
            for i in range(5000):
                many.get_cell(str(i)).increase_by(1)
            pause()
    """)
    program.answer()
    assert program.process.wait() == 0
    assert scrape(gwatt).values("steps_total") == [5]
    program.resume().answer()
    seen = scrape(gwatt)
    assert (seen.values("steps_total"), sum(seen.values("many_total"))) == ([6], 5000)
    assert seen.values("gwatt_job_workers") == [1]
    program.finish()
    eventually(lambda: not job_files(gwatt))


def test_a_finished_job_leaves_nothing(gwatt, start):
    (program := start(COUNT.format(1))).answer()
    assert job_files(gwatt)
    program.finish()
    assert list(gwatt.scratch.iterdir()) == []


@pytest.mark.parametrize("by", ["reader", "next program"])
def test_a_killed_job_is_removed(gwatt, start, by):
    (program := start(COUNT.format(1))).answer()
    program.kill()
    assert job_files(gwatt)
    if by == "reader":
        assert scrape(gwatt).text == ""
    else:
        (program := start(COUNT.format(1))).answer()
        program.finish()
    assert list(gwatt.scratch.iterdir()) == []


def test_a_named_job_waits_half_a_minute_for_a_restart(gwatt, start):
    for total in (1, 2):
        (program := start(COUNT.format(1), GWATT_JOB="a")).answer()
        program.kill()
        seen = scrape(gwatt)
        assert (seen.values("steps_total"), seen.values("gwatt_job_workers")) == ([total], [0])
    (mark,) = gwatt.scratch.glob("*/ended")
    os.utime(mark, (time.time() - 31,) * 2)
    assert scrape(gwatt).text == ""
    assert list(gwatt.scratch.iterdir()) == []


def test_a_million_label_values_stay_within_the_limit(release, start):
    program = start("""
        import resource
        counter = m.Counter("/requests", "", "url")
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for i in range(1_000_000):
            counter.get_cell(f"/items/{i}").increase_by(1)
        pause(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    """)
    assert program.answer() < 16 * 1024
    seen = scrape(release)
    assert len(seen.values("requests_total")) == 10_001
    assert seen.values("requests_total", gwatt_overflow="true") == [990_000]


def test_workers_with_labels_of_their_own_do_not_pile_up(gwatt, start):
    program = start("""
        counter = m.Counter("/steps", "", "pid", max_series=5)
        for _ in range(100):
            if os.fork() == 0:
                counter.get_cell(str(os.getpid())).increase_by(1)
                os._exit(0)
            os.wait()
        pause()
    """)
    program.answer()
    totals = scrape(gwatt).values("steps_total")
    assert (len(totals), sum(totals)) == (4 * 5 + 2, 100)


@pytest.mark.parametrize("restarts", [500, pytest.param(10_000, marks=pytest.mark.full)])
def test_restarts_with_random_kills_leave_exact_totals(release, start, restarts):
    """The known steps are counted before the kill, so their total is exact. Samples are added
    while it strikes and noted elsewhere just after, so each worker may have one more than noted."""
    program = start(f"""
        import mmap, random, signal, time
        steps = m.Counter("/steps", "", "how")
        size = m.Sampler("/size", [1], "").get_cell()
        noted = memoryview(mmap.mmap(-1, 8 * {restarts})).cast("q")
        chance, running = random.Random(1), []
        def reap():
            pid, gate = running.pop(chance.randrange(len(running)))
            os.read(gate, 1)
            os.close(gate)
            time.sleep(chance.random() / 2000)
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
        pause()
        for worker in range({restarts}):
            gate, opener = os.pipe()
            if (pid := os.fork()) == 0:
                if worker % 3 == 0:  # These may die while they take their seat.
                    os.close(opener)
                    steps.get_cell("unknown").increase_by(1)
                else:
                    steps.get_cell("known").increase_by(worker)
                    os.close(opener)
                for count in range(1, 2000):
                    size.add(2)
                    noted[worker] = count
                signal.pause()
            os.close(opener)
            running.append((pid, gate))
            if len(running) == 4:
                reap()
        while running:
            reap()
        pause(sum(noted))
    """)
    program.answer()
    program.resume()
    known = sum(worker for worker in range(restarts) if worker % 3)
    totals = [(0, 0)]
    while totals[-1][0] < known:
        assert program.process.poll() is None
        seen = scrape(release)
        assert seen.warnings == ""
        totals.append((sum(seen.values("steps_total", how="known")), *seen.values("size_count")))
        assert all(before <= after for before, after in zip(totals[-2], totals[-1], strict=True))
    noted = program.answer()
    seen = scrape(release)
    (count,) = seen.values("size_count")
    assert seen.values("steps_total", how="known") == [known]
    assert noted <= count <= noted + restarts
    assert seen.values("size_sum") == [2 * count]
    assert len(job_files(release)) <= 1 + 2 * 5


def test_a_job_that_ends_while_it_is_read_is_read_whole_and_then_removed(release, start):
    program = start("""
        steps = m.Counter("/steps", "").get_cell()
        gate = os.pipe()
        for _ in range(7):
            if os.fork() == 0:
                os.close(gate[1])
                steps.increase_by(100)
                os.write(1, b"0\\n")
                os._exit(len(os.read(gate[0], 1)))
        pause()
        os.close(gate[1])
        for _ in range(7):
            os.wait()
    """)
    for _ in range(8):
        program.answer()
    slowly = ["strace", "-e", "trace=pread64", "-e", "inject=pread64:delay_exit=50000"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    command = [*slowly, release.program, "metrics"]
    with subprocess.Popen(command, env=release.environment(), **pipes) as reader:
        next(line for line in reader.stderr if "gwattset" in line)
        program.finish()
        text = reader.communicate()[0]
    assert Scrape(text).values("steps_total") == [700]
    assert job_files(release) == []


def test_a_flood_of_long_labels_does_not_fill_the_successors_file(release, start):
    flood = """
        m.Counter("/steps", "").get_cell().increase_by(1)
        counter = m.Counter("/flood", "", "text")
        for i in range(7900):
            counter.get_cell(f"{i:8000}").increase_by(1)
        pause(m.sharing_problem())
    """
    (first := start(flood, GWATT_JOB="a")).answer()
    first.kill()
    assert start(flood.replace("7900", "500"), GWATT_JOB="a").answer() is None
    lines = release.run("metrics").stdout.splitlines()
    totals = [
        sum(int(line.rsplit(" ", 1)[1]) for line in lines if line.startswith(name))
        for name in ("steps", "flood")
    ]
    assert totals == [2, 8400]


def test_the_example_runs(release):
    command = [sys.executable, ROOT / "examples/train.py", "1000"]
    with subprocess.Popen(command, env=release.environment(), start_new_session=True) as example:
        try:
            eventually(lambda: scrape(release).values("train_steps_total", phase="warmup") == [40])
        finally:
            os.killpg(example.pid, 9)
