"""`report --prometheus`, on what real servers have scraped from exporters."""

import re
import subprocess
import time
from types import SimpleNamespace

import pytest
from support import ROOT, Gwatt

from fleet import Database, Node, get

DAY = 86400
ENERGY = "gwatt_gpu_energy_joules_total"


def counters(*places):
    """The GPUs' own energy counters, which no exporter's restart touches."""
    return [node.exporter.scrape().value(ENERGY, gpu=str(gpu)) for node, gpu in places]


def held(node, job, gpu, seconds):
    series = "gwatt_slurm_job_held_seconds_total"
    node.exporter.until(lambda s: (s.value(series, slurm_job=job, gpu=gpu) or 0) >= seconds)


def await_scrapes(servers, nodes):
    """Until both servers have a sample of each node from after now."""
    now = time.time()
    for server in servers.values():
        newer = f"count(gwatt_sample_timestamp_seconds > {now + 0.2}) == {len(nodes)}"
        while not server.query(newer):
            assert time.time() < now + 60
            flush(server)
            time.sleep(0.2)


def flush(server):
    """VictoriaMetrics shows new samples only after some seconds, unless it is told."""
    try:
        get(f"{server.url}/internal/force_flush")
    except OSError:
        return


def history(now):
    """Job 90: two days at 300 W and half busy, with one spike of memory and an Xid."""
    since = now - 3 * DAY
    gpu = 'instance="old:9400",gpu="5",uuid="GPU-old"'
    own = f'{gpu},user="old",slurm_job="90"'
    minutes = range(0, 2 * DAY + 1, 60)
    series = {
        f"gwatt_tenant_info{{{own}}}": lambda t: 1,
        f"gwatt_gpu_power_watts{{{gpu}}}": lambda t: 300,
        f"gwatt_gpu_util_ratio{{{gpu}}}": lambda t: 0.5,
        f"gwatt_gpu_mem_used_bytes{{{gpu}}}": lambda t: 2**34 if t == 60_060 else 2**30,
        f'gwatt_gpu_xid_last_seen_timestamp_seconds{{{gpu},xid="31"}}': (
            lambda t: since + (DAY if t > DAY else -500)
        ),
    }
    for payer, labels in (("slurm_job", own), ("user", f'{gpu},user="old"')):
        labels = f'{{{labels},since="{since}.000"}}'
        series[f"gwatt_{payer}_active{labels}"] = lambda t: int(t < 2 * DAY)
        series[f"gwatt_{payer}_held_seconds_total{labels}"] = lambda t: t
        series[f"gwatt_{payer}_energy_joules_total{labels}"] = lambda t: 300 * t
        series[f"gwatt_{payer}_last_seen_timestamp_seconds{labels}"] = lambda t: since + t
    return [(name, value(t), since + t) for name, value in series.items() for t in minutes]


def exported(start, user, job, begin, end, share=1, scraped_as=("x",), seen_from=0):
    """What one run of an exporter gives of a job on a GPU of 100 W, at seconds after `start`."""
    since = f'since="{start + begin}.000000"'
    samples = []
    for scraper in scraped_as:
        host = f'instance="{user}-{scraper[0]}",job="{scraper}"'
        gpu = f'{host},gpu="0",uuid="GPU-{user}"'
        own = f'{gpu},user="{user}",slurm_job="{job}"'
        for t in range(max(begin, seen_from), end + 1, 30):
            numbers = {
                f"gwatt_sample_timestamp_seconds{{{host}}}": start + t,
                f"{ENERGY}{{{gpu}}}": 100 * t,
                f"gwatt_gpu_energy_at_start_joules{{{gpu},{since}}}": 100 * begin,
                f"gwatt_tenant_power_share_ratio{{{own}}}": share,
            }
            for payer, labels in (("slurm_job", own), ("user", f'{gpu},user="{user}"')):
                name = f"gwatt_{payer}_%s{{{labels},{since}}}"
                numbers[name % "active"] = 1
                numbers[name % "held_seconds_total"] = t - begin
                numbers[name % "energy_joules_total"] = share * 100 * (t - begin)
                numbers[name % "last_seen_timestamp_seconds"] = start + t
            # The first scrape has waited for the exporter, and is dated before its start.
            samples += [(name, value, start + t - (t == begin)) for name, value in numbers.items()]
    return samples


def paused(start):
    """Job 95 runs from 0 to 300 s and from 480 to 600 s, and its GPU hangs as it ends."""
    gpu = 'instance="p",gpu="0",uuid="GPU-p"'
    name = f'gwatt_slurm_job_%s{{{gpu},user="p",slurm_job="95",since="{start}.000000"}}'
    samples = []
    for t in range(0, 721, 30):
        held = min(t, 300) + min(max(t - 480, 0), 120)
        numbers = {"held_seconds_total": held, "energy_joules_total": 100 * held}
        numbers["last_seen_timestamp_seconds"] = start + min(t, 300 if t <= 480 else 600)
        numbers |= {"active": int(t <= 300 or 480 < t < 660), "unseen_seconds": 60 * (t >= 660)}
        samples += [(name % suffix, value, start + t) for suffix, value in numbers.items()]
        samples.append((f'gwatt_gpu_state{{{gpu},state="stalled"}}', int(t == 630), start + t))
    return samples


def mishaps(start):
    twice = {"share": 0.5, "scraped_as": ("xa", "xb")}
    return [
        *exported(start, "twice", 91, 0, 300, **twice),
        *exported(start, "twice", 91, 900, 1200, **twice),
        *exported(start, "renamed", 92, 0, 600),
        *exported(start, "renamed", 92, 0, 1200, scraped_as=("y",), seen_from=630),
        *paused(start),
        *exported(start, "outage", 93, 0, 300),
        *exported(start, "outage", 94, 30000, 30300),
    ]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Job 7 has both GPUs of n1, whose exporter is killed, and shares one of n2 with job 8."""
    scratch = tmp_path_factory.mktemp("cluster")
    gwatt = Gwatt(ROOT / "build", scratch)
    one, two = Node(gwatt, "n1"), Node(gwatt, "n2")
    idle, split = Node(gwatt, "n3", "gpus=2,load=0"), Node(gwatt, "n4", "gpus=1,load=100")
    nodes = [one, two, idle, split]
    now = int(time.time())
    past = history(now) + mishaps(now - 5 * DAY)
    (scratch / "past").write_text("".join(f"{n} {v} {t}\n" for n, v, t in past) + "# EOF\n")
    backfill = [
        "promtool",
        "tsdb",
        "create-blocks-from",
        "--max-block-duration=200h",
        "openmetrics",
    ]
    subprocess.run(
        [*backfill, scratch / "past", scratch / "p/data"], check=True, capture_output=True
    )
    try:
        split.begin([0], "cy", job=11)
        targets = [node.serve().address for node in nodes]
        with (
            Database("prometheus", scratch / "p", targets) as prometheus,
            Database("victoria-metrics", scratch / "v", targets) as victoria,
        ):
            servers = {"prometheus": prometheus, "victoria": victoria}
            two.begin([0], "bo", job=8)
            two.begin([1], "bo", pod='ml/a.b"c\\d')
            idle.begin([0], "cy", job=9)
            idle.begin([1], "cy", pod="ml/twin")
            idle.begin([1], "cy", pod="web/twin")
            await_scrapes(servers, nodes)
            lines = "".join(f"{n} {v} {t * 1000}\n" for n, v, t in past)
            get(f"{victoria.url}/api/v1/import/prometheus", lines.encode())

            places = [(one, 0), (one, 1), (two, 0)]
            before = counters(*places)
            processes = [
                (one, one.begin([0, 1], "ada", job=7)),
                (two, two.begin([0], "ada", job=7)),
            ]
            held(one, "7", "1", 0.1), held(two, "7", "0", 0.1)
            begun = counters(*places)
            held(one, "7", "1", 1)
            await_scrapes(servers, nodes)
            one.exporter.kill()
            time.sleep(2)
            one.serve()
            held(one, "7", "1", 1)
            ending = counters(*places)
            for node, pid in processes:
                node.end(pid)
            for node in (one, two):
                node.exporter.until(lambda s: not s.all("gwatt_tenant_info", slurm_job="7"))
            after = counters(*places)
            await_scrapes(servers, nodes)
            yield SimpleNamespace(
                urls={name: server.url for name, server in servers.items()},
                now=now,
                least=[end - start for start, end in zip(begun, ending, strict=True)],
                most=[end - start for start, end in zip(before, after, strict=True)],
                idle_power=idle.exporter.scrape().value("gwatt_gpu_power_watts", gpu="0"),
                power=one.exporter.scrape().value("gwatt_gpu_power_watts", gpu="0"),
            )
    finally:
        for stream in gwatt.streams:
            stream.kill()


pytestmark = pytest.mark.xdist_group("cluster_report")


@pytest.fixture(params=["prometheus", "victoria"])
def url(request, cluster):
    return cluster.urls[request.param]


@pytest.fixture
def report(sanitized, url):
    return lambda *options: sanitized.lines("report", "--prometheus", url, "--json", *options)[0]


def test_a_job_has_its_joules_across_nodes_and_a_restart(report, cluster):
    summary = report("--job", 7)
    gpus = summary["gpus"]
    assert [(gpu["hostname"], gpu["gpu"]) for gpu in gpus] == [("n1", 0), ("n1", 1), ("n2", 0)]
    for gpu, share, least, most in zip(gpus, (1, 1, 0.5), cluster.least, cluster.most, strict=True):
        assert share * least - 1 <= gpu["energy"] <= share * most + 1
        assert gpu["mean_power"] == pytest.approx(share * cluster.power, rel=0.05)
        assert gpu["energy_method"] == "counter"
    assert ["gap" in gpu["flags"] for gpu in gpus] == [True, True, False]
    assert summary["energy"] == pytest.approx(sum(gpu["energy"] for gpu in gpus))
    assert (summary["simulated"], summary["partial"]) == (True, False)
    assert re.fullmatch(r"An exporter restarted.*\(n1\)", *summary["notes"])
    (ada,) = summary["users"]
    assert ada["kwh"] == pytest.approx(summary["energy"] / 3.6e6, rel=1e-4)
    assert ada["gpu_hours"] == pytest.approx(3 * summary["duration"] / 3600, rel=0.2)
    assert report("--user", "ada")["energy"] == pytest.approx(summary["energy"])


def test_the_usual_gauges_and_findings(sanitized, url):
    command = ("report", "--prometheus", url, "--job", 7)
    (summary,) = sanitized.lines(*command, "--json")
    assert [gpu["peak_mem_used"] for gpu in summary["gpus"]] == [512, 512, 1024]
    assert {(gpu["mean_gpu_util"], gpu["idle_share"]) for gpu in summary["gpus"]} == {(100, 0)}
    found = [(one["id"], one["hostname"], one["gpu"]) for one in summary["findings"]]
    assert found == [("other_user", "n2", 0)]
    text = sanitized.run(*command).stdout
    assert "(simulated): Slurm job 7" in text
    assert "on n1 GPUs 0-1; n2 GPU 0" in text
    assert "n2 GPU 0: Shared with another user" in text


def test_a_job_pays_for_the_idle_gpu_that_it_holds(report, cluster):
    summary = report("--job", 9)
    (gpu,) = summary["gpus"]
    assert gpu["energy"] == gpu["idle_energy"]
    assert gpu["energy"] == pytest.approx(cluster.idle_power * summary["duration"], rel=0.03)
    assert summary["missing"]["exit_status"] == "pending"
    assert summary["users"][0]["busy_hours"] == 0


def test_what_ran_before_its_exporter_is_said_to_be_incomplete(report):
    summary = report("--job", 11)
    assert "gap" in summary["flags"]
    assert summary["notes"] == ["It ran before an exporter did, and that time is missing (n4)"]


def test_a_window_cuts_a_job_off(report, cluster):
    start = cluster.now - 3 * DAY
    summary = report("--job", 90, "--since", start + 3630, "--until", start + 3 * 3600 + 30)
    assert (summary["start"], summary["duration"]) == (start + 3630, 7170)
    assert summary["energy"] == pytest.approx(300 * 7170)


def test_a_long_job_keeps_its_peak_and_its_xid(report):
    summary = report("--job", 90)
    (gpu,) = summary["gpus"]
    assert (summary["duration"], summary["energy"]) == (2 * DAY, 300 * 2 * DAY)
    assert (gpu["hostname"], gpu["gpu"], gpu["mean_gpu_util"]) == ("old:9400", 5, 50)
    assert gpu["peak_mem_used"] == 16384
    assert [one["evidence"] for one in summary["findings"]] == ["The driver raised Xid 31."]


def test_two_scrapers_a_new_address_and_a_long_outage_add_nothing(report):
    assert report("--job", 91)["energy"] == 0.5 * 100 * 1200
    renamed = report("--job", 92)
    assert (renamed["energy"], len(renamed["gpus"])) == (100 * 1200, 1)
    outage = report("--user", "outage", "--since", "1w")
    assert (outage["energy"], "gap" in outage["flags"]) == (100 * 600, True)
    users = {user["user"]: user["energy"] for user in report("--since", "1w")["users"]}
    assert (users["twice"], users["renamed"]) == (0.5 * 100 * 600, 100 * 1200)


def test_a_window_that_begins_in_or_before_a_pause(report, cluster):
    start = cluster.now - 5 * DAY
    for since, seconds in [(285, 135), (340, 120), (470, 120), (520, 80)]:
        summary = report("--job", 95, "--since", start + since)
        assert summary["energy"] == pytest.approx(100 * seconds)
    assert "It began before the window" in summary["notes"][-2]


def test_an_end_that_was_not_seen_is_told(report):
    hung = report("--job", 95)
    assert "while a GPU could not be read" in hung["notes"][0]
    assert hung["energy_error"] > 100 * 60
    assert [finding["id"] for finding in hung["findings"]] == ["gpu_stalled"]
    assert any("the scrapes broke off" in note for note in report("--job", 94)["notes"])


def test_all_users(report, cluster):
    usage = report("--since", cluster.now - 2 * DAY + 30)
    users = {user["user"]: user for user in usage["users"]}
    assert next(iter(users)) == "old"
    assert set(users) == {"ada", "bo", "cy", "old"}
    assert (users["old"]["gpu_hours"], users["old"]["kwh"]) == (24, 7.2)
    assert usage["kwh"] == pytest.approx(sum(user["kwh"] for user in users.values()), abs=1e-6)
    # It lacks only what the killed exporter has missed.
    assert cluster.least[2] / 2 < users["ada"]["energy"] < report("--user", "ada")["energy"]


def test_a_pod_s_name_stays_text_in_a_query(report, sanitized, url):
    (gpu,) = report("--pod", 'a.b"c\\d')["gpus"]
    assert (gpu["hostname"], gpu["gpu"]) == ("n2", 1)
    for name in ('7"} or {slurm_job="8', ".*", "7\n", "\udcff"):
        refusal = sanitized.run("report", "--prometheus", url, "--job", name, status=1)
        assert "has no GPU time of Slurm job" in refusal.stderr


def test_a_pod_s_name_in_two_namespaces_is_refused(report, sanitized, url, cluster):
    refusal = sanitized.run("report", "--prometheus", url, "--pod", "twin", status=2).stderr
    assert refusal.split()[-2:] == ["ml", "web"]
    (gpu,) = report("--pod", "web/twin")["gpus"]
    assert gpu["mean_power"] == pytest.approx(cluster.idle_power / 2, rel=0.05)
