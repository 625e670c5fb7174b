import subprocess

import pytest
from support import captures, write_tree
from trees import CARD, JETSONS, RADEON, process_files, under

SECRETS = {
    "proc/sys/kernel/hostname": "secret-host\n",
    "etc/nvpmodel.conf": "# secret note\n< POWER_MODEL ID=1 NAME=25W > # secret\n",
    "proc/cpuinfo": "processor\t: 0\ncpu MHz\t\t: 1200.000\nSerial\t\t: secret\n",
    "etc/hostname": "secret-host\n",
    "etc/passwd": "secret-user:x:1000:1000::/:/bin/sh\n",
    **process_files(500, "secret-name", b"secret-command\0"),
    "sys/kernel/debug/nvmap/iovmm/clients": "CLIENT PROCESS PID SIZE\nuser secret-name 500 4K\n",
    **under(CARD, unique_id="secret-id", serial_number="secret-serial"),
    **under(
        "sys/class/kfd/kfd/topology/nodes/1",
        gpu_id=1,
        properties="location_id 768\nunique_id secret",
    ),
}


def unpacked(gwatt, root, *arguments):
    archive, copy = gwatt.scratch / "capture.tar.gz", gwatt.scratch / "copy"
    gwatt.run("--sysroot", root, "capture", "-o", archive, *arguments)
    copy.mkdir()
    assert subprocess.run(["tar", "-xzf", archive, "-C", copy], capture_output=True).stderr == b""
    return copy


def readings(gwatt, root):
    snapshot = gwatt.snapshot("--sysroot", root)
    for gpu in snapshot["gpus"]:
        for private in ("uuid", "processes", "process_list", "mem_unattributed"):
            del gpu[private]
            gpu["missing"].pop(private, None)
    return snapshot["host"], snapshot["gpus"]


@pytest.mark.parametrize("machine", [*JETSONS, "radeon"])
def test_it_replays_the_machine_and_keeps_its_secrets(gwatt, tmp_path, machine):
    root = write_tree(tmp_path / "machine", {**JETSONS.get(machine, RADEON), **SECRETS})
    copy = unpacked(gwatt, root)
    assert readings(gwatt, copy) == readings(gwatt, root)
    assert [
        file for file in copy.rglob("*") if file.is_file() and b"secret" in file.read_bytes()
    ] == []


@captures("amd-sysfs/*", "intel-sysfs/*", "rapl/*")
def test_it_replays_real_machines(release, path):
    assert readings(release, unpacked(release, path)) == readings(release, path)


@pytest.mark.both_builds
def test_nvml_readings_come_along_without_uuids_or_processes(gwatt, tmp_path):
    (tmp_path / "empty").mkdir()
    snapshot = (unpacked(gwatt, tmp_path / "empty", "--demo") / "snapshot.json").read_text()
    assert "NVIDIA H100" in snapshot
    assert not [word for word in ("GPU-", "train.py") if word in snapshot]


def test_it_keeps_a_gpu_that_only_links_identify(gwatt, tmp_path):
    root = write_tree(tmp_path / "machine", {"sys/0000:03:00.0/gpu_busy_percent": "7\n"})
    (root / "sys/0000:03:00.0/driver").symlink_to("../drivers/amdgpu")
    (root / "sys/class/drm/card0").mkdir(parents=True)
    (root / "sys/class/drm/card0/device").symlink_to("../../../0000:03:00.0")
    assert [gpu["gpu_util"] for gpu in readings(gwatt, unpacked(gwatt, root))[1]] == [7]


def test_it_overwrites_nothing(gwatt, tmp_path):
    (tmp_path / "report").write_text("mine")
    assert "exists already" in gwatt.run("capture", "--demo", tmp_path / "report", status=1).stderr
    assert (tmp_path / "report").read_text() == "mine"
