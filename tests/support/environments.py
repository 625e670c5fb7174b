"""Python environments and libraries that tests make up."""

import functools
import struct
import subprocess
import tempfile
import venv
from pathlib import Path

from support import write_tree

_scratch = tempfile.TemporaryDirectory()


def make_environment(directory, files):
    """A real, empty environment, with those files in its site-packages. Returns its Python."""
    venv.create(directory, symlinks=True)
    write_tree(next(directory.glob("lib/python*/site-packages")), files)
    return directory / "bin/python"


def distribution(name, version):
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    return {f"{name.replace('-', '_')}-{version}.dist-info/METADATA": metadata}


@functools.cache
def library(source="", name="lib.so", needs=()):
    """The bytes of a shared library, which needs those that are named."""
    directory = Path(tempfile.mkdtemp(dir=_scratch.name))
    write_tree(directory, {other: library(name=other) for other in needs})
    link = [f"-Wl,-soname,{name}", "-Wl,--no-as-needed", *needs]
    command = ["cc", "-shared", "-fPIC", "-o", "made", *link, "-x", "c", "-"]
    subprocess.run(command, input=source.encode(), cwd=directory, check=True)
    return (directory / "made").read_bytes()


def libcuda(body="return 0;", version=13000):
    return library(
        f"#include <stdlib.h>\n#include <unistd.h>\nint cuInit(unsigned flags) {{ {body} }}\n"
        f"int cuDriverGetVersion(int* version) {{ *version = {version}; return 0; }}"
        "int cuDeviceGetAttribute(int* n, int key, int gpu) { *n = key == 75 ? 8 : 9; return 0; }"
    )


def kernels(*architectures):
    """C for a section like nvcc's, with an empty image for each."""
    images = b""
    for architecture in architectures:
        kind, number = architecture.split("_")
        flags = 0x100000 if number.endswith("a") else 0
        images += struct.pack(
            "<HHIQ12xIQQ16x",
            2 if kind == "sm" else 1,
            257,
            64,
            0,
            int(number.rstrip("a")),
            0,
            flags,
        )
    section = struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(images)) + images
    listed = ",".join(map(str, section))
    return f'__attribute__((section(".nv_fatbin"))) const unsigned char fat[] = {{{listed}}};'


def torch(cuda="12.8", architectures=("sm_80", "sm_90"), gpus=()):
    code = f"""
from types import SimpleNamespace
from . import version
cuda = SimpleNamespace(
    is_available=lambda: {bool(gpus)},
    device_count=lambda: {len(gpus)},
    get_device_name={list(gpus)}.__getitem__,
)
"""
    version = f"__all__ = ['cuda', 'hip']\ncuda: str = {cuda!r}\nhip: str = None\n"
    files = {
        **distribution("torch", "2.8.0"),
        "torch/__init__.py": code,
        "torch/version.py": version,
    }
    return files | (
        {"torch/lib/libtorch_cuda.so": library(kernels(*architectures))} if cuda else {}
    )


def onnxruntime(*packages, needs=(), loads=True):
    """Installed over each other, in that order."""
    files = {}
    for name in packages:
        providers = ["CUDAExecutionProvider"] * name.endswith("gpu") + ["CPUExecutionProvider"]
        files |= distribution(name, "1.20.1")
        files["onnxruntime/capi/build_and_package_info.py"] = f"package_name = '{name}'\n"
        files["onnxruntime/__init__.py"] = f"""
def get_available_providers(): return {providers}
class InferenceSession:
    def __init__(self, model, providers): self.get_providers = lambda: providers * {loads}
"""
        if name.endswith("gpu"):
            files["onnxruntime/capi/libonnxruntime_providers_cuda.so"] = library(needs=needs)
    return files
