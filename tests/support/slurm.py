"""A real Slurm cluster with several nodes on this machine, in a network namespace of its own."""

import contextlib
import os
import shutil
import socket
import subprocess

import pytest
from support import PATIENCE, eventually, write_tree

needs_slurm = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmd", path="/usr/sbin"), reason="needs root and Slurm"
)


class Slurm(contextlib.ExitStack):
    def __init__(self, folder, nodes, *settings):
        super().__init__()
        self.folder, self.nodes = folder, nodes
        self.environment = {"PATH": "/usr/sbin:/usr/bin:/bin", "SLURM_CONF": f"{folder}/slurm.conf"}
        lines = [
            "ClusterName=test",
            f"SlurmctldHost={socket.gethostname().split('.')[0]}(127.0.0.1)",
            "SlurmUser=root",
            f"AuthInfo=socket={folder}/munge",
            "ProctrackType=proctrack/linuxproc",
            "SlurmdParameters=config_overrides",
            f"StateSaveLocation={folder}",
            f"SlurmdSpoolDir={folder}/%n",
            f"SlurmctldPidFile={folder}/slurmctld.pid",
            f"SlurmdPidFile={folder}/%n.pid",
            *settings,
            *(
                f"NodeName={name} NodeAddr=127.0.0.1 Port={7000 + i}"
                for i, name in enumerate(nodes)
            ),
            "PartitionName=main Nodes=ALL Default=YES",
        ]
        files = {"slurm.conf": "\n".join(lines) + "\n", "cgroup.conf": "CgroupPlugin=cgroup/v1\n"}
        write_tree(folder, {**files, "key": os.urandom(128)})
        (folder / "key").chmod(0o600)

    def __enter__(self):
        # With only 127.0.0.1, Slurm says that it cannot resolve 127.0.0.1.
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo && exec sleep 1d"
        namespace = self.start("unshare", "--net", "sh", "-c", network, stdout=subprocess.PIPE)
        assert namespace.stdout.readline()
        self.inside = ("nsenter", f"--net=/proc/{namespace.pid}/ns/net")
        paths = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        self.start(
            "munged", "-F", "-f", *(f"--{key}={self.folder}/{one}" for key, one in paths.items())
        )
        eventually((self.folder / "munge").exists)
        self.start(*self.inside, "slurmctld", "-D")
        for name in self.nodes:
            self.start(*self.inside, "slurmd", "-D", "-N", name)
        return self

    def start(self, *command, **options):
        process = subprocess.Popen(command, env=self.environment, **options)
        self.callback(process.wait, PATIENCE)
        self.callback(process.terminate)
        return process

    def run(self, *command):
        done = subprocess.run(
            [*self.inside, *command], env=self.environment, capture_output=True, timeout=PATIENCE
        )
        return done.stdout.decode()

    def states(self):
        """Each node's state and reason."""
        rows = self.run("sinfo", "--noheader", "--Node", "--format=%N|%T|%E").splitlines()
        return {row.split("|")[0]: tuple(row.split("|")[1:]) for row in rows}
