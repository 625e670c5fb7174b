"""Hosts behind real SSH servers on loopback."""

import os
import shlex
import shutil
import signal
import socket
import subprocess
from contextlib import suppress
from pathlib import Path

from support import eventually, free_port, living, write_program, write_tree

SSH, SSHD = shutil.which("ssh"), "/usr/sbin/sshd"
TOOLS = "sh cat env flock mkdir mktemp printf ps rm rmdir sleep test tr true".split()  # noqa: SIM905


def smi_xml(*gpus):
    """Each GPU is a list of the PIDs on it. The date is far from any test's."""

    def gpu(index, pids):
        processes = "".join(
            f"<process_info><pid>{pid}</pid><type>C</type><process_name>python</process_name>"
            "<used_memory>9000 MiB</used_memory></process_info>"
            for pid in pids
        )
        return f"""<gpu id="00000000:0{index + 1}:00.0"><product_name>NVIDIA A40</product_name>
<uuid>GPU-0000000{index}-aaaa-bbbb-cccc-dddddddddddd</uuid>
<fb_memory_usage><total>46068 MiB</total><used>{9000 * len(pids)} MiB</used>
<free>{46068 - 9000 * len(pids)} MiB</free></fb_memory_usage>
<utilization><gpu_util>{90 if pids else 0} %</gpu_util></utilization>
<power_readings><power_draw>{250 if pids else 30}.00 W</power_draw></power_readings>
<processes>{processes}</processes></gpu>
"""

    return (
        '<?xml version="1.0" ?>\n<nvidia_smi_log>\n'
        "<timestamp>Mon Jan  1 00:00:00 2001</timestamp>\n"
        + "".join(gpu(index, pids) for index, pids in enumerate(gpus))
        + "</nvidia_smi_log>\n"
    )


def make_key(path):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return Path(f"{path}.pub").read_text()


class Host:
    """Its PATH has a few tools, and whatever `program` adds."""

    def __init__(self, lab, name, shell, variables):
        self.folder, self.port, self.server = lab.folder / name, free_port(), None
        (self.folder / "bin").mkdir(parents=True)
        for tool in TOOLS:
            (self.folder / "bin" / tool).symlink_to(shutil.which(tool))
        self.mark = f"LAB_HOST={self.folder}"
        own = {"PATH": self.folder / "bin", "HOME": self.folder, "GWATT_RUNTIME_DIR": self.folder}
        words = ["env", "-i", self.mark, *(f"{k}={v}" for k, v in {**own, **variables}.items())]
        login = shlex.join([*words, shutil.which(shell), "-c"])
        write_program(self.folder / "login", f'#!/bin/sh\nexec {login} "$SSH_ORIGINAL_COMMAND"\n')
        config = f"""ListenAddress 127.0.0.1:{self.port}
HostKey {lab.folder}/host_key
AuthorizedKeysFile {lab.folder}/key.pub
ForceCommand exec {self.folder}/login
SetEnv HOME={self.folder}
PidFile none
StrictModes no
MaxStartups 200
"""
        write_tree(self.folder, {"sshd_config": config})
        self.start()

    def program(self, name, script):
        write_program(self.folder / "bin" / name, f"#!/bin/sh\n{script}\n")
        return self

    def start(self):
        self.server = subprocess.Popen([SSHD, "-D", "-f", self.folder / "sshd_config"])

        def listens():
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return True

        eventually(listens)

    def servers(self):
        """The PIDs of sshd and of its sessions."""
        found, processes = [self.server.pid], living()
        for pid in found:
            found.extend(child for child, (_, parent) in processes.items() if parent == pid)
        return [pid for pid in found if pid not in self.processes()]

    def signal(self, number):
        for pid in self.servers():
            with suppress(ProcessLookupError):
                os.kill(pid, number)

    def kill(self):
        if self.server.poll() is None:
            self.signal(signal.SIGKILL)
            self.server.wait()

    def processes(self):
        """The command lines of all that logins have started, by PID."""
        found = {}
        for pid in living():
            with suppress(OSError):
                if self.mark in Path(f"/proc/{pid}/environ").read_text(errors="replace").split(
                    "\0"
                ):
                    found[pid] = Path(f"/proc/{pid}/cmdline").read_text().replace("\0", " ")
        return found

    def runs(self, words):
        return [pid for pid, line in self.processes().items() if words in line]


class Lab:
    """With `variables`, gwatt's ssh knows these hosts and no others."""

    def __init__(self, gwatt, folder):
        self.gwatt, self.folder, self.hosts = gwatt, folder, {}
        folder.mkdir()
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(exist_ok=True)
        make_key(folder / "key")
        write_tree(folder, {"known_hosts": "lab " + make_key(folder / "host_key")})
        (folder / "bin").mkdir()
        write_program(folder / "bin/ssh", f'#!/bin/sh\nexec {SSH} -F {folder}/config "$@"\n')
        self.variables = {"PATH": f"{folder}/bin:{os.environ['PATH']}"}
        self.entries = ""
        self.name("down", free_port())

    def name(self, name, port, settings=""):
        self.entries += f"Host {name}\nPort {port}\n{settings}\n"
        usual = f"""Host *
HostName 127.0.0.1
Port 1
HostKeyAlias lab
UserKnownHostsFile {self.folder}/known_hosts
GlobalKnownHostsFile /dev/null
IdentityFile {self.folder}/key
IdentityAgent none
KexAlgorithms curve25519-sha256
"""
        write_tree(self.folder, {"config": self.entries + usual})

    def bare(self, name, shell="sh", **variables):
        host = self.hosts[name] = Host(self, name, shell, variables)
        self.name(name, host.port)
        return host

    def with_gwatt(self, name, sim="gpus=2,load=0,processes=0", shell="sh"):
        host = self.bare(name, shell, GWATT_DEMO=1, GWATT_SIM=f"{sim},costs=off")
        (host.folder / "bin/gwatt").symlink_to(self.gwatt.program)
        return host

    def with_smi(self, name, *gpus, shell="sh"):
        host = self.bare(name, shell).program("nvidia-smi", 'exec cat "$HOME/smi.xml"')
        write_tree(host.folder, {"smi.xml": smi_xml(*gpus)})
        return host

    def close(self):
        for host in self.hosts.values():
            host.kill()
            for pid in host.processes():
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
