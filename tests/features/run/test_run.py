"""`gwatt run`: the command must not notice it, and the summary must always come."""

import json
import os
import pty
import signal
import statistics
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx  # noqa: PT013
from support import PATIENCE, Stream, eventually, has_ended, picked, write_tree
from trees import JETSONS

STEADY = "gpus=2,load=80"
COUNT_SIGNALS = """
import os, signal, sys
seen = []
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
    signal.signal(number, lambda number, _: (seen.append(number), os.write(1, b"%d\\n" % number)))
print(os.getpid(), flush=True)
sys.stdin.readline()
sys.exit(len(seen))
"""


def run(gwatt, *arguments, **options):
    path = gwatt.scratch / "summary.json"
    done = gwatt.run("run", "--summary", path, *arguments, **options)
    return json.loads(path.read_text()), done


def python(code):
    return "--", sys.executable, "-c", code


def in_background(gwatt, *arguments, sim=STEADY):
    path = gwatt.scratch / "summary.json"
    stream = gwatt.stream(
        "--demo", "run", "--summary", path, *arguments, sim=sim, start_new_session=True
    )

    def finish():
        stream.process.stdin.close()
        return stream.process.wait(PATIENCE), json.loads(path.read_text())

    return stream, finish


@pytest.mark.both_builds
def test_streams_arguments_and_status_are_the_commands(gwatt):
    words = ["", "[a,b]", "--demo", "--", "a b", "-o", "run", "%%", "++"]
    code = "import sys; print(sys.stdin.read(), sys.argv[1:]); sys.exit(7)"
    summary, done = run(gwatt, "--demo", *python(code), *words, stdin=b"input", status=7)
    assert done.stdout == f"input {words}\n"
    assert "(simulated)" in done.stderr
    assert "exit status 7" in done.stderr
    assert (summary["exit_status"], summary["signal"], summary["simulated"]) == (7, None, True)
    assert gwatt.run("run", "echo", "--demo", "--", "x").stdout == "--demo -- x\n"
    assert list(gwatt.scratch.glob("gwatt-metrics-*")) == []


def test_the_command_inherits_what_gwatt_did_and_nothing_more(release, tmp_path):
    def as_a_launcher_might():
        for number in (signal.SIGHUP, signal.SIGCHLD):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    def shown(*words):
        return subprocess.run(
            words, env=release.environment(), capture_output=True, preexec_fn=as_a_launcher_might
        ).stdout

    measured = [release.program, "--demo", "run", "--force", "-o", tmp_path / "a.jsonl", "--"]
    for look in (["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        assert shown(*measured, *look) == shown(*look) != b""


@pytest.mark.parametrize("name", ["SIGKILL", "SIGSEGV"])
def test_a_killed_command_has_a_summary(gwatt, name):
    number = signal.Signals[name]
    summary, done = run(gwatt, "--demo", "sh", "-c", f"kill -{number} $$", status=128 + number)
    assert (summary["signal"], summary["energy"] > 0) == (name, True)
    assert "too_short" in summary["flags"]
    assert "killed by " + name in done.stderr


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_each_signal_reaches_the_command_once(gwatt, send):
    stream, finish = in_background(gwatt, *python(COUNT_SIGNALS))
    stream.line()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP):
        send(stream.process.pid, number)
        assert stream.line() == number
    for number in (signal.SIGHUP, signal.SIGTERM):
        send(stream.process.pid, number)
    assert {stream.line(), stream.line()} == {signal.SIGHUP, signal.SIGTERM}
    # Signals are passed on in order, so a second of any would have come before this one.
    eventually(
        lambda: "ShdPnd:\t" + 16 * "0" in Path(f"/proc/{stream.process.pid}/status").read_text()
    )
    os.kill(stream.process.pid, signal.SIGUSR1)
    assert stream.line() == signal.SIGUSR1
    assert finish()[0] == 7


def test_the_command_has_the_terminal_and_its_ctrl_c(release):
    code = "import os; print(os.tcgetpgrp(0) == os.getpgrp(), input()); input()"
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(release.program, ["gwatt", "--demo", "run", *python(code)], release.environment())
    shown = b""

    def wait_for(text):
        nonlocal shown
        while text not in shown:
            shown += os.read(terminal, 4096)

    os.write(terminal, b"typed\n")
    wait_for(b"True typed")
    os.write(terminal, b"\x03")
    wait_for(b"energy counter")
    assert b"killed by SIGINT" in shown
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 130
    os.close(terminal)


def test_ctrl_c_ends_a_shells_loop(release):
    loop = f"for i in 1 2; do {release.program} run sh -c 'echo 1; exec sleep 60'; done"
    shell = Stream(["bash", "-c", loop], release.environment(), start_new_session=True)
    shell.line()
    os.killpg(shell.process.pid, signal.SIGINT)
    assert (shell.rest(), shell.process.wait()) == ([], -signal.SIGINT)


def test_no_output_overwrites_what_the_command_wrote(release, tmp_path):
    with open(tmp_path / "out", "w") as out:
        command = [release.program, "run", "--summary", "/dev/stdout", "echo", "1"]
        subprocess.run(command, stdout=out, env=release.environment(), check=True)
    assert (tmp_path / "out").read_text().startswith('1\n{"type": "summary"')
    path = tmp_path / "own"
    done = release.run("run", "--summary", path, "sh", "-c", f"echo 42 > {path}", status=1)
    assert path.read_text() == "42\n"
    assert json.loads(Path(done.stderr.split()[-1]).read_text())["exit_status"] == 0
    done = release.run("run", "--force", "-o", path, "rm", path, status=1)
    assert "has been deleted" in " ".join(done.stderr.split())


def test_a_stopped_gwatt_says_that_it_missed_the_end(release):
    script = "kill -STOP $PPID; (sleep 2.5; kill -CONT $PPID) >/dev/null 2>&1 &"
    summary, _ = run(release, "--demo", "sh", "-c", script)
    assert "may have ended up to" in summary["notes"][0]


def test_what_cannot_be_run_is_told_as_a_shell_would(gwatt, tmp_path):
    script, kept = tmp_path / "script", tmp_path / "kept.jsonl"
    kept.write_text("kept")
    done = gwatt.run("run", "-o", kept, "--force", "--", "no-such-command", status=127)
    assert ("not found" in done.stderr, kept.read_text()) == (True, "kept")
    script.write_text("exit 5")
    assert "chmod" in gwatt.run("run", script, status=126).stderr
    script.chmod(0o755)
    gwatt.run("run", script, status=5)
    script.write_text("#!/no/such/interpreter")
    assert "interpreter" in gwatt.run("run", script, status=127).stderr


@pytest.mark.parametrize(
    ("options", "status"),
    [
        (["-o", "taken"], 1),
        (["--summary", "taken"], 1),
        (["--html", "no/such/place"], 1),
        (["-o", "new", "--summary", "./new"], 2),
        (["--gpu", "9"], 3),
        (["--repeat", "0"], 2),
        (["--pid", "1"], 2),
        (["-o", "-"], 2),
        (["--sumary", "new"], 2),
    ],
)
def test_a_mistake_is_refused_before_the_command_runs(
    gwatt, tmp_path, monkeypatch, options, status
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").write_text("mine")
    assert gwatt.run("run", "--demo", *options, "--", "echo", status=status).stdout == ""
    assert [path.read_text() for path in tmp_path.glob("[!g]*")] == ["mine"]
    assert list(tmp_path.glob("gwatt-metrics-*")) == []


@pytest.mark.both_builds
def test_steady_energy_is_within_one_percent_and_the_recording_says_the_same(gwatt, tmp_path):
    watts = gwatt.demo(STEADY)[0]["power"]
    summary, _ = run(gwatt, "--demo", "-o", tmp_path / "a.jsonl.gz", "sleep", "1.05", sim=STEADY)
    assert summary["duration"] > 1.05
    assert summary["energy"] == approx(watts * summary["duration"], rel=0.01)
    expected = {"energy_method": "counter", "power_scope": "gpu", "idle_share": 0, "used": True}
    assert picked(summary["gpus"][0], expected) == expected
    assert gwatt.lines("report", tmp_path / "a.jsonl.gz", "--json") == [summary]


def test_a_jetson_is_integrated_and_its_rails_are_kept_apart(gwatt, tmp_path):
    root = write_tree(tmp_path / "root", JETSONS["agx-orin"])
    now = gwatt.snapshot("--sysroot", root)
    summary, _ = run(gwatt, "--sysroot", root, "sleep", "0.3")
    (gpu,) = summary["gpus"]
    assert (gpu["energy_method"], gpu["power_scope"]) == ("power", "shared")
    assert gpu["energy"] == approx(now["gpus"][0]["power"] * summary["duration"], rel=1e-4)
    assert summary["board_energy"] == approx(now["host"]["board_power"] * summary["duration"], 1e-4)
    assert summary["energy"] == gpu["energy"]
    joules = {rail["name"]: rail["power"] * summary["duration"] for rail in now["host"]["rails"]}
    assert {rail["name"]: rail["energy"] for rail in summary["rails"]} == approx(joules, rel=1e-4)
    assert ("VDD_CPU_CV" in joules, summary["power_mode"]) == (True, "25W")


@pytest.mark.parametrize("machine", ["nano", "agx-orin"])
def test_a_jetsons_recording_has_its_rails(release, tmp_path, machine):
    root = write_tree(tmp_path / "root", JETSONS[machine])
    summary, done = run(release, "--sysroot", root, "-o", tmp_path / "a.jsonl", "sleep", "0.3")
    assert release.lines("report", tmp_path / "a.jsonl", "--json") == [summary]
    assert len(summary["rails"]) >= 3
    assert all(f"\n{rail['name']} " in done.stderr for rail in summary["rails"])


def test_one_gpu_of_a_runs_recording_is_reported_alone(release, tmp_path):
    whole, _ = run(release, "--demo", "-o", tmp_path / "a.jsonl", "sleep", "0.3")
    (part,) = release.lines("report", tmp_path / "a.jsonl", "--json", "--gpu", "7")
    assert [gpu["gpu"] for gpu in part["gpus"]] == [7]
    assert part["energy"] == whole["gpus"][7]["energy"]


def test_the_gpus_of_the_command_and_its_orphans_are_told_from_the_others(gwatt, tmp_path, sleeper):
    claims = tmp_path / "claims"
    claims.write_text(f"1 {sleeper().pid}\n")
    script = f"(sleep 1.5 & echo 2 $! >> {claims}); echo 0 $$ >> {claims}; sleep 1.5"
    sim = f"gpus=4,load=80,claims={claims}"
    summary, done = run(gwatt, "--nvml", gwatt.simulator, "sh", "-c", script, sim=sim)
    assert [gpu["used"] for gpu in summary["gpus"]] == [True, False, True, False]
    assert summary["energy"] == approx(2 * summary["gpus"][1]["energy"], rel=0.01)
    assert [share["own"] for share in summary["gpus"][0]["shares"]["processes"]] == [True]
    assert "on GPUs 0, 2" in done.stderr
    assert summary["findings"] == []


def test_cpu_time_is_the_trees_and_shared_memory_counts_once(release):
    code = """
import os, time
shared = b"x" * (200 << 20)
for _ in range(3):
    if os.fork() == 0:
        time.sleep(1)
        own = b"y" * (50 << 20)
        while time.process_time() < 0.3: pass
        time.sleep(3)
        os._exit(0)
for _ in range(3): os.wait()
print(sum(os.times()[:4]))
"""
    summary, done = run(release, *python(code))
    assert summary["cpu_time"] == approx(float(done.stdout), abs=0.15)
    assert 340 <= summary["peak_ram_used"] < 400


@pytest.mark.both_builds
def test_repeats_give_mean_and_spread_and_stop_at_a_failure(gwatt, tmp_path):
    script = f"echo >> {tmp_path}/runs; n=$(wc -l < {tmp_path}/runs); sleep 0.$n; test $n -lt 3"
    summary, done = run(gwatt, "--demo", "--repeat", 5, "sh", "-c", script, sim=STEADY, status=1)
    assert [one["exit_status"] for one in summary["runs"]] == [0, 0, 1]
    for key in ("duration", "energy"):
        each = [one[key] for one in summary["runs"]]
        assert summary[key] == approx(sum(each), rel=0.01)
        assert summary["repeat"][f"{key}_mean"] == approx(statistics.mean(each), abs=1e-5)
        assert summary["repeat"][f"{key}_stdev"] == approx(statistics.stdev(each), abs=1e-5)
    assert "for 3 runs" in done.stderr


def test_a_signal_ends_the_repeats_even_if_the_command_succeeds(gwatt):
    script = "trap 'exit 0' TERM; echo 1; while :; do sleep 0.05; done"
    stream, finish = in_background(gwatt, "--repeat", "9", "sh", "-c", script)
    stream.line()
    stream.process.terminate()
    status, summary = finish()
    assert (status, len(summary["runs"])) == (143, 1)


@pytest.mark.parametrize("ends_by_itself", [True, False])
def test_a_running_process_is_measured_and_left_alone(gwatt, tmp_path, sleeper, ends_by_itself):
    job, recording = sleeper("marker"), tmp_path / "a.jsonl"
    options = ["--nvml", gwatt.simulator, "--summary", "-", "-o", recording]
    stream = gwatt.stream("run", "--pid", str(job.pid), *options, sim=f"gpus=2,pids={job.pid}")
    eventually(lambda: recording.exists() and recording.read_text().count('"snapshot"') > 1)
    job.kill() if ends_by_itself else stream.process.send_signal(signal.SIGINT)
    summary = stream.line()
    assert stream.process.wait(PATIENCE) == 0
    assert [gpu["used"] for gpu in summary["gpus"]] == [True, False]
    assert summary["command"].endswith("marker")
    assert (summary["exit_status"], has_ended(job.pid)) == (None, ends_by_itself)
    assert "no process" in gwatt.run("run", "--pid", 4_999_999, status=1).stderr


@pytest.mark.parametrize(
    ("fault", "findings"),
    [("lost=1", ["gpu_lost", "xid"]), ("hang=1", ["gpu_stalled"]), ("crash=1", ["gpu_stalled"])],
)
def test_a_failing_gpu_costs_only_its_own_energy(release, tmp_path, fault, findings):
    sim = f"{STEADY},{fault},while={tmp_path}/fault"
    script = f"sleep 0.3; touch {tmp_path}/fault; sleep 2.5"
    summary, done = run(release, "--demo", "sh", "-c", script, sim=sim, CUDA_VISIBLE_DEVICES="0,1")
    healthy, failing = summary["gpus"]
    assert healthy["mean_power"] == approx(healthy["peak_power"], rel=0.02)
    assert (summary["energy"], failing["energy"], failing["flags"]) == (None, None, ["gap"])
    assert "on GPUs 0-1" in done.stderr
    assert 0 < failing["partial_energy"] < healthy["energy"]
    assert [finding["id"] for finding in summary["findings"]] == findings


def test_a_full_disk_ends_the_recording_and_not_the_command(release, tmp_path):
    release.snapshot("--demo")  # Makes the simulator's own file, which is past the limit.
    command = ["run", "--demo", "-o", tmp_path / "a.jsonl", "sh", "-c", "sleep 1; echo done"]
    done = subprocess.run(
        ["prlimit", "--fsize=30000", release.program, *command],
        env=release.environment(),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout) == (1, "done\n")
    assert "The recording ends early" in done.stderr
    assert "still running at the end" in release.run("report", tmp_path / "a.jsonl").stdout


def test_a_stalled_recording_costs_only_itself(release, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    summary, _ = run(release, "--demo", "-o", tmp_path / "pipe", "sleep", "2.5", status=1)
    os.close(reader)
    assert (summary["energy"] > 0, "gap" in summary["flags"]) == (True, False)
    assert "The recording ends early" in summary["notes"][0]


def test_killing_gwatt_leaves_the_command_and_a_recording_that_opens(gwatt, tmp_path):
    path = tmp_path / "a.jsonl"
    stream, _ = in_background(gwatt, "-o", path, *python(COUNT_SIGNALS))
    command = stream.line()
    eventually(lambda: path.read_text().count('"snapshot"') > 2)
    stream.process.kill()
    stream.process.wait()
    (summary,) = gwatt.lines("report", path, "--json")
    assert (summary["energy"] > 0, summary["exit_status"], has_ended(command)) == (
        True,
        None,
        False,
    )
    stream.process.stdin.close()


def test_a_summary_or_a_page_is_not_taken_for_a_log(release, tmp_path):
    run(release, "--demo", "--html", tmp_path / "a.html", "true")
    for name in ("summary.json", "a.html"):
        assert "gwatt run -o FILE" in release.run("report", tmp_path / name, status=1).stderr
