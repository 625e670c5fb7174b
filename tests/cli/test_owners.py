import getpass
import os

from support import write_tree


def processes(gwatt, pids, *arguments):
    sim = "gpus=1,pids=" + ":".join(map(str, pids))
    return gwatt.snapshot("--nvml", gwatt.simulator, *arguments, sim=sim)["gpus"][0]["processes"]


def process_files(pid, name="python", command=b"python\0train.py\0", uid=1000):
    return {
        f"proc/{pid}/stat": f"{pid} ({name}) S" + " 0" * 30,
        f"proc/{pid}/status": f"Name:\t{name}\nUid:\t{uid}\t0\t0\t0\n",
        f"proc/{pid}/cmdline": command,
    }


def test_a_real_process_gets_its_user_and_command(gwatt, sleeper):
    running = sleeper("--epochs", "3")
    (process,) = processes(gwatt, [running.pid])
    assert (process["user"], process["command"]) == (getpass.getuser(), " ".join(running.args))


def test_demo_pids_never_reach_proc(gwatt, sleeper):
    (process,) = gwatt.demo(f"gpus=1,pids={sleeper().pid}")[0]["processes"]
    assert (process["user"], process["command"]) == (None, None)


def test_an_exited_process_keeps_its_row_and_memory(gwatt, tmp_path):
    (process,) = processes(gwatt, [77], "--sysroot", tmp_path)
    assert (process["pid"], process["mem_used"]) == (77, 2048)
    assert process["missing"]["command"] == "lost"
    table = gwatt.run("--nvml", gwatt.simulator, "--sysroot", tmp_path, sim="gpus=1,pids=77").stdout
    assert "2048 MiB  (exited" in table


def test_odd_names_and_unknown_users(gwatt, tmp_path):
    files = {**process_files(5, "a) S (b", b"", uid=4242), **process_files(6)}
    write_tree(tmp_path, {**files, "etc/passwd": "lab:x:1000:1000::/:/bin/sh\n"})
    found = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert [(one["user"], one["command"]) for one in found] == [
        ("4242", "a) S (b"),
        ("lab", "python train.py"),
    ]


def test_others_text_stays_text(gwatt, sleeper):
    pid = sleeper(b'\x1b]0;x\x07\n"\\\xff\xc2\x9b\xe2\x80\xae').pid
    (process,) = processes(gwatt, [pid])
    assert process["command"].endswith('\x1b]0;x\x07\n"\\\ufffd\x9b\u202e')
    for arguments in ([], ["top", "--json"]):
        shown = gwatt.run("--nvml", gwatt.simulator, *arguments, sim=f"gpus=1,pids={pid}").stdout
        assert shown.replace("\n", "").isprintable()


def test_a_command_line_that_blocks_holds_up_nobody(gwatt, tmp_path):
    write_tree(tmp_path, {**process_files(5), **process_files(6)})
    (tmp_path / "proc/5/cmdline").unlink()
    os.mkfifo(tmp_path / "proc/5/cmdline")
    stuck, other = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert (stuck["user"], stuck["missing"]["command"]) == ("1000", "stalled")
    assert other["command"] == "python train.py"


def test_in_a_container_a_host_pid_names_no_bystander(gwatt, tmp_path):
    write_tree(tmp_path, {**process_files(5), **process_files(6), "proc/driver/nvidia/version": ""})
    for link, target in {"self/ns/pid": "pid:[4026532999]", "6/fd/3": "/dev/nvidiactl"}.items():
        (tmp_path / "proc" / link).parent.mkdir(parents=True)
        (tmp_path / "proc" / link).symlink_to(target)
    found = processes(gwatt, [5, 6], "--sysroot", tmp_path)
    assert [one["command"] for one in found] == [None, "python train.py"]
