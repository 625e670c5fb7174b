"""`gwatt doctor` on healthy machines, logs and leases, and what it prints."""

import os
import re
import shlex

import pytest
from environments import distribution, libcuda, library, make_environment, torch
from leases import SIM, finish, hold, journals, kill_both
from patients import CARD, LIBCUDA, MODULE, PLAIN, Machine, problems, with_torch
from recordings import text_of, tick
from support import ROOT, captures, write_tree
from trees import JETSONS


@pytest.mark.parametrize("board", JETSONS)
def test_a_healthy_jetson(release, tmp_path, board):
    assert problems(Machine(base=JETSONS[board], sim=None).examine(release, tmp_path)) == {}


def test_healthy_wsl(release, tmp_path):
    wsl = {"proc/sys/kernel/osrelease": "6.6.87.2-microsoft-standard-WSL2", "dev/dxg": ""}
    machine = Machine(wsl | {"usr/lib/libcuda.so.1.1": ""}, PLAIN, "wsl")
    assert problems(machine.examine(release, tmp_path)) == {}


def test_the_ids_are_those_of_the_manual(release, tmp_path):
    listed = re.findall(
        r"^\| `([a-z-]+)` \|", (ROOT / "docs/reference/doctor.md").read_text(), re.MULTILINE
    )
    assert [check["id"] for check in Machine().examine(release, tmp_path)] == listed


def test_a_fix_names_the_interpreter_as_one_word(release, tmp_path):
    (check,) = problems(with_torch(None).examine(release, tmp_path)).values()
    assert shlex.split(check["fix"])[0] == str(tmp_path / "my env/bin/python")


def test_a_fix_keeps_the_build_and_uses_uv_where_that_made_the_environment(release, tmp_path):
    files = distribution("torch", "2.8.0+cu126") | {"torch/__init__.py": "import absent"}
    python = make_environment(tmp_path / "env", files)
    with (tmp_path / "env/pyvenv.cfg").open("a") as settings:
        settings.write("uv = 0.9.0\n")
    (report,) = release.lines("doctor", "--json", "--python", python, status=1)
    words = shlex.split(problems(report["checks"])["framework-import"]["fix"].splitlines()[-1])
    assert (words[:3], words[4]) == (["uv", "pip", "install"], "torch==2.8.0+cu126")
    assert words[6].endswith("/whl/cu126")


@pytest.mark.parametrize(("gpus", "status"), [([], "fail"), (["H100"], "ok")])
def test_a_gpu_build_that_sees_no_gpu_for_no_known_cause(release, tmp_path, gpus, status):
    """Without that symbol, the simulator passes for a real driver."""
    driver = release.simulator.read_bytes().replace(b"SimDescribeProcess", b"SimDescribeNothing")
    libraries = write_tree(
        tmp_path / "lib", {"libnvidia-ml.so.1": driver, "libcuda.so.1": libcuda()}
    )
    python = make_environment(tmp_path / "env", torch(gpus=gpus))
    options = {"status": int(status == "fail"), "LD_LIBRARY_PATH": str(libraries)}
    (report,) = release.lines("doctor", "--json", "--python", python, **options)
    assert {one["id"]: one["status"] for one in report["checks"]}["framework-devices"] == status


def test_hangs_are_verdicts(release, tmp_path):
    hanging = {"torch/__init__.py": "import time; time.sleep(100)"}
    machine = Machine(cuda="pause();", packages=lambda: torch() | hanging)
    found = problems(machine.examine(release, tmp_path, "--timeout", "0.5"))
    assert "cuInit did not finish in 0.5 s" in found["driver-start"]["message"]
    assert "--timeout" in found["framework-import"]["fix"]


def test_a_forward_compatibility_package(release, tmp_path):
    for result, expected in [(804, ["driver-libraries"]), (0, [])]:
        files = {"libcuda.so.590.48.01": libcuda(f"return {result};", 13010)}
        compat = write_tree(tmp_path / f"{result}/compat", files)
        (compat / "libcuda.so.1").symlink_to(*files)
        machine = with_torch("13.1", variables={"LD_LIBRARY_PATH": str(compat)})
        found = problems(machine.examine(release, tmp_path / str(result)))
        assert [name for name in found if found[name]["status"] == "fail"] == expected
        assert all("cuda-compat" in found[name]["fix"] for name in expected)
    assert found == {}


def test_no_code_of_a_system_root_is_run(release, tmp_path):
    mark = tmp_path / "mark"
    planted = library(
        f'#include <stdio.h>\nint cuInit(int flags) {{ return !fopen("{mark}", "w"); }}'
    )
    assert problems(Machine({LIBCUDA: planted}).examine(release, tmp_path)) == {}
    assert not mark.exists()


def from_log(gwatt, *source, status=0, **options):
    (report,) = gwatt.lines("doctor", "--json", "--from", *source, status=status, **options)
    return problems(report["checks"])


@pytest.mark.parametrize(
    ("load", "generation", "width", "is_degraded"),
    [(95, 4, 4, True), (95, 1, 16, True), (0, 1, 8, False), (95, 4, 8, False), (95, 4, 16, False)],
)
def test_a_link_is_judged_only_under_load(gwatt, load, generation, width, is_degraded):
    gpu = {"gpu_util": load, "pcie_gen": generation, "pcie_width": width}
    log = text_of([tick(0, gpu | {"pcie_gen_max": 4, "pcie_width_max": 16, "ecc_uncorrected": 0})])
    assert list(from_log(gwatt, "-", stdin=log)) == ["pcie-link"] * is_degraded


def test_uncorrected_errors(gwatt):
    log = text_of([tick(0, {"ecc_uncorrected": 0, "ecc_corrected": 9}, {"ecc_uncorrected": 2})])
    assert (
        "GPU 1: uncorrected memory errors. It counts 2"
        in from_log(gwatt, "-", stdin=log, status=1)["ecc-errors"]["message"]
    )
    assert from_log(gwatt, "-", "--gpu", "0", stdin=log) == {}


@captures("nvidia-smi-xml/mock-gb200-ecc-injected.xml")
def test_injected_errors(release, path):
    assert "ecc-errors" in from_log(release, path, status=1)


def test_a_lock_counts_only_once_its_holder_is_gone(release):
    def lock(status=0):
        settled = SIM + ",at=1e9"  # Long after any change of its clock.
        (report,) = release.lines(
            "--demo", "doctor", "--json", sim=settled, status=status, PATH="/x"
        )
        return next(check for check in report["checks"] if check["id"] == "clock-lock")

    holder = hold(release, "--demo", "--gpu", "1", "--gpu-clock", "1200")
    assert f"GPU 1 is held by process {holder.process.pid}" in lock()["message"]
    finish(holder)
    assert lock()["status"] == "ok"
    kill_both(hold(release, "--demo", "--gpu", "1", "--gpu-clock", "1200").process)
    assert "gwatt restore" in lock(status=1)["fix"]
    for journal in journals(release):
        journal.unlink()
    assert (lock()["status"], "-i 1 --reset-gpu-clocks" in lock()["fix"]) == ("warn", True)


@pytest.mark.both_builds
def test_the_page_keeps_others_text_as_text(gwatt, tmp_path):
    python = make_environment(tmp_path / "env", {"jax/__init__.py": r"raise OSError('\x1b]0;x\a')"})
    page = gwatt.run(
        "--demo", "doctor", "--python", python, status=1, CUDA_VISIBLE_DEVICES=""
    ).stdout
    assert re.search(
        r"^fail  cuda-visible-devices\n.*\n.*empty.*\n +unset CUDA_VISIBLE_DEVICES$", page, re.M
    )
    assert r"OSError: \x1b]0;x\x07" in page
    assert "simulated" in page


@pytest.mark.parametrize(
    ("system", "advice"),
    [
        ("Debian GNU/Linux 12", "install nvidia-driver"),
        ("Ubuntu 24.04", "ubuntu-drivers"),
        ("Fedora", "your distribution's"),
    ],
)
def test_the_advice_fits_the_distribution_and_the_user(release, tmp_path, system, advice):
    files = {
        MODULE: None,
        CARD + "/uevent": "PCI_ID=10DE:2330",
        "etc/os-release": f'PRETTY_NAME="{system}"',
    }
    for caller in ({}, {"SUDO_USER": "ada"}):
        machine = Machine(files, sim="init=9", variables=caller)
        fix = problems(machine.examine(release, tmp_path / str(len(caller))))["nvidia-module"][
            "fix"
        ]
        assert advice in fix
        assert ("ubuntu-drivers" in fix) == system.startswith("Ubuntu")
        assert ("sudo" in fix) == (os.geteuid() != 0 or bool(caller))
