"""Xids from before gwatt started: in the running kernel's log, and in saved ones."""

import gzip
import os
import subprocess
import time

import pytest
from support import write_tree
from trees import HOST

# The simulator's GPU 1 is at 1d.
FELL = (
    "NVRM: Xid (PCI:0000:1d:00): 79, pid='<unknown>', name=<unknown>, GPU has fallen off the bus."
)
GSP = "NVRM: Xid (PCI:0000:1d:00): 119, pid=7, name=nvidia-smi, Timeout waiting for RPC from GSP!"
HOUR, DAY = 3600, 86400

# Each gives a line's start for a message of that age. The machine has been up for ten days.
FORMS = {
    "dmesg": lambda age: f"[{10 * DAY - age:12.6f}] ",
    "dmesg -r": lambda age: f"<4>[{10 * DAY - age:12.6f}] ",
    "dmesg -x": lambda age: f"kern  :warn  : [{10 * DAY - age:12.6f}] ",
    "dmesg --color": lambda age: f"\x1b[32m[{10 * DAY - age:12.6f}] \x1b[0m",
    "dmesg with callers": lambda age: f"[{10 * DAY - age:12.6f}][ T1234] ",
    "dmesg -x iso": lambda age: dated("kern  :warn  : %Y-%m-%dT%H:%M:%S,000000+00:00 ", age),
    "dmesg -T": lambda age: dated("[%a %b %e %H:%M:%S %Y] ", age),
    "dmesg iso": lambda age: dated("%Y-%m-%dT%H:%M:%S,000000+00:00 ", age),
    "kmsg": lambda age: f"4,812,{(10 * DAY - age) * 10**6},-;",
    "journal": lambda age: dated("%b %d %H:%M:%S node7 kernel: ", age),
    "journal iso": lambda age: dated("%Y-%m-%dT%H:%M:%S+0000 node7 kernel: ", age),
    "journal full": lambda age: dated("%a %Y-%m-%d %H:%M:%S UTC node7 kernel: ", age),
    "journal unix": lambda age: f"{time.time() - age:.6f} node7 kernel: ",
    "journal monotonic": lambda age: f"[{10 * DAY - age:12.6f}] node7 kernel: ",
    "syslog": lambda age: dated("%b %e %H:%M:%S node7 kernel: [  12.500000] ", age),
}


def dated(layout, age):
    return time.strftime(layout, time.gmtime(time.time() - age))


def log_of(form, *messages):
    return "".join(FORMS[form](age) + text + "\n" for age, text in [*messages, (0, "eth0: up")])


def saved(gwatt, content, status, *more):
    path = write_tree(gwatt.scratch, {"kernel.log": content}) / "kernel.log"
    arguments = ("--demo", "health", "--json", "--kernel-log", path, *more)
    (report,) = gwatt.lines(*arguments, sim="gpus=2", status=status)
    return report


def running(gwatt, *messages):
    """Options for a machine whose kernel has that log."""
    files = {"dev/kmsg": log_of("kmsg", *messages), "proc/uptime": f"{10 * DAY} 0\n"}
    return "--demo", "--sysroot", write_tree(gwatt.scratch / "root", HOST | files)


@pytest.mark.both_builds
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_a_saved_log_gives_the_age_and_expires(gwatt, form):
    report = saved(gwatt, log_of(form, (2 * HOUR, FELL)), 1)
    assert [(gpu["status"], gpu["action"]) for gpu in report["gpus"]] == [
        ("ok", "none"),
        ("fail", "reboot"),
    ]
    assert report["gpus"][1]["reasons"][0]["age"] == pytest.approx(2 * HOUR, abs=120)
    assert report["kernel_log"] == "read"
    assert saved(gwatt, log_of(form, (4 * DAY, FELL)), 0)["gpus"][1]["reasons"] == []


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.encode()),
        lambda text: "$ sudo dmesg | grep -i xid\n" + text.rstrip(),
        lambda _: FELL,
    ],
)
def test_a_log_as_people_save_it(gwatt, save):
    assert saved(gwatt, save(log_of("dmesg", (60, FELL))), 1)["gpus"][1]["action"] == "reboot"


@pytest.mark.parametrize(
    "end",
    [
        "Linux version 6.8.0-45-generic",
        "NVRM: loading NVIDIA UNIX Open Kernel Module for x86_64  580.105.08",
        "gwatt: reset 0000:1d:00.0",
        "NVRM: Xid (PCI:0000:1d:00): 154, GPU recovery action changed "
        "from 0x1 (Reset) to 0x0 (None)",
    ],
)
def test_what_ends_an_xid(gwatt, end):
    assert saved(gwatt, log_of("journal", (90, GSP), (60, end)), 0)["status"] == "ok"
    assert saved(gwatt, log_of("journal", (90, end), (60, GSP)), 1)["status"] == "fail"


def test_another_programs_line_is_no_xid(gwatt):
    content = dated(f"%b %d %H:%M:%S node7 python[42]: {FELL}\n", 60) + log_of("journal")
    assert saved(gwatt, content, 0)["status"] == "ok"


def test_errors_of_devices_that_are_not_listed(gwatt):
    gone = log_of("dmesg", (60, FELL.replace("1d", "e1")))
    assert "0000:e1:00" in saved(gwatt, gone, 1)["summary"]
    assert "0000:e1:00" in saved(gwatt, gone, 0, "--gpu", 0)["notes"][0]
    switch = "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 22003, Fatal, Link 3 Minion Halt"
    gpus = saved(gwatt, log_of("dmesg", (60, switch)), 1)["gpus"]
    assert [gpu["reasons"][0]["id"] for gpu in gpus] == ["sxid", "sxid"]
    assert saved(gwatt, log_of("dmesg", (60, GSP.replace("1d", "e1"))), 1)["status"] == "fail"


@pytest.mark.parametrize(("bus", "status"), [("e1", 1), ("1d", 0)])
def test_a_failed_start_counts_only_while_the_gpu_is_missing(gwatt, bus, status):
    failed = f"NVRM: GPU 0000:{bus}:00.0: RmInitAdapter failed! (0x62:0x40:2015)"
    assert (
        "failed to start" in saved(gwatt, log_of("dmesg", (60, failed)), status)["summary"]
    ) == status


def test_a_prolog_judges_the_whole_node_and_a_job_its_own_gpus(gwatt):
    arguments = "health", "--for", "slurm", *running(gwatt, (60, FELL.replace("1d", "e1")))
    gwatt.run(*arguments, SLURM_JOB_ID="1")
    gwatt.run(*arguments, SLURM_JOB_ID="1", SLURM_SCRIPT_CONTEXT="prolog_slurmd", status=1)


def test_the_doctor_tells_of_a_gpu_that_is_gone_and_pick_of_a_switch(gwatt):
    gone = running(gwatt, (60, FELL.replace("1d", "e1")))
    assert "Xid 79, fell off the bus at 0000:e1:00" in gwatt.run("doctor", *gone, status=1).stdout
    switch = running(gwatt, (60, "nvidia-nvswitch0: SXid (PCI:0000:05:00.0): 12020, Fatal, Link 3"))
    assert "SXid 12020" in gwatt.run("pick", *switch, status=3).stderr


@pytest.mark.parametrize("form", ["journal", "dmesg"])
def test_a_log_with_its_newest_line_first(gwatt, form):
    messages = (900, "Linux version 6.8.0"), (800, "gwatt: reset 0000:1d:00.0"), (60, FELL)
    assert (
        saved(gwatt, "".join(reversed(log_of(form, *messages).splitlines(True))), 1)["status"]
        == "fail"
    )


def test_the_end_of_a_milder_request_is_no_reset(gwatt):
    end = "NVRM: Xid (PCI:0000:1d:00): 154, GPU recovery action changed "
    end += "from 0x3 (Drain P2P) to 0x0 (None)"
    (reason,) = saved(gwatt, log_of("dmesg", (90, GSP), (60, end)), 1)["gpus"][1]["reasons"]
    assert reason["reason"].startswith("Xid 119")


def test_a_programs_name_stays_text(gwatt, tmp_path):
    line = "NVRM: Xid (PCI:0000:1a:00): 31, pid=7, name=\x1b]0;x\x07, fault"
    path = write_tree(tmp_path, {"log": log_of("dmesg", (60, line))}) / "log"
    text = gwatt.run("--demo", "health", "--kernel-log", path).stdout
    assert "(PID 7)" in " ".join(text.split())
    assert not set(text) & set("\x1b\x07")


@pytest.mark.parametrize(
    "content", ["", "dmesg: read kernel buffer failed: Operation not permitted\n"]
)
def test_a_file_without_a_log_is_not_taken_for_a_clean_one(gwatt, tmp_path, content):
    path = write_tree(tmp_path, {"log": content}) / "log"
    assert "sudo dmesg" in gwatt.run("--demo", "health", "--kernel-log", path, status=1).stderr


@pytest.mark.both_builds
def test_every_command_reads_the_running_kernels_log(gwatt):
    machine = running(gwatt, (2 * HOUR, FELL))
    sim = "gpus=2,load=0,processes=0"
    (report,) = gwatt.lines(*machine, "health", "--json", sim=sim, status=1)
    assert report["gpus"][1]["reasons"][0]["age"] == pytest.approx(2 * HOUR, abs=120)
    assert "GPU 1 needs a reboot: Xid 79" in gwatt.run(*machine, sim=sim).stdout
    assert "Xid 79" in gwatt.run(*machine, "pick", "-n", 2, sim=sim, status=3).stderr
    assert "Xid 79" in gwatt.run(*machine, "doctor", "--no-import", sim=sim, status=1).stdout


def test_the_printed_remedy_ends_the_verdict_of_a_running_gwatt(gwatt):
    machine = running(gwatt, (60, GSP))
    stream = gwatt.stream(*machine, "stat", "0.05", "--fields", "health", sim="gpus=2")
    assert [line["health"] for line in stream.tick(2)] == ["ok", "fail"]
    text = gwatt.run(*machine, "health", sim="gpus=2", status=1).stdout
    (command,) = (line for line in text.splitlines() if "/dev/kmsg" in line)
    mark = subprocess.check_output(command.split("|")[0], shell=True, text=True)
    with (machine[2] / "dev/kmsg").open("a") as log:
        log.write(FORMS["kmsg"](0) + mark)
    stream.until(2, lambda tick: tick[1]["health"] == "ok")


def test_a_log_that_cannot_be_read_is_said(gwatt, tmp_path):
    machine = ("--demo", "--sysroot", write_tree(tmp_path, HOST))
    (report,) = gwatt.lines(*machine, "health", "--json")
    assert (report["kernel_log"], report["summary"]) == (None, "8 GPUs ok, kernel log not read")
    assert "earlier Xid errors are unknown" in report["notes"][0]


@pytest.mark.skipif(not os.access("/dev/kmsg", os.W_OK), reason="needs the kernel's log")
def test_this_kernels_own_log_is_read_to_its_end(gwatt):
    try:
        os.close(os.open("/dev/kmsg", os.O_RDONLY))
    except PermissionError:
        pytest.skip("needs CAP_SYSLOG")
    (report,) = gwatt.lines("--nvml", gwatt.simulator, "health", "--json", "--gpu", 0)
    assert report["kernel_log"] == "read"
