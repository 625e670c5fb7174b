"""Allocations, from file trees and stand-ins for Slurm's commands."""

import json
import time

import pytest
from fleet import Node
from support import write_program, write_tree
from trees import process_files

CHECKPOINT = "var/lib/kubelet/device-plugins/kubelet_internal_checkpoint"
SQUEUE = "echo '7|7|N/A|ada|physics|main|RUNNING|1773741600|7'"


@pytest.fixture
def node(sanitized):
    return Node(sanitized, "n1", "gpus=4,load=0")


def run(node, *arguments, **options):
    source = ("--nvml", node.gwatt.simulator, "--sysroot", node.root)
    path = f"{node.root}/bin:/usr/bin:/bin"
    return node.gwatt.run(*arguments, *source, sim=node.sim, PATH=path, **options)


def gpus_of(node, **options):
    return json.loads(run(node, "top", "--json", **options).stdout)["gpus"]


def holders(node, key="job", **options):
    return [[one[key] for one in gpu["allocations"]] for gpu in gpus_of(node, **options)]


def with_slurm(node, gres_conf, used="gpu:1(IDX:0)", gres="gpu:2", squeue=SQUEUE):
    """Job 7 has Slurm's first GPU. The driver's minor numbers run against the PCI addresses."""
    files = {"etc/slurm/slurm.conf": "ClusterName=Lab\n", "etc/slurm/gres.conf": gres_conf}
    for minor, gpu in enumerate(reversed(gpus_of(node))):
        folder = f"proc/driver/nvidia/gpus/{gpu['pci_address']}"
        files[f"{folder}/information"] = f"Device Minor: \t {minor}\n"
    files |= process_files(50, "slurmd", b"slurmd\0-N\0n01\0", uid=0)
    files |= process_files(51, "slurmstepd", b"slurmstepd: [7.batch]\0", uid=0)
    write_tree(node.root, files)
    write_program(node.root / "bin/squeue", f"#!/bin/sh\n{squeue}\n")
    job = "     Nodes=n[00-01] CPU_IDs=0 Mem=1 GRES=gpu:a100:1(IDX:0)\n"
    job += "     Nodes=n02 GRES=gpu:1(IDX:1)"
    answers = f"*job*) echo '{job}';; *node*) echo '   Gres={gres}\n   GresUsed={used}';;"
    write_program(node.root / "bin/scontrol", f'#!/bin/sh\ncase "$*" in {answers} esac\n')


def test_without_a_scheduler_they_are_null(node):
    assert [gpu["allocations"] for gpu in gpus_of(node)] == [None] * 4


@pytest.mark.parametrize(
    ("gres_conf", "gres", "gpu"),
    [
        ("Name=gpu File=/dev/nvidia[0-1]", "gpu:2", 3),
        (
            "NodeName=n0[2-9] Name=gpu File=/dev/nvidia0\n"
            "nodename=n01 name=gpu \\\n file=/dev/nvidia[1,3] # two",
            "gpu:2",
            2,
        ),
        ("AutoDetect=nvml", "gpu:a100:2(S:0),gpu:t4:2(S:0-1),shard:8", 0),
        ("AutoDetect=nvml\nName=gpu File=/dev/nvidia[0-1]", "gpu:(null):2", 2),
    ],
)
def test_slurms_positions_are_mapped_through_its_device_files(node, gres_conf, gres, gpu):
    with_slurm(node, gres_conf, gres=gres)
    assert holders(node) == [["7"] * (index == gpu) for index in range(4)]


def test_an_order_that_cannot_be_told_is_not_guessed(node):
    with_slurm(node, "AutoDetect=nvml")
    assert {gpu["missing"]["allocations"] for gpu in gpus_of(node)} == {"error"}
    assert "its allocations cannot be read" in run(node, "pick", status=3).stderr


def test_a_private_job_still_takes_its_gpu(node):
    with_slurm(node, "Name=gpu File=/dev/nvidia[0-1]", squeue="true")
    assert holders(node) == [[], [], [], [None]]
    assert "GPU 3: allocated to a hidden job" in run(node, "pick", "-n", 4, status=3).stderr


def test_a_slurm_that_hangs_holds_up_no_sample(node):
    with_slurm(node, "Name=gpu File=/dev/nvidia[0-1]", squeue="sleep 20")
    assert {gpu["missing"]["allocations"] for gpu in gpus_of(node)} == {"stalled"}
    ticks = [
        json.loads(line) for line in run(node, "record", "-o", "-", 0.05, 10).stdout.splitlines()
    ]
    assert [one["type"] for one in ticks].count("snapshot") == 10
    assert run(node, "pick", SLURM_JOB_ID="7").stdout


def test_allocations_are_recorded_and_replayed(node):
    with_slurm(node, "Name=gpu File=/dev/nvidia[0-1]")
    recording = run(node, "record", "-o", "-", 0.01, 1).stdout.encode()
    assert (
        "GPU 3: allocated to job 7 (ada)" in node.gwatt.run("--from", "-", stdin=recording).stdout
    )


def test_the_job_mapping_directory(node):
    write_tree(
        node.root, {"jobs/0": "11\n", "jobs/2": "12\r\n13", "jobs/3": "", "jobs/notes": "14"}
    )
    assert holders(node, DCGM_HPC_JOB_MAPPING_DIR=str(node.root / "jobs")) == [
        ["11"],
        [],
        ["12", "13"],
        [],
    ]
    exporter = node.serve("--hpc-job-mapping-dir", node.root / "jobs", "--compat", "dcgm")
    scrape = exporter.until(
        lambda one: (one.value("gwatt_allocation_seconds_total", gpu="0") or 0) > 0.5
    )
    assert [one.labels.get("hpc_job") for one in scrape.all("DCGM_FI_DEV_GPU_TEMP")] == [
        "11",
        None,
        None,
        None,
    ]
    (node.root / "jobs/0").unlink()
    ended = exporter.until(lambda one: not one.all("gwatt_allocation_info", gpu="0"))
    time.sleep(0.3)
    total = ("gwatt_allocation_seconds_total",)
    assert exporter.scrape().value(*total, gpu="0") == ended.value(*total, gpu="0")
    assert ended.value(
        "gwatt_gpu_counted_energy_joules_total", gpu="0", part="allocated"
    ) == pytest.approx(
        ended.value("gwatt_allocation_unused_energy_joules_total", gpu="0"), abs=0.01
    )


def test_the_kubelets_record_of_running_pods(node):
    uuids = [gpu["uuid"] for gpu in gpus_of(node)]
    uids = [f"{number:08}-1111-4222-8333-444455556666" for number in range(4)]
    devices = [
        {"0": [uuids[0]], "1": [uuids[1] + "::3"]},
        [uuids[1] + "::4"],
        {"0": [uuids[2]]},
        ["3"],
    ]
    resources = ["nvidia.com/gpu", "nvidia.com/gpu.shared", "nvidia.com/gpu", "rdma/hca"]
    entries = [
        {"PodUID": uid, "ResourceName": name, "DeviceIDs": ids}
        for uid, name, ids in zip(uids, resources, devices)
    ]
    files = {CHECKPOINT: json.dumps({"Data": {"PodDeviceEntries": entries}})}
    for number, uid in enumerate(uids):
        files[f"var/log/pods/ml_p{number}_{uid}/main/0.log"] = ""
        if number != 2:
            files |= process_files(60 + number, "pause")
            files[f"proc/{60 + number}/cgroup"] = f"0::/kubepods/pod{uid}/{number:064}\n"
    write_tree(node.root, files)
    assert holders(node, "pod") == [["p0"], ["p0", "p1"], [], []]
    assert "GPU 0-1: allocated to pod ml/p0" in run(node).stdout
    write_tree(node.root, {CHECKPOINT: "{"})
    assert gpus_of(node)[0]["missing"]["allocations"] == "error"


@pytest.mark.parametrize(
    ("starter", "uid", "variables", "job"),
    [
        ("slurmstepd", 0, "SLURM_JOB_ID=9", "7"),
        ("slurmstepd", 1000, "SLURM_JOB_ID=9", None),
        ("pbs_mom", 0, "PBS_JOBID=73412[5].server", "73412[5]"),
        ("res", 1000, "LSB_JOBID=42\0LSB_JOBINDEX=0", "42"),
        ("sbatchd", 0, "LSB_JOBID=42\0LSB_JOBINDEX=3", "42[3]"),
        ("condor_starter", 64, "_CONDOR_JOB_AD=/scratch/.job.ad", "81.2"),
        ("tmux", 1000, "SLURM_JOB_ID=9\0PBS_JOBID=9", None),
    ],
)
def test_a_job_is_found_without_a_cgroup(node, starter, uid, variables, job):
    pid = node.begin([0], "ada")
    files = process_files(50, starter, b"slurmstepd: [7.0]\0", uid=uid)
    files |= process_files(51, "sh", parent=50) | process_files(pid, parent=51)
    files |= {f"proc/{pid}/environ": variables, "scratch/.job.ad": "ProcId = 2\nClusterId = 81\n"}
    write_tree(node.root, files)
    assert gpus_of(node)[0]["processes"][0]["job"] == job


def test_the_cgroup_of_an_lsf_job(node):
    pid = node.begin([0], "ada")
    write_tree(node.root, {f"proc/{pid}/cgroup": "0::/lsf/cluster/job.42420.17.1773741600\n"})
    assert gpus_of(node)[0]["processes"][0]["job"] == "42420"
