import json
import os
import re
import subprocess

import pytest
from support import PATIENCE, captures, states, write_tree
from trees import RADEON, pci_card, process_files, under

KFD = "sys/class/kfd/kfd/"


def client(number, lines, address="0000:03:00.0"):
    return f"pos:\t0\ndrm-driver:\tx\ndrm-client-id:\t{number}\ndrm-pdev:\t{address}\n{lines}\n"


def hold(root, pid, *contents, **process):
    write_tree(root, process_files(pid, **process))
    for descriptor, content in enumerate(contents, 3):
        write_tree(root, {f"proc/{pid}/fdinfo/{descriptor}": content})
        link = root / f"proc/{pid}/fd/{descriptor}"
        link.parent.mkdir(exist_ok=True)
        if not link.is_symlink():
            link.symlink_to("/dev/dri/renderD128")


def memory(gwatt):
    gpus = gwatt.snapshot("--sysroot", gwatt.scratch)["gpus"]
    return [[(one["pid"], one["mem_used"]) for one in gpu["processes"]] for gpu in gpus]


@pytest.mark.both_builds
def test_a_client_counts_once_for_its_real_owner(gwatt, tmp_path):
    write_tree(tmp_path, RADEON)
    trainer = client(
        7, "drm-memory-vram:\t1048576 KiB\ndrm-resident-vram:\t1024 MiB\ndrm-total-vram:\t9 MiB"
    )
    display = client(8, "drm-resident-vram:\t209715200")
    hold(tmp_path, 1, display, name="systemd")
    hold(tmp_path, 20, display, client(9, "drm-resident-vram:\t0"))
    hold(tmp_path, 30, trainer, trainer, started=500)
    hold(tmp_path, 25, trainer, started=600)  # A fork, after the PIDs have wrapped.
    assert memory(gwatt) == [[(20, 200), (30, 1024)]]
    assert "4920 MiB  (unattributed)" in gwatt.run("--sysroot", tmp_path).stdout


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
def test_a_service_that_may_read_everything_has_the_complete_list(release, tmp_path):
    write_tree(tmp_path, {**RADEON, **process_files(30)})
    (tmp_path / "proc/30/fd").mkdir(mode=0o700)
    capability = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    as_service = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", *capability]
    if subprocess.run([*as_service, "true"]).returncode != 0:
        pytest.skip("may not grant the capability")
    command = [release.program, "--sysroot", tmp_path, "stat", "1", "1", "--fields", "process_list"]
    line = subprocess.check_output([*as_service, *command], env=release.environment())
    assert json.loads(line)["process_list"] == "complete"


def test_a_process_that_opens_the_gpu_later_is_found(gwatt, tmp_path):
    write_tree(tmp_path, {**RADEON, **process_files(30)})
    stream = gwatt.stream("--sysroot", tmp_path, "stat", "0.05", "--fields", "mem_unattributed")
    assert stream.line()["mem_unattributed"] == 6144
    hold(tmp_path, 30, client(7, "drm-resident-vram:\t1024 MiB"))
    stream.until(1, lambda tick: tick[0]["mem_unattributed"] == 5120)


@pytest.mark.parametrize(
    ("before", "after", "percent"),
    [
        (
            "drm-engine-render:\t5 ns",
            "drm-engine-render:\t1000000005 ns",
            lambda seconds: 100 / seconds,
        ),
        ("drm-engine-render:\t9000 ns", "drm-engine-render:\t5 ns", lambda seconds: 0),
        (
            "drm-cycles-ccs:\t10\ndrm-total-cycles-ccs:\t1000\ndrm-engine-capacity-ccs:\t4",
            "drm-cycles-ccs:\t1210\ndrm-total-cycles-ccs:\t2000\ndrm-engine-capacity-ccs:\t4",
            lambda seconds: 30,
        ),
    ],
    ids=["nanoseconds", "steps-back", "cycles"],
)
def test_engine_time_gives_utilisation(gwatt, tmp_path, before, after, percent):
    write_tree(tmp_path, pci_card("i915", "8086:56A5"))
    hold(tmp_path, 30, client(7, before))
    stream = gwatt.stream("--sysroot", tmp_path, "stat", "2", "--fields", "time,gpu_util")
    first = stream.line()
    hold(tmp_path, 30, client(7, after))
    second = stream.line()
    assert second["gpu_util"] == pytest.approx(percent(second["time"] - first["time"]), rel=0.1)


def test_the_clients_of_a_sleeping_gpu_are_not_asked(gwatt, tmp_path):
    arc = "sys/class/drm/card2/device/"
    asleep = {arc + "power/runtime_status": "suspended\n", arc + "drm/renderD128/dev": ""}
    write_tree(tmp_path, {**RADEON, **pci_card("xe", "8086:E20B", "0000:09:00.0", arc), **asleep})
    hold(tmp_path, 30, "")
    (tmp_path / "proc/30/fdinfo/3").unlink()
    os.mkfifo(tmp_path / "proc/30/fdinfo/3")  # Asking would block for good.
    assert states(gwatt.snapshot("--sysroot", tmp_path)["gpus"]) == ["ok", "asleep"]


def test_in_a_container_kfds_pids_name_nobody(gwatt, tmp_path):
    node = under(KFD + "topology/nodes/1", gpu_id=11, properties="location_id 768")
    write_tree(
        tmp_path, {**RADEON, **node, **process_files(30), KFD + "proc/30/vram_11": f"{1 << 30}\n"}
    )
    assert memory(gwatt) == [[(30, 1024)]]
    (tmp_path / "proc/self/ns").mkdir(parents=True)
    (tmp_path / "proc/self/ns/pid").symlink_to("pid:[4026532999]")
    (gpu,) = gwatt.snapshot("--sysroot", tmp_path)["gpus"]
    assert (gpu["processes"], gpu["missing"]["processes"]) == (None, "no_permission")


def test_a_steady_tick_does_not_walk_every_descriptor(release, tmp_path):
    write_tree(tmp_path, RADEON)
    for pid in range(1, 2001):
        (tmp_path / f"proc/{pid}/fd").mkdir(parents=True)
        (tmp_path / f"proc/{pid}/fd/0").symlink_to("/dev/null")
    command = [
        release.program,
        "--sysroot",
        tmp_path,
        "stat",
        "0.01",
        "20",
        "--fields",
        "time,mem_unattributed",
    ]
    done = subprocess.run(
        ["strace", "-e", "trace=%file", *command], capture_output=True, text=True, timeout=PATIENCE
    )
    assert len([json.loads(line) for line in done.stdout.splitlines()]) == 20
    assert 2000 <= done.stderr.count('/fd/0"') < 2 * 2000


@captures("drm-fdinfo/amdgpu-hip.txt", "drm-fdinfo/amdgpu-vulkan.txt", "drm-fdinfo/xe.txt")
def test_captured_clients(gwatt, tmp_path, path):
    clients = [part for part in re.split(r"(?m)^== .*\n", path.read_text()) if part]
    expected = {}
    for part in clients:
        facts = dict(re.findall(r"(?m)^(\S+):\s+(\S+)", part))
        kib = int(facts.get("drm-memory-vram") or facts["drm-resident-gtt"])
        expected.setdefault(facts["drm-pdev"], {})[facts["drm-client-id"]] = kib
        device = f"sys/class/drm/card{facts['drm-pdev'][5:7]}/device/"
        write_tree(tmp_path, pci_card(facts["drm-driver"], "1002:FFF0", facts["drm-pdev"], device))
    hold(tmp_path, 30, *clients)
    assert memory(gwatt) == [
        [(30, round(sum(held.values()) / 1024))] for _, held in sorted(expected.items())
    ]


@captures("drm-fdinfo/amdgpu-hip-kfd-proc.txt")
def test_kfd_and_fdinfo_are_not_added(gwatt, tmp_path, path):
    files = dict(line.split() for line in path.read_text().splitlines())
    node = under(KFD + "topology/nodes/1", gpu_id=19306, properties="location_id 512")
    write_tree(
        tmp_path,
        {
            **pci_card("amdgpu", "1002:FFF0", "0000:02:00.0"),
            **node,
            **under(KFD + "proc/30", **files),
        },
    )
    hold(tmp_path, 30, *re.split(r"(?m)^== .*\n", path.with_name("amdgpu-hip.txt").read_text()))
    assert memory(gwatt) == [[(30, round(int(files["vram_19306"]) / 2**20))]]


@pytest.mark.parametrize(("vcn", "decodes"), [(3, False), (4, True)])
def test_from_vcn_4_on_the_one_video_queue_counts_for_both(gwatt, tmp_path, vcn, decodes):
    version = under("sys/class/drm/card1/device/ip_discovery/die/0/12/0", major=vcn)
    write_tree(tmp_path, RADEON | version)
    hold(tmp_path, 30, client(7, "drm-engine-enc:\t1 ns"))
    stream = gwatt.stream("--sysroot", tmp_path, "record", "-o", "-", "0.1")
    stream.until(1, lambda lines: lines[0]["type"] == "snapshot")
    hold(tmp_path, 30, client(7, "drm-engine-enc:\t900000000000 ns"))

    def player(lines):
        return lines[0]["gpus"][0]["processes"][0]

    busy = player(stream.until(1, lambda lines: "gpus" in lines[0] and player(lines)["enc_util"]))
    assert (busy["enc_util"], busy["dec_util"]) == (100, 100 if decodes else 0)
