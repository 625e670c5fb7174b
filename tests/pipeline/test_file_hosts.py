"""Files in which the snapshots of several hosts alternate."""

import json

import pytest
from recordings import event, text_of, tick


def on(host, second):
    gpu = {"power": 100 * host, "uuid": f"GPU-{host}", "vendor": "nvidia", "temp": 40}
    return tick(second, gpu | {"xid_count": 0}) | {"hostname": f"node{host}"}


@pytest.fixture
def hosts(tmp_path):
    """Three hosts for 10 s. The GPU of node1 falls off the bus."""
    lines = [on(host, second) for second in range(11) for host in (1, 2, 3)]
    lines.insert(15, event("xid", 5, gpu=0, xid=79))
    path = tmp_path / "hosts.jsonl"
    path.write_bytes(text_of(lines))
    return path


@pytest.mark.parametrize("command", ["", "top --json", "health", "report"])
def test_a_command_for_one_host_asks_which(gwatt, hosts, command):
    done = gwatt.run(*command.split(), "--from", hosts, status=1)
    assert ("node1, node2 and node3" in done.stderr, "--host" in done.stderr) == (True, True)
    assert done.stdout == ""


def test_host_chooses_one_in_every_command(gwatt, hosts):
    choice = ("--from", hosts, "--host", "node2")
    assert "node2" in gwatt.run(*choice).stdout
    assert gwatt.lines("top", "--json", *choice)[0]["gpus"][0]["power"] == 200
    assert [line["power"] for line in gwatt.lines("stat", *choice)] == [200] * 11
    assert gwatt.lines("report", "--json", *choice)[0]["energy"] == 2000


def test_one_hosts_fault_is_not_anothers(gwatt, hosts):
    gwatt.run("health", "--from", hosts, "--host", "node1", status=1)
    gwatt.run("health", "--from", hosts, "--host", "node2", status=0)
    last = gwatt.lines("stat", "--from", hosts, "--fields", "health")[-3:]
    assert [line["hostname"] for line in last if line["health"] == "fail"] == ["node1"]


def test_stat_says_whose_each_line_is(gwatt, hosts):
    rows = gwatt.run("stat", "--from", hosts, "--csv", "--fields", "power").stdout.splitlines()
    assert rows[:4] == ["power,hostname", "100,node1", "200,node2", "300,node3"]


def test_a_pipes_lines_name_their_hosts_from_the_second_host_on(gwatt, hosts):
    done = gwatt.run("stat", "--from", "-", "--fields", "power", stdin=hosts.read_bytes())
    names = [json.loads(line).get("hostname") for line in done.stdout.splitlines()]
    assert names[:4] == [None, "node2", "node3", "node1"]
    assert "The lines so far were of node1" in done.stderr


def test_a_wrong_host_gets_its_remedy(gwatt, hosts):
    done = gwatt.run("--from", hosts, "--host", "node9", status=3)
    assert "It has node1, node2 and node3" in done.stderr
    assert "Add --from" in gwatt.run("--demo", "--host", "node1", status=2).stderr


def test_the_live_screen_replays_one_host_and_never_a_mix(terminal, hosts):
    screen = terminal(size=(200, 40))
    screen.top("--from", hosts).until("node1, node2 and node3", "^status 1")
    screen.top("--from", hosts, "--host", "node2", "--speed", "100", before="clear; ")
    screen.until(" END$", "2.00 kJ")
    screen.quit()
