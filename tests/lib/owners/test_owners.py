import getpass
import json
import os
import subprocess

import pytest
from support import eventually, write_tree
from trees import process_files


def processes(gwatt, pids, *arguments):
    sim = "gpus=1,pids=" + ":".join(map(str, pids))
    return gwatt.snapshot("--nvml", gwatt.simulator, *arguments, sim=sim)["gpus"][0]["processes"]


@pytest.mark.both_builds
def test_a_real_process_gets_its_user_and_command(gwatt, sleeper):
    running = sleeper("--epochs", "3")
    (process,) = processes(gwatt, [running.pid])
    assert (process["user"], process["command"]) == (getpass.getuser(), " ".join(running.args))


def test_demo_pids_never_reach_proc(gwatt, sleeper):
    (process,) = gwatt.demo(f"gpus=1,pids={sleeper().pid}")[0]["processes"]
    assert (process["user"], process["command"]) == (None, None)


def test_an_exited_process_keeps_its_row_and_memory(gwatt, tmp_path):
    (process,) = processes(gwatt, [77], "--sysroot", tmp_path)
    assert (process["pid"], process["mem_used"]) == (77, 2048)
    assert process["missing"]["command"] == "lost"
    table = gwatt.run("--nvml", gwatt.simulator, "--sysroot", tmp_path, sim="gpus=1,pids=77").stdout
    assert "2048 MiB  (exited" in table


@pytest.mark.both_builds
def test_odd_names_and_unknown_users(gwatt, tmp_path):
    files = {**process_files(5, "a) S (b", b"", uid=4242), **process_files(6)}
    write_tree(tmp_path, {**files, "etc/passwd": "lab:x:1000:1000::/:/bin/sh\n"})
    found = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert [(one["user"], one["command"]) for one in found] == [
        ("4242", "a) S (b"),
        ("lab", "python train.py"),
    ]


def test_others_text_stays_text(gwatt, sleeper):
    pid = sleeper(b'\x1b]0;x\x07\n"\\\xff\xc2\x9b\xe2\x80\xae').pid
    (process,) = processes(gwatt, [pid])
    assert process["command"].endswith('\x1b]0;x\x07\n"\\\ufffd\x9b\u202e')
    for arguments in ([], ["top", "--json"]):
        shown = gwatt.run("--nvml", gwatt.simulator, *arguments, sim=f"gpus=1,pids={pid}").stdout
        assert shown.replace("\n", "").isprintable()


def test_a_command_line_that_blocks_holds_up_nobody(gwatt, tmp_path):
    write_tree(tmp_path, {**process_files(5), **process_files(6)})
    (tmp_path / "proc/5/cmdline").unlink()
    os.mkfifo(tmp_path / "proc/5/cmdline")
    stuck, other = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert (stuck["user"], stuck["missing"]["command"]) == ("1000", "stalled")
    assert other["command"] == "python train.py"


def test_in_a_container_a_host_pid_names_no_bystander(gwatt, tmp_path):
    write_tree(tmp_path, {**process_files(5), **process_files(6)})
    for link, target in {"self/ns/pid": "pid:[4026532999]", "6/fd/3": "/dev/nvidiactl"}.items():
        (tmp_path / "proc" / link).parent.mkdir(parents=True)
        (tmp_path / "proc" / link).symlink_to(target)
    found = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert [one["command"] for one in found] == [None, "python train.py"]


ID = "0123456789abcdef" * 4
UID = "0a1b2c3d-1111-4222-8333-444455556666"
SLICE = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
USER = "/user.slice/user-1000.slice/user@1000.service"


def placed(gwatt, root, cgroup, files=None):
    write_tree(root, {**process_files(5), "proc/5/cgroup": f"0::{cgroup}\n", **(files or {})})
    (process,) = processes(gwatt, [5], "--sysroot", root)
    return {key: process[key] for key in ("container", "pod", "namespace", "job") if process[key]}


@pytest.mark.parametrize(
    ("cgroup", "expected"),
    [
        (f"/docker/{ID}", {"container": ID}),
        (f"/../system.slice/docker-{ID}.scope (deleted)", {"container": ID}),
        (f"{USER}/user.slice/libpod-{ID}.scope/container", {"container": ID}),
        (f"/machine.slice/libpod-conmon-{ID}.scope", {}),
        (f"/kubepods/besteffort/pod{UID}/{ID}", {"container": ID, "pod": UID}),
        (f"/kubepods.slice/{SLICE}/crio-{ID}.scope", {"container": ID, "pod": UID}),
        (
            f"/system.slice/containerd.service/{SLICE}:cri-containerd:{ID}",
            {"container": ID, "pod": UID},
        ),
        (
            f"/docker-{'f' * 64}.scope/kubelet.slice/kubelet-{SLICE}/cri-containerd-{ID}.scope",
            {"container": ID, "pod": UID},
        ),
        ("/slurm_node7/uid_1000/job_42/step_batch/task_0", {"job": "42"}),
        ("/system.slice/node7_slurmstepd.scope/job_42/step_0/user/job_7", {"job": "42"}),
        ("/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0", {"job": "sEKNKTV3WPV500"}),
        (f"{USER}/slurmstepd.scope/job_42", {}),
        ("/pbs_jobs.service/jobid/73412.sched01", {"job": "73412"}),
        ("/pbspro.service/jobid/73413[5].sched01", {"job": "73413[5]"}),
        (f"{USER}/pbspro.service/jobid/73412.sched01", {}),
        ("/system.slice/training.service", {}),
    ],
)
def test_the_cgroup_tells_container_pod_and_job(gwatt, tmp_path, cgroup, expected):
    assert placed(gwatt, tmp_path, cgroup) == expected


@pytest.mark.parametrize(
    "log", [f"pods/ml_trainer-0_{UID}/main/0.log", f"containers/trainer-0_ml_main-{ID[:40]}.log"]
)
@pytest.mark.both_builds
def test_a_pod_is_named_by_the_kubelets_logs(gwatt, tmp_path, log):
    found = placed(gwatt, tmp_path, f"/kubepods/pod{UID}/{ID}", {f"var/log/{log}": ""})
    assert (found["pod"], found["namespace"]) == ("trainer-0", "ml")
    table = gwatt.run("--nvml", gwatt.simulator, "--sysroot", tmp_path, sim="gpus=1,pids=5").stdout
    assert "ml/trainer-0" in table


@pytest.mark.parametrize(("manager_uid", "expected"), [(0, "77"), (1000, "88")])
def test_a_sluid_is_resolved_by_roots_word_before_the_jobs_own(
    gwatt, tmp_path, manager_uid, expected
):
    files = {
        **process_files(5, parent=4),
        **process_files(4, "slurmstepd", b"slurmstepd: [77.batch]\0", uid=manager_uid),
        "proc/5/environ": "A=1\0SLURM_JOB_ID=88\0",
    }
    cgroup = "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_batch"
    assert placed(gwatt, tmp_path, cgroup, files) == {"job": expected}


def test_age_and_ram(gwatt, tmp_path):
    pages = 300 * 2**20 // os.sysconf("SC_PAGE_SIZE")
    write_tree(
        tmp_path, {**process_files(5, started=40_000, pages=pages), "proc/uptime": "1000.50 9\n"}
    )
    (process,) = processes(gwatt, [5], "--sysroot", tmp_path)
    assert (process["age"], process["ram_used"], process["cpu_util"]) == (600.5, 300, 0)


@pytest.mark.both_builds
def test_a_garbled_stat_costs_only_its_columns(gwatt, tmp_path):
    write_tree(
        tmp_path, {**process_files(5), "proc/5/stat": "5 (python) S x", "proc/uptime": "9 9"}
    )
    (process,) = processes(gwatt, [5], "--sysroot", tmp_path)
    assert (process["command"], process["missing"]["age"]) == ("python train.py", "error")


def test_a_busy_process_uses_cpu(gwatt):
    with subprocess.Popen(["sh", "-c", "while :; do :; done"]) as busy:
        try:
            eventually(lambda: processes(gwatt, [busy.pid])[0]["cpu_util"] > 0)
        finally:
            busy.kill()


@pytest.mark.skipif(os.getuid() != 0, reason="needs root to mount /proc and change user")
@pytest.mark.parametrize("hidepid", [1, 2])
def test_a_hidden_process_is_not_called_gone(release, sleeper, hidepid):
    nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups"
    script = f'mount -t proc -o hidepid={hidepid} proc /proc && exec {nobody} "$@"'
    hide = ["unshare", "--mount", "sh", "-c", script, "sh"]
    if subprocess.run([*hide, "test", "-x", release.program], capture_output=True).returncode != 0:
        pytest.skip("may not mount /proc, or others may not read the build")
    command = [*hide, release.program, "top", "--json", "--nvml", release.simulator]
    output = subprocess.check_output(
        command, env=release.environment(f"gpus=1,pids={sleeper().pid}")
    )
    (process,) = json.loads(output)["gpus"][0]["processes"]
    assert (process["mem_used"], process["missing"]["user"]) == (2048, "no_permission")
