"""Allocations, bills and `gwatt run` under a real Slurm and Prometheus, on simulated GPUs."""

import contextlib
import fcntl
import json
import tempfile
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest
from claims import IDLE_WATTS, Claims, watts
from fleet import Database, Exporter
from slurm import Slurm, needs_slurm
from support import ROOT, Gwatt, eventually, write_program, write_tree

pytestmark = [needs_slurm, pytest.mark.xdist_group("slurm")]
# Slurm's times are whole seconds, and the exporter looks for jobs twice a second.
TOLERANCE = 2.5


class EndingClaims(Claims):
    """Any user may add a claim, and a thread removes it when its process has ended."""

    def in_shell(self, *arguments, **options):
        return f"(flock 9; {super().in_shell(*arguments, **options)}) 9<{self.lock}"

    def _remove_ended(self):
        while not self.is_done.wait(0.05):
            with self.lock.open() as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                lines = self.path.read_text().splitlines(True)
                kept = [line for line in lines if Path("/proc", line.split()[1]).exists()]
                if kept != lines:
                    write_tree(self.path.parent, {self.path.name: "".join(kept)})
                    self.path.chmod(0o666)

    def __enter__(self):
        self.lock, self.is_done = self.path.with_suffix(".lock"), threading.Event()
        self.lock.touch()
        self.path.chmod(0o666)
        self.thread = threading.Thread(target=self._remove_ended)
        self.thread.start()
        return self

    def __exit__(self, *_):
        self.is_done.set()
        self.thread.join()


@contextlib.contextmanager
def node(*settings, **options):
    """One node whose GPUs 1 to 4 of five are Slurm's. Its commands are logged in `asked`."""
    with tempfile.TemporaryDirectory() as name, contextlib.ExitStack() as stack:
        folder = Path(name)
        folder.chmod(0o755)
        gwatt = Gwatt(ROOT / "build", folder)
        stack.callback(lambda: [one.kill() for one in gwatt.streams])
        slurm = stack.enter_context(Slurm(folder, ["n1"], *settings, gpus=(1, 2, 3, 4), **options))
        eventually(lambda: slurm.states().get("n1", [""])[0] == "idle")
        for command in ("squeue", "scontrol"):
            lines = f'echo {command} "$@" >> {folder}/asked\n'
            lines += f'exec {" ".join(slurm.inside)} /usr/bin/{command} "$@"'
            write_program(folder / "bin" / command, f"#!/bin/sh\n{lines}\n")
        claims = stack.enter_context(EndingClaims(gwatt, gpus=5))
        variables = {"SLURM_CONF": slurm.environment["SLURM_CONF"], **claims.variables}
        variables |= {"PATH": f"{folder}/bin:/usr/bin:/bin", "SLURMD_NODENAME": "n1"}
        yield SimpleNamespace(
            gwatt=gwatt, slurm=slurm, claims=claims, variables=variables, folder=folder
        )


def work(here, seconds, gpu="${CUDA_VISIBLE_DEVICES%%,*}"):
    """Slurm numbers its GPUs from 0, where the simulator has them from 1."""
    claim = here.claims.in_shell(f"$(({gpu} + 1))")
    return f"{claim}; sleep {seconds}"


def run_jobs(here, exporter):
    """Two users' jobs: one uses half of its GPUs, one none, an array, steps, and a requeue."""
    slurm = here.slurm
    daemon, nobody = ("--uid=daemon", "--account=physics"), ("--uid=nobody", "--account=art")
    jobs = {"half": slurm.submit(*daemon, "--gres=gpu:2", script=work(here, 6))}
    name = "x\n   UserId=root(0)\n   Account=other"
    jobs["idle"] = slurm.submit(*nobody, "-pshort", "--gres=gpu:1", "-J", name, script="sleep 6")
    step = f"srun sh -c '{work(here, 2)}'"
    jobs["steps"] = slurm.submit(*daemon, "--gres=gpu:1", script=f"{step}; sleep 1; {step}")
    scrape = exporter.until(lambda one: len(one.all("gwatt_allocation_info")) == 4)
    seen = {
        "scrape": scrape,
        "snapshot": here.gwatt.snapshot(**here.variables),
        "table": here.gwatt.run(**here.variables).stdout,
        "pick": here.gwatt.run("pick", "-n", 2, status=3, **here.variables).stderr,
        "own": here.gwatt.run(
            "pick", "--gpu", "1,2,3,4", SLURM_JOB_ID=jobs["idle"], **here.variables
        ),
    }
    jobs["array"] = slurm.submit(*nobody, "--gres=gpu:1", "--array=0-2", script=work(here, 3))
    jobs["requeued"] = slurm.submit(*daemon, "--gres=gpu:1", script=work(here, 4))
    exporter.until(lambda one: one.all("gwatt_allocation_info", slurm_job=jobs["requeued"]))
    slurm.run("scontrol", "requeue", jobs["requeued"])
    eventually(lambda: slurm.jobs().get(jobs["requeued"]) == "PENDING")
    # It would otherwise wait two minutes. Within the second of its end, slurmd would refuse it.
    slurm.run("scontrol", "update", f"job={jobs['requeued']}", "StartTime=now+2")
    eventually(lambda: not slurm.jobs())
    exporter.until(lambda one: not one.all("gwatt_allocation_info"))
    return jobs, seen


def seconds_in_log(path):
    """Each job's GPU-seconds in Slurm's own log of completed jobs."""
    seconds = {}
    for line in path.read_text().split("\nJobId="):
        fields = dict(word.split("=", 1) for word in ("JobId=" + line).split() if "=" in word)
        start, end = (
            time.mktime(time.strptime(fields[key], "%Y-%m-%dT%H:%M:%S"))
            for key in ("StartTime", "EndTime")
        )
        number = fields["JobId"].removeprefix("JobId=")
        seconds[number] = seconds.get(number, 0) + end - start
    return seconds


@contextlib.contextmanager
def billed(here):
    exporter = Exporter(here.gwatt, "--interval", 0.2, "--compat", "dcgm", **here.variables)
    with Database("prometheus", here.folder / "prometheus", [exporter.address]) as database:
        database.until("gwatt_gpu_allocation_list_complete == 1")
        here.jobs, here.seen = run_jobs(here, exporter)
        database.until(f"gwatt_sample_timestamp_seconds > {time.time()}")
        here.text = lambda *more: (
            here.gwatt.run("report", "--prometheus", database.url, *more).stdout
        )
        here.report = lambda *more: json.loads(here.text("--json", *more))
        here.exporter, here.database = exporter, database
        yield here


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    log = tmp_path_factory.mktemp("slurm") / "completed"
    with node("JobCompType=jobcomp/filetxt", f"JobCompLoc={log}") as here, billed(here):
        here.slurms_seconds = seconds_in_log(log)
        here.asked = (here.folder / "asked").read_text().splitlines()
        yield here


def test_each_gpu_has_its_allocation(cluster):
    keys = ("job", "user", "account", "partition")
    found = [
        [[one[key] for key in keys] for one in gpu["allocations"]]
        for gpu in cluster.seen["snapshot"]["gpus"]
    ]
    half, idle, steps = (cluster.jobs[name] for name in ("half", "idle", "steps"))
    assert found == [
        [],
        [[half, "daemon", "physics", "main"]],
        [[half, "daemon", "physics", "main"]],
        *sorted(
            [[[idle, "nobody", "art", "short"]], [[steps, "daemon", "physics", "main"]]],
            key=found.index,
        ),
    ]
    assert f"GPU 1-2: allocated to job {half} (daemon)" in cluster.seen["table"]
    scrape = cluster.seen["scrape"]
    assert scrape.all("DCGM_FI_DEV_GPU_UTIL", gpu="2")[0].labels["hpc_job"] == half
    assert scrape.value("gwatt_gpus_present", cluster="test") == 5


def test_an_allocated_gpu_is_free_only_to_its_own_job(cluster):
    assert f"GPU 2: allocated to job {cluster.jobs['half']} (daemon)" in cluster.seen["pick"]
    gpus = cluster.seen["snapshot"]["gpus"]
    (own,) = (gpu for gpu in gpus[1:] if gpu["allocations"][0]["job"] == cluster.jobs["idle"])
    assert own["uuid"] in cluster.seen["own"].stdout


def test_allocated_seconds_agree_with_slurms(cluster):
    rows = cluster.report("--by", "job")["jobs"]
    gpus = {cluster.jobs["half"]: 2}
    ours = {row["job"]: 3600 * row["allocated_hours"] / gpus.get(row["job"], 1) for row in rows}
    assert len(rows) == 7
    assert ours == pytest.approx(cluster.slurms_seconds, abs=TOLERANCE)


def test_slurm_is_asked_once_for_each_job(cluster):
    """The exporter and four other commands have each asked about the first three jobs."""
    about_jobs = [line.split()[-1] for line in cluster.asked if "show job" in line]
    array = cluster.jobs["array"]
    later = [f"{array}_{task}" for task in range(3)] + [cluster.jobs["requeued"]] * 2
    assert sorted(one for one in about_jobs if one in later) == sorted(later)


def test_bills_by_account_and_partition_rank_the_waste(cluster):
    by_job = {row["job"]: row for row in cluster.report("--by", "job")["jobs"]}
    half, idle = by_job[cluster.jobs["half"]], by_job[cluster.jobs["idle"]]
    assert 3600 * half["gpu_hours"] == pytest.approx(6, abs=1)
    assert half["energy"] == pytest.approx(6 * (watts(100) + IDLE_WATTS), rel=0.2)
    assert (idle["gpu_hours"], idle["wasted_hours"]) == (
        0,
        pytest.approx(idle["allocated_hours"], rel=0.2),
    )
    assert not idle["partial"]
    assert idle["energy"] == pytest.approx(6 * IDLE_WATTS, rel=0.25)
    assert {half["waste_rank"], idle["waste_rank"]} == {1, 2}
    for by in ("account", "partition", "cluster", "user"):
        for row in cluster.report("--by", by)[f"{by}s"]:
            own = [job for job in by_job.values() if job[by] == row[by]]
            for key in ("allocated_hours", "gpu_hours", "kwh"):
                assert row[key] == pytest.approx(sum(job[key] for job in own), rel=1e-3, abs=1e-9)
    assert "Most wasted" in cluster.text("--by", "account")


def test_a_jobs_report_names_the_gpu_that_it_never_used(cluster):
    def unused(name):
        findings = cluster.report("--job", cluster.jobs[name])["findings"]
        return [one["gpu"] for one in findings if one["id"] == "allocated_unused"]

    assert (unused("half"), len(unused("idle")), unused("steps")) == ([2], 1, [])
    assert "Allocated and never used" in cluster.text("--job", cluster.jobs["idle"])


def test_an_array_and_one_of_its_tasks(cluster):
    array = cluster.jobs["array"]
    for name, seconds in ((array, 9), (f"{array}_0", 3)):
        (user,) = cluster.report("--job", name)["users"]
        assert 3600 * user["gpu_hours"] == pytest.approx(seconds, rel=0.25)


def test_an_allocation_without_any_process(cluster):
    cluster.slurm.run("salloc", "--no-shell", "--gres=gpu:1")
    (job,) = cluster.slurm.jobs()
    assert cluster.gwatt.snapshot(**cluster.variables)["gpus"][1]["allocations"][0]["job"] == job
    cluster.database.until(f'gwatt_allocation_info{{slurm_job="{job}"}}')
    (host,) = cluster.gwatt.snapshot("--prometheus", cluster.database.url)["hosts"]
    assert [gpu["status"] for gpu in host["gpus"]] == ["free", "allocated", "free", "free", "free"]
    cluster.slurm.cancel_all()
    cluster.exporter.until(lambda one: not one.all("gwatt_allocation_info"))


def test_a_job_whose_gpu_refused_every_call_is_incomplete_and_no_waste(cluster):
    fault = cluster.folder / "fault"
    variables = cluster.variables | {"GWATT_SIM": f"{cluster.claims.sim},denied=all,while={fault}"}
    exporter = Exporter(cluster.gwatt, "--interval", 0.2, **variables)
    with Database("prometheus", cluster.folder / "refused", [exporter.address]) as database:
        database.until("gwatt_gpu_allocation_list_complete == 1")
        job = cluster.slurm.submit("--gres=gpu:1", script=work(cluster, 7))
        exporter.until(lambda one: one.value("gwatt_slurm_job_held_seconds_total"))
        fault.touch()
        database.until("gwatt_allocation_active == 0")
        report = ("report", "--prometheus", database.url, "--json")
        (row,) = cluster.gwatt.lines(*report, "--by", "job")[0]["jobs"]
        assert (row["partial"], cluster.gwatt.lines(*report, "--job", job)[0]["partial"]) == (
            True,
            True,
        )
    assert 3600 * row["allocated_hours"] == pytest.approx(7, abs=TOLERANCE)
    assert 3600 * row["wasted_hours"] < TOLERANCE
    exporter.kill()


def in_job(here, *words):
    variables = {**here.gwatt.environment(), **here.claims.variables}
    del variables["PATH"]
    here.slurm.run(*words, **variables)


@pytest.mark.parametrize("named", [(), ("--gpu", "1,2")], ids=["found", "named"])
def test_the_figures_of_four_tasks_add_up(cluster, named):
    stem = f"tasks{len(named)}"
    files = ("--summary", f"{stem}.json", "-o", f"{stem}-%j-%t-%h.jsonl")
    claim = cluster.claims.in_shell("$((SLURM_PROCID / 2 + 1))", percent=50)
    command = ("sh", "-c", f"sleep 1; {claim}; sleep 3")
    in_job(
        cluster,
        "srun",
        "-n4",
        "--gres=gpu:2",
        "env",
        "-u",
        "CUDA_VISIBLE_DEVICES",
        cluster.gwatt.program,
        "run",
        *named,
        *files,
        "--",
        *command,
    )
    tasks = [json.loads((cluster.folder / f"{stem}.{task}.json").read_text()) for task in range(4)]
    drawn = sum(gpu["energy"] for gpu in tasks[0]["gpus"] if gpu["gpu"] in (1, 2))
    assert drawn == pytest.approx(2 * (IDLE_WATTS + 3 * watts(100)), rel=0.15)
    assert sum(task["energy"] for task in tasks) == pytest.approx(drawn, rel=0.1)
    assert len(list(cluster.folder.glob(f"{stem}-[0-9]*-[0-3]-n1.jsonl"))) == 4


def test_a_run_of_srun_finds_its_tasks_and_no_others(cluster):
    cluster.slurm.submit("--gres=gpu:1", script=f"sleep 1; {cluster.claims.in_shell(4)}; sleep 3")
    spin = "import time\nwhile time.process_time() < 2: pass"
    task = ("sh", "-c", f"{cluster.claims.in_shell(2)}; python3 -c '{spin}'; sleep 1.5")
    run = (cluster.gwatt.program, "run", "--summary", "outer.json", "--")
    in_job(cluster, *run, "srun", "--gres=gpu:1", *task)
    summary = json.loads((cluster.folder / "outer.json").read_text())
    assert [gpu["gpu"] for gpu in summary["gpus"] if gpu["used"]] == [2]
    assert (summary["attribution"], summary["cpu_time"]) == ("measured", pytest.approx(2, abs=0.4))
    assert any("none on other nodes" in note for note in summary["notes"])


@pytest.mark.full
def test_accounts_agree_with_sacct():
    with node(accounts={"daemon": "physics", "nobody": "art"}) as here, billed(here):
        columns = "--format=JobIDRaw,Account,ElapsedRaw,AllocTRES"
        theirs = {}
        for line in here.slurm.run("sacct", "-aDXPn", "-Snow-1hour", columns).splitlines():
            job, account, seconds, resources = line.split("|")
            gpus = int(resources.split("gres/gpu=")[1].split(",")[0])
            theirs[job, account] = theirs.get((job, account), 0) + gpus * int(seconds)
        rows = here.report("--by", "job")["jobs"]
        ours = {(row["job"], row["account"]): 3600 * row["allocated_hours"] for row in rows}
        print(f"gwatt: {ours}\nsacct: {theirs}")
        assert ours == pytest.approx(theirs, abs=2 * TOLERANCE)
