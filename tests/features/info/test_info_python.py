"""`gwatt info` on Python environments, real and made up."""

import getpass
import importlib.metadata
import json
import shutil
import socket
import subprocess
import sys

import onnxruntime as real_runtime
import pytest
from environments import distribution, library, make_environment, onnxruntime, torch
from support import ROOT, eventually, has_ended, write_tree


def inspect(gwatt, python, *options, **variables):
    (facts,) = gwatt.lines("info", "--json", "--python", python, *options, **variables)
    facts["frameworks"] = {one["name"]: one for one in facts["python"]["frameworks"]}
    return facts


def test_the_real_onnx_runtime(gwatt):
    facts = inspect(gwatt, sys.executable)
    assert facts["available_engines"] == ["ort_cpu"]
    versions = {name: importlib.metadata.version(name) for name in ("onnx", "onnxruntime")}
    assert facts["version_info"] == {"sparseml": None, "deepsparse": None, **versions}
    runtime = facts["frameworks"]["onnxruntime"]
    assert runtime["import"]["providers"] == real_runtime.get_available_providers()
    assert runtime["built_for"] == "the CPU only"


def test_the_model_that_tries_a_provider_is_a_valid_one():
    source = (ROOT / "src/lib/sysinfo/inspector.py").read_text()
    model = eval(source.split("TINY_MODEL = ")[1].split("\n\n")[0])
    session = real_runtime.InferenceSession(model, providers=["CPUExecutionProvider"])
    assert session.run(None, {"x": [2.5]})[0].tolist() == [2.5]


@pytest.mark.parametrize(
    ("loads", "engines"), [(True, ["ort_cpu", "ort_gpu"]), (False, ["ort_cpu"])]
)
def test_a_gpu_provider_counts_only_if_it_loads(release, tmp_path, loads, engines):
    files = onnxruntime("onnxruntime-gpu", needs=("libcublas.so.12", "libm.so.7"), loads=loads)
    facts = inspect(release, make_environment(tmp_path / "env", files))
    assert (facts["available_engines"], facts["version_info"]["onnxruntime"]) == (engines, "1.20.1")
    runtime = facts["frameworks"]["onnxruntime"]
    assert (runtime["built_for"], runtime["needed_libraries"]) == ("CUDA 12", ["libcublas.so.12"])


@pytest.mark.both_builds
def test_no_import_reads_versions_and_builds_and_runs_nothing(gwatt, tmp_path):
    mark = f"open({str(tmp_path / 'mark')!r}, 'w')"
    files = torch("12.6", ["sm_90a", "compute_90"]) | distribution(
        "deepsparse-nightly", "1.8.0.20240101"
    )
    files |= {"torch/__init__.py": mark, "deepsparse/__init__.py": mark}
    files["sparseml.egg-info/PKG-INFO"] = "Name: sparseml\r\nVersion: 1.7.0\r\n"
    make_environment(tmp_path / "env", files)
    facts = inspect(gwatt, tmp_path / "env", "--no-import")
    assert list(facts["version_info"].values()) == ["1.7.0", None, "1.8.0.20240101", None]
    found = facts["frameworks"]["torch"]
    assert (found["built_for"], found["architectures"]) == ("CUDA 12.6", ["sm_90a", "compute_90"])
    assert found["import"] is None
    assert not (tmp_path / "mark").exists()


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs NVIDIA's compiler")
def test_the_kernels_that_nvcc_has_built(release, tmp_path):
    (tmp_path / "k.cu").write_text("__global__ void k() {}")
    targets = ["sm_80", "sm_90a", "compute_86"]
    options = [f"-gencode=arch=compute_{one.split('_')[1]},code={one}" for one in targets]
    subprocess.run(
        ["nvcc", "-shared", "-Xcompiler=-fPIC", *options, "k.cu"], cwd=tmp_path, check=True
    )
    files = torch() | {"torch/lib/libtorch_cuda.so": (tmp_path / "a.out").read_bytes()}
    facts = inspect(release, make_environment(tmp_path / "env", files), "--no-import")
    assert facts["frameworks"]["torch"]["architectures"] == targets


def test_a_damaged_library_tells_nothing_wrong(sanitized, tmp_path):
    whole = torch()["torch/lib/libtorch_cuda.so"]
    at = whole.index(b"\x50\xed\x55\xba")
    python = make_environment(tmp_path / "env", torch())
    (path,) = tmp_path.glob("env/lib/*/site-packages/torch/lib/*.so")
    for damaged in (b"", whole[:100], whole[:at] + b"\xff" * 200 + whole[at + 200 :], library()):
        path.write_bytes(damaged)
        assert (
            inspect(sanitized, python, "--no-import")["frameworks"]["torch"]["architectures"] == []
        )


def test_imports_run_side_by_side_and_whatever_they_do_is_a_fact(gwatt, tmp_path):
    meeting = str(tmp_path / "meeting")
    files = torch(gpus=["H100", "H100"])
    files["torch/__init__.py"] = (
        f"import os\nwhile not os.path.exists({meeting!r}): pass\nprint('hello')"
        + files["torch/__init__.py"]
    )
    files |= {
        "tensorflow/__init__.py": "import os; os.write(2, b'no AVX'); os.kill(os.getpid(), 4)",
        "jax/__init__.py": "import time\nwhile True: print('x' * 9999); time.sleep(0.001)",
        "tensorrt/__init__.py": "raise SystemExit('bye')",
        "deepsparse/__init__.py": "import os; os._exit(3)",
        "openvino/__init__.py": f"open({meeting!r}, 'w')",
    }
    facts = inspect(gwatt, make_environment(tmp_path / "env", files), "--timeout", "3")
    seen = {name: one["import"] for name, one in facts["frameworks"].items()}
    assert (seen["torch"]["gpus"], seen["torch"]["output"]) == (["H100", "H100"], "hello")
    assert ("SIGILL" in seen["tensorflow"]["error"], seen["tensorflow"]["output"]) == (
        True,
        "no AVX",
    )
    assert "did not finish in 3 s" in seen["jax"]["error"]
    assert len(seen["jax"]["output"]) <= 2000
    assert (seen["tensorrt"]["error_types"][0], seen["tensorrt"]["error"]) == ("SystemExit", "bye")
    assert "status 3" in seen["deepsparse"]["error"]
    assert (seen["openvino"]["gpus"], "Core" in seen["openvino"]["device_error"]) == (None, True)
    assert facts["available_engines"] == []


def test_what_an_import_has_started_is_ended(release, tmp_path):
    path = str(tmp_path / "pid")
    code = f"import subprocess as s\nopen({path!r}, 'w').write(str(s.Popen(['sleep', '99']).pid))"
    inspect(release, make_environment(tmp_path / "env", {"deepsparse/__init__.py": code}))
    eventually(lambda: has_ended(int((tmp_path / "pid").read_text())))


def test_an_import_ends_with_a_gwatt_that_is_killed(release, tmp_path):
    path = tmp_path / "pid"
    code = f"import os, time\nprint(os.getpid(), file=open({str(path)!r}, 'w'))\ntime.sleep(999)"
    python = make_environment(tmp_path / "env", {"jax/__init__.py": code})
    stream = release.stream("info", "--python", python, "--timeout", "1h")
    eventually(lambda: path.exists() and path.read_text())
    assert not has_ended(int(path.read_text()))
    stream.process.kill()
    eventually(lambda: has_ended(int(path.read_text())))


@pytest.mark.parametrize("path", ["", ".", ":/nowhere"])
def test_no_stray_file_is_run(release, tmp_path, path):
    strays = {
        f"{name}.py": "open('mark', 'w')" for name in ("torch", "jax", "resource", "sitecustomize")
    }
    here = write_tree(tmp_path / "here", strays)
    command = [
        release.program,
        "doctor",
        "--json",
        "--python",
        make_environment(tmp_path / "env", torch()),
    ]
    output = subprocess.check_output(command, cwd=here, env=release.environment(PYTHONPATH=path))
    checks = {check["id"]: check for check in json.loads(output)["checks"]}
    assert checks["framework-import"]["message"] == "PyTorch 2.8.0 imports."
    assert (checks["python"]["status"], checks["python"]["fix"]) == (
        "warn",
        "mv -i torch.py my_torch.py",
    )
    assert not (here / "mark").exists()


def test_which_python_is_the_active_one(gwatt, tmp_path):
    def active(**variables):
        return gwatt.lines("info", "--json", "--no-import", **variables)[0]["python"]["executable"]

    first, second = (str(make_environment(tmp_path / name, {}).parents[1]) for name in "ab")
    assert active(PATH=f"{first}/bin").startswith(first)
    assert active(PATH=f"{first}/bin", VIRTUAL_ENV=second).startswith(second)
    assert active(PATH=f"{first}/bin", CONDA_PREFIX=second).startswith(second)
    assert active(PATH=f"{first}/bin:{second}/bin", CONDA_PREFIX=second).startswith(first)


@pytest.mark.both_builds
def test_a_broken_python_is_a_fact_unless_it_was_named(gwatt, tmp_path):
    broken = write_tree(
        tmp_path / "bin", {"python3": "#!/bin/sh\necho no such version >&2; exit 1"}
    )
    (broken / "python3").chmod(0o755)
    (facts,) = gwatt.lines("info", "--json", PATH=str(broken))
    assert "no such version" in facts["python"]["problem"]
    for named in (broken / "python3", tmp_path / "absent", ""):
        assert "is no working Python" in gwatt.run("info", "--python", named, status=1).stderr


def test_markdown_names_no_host_address_or_user(gwatt, tmp_path):
    home, user, host = tmp_path / "quarters", getpass.getuser(), socket.gethostname()
    said = f"raise OSError('{user} on {host}: /home/zed/x GPU-9e3779b1-51 | `@all` \\x1b[2J')"
    python = make_environment(home / "env", {"jax/__init__.py": said})
    page = gwatt.run("--demo", "info", "--markdown", "--python", python, HOME=str(home)).stdout
    assert "~/env/bin/python" in page
    assert r"`OSError: USER on HOST: /home/USER/x GPU-UUID \| '@all' \x1b[2J` |" in page
    assert not any(secret in page for secret in ("quarters", "zed", "| Host", "9e37"))


@pytest.mark.full
def test_real_pytorch_and_tensorflow(release):
    python = ROOT / "build/venv-full/bin/python"
    ask = "import torch; print(torch.version.cuda, torch._C._cuda_getArchFlags())"
    cuda, *architectures = subprocess.check_output([python, "-c", ask], text=True).split()
    unimported = inspect(release, python, "--no-import")["frameworks"]
    assert unimported["torch"]["built_for"] == f"CUDA {cuda}"
    assert unimported["torch"]["architectures"] == architectures
    assert unimported["tensorflow"]["built_for"] == "the CPU only"
    imported = inspect(release, python, "--timeout", "55")["frameworks"].values()
    assert [one["import"]["device_error"] or one["import"]["error"] for one in imported] == [
        None,
        None,
    ]
