"""`gwatt pick --hosts`, through real SSH servers."""

import os
import signal
import subprocess

import pytest
from support import PATIENCE, eventually

WAIT = ["sh", "-c", 'echo "$CUDA_VISIBLE_DEVICES"; sleep 600 & wait']


def launch(gwatt, lab, names, *options):
    """The process, and the GPUs of its command."""
    process = subprocess.Popen(
        [gwatt.program, "pick", "--hosts", names, *options, "--", *WAIT],
        env=gwatt.environment(**lab.variables),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    return process, process.stdout.readline().strip()


def one_gpu_host(lab, kind, name="one", shell="sh"):
    if kind == "smi":
        return lab.with_smi(name, [os.getpid()], [], shell=shell)
    return lab.with_gwatt(name, "gpus=1,load=0,processes=0", shell=shell)


@pytest.mark.both_builds
def test_the_first_host_with_enough_free_gpus_is_named(gwatt, lab):
    lab.with_gwatt("busy", "gpus=2,load=100")
    lab.with_smi("smi", [os.getpid()], [], [])
    lab.with_gwatt("large", "gpus=4,load=0,processes=0")

    def picked(*options, **expected):
        words = ["pick", "--hosts", "down,busy,smi,large", *options]
        return gwatt.run(*words, **lab.variables, **expected)

    name, devices = picked("-n", 2).stdout.split()
    assert (name, [uuid[:12] for uuid in devices.split(",")]) == (
        "smi",
        ["GPU-00000001", "GPU-00000002"],
    )
    assert picked("-n", 3, "--free", "1G").stdout.split()[0] == "large"
    said = picked("-n", 5, status=3).stderr
    assert all(f"  {name}: " in said for name in ("down", "busy", "smi", "large"))


@pytest.mark.parametrize("shell", ["sh", "fish", "zsh"])
@pytest.mark.parametrize("kind", ["gwatt", "smi"])
def test_a_command_keeps_its_words_its_input_its_folder_and_its_status(release, lab, kind, shell):
    one_gpu_host(lab, kind, shell=shell)
    words = ["a b", "$(touch x)", "`x`;", "'\"\\\\'", "!!", "%s\n\n", "-n", "", "é*", "A=1"]
    script = 'printf "%s|" "$@" "$PWD"; cat; exit 3'
    command = ["pick", "--hosts", "one", "--", "sh", "-c", script, "sh", *words]
    done = release.run(*command, stdin=b"input", status=3, **lab.variables)
    assert done.stdout == "|".join([*words, os.getcwd(), "input"])


@pytest.mark.parametrize("kind", ["gwatt", "smi"])
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_the_gpu_is_reserved_until_gwatt_ends_and_then_nothing_is_left(release, lab, kind, ending):
    host = one_gpu_host(lab, kind)
    process, devices = launch(release, lab, "one")
    try:
        assert devices.startswith("GPU-")
        release.run("pick", "--hosts", "one", status=3, **lab.variables)
    finally:
        os.kill(process.pid, ending)
    assert process.wait(PATIENCE) == (-ending if ending == signal.SIGKILL else 128 + ending)
    eventually(lambda: not host.processes())
    assert release.run("pick", "--hosts", "one", **lab.variables).stdout == f"one {devices}\n"


@pytest.mark.parametrize("kind", ["gwatt", "smi"])
def test_launches_at_one_moment_get_different_gpus(release, lab, kind):
    hosts = [one_gpu_host(lab, kind, name) for name in ("one", "two", "three")]
    command = [release.program, "pick", "--hosts", "one,two,three", "--", "sleep", "600"]
    environment = release.environment(**lab.variables)
    launches = [subprocess.Popen(command, env=environment, stdin=subprocess.PIPE) for _ in hosts]
    try:

        def jobs():
            return [list(host.processes().values()).count("sleep 600 ") for host in hosts]

        eventually(lambda: sum(jobs()) == 3 or any(one.poll() for one in launches))
        assert jobs() == [1, 1, 1]
    finally:
        for one in launches:
            one.kill()
            one.wait()
