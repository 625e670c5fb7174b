"""A real Slurm cluster with several nodes on this machine, in a network namespace of its own."""

import contextlib
import os
import shutil
import socket
import stat
import subprocess
from pathlib import Path

import pytest
from support import PATIENCE, eventually, write_tree

needs_slurm = pytest.mark.skipif(
    os.geteuid() != 0 or not shutil.which("slurmd", path="/usr/sbin"), reason="needs root and Slurm"
)


class Slurm(contextlib.ExitStack):
    """Each node has the device files `nvidiaN` for the N in `gpus`. `accounts` maps users to their
    accounts, and starts the accounting database."""

    def __init__(self, folder, nodes, *settings, gpus=(), accounts=None):
        super().__init__()
        self.folder, self.nodes, self.accounts = folder, nodes, accounts
        self.environment = {"PATH": "/usr/sbin:/usr/bin:/bin", "SLURM_CONF": f"{folder}/slurm.conf"}
        resources = f" CPUs=16 Gres=gpu:{len(gpus)}" if gpus else ""
        lines = [
            "ClusterName=test",
            f"SlurmctldHost={socket.gethostname().split('.')[0]}(127.0.0.1)",
            "SlurmUser=root",
            f"AuthInfo=socket={folder}/munge",
            "ProctrackType=proctrack/linuxproc",
            "SlurmdParameters=config_overrides",
            "SelectType=select/cons_tres",
            "SelectTypeParameters=CR_Core",
            "SchedulerParameters=batch_sched_delay=0,sched_interval=1",
            "GresTypes=gpu",
            f"StateSaveLocation={folder}",
            f"SlurmdSpoolDir={folder}/%n",
            f"SlurmctldPidFile={folder}/slurmctld.pid",
            f"SlurmdPidFile={folder}/%n.pid",
            *settings,
            *(self._accounting_settings() if accounts else ()),
            *(
                f"NodeName={name} NodeAddr=127.0.0.1 Port={7000 + i}{resources}"
                for i, name in enumerate(nodes)
            ),
            "PartitionName=main Nodes=ALL Default=YES",
            "PartitionName=short Nodes=ALL",
        ]
        files = {"slurm.conf": "\n".join(lines) + "\n", "cgroup.conf": "CgroupPlugin=cgroup/v1\n"}
        if gpus:
            numbers = ",".join(map(str, gpus))
            files["gres.conf"] = f"Name=gpu File={folder}/nvidia[{numbers}] Flags=nvidia_gpu_env\n"
        write_tree(folder, {**files, "key": os.urandom(128)})
        (folder / "key").chmod(0o600)
        for gpu in gpus:
            os.mknod(folder / f"nvidia{gpu}", stat.S_IFCHR | 0o666, os.makedev(1, 3))

    def _accounting_settings(self):
        return [
            "AccountingStorageType=accounting_storage/slurmdbd",
            "AccountingStorageHost=127.0.0.1",
            f"AccountingStoragePass={self.folder}/munge",
            "AccountingStorageTRES=gres/gpu",
        ]

    def __enter__(self):
        # With only 127.0.0.1, Slurm says that it cannot resolve 127.0.0.1.
        network = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo && exec sleep 1d"
        namespace = self.start("unshare", "--net", "sh", "-c", network, stdout=subprocess.PIPE)
        assert namespace.stdout.readline()
        self.network = Path(f"/proc/{namespace.pid}/ns/net")
        self.inside = ("nsenter", f"--net={self.network}")
        paths = {"socket": "munge", "key-file": "key", "pid-file": "munge.pid", "seed-file": "seed"}
        self.start(
            "munged", "-F", "-f", *(f"--{key}={self.folder}/{one}" for key, one in paths.items())
        )
        eventually((self.folder / "munge").exists)
        if self.accounts:
            self._start_accounting()
        self.start(*self.inside, "slurmctld", "-D")
        for name in self.nodes:
            self.start(*self.inside, "slurmd", "-D", "-N", name)
        self.callback(self.cancel_all)
        return self

    def _start_accounting(self):
        data = ["--no-defaults", "--user=root", f"--datadir={self.folder}/database"]
        self.run("mariadb-install-db", *data, "--skip-test-db")
        where = ["--bind-address=127.0.0.1", f"--socket={self.folder}/database.socket"]
        self.start(*self.inside, "mariadbd", *data, *where, "--skip-grant-tables")
        eventually((self.folder / "database.socket").exists)
        lines = [
            f"AuthInfo=socket={self.folder}/munge",
            f"DbdHost={socket.gethostname().split('.')[0]}",
            "SlurmUser=root",
            f"PidFile={self.folder}/slurmdbd.pid",
            "StorageType=accounting_storage/mysql",
            "StorageHost=127.0.0.1",
            "StorageUser=root",
        ]
        write_tree(self.folder, {"slurmdbd.conf": "\n".join(lines) + "\n"})
        (self.folder / "slurmdbd.conf").chmod(0o600)
        self.start(*self.inside, "slurmdbd", "-D")
        eventually(lambda: "Cluster" in self.run("sacctmgr", "show", "cluster"))
        self.run("sacctmgr", "-i", "add", "cluster", "test")
        for user, account in self.accounts.items():
            self.run("sacctmgr", "-i", "add", "account", account)
            self.run("sacctmgr", "-i", "add", "user", user, f"account={account}")

    def start(self, *command, **options):
        process = subprocess.Popen(command, env=self.environment, **options)
        self.callback(process.wait, PATIENCE)
        self.callback(process.terminate)
        return process

    def run(self, *command, **variables):
        done = subprocess.run(
            [*self.inside, *map(str, command)],
            env=self.environment | variables,
            cwd=self.folder,
            capture_output=True,
            timeout=PATIENCE,
        )
        return done.stdout.decode()

    def submit(self, *options, script):
        """Returns the job's number."""
        return self.run("sbatch", "--parsable", "-o/dev/null", *options, "--wrap", script).strip()

    def jobs(self):
        """The state of each job that has not ended."""
        return dict(row.split() for row in self.run("squeue", "-hro", "%i %T").splitlines())

    def cancel_all(self):
        if jobs := self.jobs():
            self.run("scancel", "--signal=KILL", "--full", *jobs)
            self.run("scancel", *jobs)
            eventually(lambda: not self.jobs())

    def states(self):
        """Each node's state and reason."""
        rows = self.run("sinfo", "--noheader", "--Node", "--format=%N|%T|%E").splitlines()
        return {row.split("|")[0]: tuple(row.split("|")[1:]) for row in rows}
