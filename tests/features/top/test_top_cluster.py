"""`gwatt top --prometheus`, against the real servers."""

import contextlib
import re
import threading
import time
import urllib.parse
from types import SimpleNamespace

import pytest
from fleet import Database, Exporter
from made_up_hosts import MIB, Host, Relay
from support import PATIENCE, ROOT, Gwatt, eventually, free_port, picked

SERVERS = ["prometheus", "victoria-metrics"]
STILL = "at=5,costs=off"
ODD_USER = 'e"v\\e\x1b[31m'


def made_up_hosts():
    ash = Host("ash", replicas=2).gpu().gpu(used=300).tenant("gdm", 300, type="graphics")
    ash.held("ada", 60000, util=90, power=600, slurm_job=77)
    ash.held("bo", 2048, idle=4000, pod_name="lab-0", pod_namespace="research")
    birch = Host("birch", missing=1).held("ada", 42400, util=70, power=400, slurm_job=77)
    birch.gpu(state="lost").xid(1, 79).xid(0, 13, ago=3600)
    cedar = Host("cedar").gpu(used=5000).gpu(util=60).gpu(listed=None).gpu(listed=0).gpu(util=None)
    cedar.gpu(used=500).held(ODD_USER, 700, util=5)
    elm = Host("elm", simulated=1).gpu("AMD Instinct MI300X").gpu(util=None, mig_mode="enabled")
    for index, used in enumerate([9000, 13]):
        own = {"gpu": 1, "mig": index, "mig_uuid": f"MIG-{index}"}
        elm.add("mig_info", 1, **own, name="3g.40gb", gpu_instance=index + 1)
        elm.add("mig_mem_used_bytes", used * MIB, **own)
        elm.add("mig_mem_total_bytes", 40960 * MIB, **own)
    elm.tenant("cy", 9000, util=10, gpu_instance=1)
    fir = Host("fir", age=600).gpu()
    fir.add("exporter_start_time_seconds", 1e9)
    # Its first and last GPUs have gone since their Xids, and the others have moved up.
    pine = Host("pine").gpu().gpu().gpu().xid(0, 79, uuid="GPU-gone").xid(4, 79, ago=30)
    pine.xid(1, 48, ago=60, uuid="GPU-pine-0").xid(2, 31, ago=70, uuid="GPU-pine-1")
    return [ash, birch, cedar, elm, fir, pine.xid(1, 31, ago=10), Host("oak").gpu().gpu()]


pytestmark = pytest.mark.xdist_group("top_cluster")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Those hosts, of which oak has gone down and the others have restarted; two real exporters;
    and one that never came up. Ash, fir and a real one are scraped at two addresses each."""
    gwatt = Gwatt(ROOT / "build", tmp_path_factory.mktemp("cluster"))
    with contextlib.ExitStack() as stack:
        hosts = made_up_hosts()
        ash, _, _, _, fir, _, oak = hosts
        hosts += [ash, fir]
        targets = [stack.enter_context(host.serve()).address for host in hosts]
        real = {}
        for sim in [STILL, f"mig,{STILL}"]:
            exporter = Exporter(gwatt, "--demo", sim=sim, NODE_NAME="twin")
            stack.callback(exporter.kill)
            real[exporter.address] = sim
        targets.append(f"localhost:{exporter.port}")
        never = f"127.0.0.1:{free_port()}"
        databases = {
            kind: stack.enter_context(
                Database(kind, gwatt.scratch / kind, [*targets, *real, never])
            )
            for kind in SERVERS
        }
        for one in databases.values():
            one.until(f"count(gwatt_host_info) == {len(targets) + 2 + len(real)}")
        oak.is_down = True
        for host in hosts:
            host.restart()
        for one in databases.values():
            one.until("count(up == 0) == 2")
            one.until("absent(gwatt_gpu_xid_last_seen_timestamp_seconds)")
        urls = {kind: one.url for kind, one in databases.items()}
        yield SimpleNamespace(urls=urls, url=urls["prometheus"], real=real, never=never)


@pytest.fixture
def relay(cluster):
    with Relay(cluster.url) as one:
        yield one


def listed_hosts(gwatt, url):
    """From a moment without a scrape that has timed out, as some do on a busy machine."""
    hosts = []

    def only_oak_is_down():
        hosts[:] = gwatt.snapshot("--prometheus", url)["hosts"]
        return {host["hostname"] for host in hosts if host["contact"] == "down"} <= {None, "oak"}

    eventually(only_oak_is_down)
    return hosts


def hosts_at(gwatt, url):
    return {
        host["hostname"] if host["hostname"] not in (None, "twin") else host["instance"]: host
        for host in listed_hosts(gwatt, url)
    }


def statuses(host):
    assert [gpu["free"] for gpu in host["gpus"]] == [g["status"] == "free" for g in host["gpus"]]
    return " ".join(gpu["status"] for gpu in host["gpus"])


@pytest.mark.parametrize("kind", SERVERS)
def test_a_gpu_is_free_only_if_that_is_known(sanitized, cluster, kind):
    hosts = hosts_at(sanitized, cluster.urls[kind])
    assert statuses(hosts["ash"]) == "free free busy idle"
    assert statuses(hosts["birch"]) == "busy faulty"
    assert statuses(hosts["cedar"]) == "busy busy unknown unknown unknown free busy"
    assert statuses(hosts["elm"]) == "free free_mig"
    assert [instance["free"] for instance in hosts["elm"]["gpus"][1]["mig"]] == [False, True]
    for name, contact, missing, unseen in [
        ("ash", "ok", 0, 0),
        ("birch", "ok", 1, 0),
        ("fir", "stale", 0, 1),
        ("oak", "down", 0, 2),
        (cluster.never, "down", 0, 0),
    ]:
        expected = {"contact": contact, "gpus_missing": missing, "gpus_unseen": unseen}
        assert picked(hosts[name], expected) == expected
        assert bool(hosts[name]["gpus"]) == (contact == "ok")
    assert [(event["gpu"], event["xid"]) for event in hosts["birch"]["events"]] == [(1, 79)]
    assert hosts["birch"]["gpus"][1]["missing"]["power"] == "lost"
    assert [hosts[name]["simulated"] for name in ("ash", "elm")] == [False, True]
    (job,) = hosts["ash"]["gpus"][2]["processes"]
    expected = {"pid": None, "command": None, "user": "ada", "job": "77", "mem_used": 60000}
    assert picked(job, expected) == expected


@pytest.mark.parametrize("kind", SERVERS)
def test_a_real_exporters_host_agrees_with_its_own_snapshot_and_with_pick(release, cluster, kind):
    hosts = hosts_at(release, cluster.urls[kind])
    for address, sim in cluster.real.items():
        own, seen = release.snapshot("--demo", sim=sim), hosts[address]
        assert own.keys() <= seen.keys()
        fields = "gpu name uuid state gpu_util mem_used mem_total power temp throttle perf_state"
        for gpu, other in zip(own["gpus"], seen["gpus"], strict=True):
            assert gpu.keys() <= other.keys()
            assert picked(other, fields.split()) == picked(gpu, fields.split())
            assert {one["user"] for one in other["processes"]} == {
                one["user"] for one in gpu["processes"]
            }
            assert [one["uuid"] for one in other["mig"]] == [one["uuid"] for one in gpu["mig"]]
        free = {one["uuid"] for gpu in seen["gpus"] for one in [gpu, *gpu["mig"]] if one["free"]}
        chosen = release.run("--demo", "pick", sim=sim, status=0 if free else 3).stdout
        assert not free or any(uuid in chosen for uuid in free)


def test_the_table_has_every_host_gpu_and_job(sanitized, cluster):
    table = sanitized.run("top", "--prometheus", cluster.url, "--ascii").stdout
    for pattern in [
        r"\(partly simulated\)",
        r"Instinct MI300X 1/1",
        r"MIG 3g.40gb \d/\d",
        r"^ash +oo#z +2 +H100 .* 810 W +ada, bo$",
        r"^birch +#XX .* 1 GPU missing, GPU 1 lost, Xid 79 on GPU 1$",
        r"^elm \(sim\) +om ",
        r"^fir +\? +readings too old$",
        r"^oak +\?\? +exporter down$",
        r"^ash +0 +o free ",
        r"^cedar +0 +# busy .* 4.9 GiB held by no listed process$",
        r"^cedar +2 +\? unknown .* its processes cannot be read$",
        r"^job 77 +ada +2 +100.0 GiB +80% +1.00 kW +2h00m +2 hosts: ash, birch$",
        r"^research/lab-0 +bo +1 +2.0 GiB +0% +0 W +1h06m +2h00m +ash GPU 3$",
        *(rf"^{address} +1 " for address in cluster.real),
    ]:
        assert re.search(pattern, table, re.MULTILINE), (pattern, table)
    assert table.isascii()
    assert "\x1b" not in table
    assert 'e"v\\' in table
    assert "gdm" not in table
    assert "twin" not in table
    narrow = sanitized.run("top", "--prometheus", cluster.url, COLUMNS="60").stdout
    assert max(map(len, narrow.splitlines())) <= 60


def test_the_table_is_filtered_sorted_and_grouped(release, cluster):
    def first_words(*options):
        table = release.run("top", "--prometheus", cluster.url, *options).stdout
        parts = table.split("\n\n")[1:]
        return [" ".join(line.split()[0] for line in part.splitlines()[1:]) for part in parts]

    own = "host:ash host:birch host:cedar host:oak"
    assert first_words("--filter", f"{own} is:free") == ["ash cedar", "ash ash cedar"]
    assert first_words("--filter", f"{own} is:faulty") == ["birch", "birch birch"]
    assert first_words("--filter", "job:77") == ["ash birch", "ash birch", "job"]
    assert first_words("--filter", own, "--sort", "host")[0] == "ash birch cedar oak"
    assert first_words("--filter", own, "--sort", "util")[0] == "birch ash cedar oak"
    assert first_words("--filter", "ASH", "--group", "user", "--sort", "idle")[2] == "bo ada"
    assert "power" in release.run("top", "--prometheus", "x", "--sort", "pid", status=2).stderr
    assert "idle" in release.run("top", "--prometheus", "x", "--filter", "is:x", status=2).stderr


@pytest.mark.parametrize("kind", SERVERS)
def test_an_xid_outlasts_its_exporter_and_follows_its_gpu(sanitized, cluster, kind):
    pine = hosts_at(sanitized, cluster.urls[kind])["pine"]
    assert [(event["gpu"], event["xid"]) for event in pine["events"]] == [(0, 48), (4, 79), (1, 31)]
    assert statuses(pine) == "faulty free free"


def test_an_xid_outlasts_its_exporter_s_address(release, relay):
    def with_pine_s_xids_at_an_old_address(form, reply):
        found = reply["data"]["result"]
        for one in list(found):
            labels = one["metric"]
            if "xid" in labels and "birch" not in labels["uuid"]:
                labels["instance"] = "old"
            if "gpus_expected" in form and labels.get("hostname") == "pine":
                found.append(one | {"metric": labels | {"instance": "old"}})
        return 200, reply

    relay.spoil = with_pine_s_xids_at_an_old_address
    assert statuses(hosts_at(release, relay.url)["pine"]) == "faulty free free"


@pytest.mark.parametrize("kind", SERVERS)
def test_a_host_with_two_addresses_counts_once(sanitized, cluster, kind):
    hosts = listed_hosts(sanitized, cluster.urls[kind])
    names = sorted(host["hostname"] for host in hosts if host["instance"] != cluster.never)
    assert names == ["ash", "birch", "cedar", "elm", "fir", "oak", "pine", "twin", "twin"]


def test_a_gpu_that_two_exporters_have_counts_once(release, relay):
    def with_one_of_ash_on_pine(_, reply):
        for one in reply["data"]["result"]:
            if one["metric"].get("uuid") == "GPU-pine-2":
                one["metric"]["uuid"] = "GPU-ash-0"
        return 200, reply

    relay.spoil = with_one_of_ash_on_pine
    hosts = hosts_at(release, relay.url)
    assert [len(hosts[name]["gpus"]) for name in ("ash", "pine")] == [4, 2]


def test_errors_and_empty_and_partial_replies(release, relay):
    def top(*options, status=0):
        return release.run("top", "--prometheus", relay.url, *options, status=status)

    relay.spoil = lambda form, reply: (
        (422, {"status": "error", "error": "too many\x1b[2J samples"})
        if "tenant" in form
        else (200, reply)
    )
    failed = top(status=1)
    assert failed.stdout == ""
    assert "too many" in failed.stderr
    assert "\x1b" not in failed.stderr
    relay.spoil = lambda *_: (401, b"")
    assert "--token-file" in top(status=4).stderr
    relay.spoil = lambda *_: (200, {"status": "success", "data": {"result": []}})
    assert "no series of gwatt" in top().stderr
    assert release.snapshot("--prometheus", relay.url)["hosts"] == []

    def without_tenants(_, reply):
        found = reply["data"]["result"]
        found[:] = [one for one in found if "tenant" not in one["metric"].get("__name__", "")]
        return 200, {**reply, "isPartial": True}

    relay.spoil = without_tenants
    assert "may be incomplete" in top().stderr
    assert statuses(hosts_at(release, relay.url)["cedar"]).split()[5:] == ["unknown", "unknown"]


def test_a_host_that_has_long_been_down_is_looked_up_with_its_name_escaped(sanitized, relay):
    instance = 'old"|.*:9400'

    def with_an_old_host(form, reply):
        (query,) = urllib.parse.parse_qs(form)["query"]
        found = reply["data"]["result"]
        if query.endswith("(up) == 0)"):
            found.append({"metric": {"instance": instance}, "value": found[0]["value"]})
        elif r"old\"\\|\\.\\*:9400" in query:
            assert (reply["status"], found) == ("success", [])
            labels = {"instance": instance, "__name__": "gwatt_gpus_expected"}
            found.append({"metric": labels, "value": [time.time(), "8"]})
        return 200, reply

    relay.spoil = with_an_old_host
    expected = {"contact": "down", "gpus_unseen": 8}
    assert picked(hosts_at(sanitized, relay.url)[instance], expected) == expected


def test_the_screen_leads_from_all_hosts_to_a_gpu_and_to_a_job(terminal, cluster):
    screen = terminal(size=(100, 30)).top("--prometheus", cluster.url, "--sort", "host")
    screen.until(r"every 5 s", r"^ash +○○■z ", r"^oak +\?\? .*exporter down", r"^job 77 +ada +2 ")
    screen.type("f")
    screen.until(r"^cedar ", "Filter: is:free", without="^birch|^oak|^job 77")
    screen.type("f/ash\n\n")
    screen.until(
        r"\Agwatt .* ash ", "free: GPU 0, 1", r"^ +2 +H100 +41°C", "lab-0", without="Energy"
    )
    screen.press("Down", "Down", "Down", "Enter")
    screen.until(r"uuid +GPU-ash-2", r"power +600 W")
    screen.press("Enter", "Tab", "Enter")
    screen.until(r"^ash +2 .*busy", r"^birch +0 .*busy .* ada job 77")
    screen.press("Enter", "BSpace")
    screen.until_selected("ash ")
    screen.type("k")
    screen.until("No signals under --prometheus")
    screen.type("h")
    screen.until("scheduler", without="signal")
    screen.type("h")
    screen.quit()


def test_the_screen_outlasts_a_server_that_fails_or_hangs(terminal, relay):
    screen = terminal(size=(100, 30)).top("--prometheus", relay.url, "-d", "0.2")
    screen.until("^ash ")
    relay.spoil = lambda *_: (503, b"")
    screen.until("these values are old", "status 503", "^ash ")
    # In the midst of faint lines, and without its colours.
    screen.until(r"^ash +○○■z", options=["-e"])
    relay.spoil = None
    screen.until("^ash ", without="are old|503")
    hangs, released = threading.Event(), threading.Event()
    relay.spoil = lambda _, reply: (hangs.set(), released.wait(PATIENCE), (200, reply))[-1]
    assert hangs.wait(PATIENCE)
    screen.type("/birch\n")
    screen.until("^birch ", "these values are old", without="^ash ")
    screen.quit()
    released.set()
