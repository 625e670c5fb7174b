"""`gwatt health`: each fault beside its healthy twin, and the commands that share its verdict."""

import json
import os
import subprocess

import pytest
from fleet import Exporter
from support import PATIENCE, ROOT, captures, write_tree
from trees import CARD, HOST, RADEON, under

# GPU 1 has the fault, and GPU 0 is its twin.
FAULTS = {
    "defect=ecc": "fail reset_gpu",
    "defect=remap_pending": "warn reset_gpu",
    "defect=remap_failure": "fail inspect",
    "defect=repair_pending": "warn reset_gpu",
    "defect=repair_failure": "fail inspect",
    "defect=sram": "fail inspect",
    "defect=retired_pages": "fail inspect",
    "defect=nvlink_down": "fail reset_gpu",
    "defect=nvlink_errors": "warn inspect",
    "defect=fabric_unhealthy": "fail inspect",
    "defect=fabric_unhealthy,driver=570.86.15": "fail inspect",
    "defect=fabric_limited": "warn inspect",
    "defect=fabric_pending": "fail inspect",
    "defect=pcie_fatal": "warn inspect",
    "defect=pcie_narrow": "warn inspect",
    "defect=hot": "warn inspect",
    "defect=power_brake": "warn inspect",
    "defect=prohibited": "warn inspect",
    "defect=exclusive": "ok none",
    "defect=pcie_replays": "ok none",
    "recovery=1": "fail reset_gpu",
    "recovery=2": "fail reboot",
    "recovery=3": "warn restart_job",
    "recovery=4": "fail reset_gpu",
    "recovery=5": "warn inspect",
    "xid=31": "ok restart_job",
    "xid=45,burst=10000": "ok none",
    "xid=48,driver=550.54.15": "fail reset_gpu",
    "xid=119": "fail reset_gpu",
    "lost=1": "fail reboot",
    "lost=1,as=16": "fail reset_gpu",
    "denied=1": "unknown none",
    "denied=1,as=17": "unknown none",
    "denied=1,as=10": "fail reset_gpu",
}


def verdicts(report):
    return [f"{gpu['status']} {gpu['action']}" for gpu in report["gpus"]]


def health(gwatt, *arguments, status=0, **options):
    (report,) = gwatt.lines("health", "--json", *arguments, status=status, **options)
    return report


@pytest.mark.parametrize("fault", FAULTS)
def test_each_fault_and_its_healthy_twin(gwatt, fault):
    status = FAULTS[fault].split()[0]
    report = health(gwatt, "--demo", sim=f"gpus=2,on=1,{fault}", status=int(status == "fail"))
    assert verdicts(report) == ["ok none", FAULTS[fault]]
    assert report["status"] == ("ok" if status == "unknown" else status)
    assert report["gpus"][0]["reasons"] == []


@pytest.mark.parametrize(
    "machine", ["h100", "mig", "geforce", "gh200", "gb10", "thor", "early535", "wsl", "mixed"]
)
def test_each_healthy_machine(gwatt, machine):
    for sim in (machine, f"{machine},unprivileged"):
        assert set(verdicts(health(gwatt, "--demo", sim=sim))) == {"ok none"}


@pytest.mark.both_builds
def test_the_text_gives_the_evidence_and_the_remedy(gwatt):
    text = gwatt.run("--demo", "health", sim="gpus=2,on=1,defect=ecc", status=1, SUDO_USER="ada")
    assert "It counts 5 since the driver was loaded." in text.stdout
    assert "\n    sudo nvidia-smi --gpu-reset -i 1\n" in text.stdout
    assert "fail: GPU 1 needs a reset: uncorrected memory errors" in text.stdout


def test_a_passing_check_does_not_claim_that_a_frozen_gpu_would_show(gwatt):
    text = gwatt.run("--demo", "health", sim="gpus=1,load=100,at=30").stdout
    assert "froze without an error" in " ".join(text.split())


@pytest.mark.parametrize(
    ("sim", "expected"),
    [
        ("hang=1", ["ok none", "fail reboot"]),
        ("hang=1,in=nvmlDeviceGetGpuFabricInfoV", ["ok none", "fail reboot"]),
        ("hang=all,in=nvmlInit_v2", []),
    ],
)
def test_a_timeout_is_a_failure(gwatt, sim, expected):
    report = health(gwatt, "--demo", "--timeout", 1.5, sim=f"gpus=2,{sim}", status=1)
    assert (report["status"], verdicts(report)) == ("fail", expected)


def test_a_driver_that_is_busy_for_a_while_has_not_failed(gwatt):
    report = health(gwatt, "--demo", "--timeout", PATIENCE, sim="gpus=2,hang=all,for=1.5")
    assert verdicts(report) == ["ok none"] * 2


@pytest.mark.parametrize(("init", "status"), [(18, "fail"), (9, "fail"), (4, "unknown")])
def test_a_driver_that_does_not_start(gwatt, init, status):
    report = health(gwatt, "--demo", sim=f"init={init}", status=int(status == "fail"))
    assert (report["status"], report["reasons"][0]["id"]) == (status, "driver")


def test_expected_gpus(gwatt, tmp_path):
    assert health(gwatt, "--demo", "--expect-gpus", 8, "--gpu", 2)["status"] == "ok"
    report = health(gwatt, "--demo", "--expect-gpus", 8, sim="gpus=7", status=1)
    assert report["summary"] == "node needs a reboot: 1 GPU of 8 missing"
    no_gpu = ("--sysroot", write_tree(tmp_path, HOST))
    assert health(gwatt, *no_gpu)["status"] == "unknown"
    assert health(gwatt, *no_gpu, "--expect-gpus", 1, status=1)["status"] == "fail"


@pytest.mark.parametrize(
    ("caller", "statuses"),
    [("slurm", [0, 0, 1, 0, 0]), ("nagios", [0, 1, 2, 3, 3]), ("npd", [0, 0, 1, 2, 2])],
)
def test_each_caller_gets_its_own_statuses_and_one_short_line(gwatt, caller, statuses):
    cases = [
        ("h100", ()),
        ("defect=hot", ()),
        ("on=all,xid=119,lost=3", ()),
        ("denied=all", ()),
        ("h100", ("--kernel-log", "/no/such `file`" * 9)),
    ]
    for (sim, more), status in zip(cases, statuses):
        done = gwatt.run("--demo", "health", "--for", caller, *more, sim=sim, status=status)
        (line,) = done.stdout.splitlines()
        assert 0 < len(line) <= 80
        assert not set(line) & set("`$|\"'\\;")


@captures("nvidia-smi-xml/*.xml")
def test_only_the_injected_captures_fail(gwatt, path):
    injected = {
        "mock-gb200-ecc-injected": "ecc_uncorrected",
        "mock-gb200-fabric-degraded": "fabric",
        "mock-gb200-lost": "lost",
    }
    report = health(gwatt, "--from", path, status=int(path.stem in injected))
    found = {reason["id"] for gpu in report["gpus"] for reason in gpu["reasons"]}
    assert injected[path.stem] in found if path.stem in injected else found == set()


@captures("nvidia-smi-runs/*/*-query-gpu.csv")
def test_no_captured_csv_has_a_reason(gwatt, path):
    assert set(verdicts(health(gwatt, "--from", path))) == {"ok none"}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, "ok none"),
        (
            {"umc_err_count": "ue: 0\nce: 41\nde: 0", "gpu_vram_bad_pages": "0x1 : 0x1000 : R"},
            "ok none",
        ),
        (
            {"umc_err_count": "ue: 2\nce: 0", "gfx_err_count": "Query currently inaccessible"},
            "fail reboot",
        ),
        ({"gpu_vram_bad_pages": "0x1 : 0x1000 : R\n0x2 : 0x1000 : P"}, "warn reboot"),
        ({"gpu_vram_bad_pages": "0x1 : 0x1000 : F"}, "fail inspect"),
    ],
)
def test_amds_ras_counts(gwatt, tmp_path, files, expected):
    root = write_tree(tmp_path, RADEON | under(CARD + "ras", **files))
    assert verdicts(health(gwatt, "--sysroot", root, status=int("fail" in expected))) == [expected]


def test_aer_counts_both_ends_of_the_link(gwatt, tmp_path):
    port, own = "sys/devices/pci0000:00/0000:00:01.0", "0000:1a:00.0"
    counts = under(port, aer_dev_fatal="Data Link Protocol 2\nTOTAL_ERR_FATAL 2")
    counts |= under(
        f"{port}/{own}", aer_dev_fatal="TOTAL_ERR_FATAL 1", aer_dev_correctable="TOTAL_ERR_COR 7"
    )
    root = write_tree(tmp_path, HOST | counts)
    (root / "sys/bus/pci/devices").mkdir(parents=True)
    for path in (port, f"{port}/{own}"):
        (root / "sys/bus/pci/devices" / os.path.basename(path)).symlink_to(f"../../../../{path}")
    gpus = gwatt.demo("gpus=2", "--sysroot", root)
    assert [(one["pcie_fatal"], one["pcie_corrected"], one["health"]) for one in gpus] == [
        (3, 7, "warn"),
        (0, 0, "ok"),
    ]


@pytest.mark.parametrize("fault", ["defect=ecc", "defect=remap_failure", "xid=119", "recovery=2"])
def test_every_command_has_the_same_verdict(gwatt, tmp_path, fault):
    sim = f"gpus=2,load=0,processes=0,{fault}"
    (reason, *_) = health(gwatt, "--demo", sim=sim, status=1)["gpus"][0]["reasons"]
    title = reason["reason"]
    assert title in " ".join(gwatt.run("--demo", sim=sim).stdout.split())
    assert gwatt.run("--demo", "pick", sim=sim).stdout.strip() == gwatt.demo(sim)[1]["uuid"]
    assert title in gwatt.run("--demo", "doctor", "--no-import", sim=sim, status=1).stdout
    series = Exporter(gwatt, "--demo", sim=sim).scrape().all("gwatt_gpu_health")
    assert [(one.labels["action"], one.labels["reason"]) for one in series] == [
        (reason["action"], title),
        ("none", "none"),
    ]
    recording = tmp_path / "run.jsonl"
    run = ("run", "--gpu", 0, "--summary", "-", "-o", recording, "--", "sleep", 0.1)
    findings = json.loads(gwatt.run("--demo", *run, sim=sim).stdout)["findings"]
    assert {"gpu_unhealthy", "xid"} & {one["id"] for one in findings}
    assert health(gwatt, "--from", recording, status=1)["gpus"][0]["action"] == reason["action"]


def test_the_table_makes_no_slow_call_for_its_verdict(gwatt, tmp_path):
    gwatt.run("--demo", sim=f"gpus=1,calls={tmp_path / 'calls'}")
    calls = (tmp_path / "calls").read_text()
    assert "RemappedRows" in calls
    assert not [word for word in ("Fabric", "Sram", "Repair", "NvLink", "Pcie") if word in calls]


@pytest.mark.parametrize(("denied", "livez"), [("1", 200), ("all", 503)])
def test_a_gpu_that_refuses_every_call_is_not_ok(gwatt, denied, livez):
    exporter = Exporter(gwatt, "--demo", sim=f"gpus=2,denied={denied}")
    assert exporter.scrape().value("gwatt_gpu_state", gpu="1", state="unreadable") == 1
    assert (exporter.get("/healthz")[0], exporter.get("/livez")[0]) == (503, livez)


def test_a_verdict_outlasts_its_xid_until_the_driver_stops_asking(gwatt, tmp_path):
    faults = write_tree(tmp_path, {"faults": ""}) / "faults"
    fields = ("--fields", "health_action,xid_count")
    stream = gwatt.stream("--demo", "stat", "0.05", *fields, sim=f"gpus=1,faults={faults}")
    assert stream.line().items() >= {"health_action": "none", "xid_count": 0}.items()
    write_tree(tmp_path, {"faults": "xid=48,burst=500"})
    stream.until(1, lambda tick: tick[0]["health_action"] == "reset_gpu")
    write_tree(tmp_path, {"faults": ""})
    assert stream.tick(10)[-1].items() >= {"health_action": "reset_gpu", "xid_count": 1}.items()
    write_tree(tmp_path, {"faults": "recovery=2"})
    stream.until(1, lambda tick: tick[0]["health_action"] == "reboot")
    write_tree(tmp_path, {"faults": "xid=45"})
    stream.until(1, lambda tick: tick[0]["health_action"] == "none")


def test_xids_that_mig_hides_are_absent_and_not_zero(gwatt):
    split, whole = gwatt.demo("mig,unprivileged,on=all,xid=31")
    assert (split["xid_count"], split["missing"]["xid_count"]) == (None, "no_permission")
    assert whole["xid_count"] == 1


def test_cuda_does_not_number_a_gpu_that_a_cgroup_denies(gwatt):
    sim = "gpus=3,denied=0,in=nvmlDeviceGetHandleByIndex_v2"
    options = {"sim": sim, "CUDA_VISIBLE_DEVICES": "0"}
    gpus = gwatt.snapshot("--demo", "--gpu", "visible", **options)["gpus"]
    assert [gpu["gpu"] for gpu in gpus] == [1]
    assert verdicts(health(gwatt, "--demo", **options)) == ["unknown none", "ok none", "ok none"]


@pytest.mark.parametrize(
    ("statuses", "drained"),
    [("idle 0", False), ("allocated 1", True), ("drained 1", False), ("idle 2", False)],
)
def test_the_slurm_script_with_stand_ins(tmp_path, statuses, drained):
    """test_slurm_health.py has it on real Slurm."""
    state, status = statuses.split()
    programs = {
        "gwatt": f"echo 'gwatt: GPU 1 needs a reset'; exit {status}",
        "sinfo": f"echo {state}",
        "scontrol": "printf '%s|' \"$@\"",
    }
    for name, body in programs.items():
        (write_tree(tmp_path, {name: f"#!/bin/sh\n{body}\n"}) / name).chmod(0o755)
    environment = {"PATH": str(tmp_path), "SLURMD_NODENAME": "n7"}
    done = subprocess.run(
        [ROOT / "deploy/slurm-health-check"], env=environment, capture_output=True
    )
    command = b"update|NodeName=n7|State=DRAIN|Reason=gwatt: GPU 1 needs a reset|"
    assert done.stdout == (command if drained else b"")
