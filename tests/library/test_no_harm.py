"""The library does a program, and other users, no harm."""

import pytest
from fleet import Exporter
from programs import COUNT, job_files, needs_namespaces, needs_root
from scrapes import Scrape
from support import eventually

AS_NOBODY = "os.setgid(65534); os.setuid(65534)\n"
IDLE = {"GWATT_DEMO": "1", "GWATT_SIM": "gpus=8,load=0,claims=/dev/null"}


def test_the_helpers_are_not_among_the_programs_children(start):
    code = """
        import gwatt
        with gwatt.measure(), gwatt.lock(0, power_limit=300):
            for _ in range(3):
                if os.fork() == 0: os._exit(0)
            waited = []
            try:
                while True: waited.append(os.wait())
            except ChildProcessError:
                pause(len(waited))
    """
    assert start(code, **IDLE).answer() == 3


def test_a_hidden_gpu_is_refused_for_a_lease_and_warned_of_for_a_window(start):
    code = """
        import gwatt, warnings
        try: gwatt.lock(gpu=0, gpu_clock=900)
        except gwatt.AbsentError as error: pause(str(error))
        pause(gwatt.lock(gpu=0, gpu_clock=900, override=True).notices[0])
        with warnings.catch_warnings(record=True) as warned, gwatt.measure(gpu=0): pass
        pause(f"{warned[0].message} {warned[0].filename}")
    """
    program = start(code, **IDLE, CUDA_VISIBLE_DEVICES="7")
    for _ in range(3):
        answer = program.answer()
        assert "hides GPU 0, and CUDA's device 0 is gwatt's GPU 7" in answer
        program.resume()
    assert answer.endswith("job.py")


@needs_root
@needs_namespaces
def test_ten_large_samplers_leave_the_job_its_shared_memory(start, tmp_path):
    code = """
        from multiprocessing import Barrier
        full, counted = Barrier(11), Barrier(11)
        for _ in range(10):
            if os.fork(): continue
            sampler = m.Sampler("/s", m.ExponentialBuckets(1, 2, 20), "", "key")
            for key in range(10_000): sampler.get_cell(str(key)).add(1)
            kept = sampler.get_cell("9999").value().num == 1 and bool(m.sharing_problem())
            full.wait(); counted.wait()
            os._exit(0 if kept else 1)
        full.wait()
        system = os.statvfs(os.environ["GWATT_RUNTIME_DIR"])
        counted.wait()
        used = (system.f_blocks - system.f_bfree) * system.f_frsize
        pause([used, [os.wait()[1] for _ in range(10)]])
    """
    mount = ["unshare", "-m", "sh", "-c", 'mount -t tmpfs -o size=64m none "$0" && exec "$@"']
    (tmp_path / "shm").mkdir()
    shm = str(tmp_path / "shm")
    used, statuses = start(code, before=[*mount, shm], GWATT_RUNTIME_DIR=shm).answer()
    assert (1 << 20 < used <= 4 << 20, statuses) == (True, [0] * 10)


def test_a_workers_file_cannot_be_truncated_by_mistake_and_still_grows(release, start):
    code = """
        steps = m.Counter("/steps", "", "key")
        steps.get_cell("").increase_by(1)
        pause()
        os.closerange(3, 100)
        for key in range(5000): steps.get_cell(str(key)).increase_by(1)
        pause(m.sharing_problem())
    """
    program = start(code)
    for _ in range(2):
        problem = program.answer()
        (seat,) = (path for path in job_files(release) if path.name == "0")
        assert (seat.stat().st_mode & 0o777, problem) == (0o400, None)
        program.resume()


@needs_root
@pytest.mark.parametrize(
    ("options", "users"),
    [([], 1), (["--all-users"], 2), (["--token-file"], 2), (["--textfile", "--token-file"], 1)],
)
def test_other_users_metrics_need_a_token_or_a_request(
    release, start, world_writable, options, users
):
    runtime = {"GWATT_RUNTIME_DIR": str(world_writable)}
    for prelude in (AS_NOBODY, ""):
        start(prelude + COUNT.format(1).replace("\n    ", "\n"), **runtime).answer()
    (release.scratch / "token").write_text("abc")
    values = {"--token-file": [release.scratch / "token"], "--textfile": [release.scratch]}
    words = [word for option in options for word in (option, *values.get(option, []))]
    exporter = Exporter(release, "--demo", *words, sim="gpus=1", **runtime)

    def steps():
        return Scrape(exporter.get("/metrics", Authorization="Bearer abc")[2].decode()).all(
            "steps_total"
        )

    eventually(steps)
    assert len(steps()) == users


def test_a_clock_that_was_let_go_is_not_unlocked_again(release, start):
    code = """
        import gwatt, pynvml as n, time
        n.nvmlInit()
        gpu = n.nvmlDeviceGetHandleByIndex(0)
        with gwatt.lock(0, gpu_clock=900, power_limit=600) as lease:
            lease.set(gpu_clock=None)
            n.nvmlDeviceSetGpuLockedClocks(gpu, 1005, 1005)
        time.sleep(0.3)
        pause(n.nvmlDeviceGetClockInfo(gpu, 0))
    """
    assert start(code, **IDLE, LD_LIBRARY_PATH=str(release.simulator.parent)).answer() == 1005
