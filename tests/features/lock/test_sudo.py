"""Real sudo and an unprivileged user, in a mount namespace whose NVML is the simulator.

Every lease names a simulated GPU by its UUID, so that none can reach a real one.
"""

import json
import os
import shutil
import socket
import subprocess

import pytest
from leases import WAIT
from support import PATIENCE, ROOT, Stream, eventually

pytestmark = pytest.mark.skipif(
    os.geteuid() != 0
    or not shutil.which("sudo")
    or subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode != 0,
    reason="needs root, sudo and namespaces",
)
NOBODY = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
OWN = "/usr/local/venv"
GWATT = OWN + "/bin/gwatt"
INSTALLED = "/usr/local/libexec/gwatt-guard"
SET_UP = f"""
exec 3< $1
for place in /run /dev/shm /etc/sudoers.d /sys/class /sys/bus /usr/local; do
    mount -t tmpfs -o mode=755 none $place
done
chmod 1777 /dev/shm
mkdir -p {OWN}/bin /usr/local/driver
cd /proc/self/fd/3
cp bin/gwatt bin/gwatt-probe bin/gwatt-guard {OWN}/bin
cp lib/gwatt/libnvidia-ml.so.1 /usr/local/driver
chmod -R a+rX /usr/local
chown -R 65534 {OWN}
ldconfig -X -C /run/libraries /usr/local/driver
mount --bind /run/libraries /etc/ld.so.cache
echo 1
exec cat
"""
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}


class Machine:
    def __init__(self):
        command = ["unshare", "-m", "sh", "-ec", SET_UP, "sh", ROOT / "build"]
        self.keeper = Stream(command, ENVIRONMENT)
        self.keeper.line()
        self.enter = ["nsenter", "-m", "-t", str(self.keeper.process.pid)]
        snapshot = json.loads(self.run(GWATT, "top", "--json").stdout)
        assert snapshot["simulated"]
        # Nobody computes on GPU 7.
        self.lock = [GWATT, "lock", "--gpu", snapshot["gpus"][7]["uuid"], "--power-limit", "300"]

    def run(self, *words, status=0, **options):
        done = subprocess.run(
            [*self.enter, *words],
            env=ENVIRONMENT,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
            **options,
        )
        assert done.returncode == status, done.stderr
        return done

    def allow(self, line):
        self.run("tee", "/etc/sudoers.d/gwatt", input=line + "\n")

    def power_limit(self):
        fields = ["--gpu", "7", "--fields", "power_limit"]
        return json.loads(self.run(GWATT, "stat", *fields, "1", "1").stdout)["power_limit"]

    def hold(self, *before):
        holder = Stream([*self.enter, *NOBODY, *before, *self.lock, "--", *WAIT], ENVIRONMENT)
        holder.line()
        return holder

    def guard(self):
        journal = self.run("sh", "-c", "cat /run/gwatt/*[0-9]").stdout
        return int(journal.partition("\nguard ")[2].split()[0])


@pytest.fixture
def machine():
    made = Machine()
    yield made
    made.keeper.process.stdin.close()
    made.keeper.process.wait()


@pytest.fixture
def allowed(machine):
    """By following gwatt's own advice."""
    advice = machine.run(*NOBODY, *machine.lock, "true", status=4).stderr
    assert "NOPASSWD" not in advice
    machine.run("sh", "-c", advice.splitlines()[-1])
    line = machine.run(*NOBODY, *machine.lock, "true", status=4).stderr.splitlines()[-1].strip()
    assert line == f'nobody ALL=(root) NOPASSWD: {INSTALLED} ""'
    machine.allow(line)
    return machine


def test_the_guard_alone_is_root_and_takes_nothing_from_its_caller(allowed):
    assert allowed.run(*NOBODY, *allowed.lock, "id", "-u").stdout == "65534\n"
    allowed.allow(f"Defaults !env_reset\nnobody ALL=(root) NOPASSWD: {INSTALLED}")
    holder = allowed.hold("env", "GWATT_RUNTIME_DIR=/dev/shm", "GWATT_SIM=unprivileged")
    assert allowed.power_limit() == 300
    assert "of nobody" in allowed.run(*NOBODY, GWATT, "clocks", "--gpu", "7").stdout
    holder.process.kill()
    eventually(lambda: allowed.power_limit() == 700)
    holder.process.stdin.close()


@pytest.mark.parametrize(
    ("maker", "arguments", "words"),
    [(65534, ["/tmp", "/tmp/library.so"], "no arguments"), (0, [], "not from the user")],
)
def test_under_sudo_the_guard_refuses_paths_and_others_sockets(allowed, maker, arguments, words):
    allowed.allow(f"nobody ALL=(root) NOPASSWD: {INSTALLED}")
    os.seteuid(maker)
    try:
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    finally:
        os.seteuid(0)
    with ours, theirs:
        done = allowed.run(*NOBODY, "sudo", "-n", INSTALLED, *arguments, stdin=theirs, status=2)
    assert words in done.stderr


def test_roots_guard_is_replaced_and_a_user_can_restore(allowed):
    holder = allowed.hold()
    first = allowed.guard()
    os.kill(first, 9)
    eventually(lambda: allowed.guard() != first)
    holder.process.send_signal(19)
    os.kill(allowed.guard(), 9)
    holder.process.kill()
    holder.process.wait()
    assert "gwatt restore" in allowed.run(*NOBODY, GWATT).stderr
    assert allowed.power_limit() == 300
    allowed.run(*NOBODY, GWATT, "restore")
    assert allowed.power_limit() == 700
    holder.process.stdin.close()


def test_under_sudo_the_command_runs_as_the_caller(machine):
    machine.allow("nobody ALL=(root) NOPASSWD: ALL")
    show = f"echo $(id -u) $(id -G) $USER; {GWATT} clocks --gpu 7"
    shown = machine.run(*NOBODY, "sudo", "-n", *machine.lock, "--", "sh", "-c", show).stdout
    assert shown.startswith("65534 65534 nobody\n")
    assert "of nobody" in shown
    assert machine.power_limit() == 700


def test_a_grant_never_raises_a_power_limit(allowed):
    lower = "import ctypes as c; n = c.CDLL('libnvidia-ml.so.1'); n.nvmlInit_v2(); g = c.c_void_p()"
    lower += "; assert n.gwattSimDescribeProcess; n.nvmlDeviceGetHandleByIndex_v2(7, c.byref(g))"
    allowed.run("python3", "-c", lower + "; n.nvmlDeviceSetPowerManagementLimit(g, 250000)")
    done = allowed.run(*NOBODY, *allowed.lock, "--override", "true", status=3)
    assert ("above the 250 W in force" in done.stderr, allowed.power_limit()) == (True, 250)
