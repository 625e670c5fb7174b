"""Machines for `gwatt doctor` to examine."""

import dataclasses
import json
import os
import subprocess

from environments import libcuda, make_environment, torch
from support import PATIENCE, write_tree
from trees import HOST, under

DRIVER = "580.105.08"
CARD = "sys/bus/pci/devices/0000:1a:00.0"
LIBCUDA = f"usr/lib/libcuda.so.{DRIVER}"
MODULE = "proc/driver/nvidia/version"
PLAIN = {
    **HOST,
    "sys/devices/system/cpu/online": "0-15\n",
    "proc/mounts": "tmpfs /dev/shm tmpfs rw,size=4194304k 0 0\n",
    "proc/1/comm": "systemd\n",
}
SERVER = {
    **PLAIN,
    **under(
        CARD, vendor="0x10de", uevent="DRIVER=nvidia\nPCI_ID=10DE:2330", **{"class": "0x030200"}
    ),
    MODULE: f"NVRM version: NVIDIA UNIX Open Kernel Module for x86_64  {DRIVER}  Release Build\n",
    "dev/nvidiactl": "",
    "dev/nvidia-uvm": "",
    LIBCUDA: "",
}


@dataclasses.dataclass
class Machine:
    """In `files`, None removes one of the base's. `packages` and `cuda` are made when needed."""

    files: dict = dataclasses.field(default_factory=dict)
    base: dict = dataclasses.field(default_factory=lambda: SERVER)
    sim: str | None = "gpus=2"
    packages: object = None
    cuda: str | None = None
    closed: str | None = None
    variables: dict = dataclasses.field(default_factory=dict)

    def examine(self, gwatt, directory, *options):
        files = {name: text for name, text in (self.base | self.files).items() if text is not None}
        root = write_tree(directory / "root", files)
        for real in root.glob("usr/lib/libcuda.so.*.*"):
            real.with_name("libcuda.so.1").symlink_to(real.name)
        command = [gwatt.program, "doctor", "--json", "--sysroot", root, *options]
        variables = {"PATH": "/nowhere", **self.variables}
        if self.sim:
            command += ["--nvml", gwatt.simulator]
        if self.packages:
            command += ["--python", make_environment(directory / "my env", self.packages())]
        if self.cuda:
            write_tree(directory / "lib", {"libcuda.so.1": libcuda(self.cuda)})
            variables["LD_LIBRARY_PATH"] = str(directory / "lib")
        if self.closed:
            (root / self.closed).chmod(0)
        if self.closed and os.getuid() == 0:
            command[:0] = ["/usr/bin/setpriv", "--bounding-set", "-dac_override,-dac_read_search"]
        environment = gwatt.environment(self.sim and self.sim + ",costs=off", **variables)
        done = subprocess.run(command, env=environment, capture_output=True, timeout=PATIENCE)
        checks = json.loads(done.stdout)["checks"]
        assert done.returncode == any(check["status"] == "fail" for check in checks)
        return checks


def with_torch(*arguments, **options):
    return Machine(packages=lambda: torch(*arguments), **options)


def problems(checks):
    return {check["id"]: check for check in checks if check["status"] in ("warn", "fail")}
