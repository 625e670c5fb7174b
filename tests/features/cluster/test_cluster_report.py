"""`report --prometheus`, on what real servers have scraped from exporters."""

import csv
import re
import time
from types import SimpleNamespace

import pytest
from fleet import Database, Node, backfill, get
from made_up_past import DAY, ENERGY, history, mishaps, tenants
from support import ROOT, Gwatt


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


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """Job 7 has both GPUs of n1, whose exporter is killed, and shares one of n2 with job 8."""
    scratch = tmp_path_factory.mktemp("cluster")
    gwatt = Gwatt(ROOT / "build", scratch)
    one, two = Node(gwatt, "n1"), Node(gwatt, "n2")
    idle, split = Node(gwatt, "n3", "gpus=2,load=0"), Node(gwatt, "n4", "gpus=1,load=100")
    nodes = [one, two, idle, split]
    now = int(time.time())
    past = history(now) + mishaps(now - 5 * DAY) + tenants(now - 6 * DAY)
    backfill(past, scratch / "p")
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
    assert [one["evidence"] for one in summary["findings"]] == [
        "The driver raised Xid 31 (bad memory access)."
    ]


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
    usage = report("--since", cluster.now - 2 * DAY + 36)
    users = {user["user"]: user for user in usage["users"]}
    assert next(iter(users)) == "old"
    assert set(users) == {"ada", "bo", "cy", "old"}
    assert (users["old"]["gpu_hours"], users["old"]["kwh"]) == (23.99, 7.197)
    assert usage["kwh"] == pytest.approx(sum(user["kwh"] for user in users.values()), abs=1e-6)
    # It lacks only what the killed exporter has missed.
    assert cluster.least[2] / 2 < users["ada"]["energy"] < report("--user", "ada")["energy"]


def hour_of_tenants(cluster):
    start = cluster.now - 6 * DAY
    return "--since", start + 1830, "--until", start + 5430


@pytest.mark.parametrize(
    ("by", "columns", "expected"),
    [
        ("job", "job user", [("70", "di", 1, 0.1), ("71", "di", 1, 0.2), ("72", "ed", 1, 0.4)]),
        ("namespace", "namespace", [("ml", 2, 0.3), ("web", 2, 1.2)]),
        (
            "pod",
            "namespace pod",
            [
                ("ml", "a", 1, 0.1),
                ("ml", "b", 1, 0.2),
                ("web", "=SUM(1,2)", 1, 0.8),
                ("web", "a", 1, 0.4),
            ],
        ),
    ],
)
def test_a_bill_by_job_pod_or_namespace(report, cluster, by, columns, expected):
    bill = report("--by", by, *hour_of_tenants(cluster))
    keys = [*columns.split(), "gpu_hours", "kwh"]
    assert [tuple(row[key] for key in keys) for row in bill[f"{by}s"]] == expected
    total = pytest.approx(sum(row[-1] for row in expected))
    assert (bill["kwh"], sum(user["kwh"] for user in bill["users"])) == (total, total)
    assert (bill["by"], bill["notes"]) == (by, [])


def test_bills_that_follow_each_other_add_up_and_may_be_of_one_user(report, cluster):
    edges = [cluster.now - 6 * DAY + seconds for seconds in (-500, 1000, 9000)]
    first, second = (
        report("--by", "job", "--user", "ed", "--since", since, "--until", until)
        for since, until in (edges[:2], edges[1:])
    )
    (early,), (late,) = first["jobs"], second["jobs"]
    assert (early["energy"], late["energy"]) == pytest.approx((400 * 1000, 400 * (7200 - 1000)))
    assert "retention" in first["notes"][0]


def test_a_real_exporter_s_jobs_and_namespaces(report):
    jobs = {row["job"]: row["user"] for row in report("--by", "job", "--since", "1h")["jobs"]}
    assert jobs == {"7": "ada", "8": "bo", "9": "cy", "11": "cy"}
    assert [row["namespace"] for row in report("--by", "namespace")["namespaces"]] == ["ml", "web"]


def test_a_bill_as_text_and_as_csv(sanitized, url, cluster):
    def bill(*options):
        return sanitized.run("report", "--prometheus", url, *options).stdout

    hour = hour_of_tenants(cluster)
    text = bill("--by", "pod", *hour)
    assert re.search(r"^Namespace +Pod +GPU-hours +Busy hours +kWh +Of which idle$", text, re.M)
    assert re.search(r"^All +4\.00 .* 1\.50 +0\.375$", text, re.M)
    assert "No job held a GPU." in bill("--by", "job", "--user", "0", *hour)
    header, *rows = csv.reader(bill("--by", "pod", "--csv", *hour).splitlines())
    assert " ".join(header) == (
        "namespace pod gpu_hours busy_hours unmeasured_hours energy idle_energy kwh "
        "allocated_hours wasted_hours waste_rank partial start end cluster"
    )
    assert len(rows) == 4
    assert rows[2][:8] == ["web", "'=SUM(1,2)", "1", "", "0", "2880000", "720000", "0.8"]
    users = {row["user"]: row["simulated"] for row in csv.DictReader(bill("--csv").splitlines())}
    assert users["ada"] == "true"


def test_an_idle_pod_is_named_and_gets_advice_that_fits(report):
    (finding,) = report("--pod", "ml/b")["findings"]
    assert "a process of uid 0 (pod ml/b) held it" in finding["evidence"]
    assert "end the pod" in finding["advice"]


@pytest.mark.parametrize("subject", [(), ("--job", 7)])
def test_dates_before_all_data_are_not_blamed_on_the_scraping(sanitized, url, subject):
    dates = ("--since", "90d", "--until", "60d")
    said = sanitized.run("report", "--prometheus", url, *subject, *dates, status=1).stderr
    assert "check the dates, and whether its retention" in said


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
