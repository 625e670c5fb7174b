"""--hosts with the table, top, stat, record and health, through real SSH servers."""

import getpass
import json
import os
import shutil
import signal
import time
from itertools import pairwise

import pytest
from fleet import Exporter
from lab import smi_xml
from pytest import approx  # noqa: PT013
from support import Stream, eventually, free_port, has_ended, living, write_tree


def hosts_of(gwatt, lab, names, *options, **expected):
    (cluster,) = gwatt.lines(
        "top", "--json", "--hosts", names, *options, **lab.variables, **expected
    )
    return {host["instance"]: host for host in cluster["hosts"]}


def stream(gwatt, lab, *arguments):
    command = [gwatt.program, *map(str, arguments)]
    gwatt.streams.append(Stream(command, gwatt.environment(**lab.variables)))
    return gwatt.streams[-1]


def until_host(lines, name):
    while (line := lines.line())["hostname"] != name:
        pass
    return line


def until_said(lines, words):
    while words not in (line := lines.process.stderr.readline().decode()):
        assert line


@pytest.mark.both_builds
def test_each_kind_of_host_is_listed(gwatt, release, lab, sleeper):
    job = sleeper("--password", "hunter2", "\x1b[2J")
    lab.with_gwatt("full", "gpus=3,load=0,processes=0", shell="fish")
    lab.with_smi("smi", [job.pid], [], shell="zsh")
    lab.bare("neither")
    lab.bare("broken").program("nvidia-smi", "echo 'NVIDIA-SMI has failed because'; exit 9")
    url = Exporter(release, "--demo", sim="gpus=1,load=100").url
    names = f"full,smi,neither,broken,down,{url}"

    hosts = hosts_of(gwatt, lab, names)
    statuses = {name: [gpu["status"] for gpu in host["gpus"]] for name, host in hosts.items()}
    assert statuses == {
        "full": ["free"] * 3,
        "smi": ["busy", "free"],
        url: ["busy"],
        **dict.fromkeys(["neither", "broken", "down"], []),  # noqa: RUF024
    }
    assert "neither gwatt nor nvidia-smi" in hosts["neither"]["reason"]
    assert "status 9: NVIDIA-SMI has failed" in hosts["broken"]["reason"]
    assert "Connection refused" in hosts["down"]["reason"]
    assert hosts["smi"]["time"] == approx(time.time(), abs=60)
    (process,) = hosts["smi"]["gpus"][0]["processes"]
    assert (process["user"], process["mem_used"]) == (getpass.getuser(), 9000)
    assert "--password ***" in process["command"]

    table = gwatt.run("--hosts", names, **lab.variables).stdout
    assert ("4 free" in table, "Connection refused" in table, "\x1b" in table) == (
        True,
        True,
        False,
    )
    eventually(lambda: not any(host.processes() for host in lab.hosts.values()))


def test_a_gwatt_that_does_not_start_gives_way_to_nvidia_smi(release, lab):
    lab.with_smi("old", []).program("gwatt", "echo 'GLIBC_2.38 not found'; exit 1")
    lab.bare("worse").program("gwatt", "echo 'GLIBC_2.38 not found'; exit 1")
    hosts = hosts_of(release, lab, "old,worse")
    assert (len(hosts["old"]["gpus"]), "GLIBC_2.38" in hosts["worse"]["reason"]) == (1, True)


def test_the_users_own_checks_and_jump_hosts_apply_and_nothing_prompts(release, lab):
    port = lab.with_gwatt("full").port
    lab.name("stranger", port, "HostKeyAlias unknown")
    lab.name("inner", port, "ProxyJump full")
    hosts = hosts_of(release, lab, "stranger,inner")
    assert "Host key verification failed" in hosts["stranger"]["reason"]
    assert len(hosts["inner"]["gpus"]) == 2
    (lab.folder / "key.pub").write_text("")
    assert "needs a key" in hosts_of(release, lab, "full", status=3)["full"]["reason"]


def test_hung_hosts_delay_no_other_and_leave_nothing_behind(release, lab):
    lab.with_gwatt("full")
    lab.with_gwatt("frozen").signal(signal.SIGSTOP)
    hung = lab.bare("hung").program("nvidia-smi", "exec sleep 600")
    lines = stream(release, lab, "stat", "--hosts", "frozen,hung,full", "0.1", "--fields", "gpu")
    assert [lines.line()["hostname"] for _ in range(20)] == ["full"] * 20
    eventually(lambda: hung.runs("sleep 600"))
    children = [pid for pid, (_, parent) in living().items() if parent == lines.process.pid]
    lines.process.kill()
    eventually(lambda: not hung.processes() and not lab.hosts["full"].processes())
    assert hosts_of(release, lab, "frozen,full")["frozen"]["reason"] == "it does not answer"
    eventually(lambda: all(map(has_ended, children)))


@pytest.mark.parametrize("kind", ["gwatt", "smi"])
@pytest.mark.parametrize("fault", ["killed", "stopped"])
def test_a_host_that_fails_mid_stream_is_named_and_comes_back(sanitized, lab, kind, fault):
    lab.with_gwatt("steady")
    host = lab.with_gwatt("other") if kind == "gwatt" else lab.with_smi("other", [])
    lines = stream(sanitized, lab, "stat", "--hosts", "steady,other", "0.3", "--fields", "time,gpu")
    before = until_host(lines, "other")["time"]
    host.kill() if fault == "killed" else host.signal(signal.SIGSTOP)
    until_said(lines, "gwatt: other: ")
    failed_at = time.time()
    while until_host(lines, "steady")["time"] < failed_at:
        pass
    if fault == "killed":
        eventually(lambda: not host.processes())
    host.start() if fault == "killed" else host.signal(signal.SIGCONT)
    until_said(lines, "other is back")
    assert before < until_host(lines, "other")["time"] <= time.time()
    lines.process.send_signal(signal.SIGINT)
    assert lines.process.wait() == 0
    eventually(lambda: not host.processes())


def test_a_recording_of_hosts_is_on_this_clock_and_reports_each(release, lab, tmp_path):
    """An H100 at load=100 draws 548 W."""
    lab.with_smi("smi", [os.getpid()])
    host = lab.bare("skewed", GWATT_DEMO=1, GWATT_SIM="gpus=1,load=100,costs=off")
    sixty_years_on = """'s/"time": 1/"time": 3/'"""
    host.program("gwatt", f'{release.program} "$@" | {shutil.which("sed")} -u {sixty_years_on}')
    path = tmp_path / "lab.jsonl"
    release.run("record", "--hosts", "smi,skewed,down", "-o", path, 0.25, 12, **lab.variables)
    snapshots = [one for one in map(json.loads, path.open()) if one["type"] == "snapshot"]
    for name, watts in (("smi", 250), ("skewed", 548)):
        times = [one["time"] for one in snapshots if one["hostname"] == name]
        assert (len(times), times[-1]) == (12, approx(time.time(), abs=60))
        assert all(earlier < later for earlier, later in pairwise(times))
        (summary,) = release.lines("report", path, "--host", name, "--json")
        assert summary["mean_power"] == approx(watts, rel=0.15)


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("""echo '{"type": "snapshot", "gpus": 7}'""", "its reply"),
        ("""echo '{"type": "header", "version": 99}'; echo '{"type": "snapshot"}'""", "version 99"),
        ("exec tr '\\0' x < /dev/zero", "limit of 16 MiB"),
        ("printf '\\033]0;title\\007\\n'; exit 1", "its gwatt has ended"),
    ],
)
def test_a_reply_is_others_text(sanitized, lab, script, expected):
    lab.bare("odd").program("gwatt", script)
    table = sanitized.run("--hosts", "odd", status=3, **lab.variables).stdout
    assert (expected in table, "\x1b" in table) == (True, False)


@pytest.mark.parametrize(
    "name",
    ["-oProxyCommand=touch x", "ada@-oProxyCommand=x", "a;b", "$(x)", "a`x`", "node:22", "", "é"],
)
def test_a_name_that_is_no_host_is_refused_before_ssh_runs(release, tmp_path, name):
    assert "--hosts" in release.run(f"--hosts={name}", status=2, PATH=str(tmp_path)).stderr


def test_a_file_of_hosts_as_people_save_it(release, lab, tmp_path):
    lab.with_smi("one", [])
    lab.with_smi("two", [], [])
    (tmp_path / "hosts").write_text("# The lab\r\none  # by the door\r\n\r\ntwo, one\r\n", "utf-16")
    assert list(hosts_of(release, lab, f"@{tmp_path}/hosts")) == ["one", "two"]
    hosts = hosts_of(release, lab, "one,two", "--gpu", 1)
    assert ([gpu["gpu"] for gpu in hosts["two"]["gpus"]], hosts["one"]["gpus"]) == ([1], [])
    write_tree(tmp_path, {"hosts": "one\ntwo slots=8\n"})
    assert "slots=8" in release.run(f"--hosts=@{tmp_path}/hosts", status=2).stderr
    assert "log in" in release.run("run", "--hosts", "one", "true", status=2).stderr


def test_an_exporters_token_is_used_and_never_shown(release, lab, tmp_path):
    write_tree(tmp_path, {"token": "hunter2\n"})
    url = Exporter(release, "--demo", "--token-file", tmp_path / "token").url
    assert "token" in hosts_of(release, lab, url, status=3)[url]["reason"]
    names = f"{url.replace('//', '//:hunter2@')},http://:hunter2@127.0.0.1:{free_port()}"
    done = release.run("stat", "--hosts", names, "--csv", 0.1, 2)
    assert (done.stdout.count(url), "hunter2" in done.stdout + done.stderr) == (16, False)


def test_health_takes_each_hosts_own_verdict(sanitized, lab):
    lab.with_gwatt("well")
    lab.with_gwatt("sick", "gpus=2,defect=remap_failure,on=1")
    lab.with_smi("smi", [])

    def verdicts(names, *options, status=0):
        words = ["health", "--json", "--hosts", names, *options]
        (result,) = sanitized.lines(*words, status=status, **lab.variables)
        return result, {host["hostname"]: host for host in result["hosts"]}

    assert verdicts("well")[0]["status"] == "ok"
    result, hosts = verdicts("well,sick,down", status=1)
    own = sanitized.lines(
        "health", "--json", "--demo", sim="gpus=2,defect=remap_failure,on=1", status=1
    )
    assert (result["status"], hosts["sick"]["gpus"]) == ("fail", own[0]["gpus"])
    assert hosts["down"]["reasons"][0]["id"] == "unreachable"
    assert verdicts("well,down", status=3)[0]["status"] == "unknown"
    _, hosts = verdicts("well,smi", "--expect-gpus", 2, status=1)
    assert (hosts["well"]["status"], hosts["smi"]["reasons"][0]["id"]) == ("ok", "missing_gpus")
    text = sanitized.run("health", "--hosts", "well,sick", status=1, **lab.variables).stdout
    assert ("On sick:" in text, "On well:" in text) == (True, False)


def test_the_live_screen_opens_a_host_and_keeps_a_failed_one_listed(terminal, lab, sleeper):
    lab.with_gwatt("full", "gpus=2,load=100")
    smi = lab.with_smi("smi", [sleeper().pid], [])
    screen = terminal(size=(140, 40), **lab.variables).top("--hosts", "full,smi,down", "-d", 0.5)
    screen.until("of 4 GPUs on 3 hosts", "Connection refused", "1 free")
    screen.type("Pf")
    screen.until("Filter: is:free")
    screen.press("Enter")
    screen.until("A40", "PID", "input", without="is:free")
    screen.press("Escape")
    screen.until("Filter: is:free")
    screen.type("f")
    write_tree(smi.folder, {"smi.xml": smi_xml([], [])})
    screen.until("2 free")
    smi.kill()
    screen.until("0 free", "2 unknown")
    screen.quit()
    eventually(lambda: not lab.hosts["full"].processes())
