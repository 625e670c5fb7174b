"""gwatt pick: the choice, waiting, and reservations, all on simulated GPUs."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import PATIENCE, Stream, eventually, has_ended, write_tree
from trees import JETSONS, RADEON

# GPUs 0 to 4 are nearly full, 5 has an idle notebook, 6 a small busy job, and 7 nothing.
CLUSTER = "at=10,costs=off"
# Tells its PID and its GPUs, and runs until its input ends.
HOLD = ["sh", "-c", 'echo "[$$, \\"$CUDA_VISIBLE_DEVICES\\"]"; exec cat']
SHOW = ["printenv", "CUDA_VISIBLE_DEVICES"]
LAUNCHED = []


def idle(gpus):
    return f"gpus={gpus},claims=/dev/null,load=0,costs=off"


def indices(value):
    """A simulated UUID ends in its GPU's index and one digit for the MIG instance."""
    assert re.fullmatch(r"GPU-[-0-9a-f]{36}(,GPU-[-0-9a-f]{36})*\n?", value)
    return [int(uuid[-3:-1], 16) for uuid in value.strip().split(",")]


def pick(gwatt, *arguments, sim=CLUSTER, **options):
    return gwatt.run("--demo", "pick", *arguments, sim=sim, **options)


def chosen(gwatt, *arguments, **options):
    return indices(pick(gwatt, *arguments, **options).stdout)


def refusal(gwatt, *arguments, status=3, **options):
    done = pick(gwatt, *arguments, status=status, **options)
    assert done.stdout == ""
    return done.stderr


def launch(gwatt, sim, *arguments, command=HOLD):
    LAUNCHED.append(gwatt.stream("--demo", "pick", *arguments, "--", *command, sim=sim))
    return LAUNCHED[-1]


def finish(stream):
    stream.process.stdin.close()
    return stream.process.wait(PATIENCE)


def outcome(stream):
    """Its GPUs once its command runs, or None if it was refused."""
    line = stream.unread.get(timeout=PATIENCE)
    assert line or stream.process.wait(PATIENCE) == 3
    return line and indices(json.loads(line)[1])


def until_waiting(stream):
    assert any(b"waiting for" in line for line in stream.process.stderr)


@pytest.fixture(autouse=True)
def end_commands():
    """A command outlives a gwatt that is killed, and would keep its GPUs."""
    yield
    while LAUNCHED:
        LAUNCHED.pop().process.stdin.close()


def test_it_prints_the_uuid_of_the_free_gpu_and_nothing_else(gwatt):
    done = pick(gwatt)
    assert done.stdout == gwatt.demo(CLUSTER, "--gpu", 7)[0]["uuid"] + "\n"
    assert done.stderr == "gwatt: these GPUs are simulated\n"


def test_free_gpus_come_first_then_the_least_used(gwatt):
    assert chosen(gwatt, "-n", 3, "--free", "20G") == [7, 5, 6]
    assert chosen(gwatt, "-n", 3, sim=idle(4)) == [0, 1, 2]


def test_sizes_are_binary(release):
    """GPU 5 has 62735 MiB free."""
    for size in ["62735", "62735M", "61.26g", "61GB", "61 GiB", "0.059T", "64240640k"]:
        assert chosen(release, "--gpu", 5, "--free", size) == [5]
    for size in ["62736", "62GB", "61.27G"]:
        assert "lower --free" in refusal(release, "--gpu", 5, "--free", size)


def test_wrong_usage_names_the_option(release):
    for words in ["--free 20X", "--free G", "--free=-1G", "-n 0", "-n two", "--timeout soon"]:
        assert re.split("[ =]", words)[0] in refusal(release, *words.split(), status=2)


def test_a_refusal_explains_each_gpu(gwatt):
    lines = refusal(gwatt, "-n", 2, sim=CLUSTER + ",lost=1").splitlines()[1:]
    assert lines[0].startswith("gwatt: need 2 free GPUs, and found 1. You can add --wait")
    assert [line.split(":")[0] for line in lines[1:]] == [f"  GPU {n}" for n in range(8)]
    assert "lost" in lines[2]
    assert re.search(r"used by student \(PID 4400005: python .*; 61.3 GiB free", lines[6])
    assert lines[8] == "  GPU 7: free"


@pytest.mark.parametrize(
    ("fault", "words"), [("lost", "lost"), ("denied", "refuses this user"), ("hang", "stalled")]
)
def test_a_failing_gpu_is_not_free(release, fault, words):
    said = refusal(release, "-n", 2, "--free", "1M", sim=f"{idle(2)},{fault}=0")
    assert re.search(f"GPU 0: .*{words}.*\n  GPU 1: free", said)


def test_a_file_gives_its_last_snapshot(gwatt):
    def line(*, used, held=0, kind="graphics", command="game"):
        process = {"pid": 7, "type": kind, "mem_used": held, "command": command}
        gpu = {"gpu": 0, "uuid": "GPU-1", "vendor": "nvidia", "state": "ok", "gpu_util": 2}
        gpu |= {"mem_used": used, "mem_total": 24000, "processes": [process]}
        return json.dumps({"time": 1, "host": {}, "gpus": [gpu]}).encode() + b"\n"

    def run(log, *arguments, status=0):
        return gwatt.run("pick", "--from", "-", *arguments, stdin=log, status=status)

    assert run(line(used=9000) + line(used=3100, held=3000)).stdout == "GPU-1\n"
    assert "8.8 GiB held by no listed process" in run(line(used=9000), status=3).stderr
    said = run(line(used=9, kind="compute", command="a\x1b[2J"), status=3).stderr
    assert "used by PID 7: a\\x1b[2J" in said
    for arguments in [["--wait"], ["--timeout", "1"], ["--", "true"]]:
        assert "--from" in run(b"", *arguments, status=2).stderr


@pytest.mark.both_builds
def test_mig_offers_one_instance_and_never_its_gpu(gwatt):
    sim = "mig,unprivileged,costs=off"
    uuids = [instance["uuid"] + "\n" for instance in gwatt.demo(sim)[0]["mig"]]
    assert pick(gwatt, sim=sim).stdout == uuids[3]
    only = {"CUDA_VISIBLE_DEVICES": uuids[1].strip()}
    assert pick(gwatt, "--free", "1G", sim=sim, **only).stdout == uuids[1]
    assert "GPU 0 MIG 1: used by serving" in refusal(gwatt, sim=sim, **only)
    assert "only one instance" in refusal(gwatt, "-n", 2, "--free", "1G", "--wait", sim=sim)


def test_instances_are_reserved_singly(release):
    sim = "mig,claims=/dev/null,load=0"
    taken = {launch(release, sim, "--gpu", "0").line()[1] for _ in range(2)}
    assert [uuid[:4] for uuid in taken] == ["MIG-", "MIG-"]


def test_a_jetson_is_0(release, tmp_path):
    load = "sys/class/devfreq/17000000.gpu/device/load"
    root = write_tree(tmp_path, {**JETSONS["orin-nano"], load: "0\n"})
    assert release.run("pick", "--sysroot", root).stdout == "0\n"
    write_tree(root, {load: "900\n"})
    assert "90% busy" in release.run("pick", "--sysroot", root, status=3).stderr


def test_a_gpu_that_tells_only_its_memory_is_not_waited_for(release):
    assert "with --free SIZE" in refusal(release, "--wait", sim="orin")


def test_other_vendors_are_refused_at_once(release, tmp_path):
    done = release.run("pick", "--wait", "--sysroot", write_tree(tmp_path, RADEON), status=3)
    assert "only NVIDIA GPUs" in done.stderr
    assert "no GPU found" in refusal(release, "--wait", sim="gpus=0")


def test_a_sleeping_gpu_stays_reserved_when_it_wakes(release, tmp_path):
    card = "sys/bus/pci/devices/" + release.demo(idle(1))[0]["pci_address"]
    status = card + "/power/runtime_status"
    write_tree(tmp_path, {card + "/vendor": "0x10de\n", card + "/class": "0x030200\n"})
    write_tree(tmp_path, {status: "suspended\n"})
    assert "asleep" in refusal(release, "--sysroot", tmp_path, "--free", "1G", sim=idle(1))
    assert launch(release, idle(1), "--sysroot", tmp_path).line()[1] == "0"
    write_tree(tmp_path, {status: "active\n"})
    assert "reserved by" in refusal(release, "--sysroot", tmp_path, sim=idle(1))


def test_it_stays_within_cuda_visible_devices_unless_told(release):
    within = {"sim": idle(4), "CUDA_VISIBLE_DEVICES": "3,2"}
    assert chosen(release, "-n", 2, **within) == [2, 3]
    assert chosen(release, "--gpu", 1, **within) == [1]
    assert "CUDA_VISIBLE_DEVICES" in refusal(release, "-n", 3, "--wait", **within)
    assert "CUDA_VISIBLE_DEVICES" in refusal(release, "--wait", CUDA_VISIBLE_DEVICES="")


def test_waiting_refuses_what_can_never_be(release):
    assert "only 8 could ever do" in refusal(release, "--wait", "-n", 9)
    assert "has only 79.2 GiB" in refusal(release, "--wait", "--free", "80G")
    assert "not found" in refusal(release, "--wait", "-n", 8, "--", "no-such-program", status=127)


def test_a_timeout_waits_and_says_so_once(release):
    said = refusal(release, "-n", 2, "--timeout", "1.2s")
    assert said.count("waiting for 2 free GPUs") == 1
    assert "longer --timeout" in said


def test_a_waiter_holds_nothing_until_all_are_free(sanitized, tmp_path):
    write_tree(tmp_path, {"claims": "1 4200001\n"})
    sim = f"gpus=2,load=0,claims={tmp_path}/claims"
    waiter = launch(sanitized, sim, "-n", "2", "--wait")
    until_waiting(waiter)
    assert "reserved" not in sanitized.run("--demo", sim=sim).stdout
    write_tree(tmp_path, {"claims": ""})
    assert outcome(waiter) == [0, 1]
    assert finish(waiter) == 0


def test_two_waiters_for_the_same_gpus_take_turns(release):
    holder = launch(release, idle(3), "-n", "2")
    holder.line()
    waiters = [launch(release, idle(3), "-n", "2", "--wait", command=["true"]) for _ in range(2)]
    for waiter in waiters:
        until_waiting(waiter)
    finish(holder)
    assert [finish(waiter) for waiter in waiters] == [0, 0]


def test_the_command_gets_its_gpus_and_gives_its_status(gwatt):
    assert chosen(gwatt, "-n", 2, "--", *SHOW, sim=idle(2)) == [0, 1]
    assert pick(gwatt, "--", "sh", "-c", "exit 7", status=7).stdout == ""


def test_a_running_command_has_no_probe_and_gets_signals(gwatt):
    holder = launch(gwatt, idle(1))
    holder.line()
    names = [Path(f"/proc/{pid}/comm").read_text() for pid in holder.probes()]
    assert names
    assert "gwatt-probe\n" not in names
    said = refusal(gwatt, "--free", "1G", sim=idle(1))
    assert re.search(rf"GPU 0: reserved by \S+ \(PID {holder.process.pid}\)\n", said)
    holder.process.terminate()
    assert holder.process.wait(PATIENCE) == 128 + signal.SIGTERM
    assert chosen(gwatt, sim=idle(1)) == [0]


def test_the_reservation_outlives_a_killed_gwatt_and_ends_with_the_command(gwatt):
    closing = "import os; os.closerange(3, 999); print(os.getpid(), flush=True); os.read(0, 1)"
    holder = launch(gwatt, idle(1), command=[sys.executable, "-c", closing])
    command = holder.line()
    helpers = holder.probes()
    holder.process.kill()
    holder.process.wait()
    eventually(lambda: f"(PID {command})" in refusal(gwatt, "--", "true", sim=idle(1)))
    holder.process.stdin.close()
    eventually(lambda: all(map(has_ended, helpers)))
    assert chosen(gwatt, sim=idle(1)) == [0]


def test_what_the_command_leaves_behind_reserves_nothing(release):
    holder = launch(release, idle(1), command=["sh", "-c", "exec 3<&0; cat <&3 & echo $!"])
    orphan = holder.line()
    assert holder.process.wait(PATIENCE) == 0
    assert chosen(release, sim=idle(1)) == [0]
    assert not has_ended(orphan)


@pytest.mark.both_builds
def test_nested_picks_share_out_the_outer_ones_gpus(gwatt):
    inner = [str(gwatt.program), "--demo", "pick", "--"]
    outer_command = ["sh", "-c", 'echo "\\"$GWATT_RESERVATIONS\\""; exec "$@"', "sh", *inner, *HOLD]
    outer = launch(gwatt, idle(4), "--gpu", "2,3", "-n", "2", command=outer_command)
    token = outer.line()
    assert outcome(outer) == [2]
    sibling = {"sim": idle(4), "GWATT_RESERVATIONS": token, "CUDA_VISIBLE_DEVICES": "2,3"}
    assert chosen(gwatt, "--", *SHOW, **sibling) == [3]
    assert "found 2" in refusal(gwatt, "-n", 3, sim=idle(4))
    finish(outer)
    launch(gwatt, idle(4), "--gpu", "2").line()
    assert chosen(gwatt, **sibling) == [3]


def test_a_nested_pick_that_outlives_the_outer_one_keeps_its_gpu(release):
    tell_token = ["sh", "-c", 'echo "\\"$GWATT_RESERVATIONS\\""; exec cat']
    outer = launch(release, idle(2), "--gpu", "0", command=tell_token)
    environment = release.environment(idle(2), GWATT_RESERVATIONS=outer.line())
    inner = Stream([release.program, "--demo", "pick", "--gpu", "0", "--", *HOLD], environment)
    release.streams.append(inner)
    assert outcome(inner) == [0]
    finish(outer)
    assert chosen(release, "--", *SHOW, sim=idle(2)) == [1]
    assert f"(PID {inner.process.pid})" in refusal(release, "-n", 2, sim=idle(2))
    finish(inner)


def test_simulated_reservations_keep_to_their_runtime_directory(release, tmp_path):
    launch(release, idle(1)).line()
    assert chosen(release, sim=idle(1), GWATT_RUNTIME_DIR=str(tmp_path.parent)) == [0]


def own_sockets(pid):
    """The abstract names that a process of this test has bound."""
    links = {os.readlink(path) for path in Path(f"/proc/{pid}/fd").iterdir()}
    rows = (line.split() for line in Path("/proc/net/unix").read_text("latin-1").splitlines())
    return ["\0" + row[7][1:] for row in rows if len(row) == 8 and f"socket:[{row[6]}]" in links]


def test_visitors_and_a_turn_that_never_ends_block_nobody(release):
    holder = launch(release, idle(2))
    holder.line()
    names = own_sockets(holder.process.pid)
    assert names
    for name in names:
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as visitor:
            visitor.connect(name)
            with pytest.raises(BrokenPipeError):
                visitor.send(b"x")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as stuck:
        stuck.bind("/".join([*names[0].split("/")[:2], "turn"]))
        assert chosen(release, "--", *SHOW, sim=idle(2)) == [1]


def race(gwatt, launches, prefixes=((),), program=None):
    """Starts them all at one moment, taking the prefixes in turn."""
    gate, opener = os.pipe()
    streams = []
    for number, (sim, arguments) in enumerate(launches):
        command = ["bash", "-c", f'echo 0; read <&{gate}; exec "$@"', "bash"]
        command += [*prefixes[number % len(prefixes)], program or gwatt.program, "--demo", "pick"]
        streams.append(Stream([*command, *arguments], gwatt.environment(sim), pass_fds=[gate]))
    gwatt.streams += streams
    LAUNCHED.extend(streams)
    for stream in streams:
        stream.line()
    os.close(gate)
    os.close(opener)
    return streams


def test_simultaneous_launches_all_get_different_gpus_beside_printing_picks(release):
    streams = race(release, [(idle(16), ["--", *HOLD]), (idle(16), [])] * 16)
    assert sorted(outcome(stream) for stream in streams[::2]) == [[gpu] for gpu in range(16)]
    assert {finish(stream) for stream in streams[1::2]} <= {0, 3}


def test_simultaneous_launches_for_several_gpus_fill_the_machine(release):
    streams = race(release, [(idle(10), ["-n", "3", "--", *HOLD])] * 8)
    taken = sorted(filter(None, map(outcome, streams)))
    assert taken == [[0, 1, 2], [3, 4, 5], [6, 7, 8]]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="needs root")
def test_two_users_never_get_the_same_gpu(release):
    nobody = ["setpriv", "--reuid", "65534", "--regid", "65534", "--clear-groups"]
    with tempfile.TemporaryDirectory(dir="/tmp") as shared:
        for name in ["bin/gwatt", "bin/gwatt-probe", "lib/gwatt/libnvidia-ml.so.1"]:
            (Path(shared) / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(release.build / name, Path(shared) / name)
        subprocess.run(["chmod", "-R", "a+rX", shared], check=True)
        launches = [(idle(8), ["--", *HOLD])] * 8
        streams = race(release, launches, [nobody, []], shared + "/bin/gwatt")
        assert sorted(map(outcome, streams)) == [[gpu] for gpu in range(8)]
    said = refusal(release, sim=idle(8))
    assert (said.count("reserved by nobody"), said.count("reserved by root")) == (4, 4)
