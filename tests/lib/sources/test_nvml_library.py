"""Where NVIDIA's library is looked for, and what drivers of other ages and kinds give."""

import os
import shlex
import subprocess

import pytest
from support import PATIENCE, write_tree

can_mount = pytest.mark.skipif(
    os.geteuid() != 0 or subprocess.run(["unshare", "--mount", "true"]).returncode != 0,
    reason="needs a mount namespace",
)


def with_library_in(release, directory, mode, *arguments):
    """Runs gwatt where that directory, on a file system that only it sees, has the simulator."""
    top = "/run" if directory.startswith("/run") else "/usr/local"
    script = (
        f"mount -t tmpfs -o mode=755 none {top} && mkdir -p {directory} && chmod {mode} {directory}"
        f" && install -m 755 {release.simulator} {directory}"
        f" && exec {shlex.join([str(release.program), *arguments])}"
    )
    command = ["unshare", "--mount", "sh", "-c", script]
    options = {"capture_output": True, "text": True, "timeout": PATIENCE}
    return subprocess.run(command, env=release.environment("gpus=1"), **options)


@can_mount
@pytest.mark.skipif(os.path.exists("/proc/driver/nvidia"), reason="this machine has a real driver")
@pytest.mark.parametrize("directory", ["/usr/local/nvidia/lib64", "/run/opengl-driver/lib"])
def test_the_usual_places_and_for_the_guard_only_roots(release, directory):
    assert "H100" in with_library_in(release, directory, "777").stdout
    assert "345" in with_library_in(release, directory, "755", "clocks").stdout
    assert "345" not in with_library_in(release, directory, "777", "clocks").stdout


@pytest.mark.parametrize(
    ("folder", "warning"), [("stubs", ""), ("lib", "always run with libnvidia-ml.so")]
)
def test_the_toolkits_stub_is_named(gwatt, tmp_path, folder, warning):
    source = f'const char *warning = "{warning}"; int nvmlInit_v2(void) {{ return 9; }}'
    directory = write_tree(tmp_path / folder, {"stub.c": source})
    library = directory / "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, directory / "stub.c"], check=True)
    assert (
        f"{library} is the CUDA toolkit's stub" in gwatt.run(LD_LIBRARY_PATH=str(directory)).stderr
    )


@pytest.mark.parametrize("driver", ["550.54.15", "570.86.15", "580.105.08"])
def test_thermal_throttle_time_on_old_and_new_drivers(gwatt, driver):
    assert gwatt.demo(f"gpus=1,defect=hot,driver={driver}")[0]["sw_thermal_time"] == 2


def test_thors_lack_of_samples_is_not_idleness(gwatt):
    (gpu,) = gwatt.demo("thor,processes=1,load=100")
    assert [one["missing"]["gpu_util"] for one in gpu["processes"]] == ["unsupported"]
