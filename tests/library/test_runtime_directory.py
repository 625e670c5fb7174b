"""Where the shared files live: who may read them, and what happens when they cannot be had."""

import os
import shutil
import stat
import subprocess

import pytest
from programs import COUNT, job_files, needs_namespaces, needs_root, scrape
from support import ROOT

NOBODY = 65534


def test_sharing_can_be_switched_off(gwatt, start):
    name, problem = start(COUNT.format(1), GWATT_SHARE_METRICS="0").answer()
    assert name is None
    assert "GWATT_SHARE_METRICS" in problem
    assert list(gwatt.scratch.iterdir()) == []


MANY = """
    counter = m.Counter("/many", "", "i")
    for i in range(9000):
        counter.get_cell(str(i)).increase_by(2)
    m.StringGauge("/text", "").get_cell().set("a")
    pause([sum(counter.get_cell(str(i)).value() for i in range(9000)), m.sharing_problem()])
"""


@pytest.mark.parametrize("place", ["missing", "/dev/null", "/proc"])
def test_an_unusable_directory_means_private_memory(start, place):
    total, problem = start(MANY, GWATT_RUNTIME_DIR=place).answer()
    assert total == 18000
    assert f"cannot share metrics in {place}: " in problem


@pytest.mark.parametrize("blocks", [0, 1, 100])
def test_a_limit_on_file_sizes_means_private_memory(start, blocks):
    limited = ["sh", "-c", f'ulimit -f {blocks}; exec "$@"', "sh"]
    code = "import signal; signal.signal(signal.SIGXFSZ, signal.SIG_DFL)"
    total, problem = start("\n    " + code + MANY, before=limited).answer()
    assert total == 18000
    assert "ulimit -f" in problem


@needs_namespaces
@pytest.mark.parametrize("room", [0, 8, 100])
def test_a_full_dev_shm_means_private_memory_and_a_warning(release, start, room):
    fill = f"mount -t tmpfs -o size={room + 4}k none /dev/shm; head -c 4096 /dev/zero >/dev/shm/x"
    inside = ["unshare", "-m", "sh", "-c", fill + '; exec "$@"', "sh"]
    program = start(MANY, before=inside, GWATT_RUNTIME_DIR="")
    total, problem = program.answer()
    assert total == 18000
    assert ("a sixteenth" if room else "/dev/shm: No space left") in problem
    seen = scrape(release, GWATT_RUNTIME_DIR=f"/proc/{program.pid}/root/dev/shm")
    assert seen.values("gwatt_job_unshared_workers_total") == ([1] if room else [])
    assert ("too low" in seen.warnings) == bool(room)


@needs_namespaces
def test_containers_with_equal_pids_stay_apart_unless_they_name_one_job(gwatt, start):
    container = ["unshare", "-pf", "--mount-proc"]
    for count, job in [(1, ""), (2, ""), (4, "both"), (8, "both")]:
        name, _ = start(COUNT.format(count), before=container, GWATT_JOB=job).answer()
        assert name == job or name.startswith("job.py-1-")
    assert sorted(scrape(gwatt).values("steps_total")) == [1, 2, 12]


def test_the_files_are_closed_to_others_whatever_the_umask(gwatt, start):
    start("\n    os.umask(0)" + COUNT.format(1)).answer()
    files = job_files(gwatt)
    assert {stat.S_IMODE(path.stat().st_mode) for path in files} == {0o600, 0o400}
    assert stat.S_IMODE(files[0].parent.stat().st_mode) == 0o700


@needs_root
def test_a_user_sees_their_own_jobs_and_root_sees_all(release, start, world_writable):
    place = {"GWATT_RUNTIME_DIR": str(world_writable), "GWATT_JOB": "a"}
    start(COUNT.format(1), **place).answer()
    start(f"\n    os.setuid({NOBODY})" + COUNT.format(2), **place).answer()
    assert scrape(release, **place).by("gwatt_user", "steps_total") == {"root": 1, "nobody": 2}
    with open(ROOT / "build/bin/gwatt", "rb") as program:
        theirs = subprocess.check_output(
            [f"/proc/self/fd/{program.fileno()}", "metrics"],
            env=place,
            user=NOBODY,
            pass_fds=[program.fileno()],
            text=True,
        )
    assert 'steps_total{gwatt_job="a",gwatt_user="nobody"} 2' in theirs
    assert "root" not in theirs


@needs_root
def test_a_directory_that_another_user_made_is_not_used(release, start):
    (program := start(COUNT.format(1), GWATT_JOB="a")).answer()
    program.kill()
    os.chown(job_files(release)[0].parent, NOBODY, NOBODY)
    assert "not this user's alone" in start(COUNT.format(1), GWATT_JOB="a").answer()[1]


@pytest.mark.parametrize(
    "hardship",
    [
        "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (3, 3))",
        pytest.param(f"os.setuid({NOBODY})", marks=needs_root),
    ],
    ids=["no descriptors", "privileges dropped"],
)
def test_a_file_goes_on_growing(release, start, hardship):
    assert start("\n    m.job_name(); " + hardship + MANY).answer() == [18000, None]
    assert sum(scrape(release).values("many_total")) == 18000


def test_a_fork_finds_a_relative_directory_after_chdir(release, start):
    program = start(f"""
        os.chdir("{release.scratch.parent}")
        os.environ["GWATT_RUNTIME_DIR"] = "{release.scratch.name}"
        cell = m.Counter("/steps", "").get_cell()
        os.chdir("/")
        if os.fork() == 0:
            cell.increase_by(1)
            pause()
    """)
    program.answer()
    assert scrape(release).values("steps_total") == [1]


def test_a_program_can_tell_that_its_file_was_deleted(release, start):
    (program := start("pause(m.sharing_problem()); pause(m.sharing_problem())")).answer()
    shutil.rmtree(job_files(release)[0].parent)
    assert "was deleted" in program.resume().answer()
