"""The workers of one launch are one job, under the real launchers and with no configuration."""

import os
import socket
import subprocess
import sys
import urllib.request

import pytest
from programs import job_files, scrape
from support import HEAVY_PYTHON, PATIENCE, ROOT, eventually

PARENT = pytest.mark.parametrize("parent_counts", [0, 100], ids=["bare parent", "parent counts"])


def assert_one_job(gwatt, total):
    seen = scrape(gwatt)
    assert seen.values("steps_total") == [total]
    assert len(seen.values("gwatt_job_workers")) == 1
    return seen.all("steps_total")[0].labels["gwatt_job"]


@PARENT
@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_multiprocessing(release, start, method, parent_counts):
    program = start(f"""
        import multiprocessing
        def work(count):
            m.Counter("/steps", "").get_cell().increase_by(count)
        if __name__ == "__main__":
            if {parent_counts}:
                work({parent_counts})
            for _ in range(2):
                with multiprocessing.get_context("{method}").Pool(2, maxtasksperchild=1) as pool:
                    pool.map(work, [1, 2, 3], chunksize=1)
                pause()
    """)
    program.answer()
    assert_one_job(release, parent_counts + 6)
    program.resume().answer()
    assert assert_one_job(release, parent_counts + 12).startswith(f"job.py-{program.pid}-")
    program.finish()
    eventually(lambda: scrape(release).text == "" and not job_files(release))


def test_a_cell_may_be_sent_to_a_spawned_worker(release, start):
    program = start("""
        import multiprocessing
        def work(cell):
            cell.increase_by(3)
        if __name__ == "__main__":
            with multiprocessing.get_context("spawn").Pool(2) as pool:
                pool.map(work, [m.Counter("/steps", "").get_cell()] * 2)
            pause()
    """)
    program.answer()
    assert_one_job(release, 6)
    program.finish()


def test_programs_that_a_member_starts_join_even_with_a_clean_environment(release, start):
    program = start("""
        import subprocess
        m.Counter("/steps", "").get_cell().increase_by(1)
        if len(sys.argv) == 1:
            for _ in range(2):
                subprocess.check_call(
                    f"{sys.executable} {__file__} worker; true", shell=True, start_new_session=True,
                    env={"GWATT_RUNTIME_DIR": os.environ["GWATT_RUNTIME_DIR"]})
            pause()
    """)
    program.answer()
    assert_one_job(release, 3)


@pytest.mark.parametrize("variable", ["LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"])
@pytest.mark.parametrize("own", ["A=0", "PMI_RANK=0"], ids=["plain", "itself a rank"])
def test_ranks_join_their_launcher_through_a_shell(release, start, variable, own):
    code = f"""
        import subprocess
        if len(sys.argv) == 1:
            for rank in "01":
                subprocess.check_call(
                    f"{{sys.executable}} {{__file__}} worker; true", shell=True,
                    start_new_session=True, env={{**os.environ, "{variable}": rank}})
            pause(os.getpid())
        else:
            m.Counter("/steps", "").get_cell().increase_by(1)
    """
    program = start(code, before=["bash", "-c", own + ' "$@"; true', "bash"])
    launcher = program.answer()
    assert assert_one_job(release, 2).startswith(f"job.py-{launcher}-")


def test_a_rank_that_is_set_by_hand_does_not_make_the_shell_a_job(release, start):
    shell = ["bash", "-c", 'LOCAL_RANK=0 "$@"; true', "bash"]
    assert start("pause(m.job_name())", before=shell).answer().startswith("job.py-")


@pytest.mark.parametrize("preload", [[], ["--preload"]], ids=["plain", "preload"])
def test_gunicorn(release, tmp_path_factory, preload):
    folder = tmp_path_factory.mktemp("site")
    (folder / "site_app.py").write_text(
        "from gwatt import monitoring\n"
        "steps = monitoring.Counter('/steps', '').get_cell()\n"
        "def app(request, respond):\n"
        "    steps.increase_by(1)\n"
        "    respond('200 OK', [])\n"
        "    return []\n"
    )
    with socket.create_server(("127.0.0.1", 0)) as listener:
        options = ["--workers=2", "--max-requests=3", f"--bind=fd://{listener.fileno()}", *preload]
        with subprocess.Popen(
            [sys.executable, "-m", "gunicorn", *options, "site_app:app"],
            cwd=folder,
            env=release.environment(HOME=str(folder)),
            pass_fds=[listener.fileno()],
        ) as server:
            try:
                direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
                for _ in range(12):
                    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
                    direct.open(url, timeout=PATIENCE).close()
                assert assert_one_job(release, 12).startswith(f"gunicorn-{server.pid}-")
            finally:
                server.terminate()


LOADER = """
    import torch
    class Numbers(torch.utils.data.Dataset):
        def __len__(self):
            return 20
        def __getitem__(self, index):
            m.Counter("/steps", "").get_cell().increase_by(1)
            return index
    if __name__ == "__main__":
        if {parent_counts}:
            m.Counter("/steps", "").get_cell().increase_by({parent_counts})
        loader = torch.utils.data.DataLoader(
            Numbers(), num_workers=2, multiprocessing_context="{method}")
        for epoch in range(2):
            assert sum(loader) == 190
        pause()
"""


@pytest.mark.full
@PARENT
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_dataloader_workers(release, start, method, parent_counts):
    code = LOADER.format(method=method, parent_counts=parent_counts)
    (program := start(code, python=HEAVY_PYTHON)).answer(4 * PATIENCE)
    assert_one_job(release, parent_counts + 40)
    program.finish()


@pytest.mark.full
def test_torchrun_ranks_and_their_loaders(release, start):
    torchrun = [HEAVY_PYTHON.with_name("torchrun"), "--nproc-per-node=2", "--standalone"]
    options = {"python": HEAVY_PYTHON, "arguments": [*torchrun, "--local-addr=127.0.0.1"]}
    launches = [start(LOADER.format(method="fork", parent_counts=n), **options) for n in (1, 2)]
    try:
        for launch in launches * 2:
            launch.answer(4 * PATIENCE)
        seen = scrape(release)
        totals = {
            job.rsplit("-", 1)[0]: n for job, n in seen.by("gwatt_job", "steps_total").items()
        }
        assert totals == {f"torchrun-{launches[0].pid}": 82, f"torchrun-{launches[1].pid}": 84}
        ranks = [sample.labels["rank"] for sample in seen.all("gwatt_worker_info")]
        assert sorted(ranks) == ["0", "0", "1", "1"]
    finally:
        for launch in launches:
            launch.process.stdin.close()  # The ranks are not in its process group.
            launch.process.wait(PATIENCE)


@pytest.mark.full
def test_tensorflow_agrees_on_random_operations(release):
    script = ROOT / "tests/library/against_tensorflow.py"
    done = subprocess.run(
        [HEAVY_PYTHON, script],
        env=release.environment(HOME=os.devnull),
        capture_output=True,
        text=True,
        timeout=5 * PATIENCE,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert int(done.stdout) > 100_000
