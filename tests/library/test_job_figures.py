"""A real program's own energy and counts, in `measure()` and under `gwatt run`."""

import json
import shutil
import subprocess
import sys
import textwrap

import pytest
from claims import Claims, watts
from programs import needs_namespaces, needs_root, scrape
from pytest import approx  # noqa: PT013
from support import PATIENCE, eventually, picked

PRELUDE = "import gwatt, time\nfrom gwatt import monitoring as m\n"


@pytest.fixture
def claims(release):
    return Claims(release)


def program(claims, code):
    return PRELUDE + claims.in_python() + textwrap.dedent(code)


def run(claims, code, **options):
    return claims.run(sys.executable, "-c", program(claims, code), **options)


def test_a_window_is_the_jobs_own(claims, start, sleeper):
    for gpu in (0, 1, 3):
        claims.add(gpu, sleeper().pid, percent=30)
    code = """
        def window(**options):
            time.sleep(0.3)
            with gwatt.measure(**options) as window: time.sleep(1)
            return window.to_dict()
        found = [window()]
        claim(2, 50)
        found += [window(), window(gpu=[0, 2])]
        claim(3, 10)
        pause([*found, window()])
    """
    none, alone, named, shared = start(program(claims, code), **claims.variables).answer()
    assert (none["energy"], none["missing"]["energy"]) == (None, "no_process")
    assert [(one["attribution"], one["mean_power"]) for one in (alone, named, shared)] == [
        ("measured", approx(watts(50), rel=0.05)),
        ("device", approx(watts(30) + watts(50), rel=0.05)),
        ("shared", approx(watts(50) + watts(40) / 4, rel=0.05)),
    ]
    assert shared["used_energy"] == approx((watts(50) + watts(40)) * shared["duration"], rel=0.05)
    assert [gpu["job_share"] for gpu in shared["gpus"]] == [None, None, 1, approx(0.25)]


def test_a_window_covers_its_launch_and_agrees_with_its_section(claims):
    summary, _ = run(
        claims,
        f"""
        if os.fork() == 0:
            claim(1, 50)
            time.sleep(2)
            os._exit(0)
        claim(0, 100)
        time.sleep(0.4)
        with gwatt.measure("work") as window: time.sleep(1.2)
        open("{claims.path}.window", "w").write(str(window.energy))
        os.wait()
        """,
    )
    (section,) = summary["sections"]
    assert section["mean_power"] == approx(watts(100) + watts(50), rel=0.02)
    assert float(claims.path.with_suffix(".window").read_text()) == approx(section["energy"], 0.02)


def test_two_workers_steps_cost_what_they_took_without_the_loading(claims):
    summary, text = run(
        claims,
        """
        time.sleep(1.5)
        child = os.fork()
        claim(0 if child else 1, 50)
        steps, began = m.Counter("/steps", "").get_cell(), time.monotonic()
        for step in range(20):
            time.sleep(max(began + 0.15 * (step + 1) - time.monotonic(), 0))
            steps.increase_by(1)
        os.wait() if child else os._exit(0)
        """,
    )
    (counter,) = summary["counters"]
    assert picked(counter, {"total", "workers"}) == {"total": 40, "workers": 2}
    job = counter["per_worker"]
    assert job["energy_per_unit"] == approx(2 * watts(50) * 0.15, rel=0.08)
    assert "per worker, of 2 20 " in text


@pytest.mark.parametrize("where", ["outside", "inside"])
def test_two_runs_of_one_name_at_once_each_get_their_own(release, tmp_path, where):
    code = PRELUDE + textwrap.dedent("""
        import sys
        assert m.job_name() == "same"
        steps = m.Counter("steps", "").get_cell()
        m.Gauge("loss", "").get_cell().set(1)
        print(flush=True), input()
        with gwatt.section(sys.argv[1]): steps.increase_by(int(sys.argv[1]))
        print(flush=True), input()
    """)
    outside = {"GWATT_JOB": "same"} if where == "outside" else {}
    runs = {}
    for count in (3, 40):
        files = ["-o", tmp_path / f"{count}.jsonl", "--summary", tmp_path / f"{count}.json"]
        command = ["env", "GWATT_JOB=same", sys.executable, "-c", code, str(count)]
        runs[count] = subprocess.Popen(
            [release.program, "run", *files, *command],
            env=release.environment(**outside),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
        )
    for count, one in runs.items():
        one.stdout.readline()
        eventually(lambda count=count: '"steps"' in (tmp_path / f"{count}.jsonl").read_text())
    for one in runs.values():
        one.stdin.write(b"\n"), one.stdout.readline()
    seen = scrape(release)
    assert (seen.by("gwatt_job", "steps_total"), len(seen.all("loss"))) == ({"same": 43}, 2)
    for count, one in runs.items():
        one.communicate(b"\n", PATIENCE)
        summary = json.loads((tmp_path / f"{count}.json").read_text())
        assert summary["counters"][0]["total"] == count
        assert [section["name"] for section in summary["sections"]] == [str(count)]
    assert scrape(release).by("gwatt_job", "steps_total") == {"same": 43}


@pytest.mark.parametrize("what", ["gwatt-metrics-*", "gwatt-metrics-*/*", "gwatt-metrics-*/0"])
def test_counts_outlast_the_deletion_of_their_files(claims, what):
    summary, _ = run(
        claims,
        f"""
        steps = m.Counter("/steps", "").get_cell()
        steps.increase_by(5)
        time.sleep(0.7)
        os.system("rm -r $GWATT_RUNTIME_DIR/{what}")
        steps.increase_by(20)
        time.sleep(0.7)
        if os.fork() == 0:
            with gwatt.section("later"): steps.increase_by(100)
            os._exit(0)
        os.wait()
        """,
    )
    assert summary["counters"][0]["total"] == 125
    assert [section["name"] for section in summary["sections"]] == ["later"]


@pytest.mark.parametrize("limit", [0, 1000])
def test_counts_that_a_worker_cannot_share_leave_no_figure(claims, limit):
    summary, text = run(
        claims,
        f"""
        import resource
        claim(0)
        steps = m.Counter("/steps", "").get_cell()
        steps.increase_by(5)
        if os.fork() == 0:
            resource.setrlimit(resource.RLIMIT_FSIZE, ({limit}, {limit}))
            steps.increase_by(100)
            os._exit(0)
        os.wait()
        time.sleep(0.4)
        """,
    )
    (counter,) = summary["counters"]
    keys = ("total", "rate", "energy_per_unit")
    assert [(counter[key], counter["missing"][key]) for key in keys] == [(None, "lost")] * 3
    assert (summary["energy"] > 0, "ulimit -f" in text) == (True, True)


@needs_root
def test_under_sudo_a_sweep_sees_the_sections_of_the_callers_command(release, world_writable):
    library = shutil.copy(release.build / "lib/libgwatt.so", world_writable)
    code = (
        f"import ctypes, time; begin = ctypes.CDLL('{library}').gwatt_window_begin; "
        "begin(None, b'train', None); time.sleep(0.3)"
    )
    words = ["tune", "--demo", "--json", "--gpu-clock", 900, "--repeat", 1, "--warmup", 0]
    sudo = {"SUDO_UID": "65534", "GWATT_RUNTIME_DIR": str(world_writable)}
    (sweep,) = release.lines(*words, "/usr/bin/python3", "-c", code, sim="gpus=1,load=90", **sudo)
    assert (sweep["part_name"], list(world_writable.glob("gwatt-metrics-*"))) == ("train", [])


@needs_root
@needs_namespaces
def test_another_users_process_that_proc_hides_is_not_the_jobs(claims):
    """gwatt runs as nobody under hidepid, and root's process comes while its command runs."""
    inner = (
        "mount -t proc -o hidepid=2 proc /proc && mount -t tmpfs none /mnt && mkdir /mnt/bin && "
        f"cp {claims.gwatt.build}/bin/gwatt* /mnt/bin && "
        f"cp {claims.gwatt.simulator} /mnt/nvml.so && "
        "touch /mnt/claims && { (sleep 0.5; echo 1 $$ >> /mnt/claims) & } && "
        "setpriv --reuid 65534 --clear-groups --regid 65534 "
        "/mnt/bin/gwatt run --nvml /mnt/nvml.so -- sleep 1.5"
    )
    variables = claims.gwatt.environment(
        "gpus=2,load=claims,claims=/mnt/claims", GWATT_RUNTIME_DIR="/mnt"
    )
    done = subprocess.run(
        ["unshare", "-m", "sh", "-c", inner], env=variables, capture_output=True, text=True
    )
    assert "none of its processes was on a GPU" in done.stderr
    assert "548 W" in done.stderr


def test_with_the_hosts_pids_a_window_leaves_out_who_was_there_before_the_run(claims):
    claims.add(1, 5_000_000)
    summary, _ = run(
        claims,
        f"""
        open("{claims.path}", "a").write("0 5000001 512 50\\n")
        time.sleep(0.3)
        with gwatt.measure() as window: time.sleep(1)
        open("{claims.path}.window", "w").write(str(window.mean_power))
        """,
    )
    assert summary["attribution"] == "inferred"
    assert float(claims.path.with_suffix(".window").read_text()) == approx(watts(50), rel=0.03)


def test_a_fork_whose_parent_has_ended_is_a_job_of_its_own(claims, start):
    code = """
        if os.fork(): time.sleep(60)
        os.setsid()
        os.environ["GWATT_JOB"] = "daemon"
        with gwatt.measure(): pass
        if os.fork(): os._exit(0)
        claim(1, 50)
        time.sleep(0.3)
        with gwatt.measure() as window: time.sleep(1)
        print(window.mean_power, flush=True)
        os._exit(0)
    """
    assert start(program(claims, code), **claims.variables).answer() == approx(watts(50), rel=0.03)


def test_a_title_that_is_set_before_the_gpu_is_used_does_not_hide_the_script(claims):
    script = claims.gwatt.scratch / "train.py"
    script.write_text(
        claims.in_python()
        + textwrap.dedent("""
            import ctypes, time
            begin, end = map(int, open("/proc/self/stat").read().split()[47:49])
            ctypes.memmove(begin, b"epoch 1".ljust(end - begin, b"\\0"), end - begin)
            claim(0)
            time.sleep(1)
        """)
    )
    summary, _ = claims.run(sys.executable, script)
    (share,) = summary["gpus"][0]["shares"]["processes"]
    assert share["name"].endswith(" train.py")
