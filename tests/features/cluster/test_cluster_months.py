"""Bills over months of made-up history, in real servers. Each job has a GPU of 100 W to itself."""

import csv
import json
import time

import pytest
from fleet import Database, backfill, get
from support import ROOT, eventually

HOUR, DAY = 3600, 86400
NOW = int(time.time()) // HOUR * HOUR - HOUR
pytestmark = pytest.mark.xdist_group("cluster_months")


def exporter(target, first, last, started=None, step=HOUR, uuid=None):
    """The labels of a GPU, and the exporter's own samples from `first` to `last` days ago."""
    gpu = f'{target},gpu="0",uuid="GPU-{uuid or abs(hash(target))}"'
    times = range(int(NOW - first * DAY), int(NOW - last * DAY) + 1, step)
    series = {
        f"gwatt_simulated{{{target}}}": lambda t: 0,
        f"gwatt_gpu_info{{{gpu}}}": lambda t: 1,
        f"gwatt_sample_timestamp_seconds{{{target}}}": lambda t: t,
        f"gwatt_exporter_start_time_seconds{{{target}}}": lambda t: NOW - (started or first) * DAY,
    }
    return gpu, times, [(name, value(t), t) for name, value in series.items() for t in times]


def job(gpu, times, user, number, began, ended=0, types=False):
    since, end = NOW - began * DAY, NOW - ended * DAY
    samples = []
    for kind, more in (("slurm_job", f',slurm_job="{number}"'), ("user", "")):
        figures = {
            "held_seconds_total": lambda t: t - since,
            "energy_joules_total": lambda t: 100 * (t - since),
            "last_seen_timestamp_seconds": lambda t: t,
            "active": lambda t: int(t < end),
        }
        for suffix, value in figures.items():
            unit = f',__unit__="{suffix}"' * types
            name = f'gwatt_{kind}_{suffix}{{{gpu},user="{user}"{more},since="{since:.6f}"{unit}}}'
            samples += [
                (name, value(min(t, end)), t) for t in times if since <= t <= end + 2 * HOUR
            ]
    return samples


def history():
    samples = []

    def add(target, first, last, *jobs, **options):
        gpu, times, own = exporter(target, first, last, **options)
        samples.extend(own)
        for one in jobs:
            samples.extend(job(gpu, times, *one))

    # The server has kept 15 days of a job of 90, and the counters of one that ended long before.
    add('instance="a",case="kept"', 15, 0, ("ada", 1, 90), started=90)
    gpu, times, _ = exporter('instance="a",case="kept"', 15, 14.9)
    old = job(gpu, [NOW - 40 * DAY], "bo", 2, 50, 40)
    samples.extend((name, value, t) for name, value, _ in old for t in times)
    add(
        'instance="b",case="months"',
        70,
        0,
        ("ada", 3, 65, 35),
        ("bo", 4, 34, 3),
        ("cy", 5, 2.99, 2.98),
    )
    add('instance="c",case="two",cluster="east"', 3, 0, ("ada", 4, 2, 1))
    add('instance="d",case="two",cluster="west"', 3, 0, ("ada", 4, 2, 1.5))
    for labels, first, last in (("", 4, 2), (',rack="7",cluster="new"', 2, 0)):
        add(f'instance="e",case="label"{labels}', first, last, ("ada", 6, 3), started=4, uuid="e")
    add('instance="f1",case="twice"', 5, 1, ("ada", 7, 5), uuid="f")
    add('instance="f2",case="twice"', 3, 0, ("ada", 7, 3), uuid="f")
    add('instance="g",case="types"', 3, 0, ("ada", 8, 2, 1, True))
    add('instance="h",case="lost"', 6, 3, ("ada", 9, 6, 1))
    for first, last in ((12, 8), (4, 0)):
        add('instance="i",case="outage"', first, last, ("ada", 10, 11, 1), started=12)
        add('instance="j1",case="cover"', first, last, uuid="j")
    add('instance="j2",case="cover"', 8, 4, ("bo", 11, 7, 5), uuid="j")
    return samples


@pytest.fixture(scope="module", params=["prometheus", "victoria-metrics"])
def server(request, tmp_path_factory):
    directory, samples = tmp_path_factory.mktemp("months") / "server", history()
    if request.param == "prometheus":
        backfill(samples, directory)
    with Database(request.param, directory, []) as database:
        database.until("vector(1)")
        if request.param != "prometheus":
            lines = "".join(f"{name} {value} {t * 1000}\n" for name, value, t in samples)
            get(f"{database.url}/api/v1/import/prometheus", lines.encode())
            last = 'last_over_time(gwatt_user_held_seconds_total{case="cover"}[9d])'
            eventually(lambda: get(f"{database.url}/internal/force_flush") and database.query(last))
        yield database


@pytest.fixture
def run(sanitized, server):
    def run(case, first, last, *options, status=0):
        window = ("--since", NOW - first * DAY, "--until", NOW - last * DAY)
        source = ("--prometheus", server.url, "--match", f'case="{case}"')
        return sanitized.run("report", *source, *window, *options, status=status)

    return run


@pytest.fixture
def report(run):
    return lambda *arguments: json.loads(run(*arguments, "--json").stdout)


def hours(bill, by="user"):
    return {row[by]: pytest.approx(row["gpu_hours"], abs=1e-3) for row in bill[f"{by}s"]}


def test_a_month_of_which_15_days_are_kept(report, run):
    bill = report("kept", 30, 0)
    assert (hours(bill), bill["kwh"], bill["partial"]) == ({"ada": 360}, 36, True)
    assert (bill["start"], bill["end"]) == (NOW - 30 * DAY, NOW)
    (row,) = csv.DictReader(run("kept", 30, 0, "--csv", "--by", "job").stdout.splitlines())
    assert [row[key] for key in ("job", "gpu_hours", "partial")] == ["1", "360", "true"]
    assert (int(row["start"]), int(row["end"])) == (NOW - 30 * DAY, NOW)
    assert "incomplete" in run("kept", 30, 0).stdout
    assert not report("kept", 10, 0)["partial"]
    # The job has held its GPU all the time, so its own report knows the whole window.
    own = report("kept", 30, 0, "--job", 1)
    assert (own["users"][0]["gpu_hours"], own["partial"]) == (720, True)


def test_a_bill_has_cost_and_co2_only_with_their_rates(report, run):
    assert [report("kept", 30, 0)[key] for key in ("cost", "co2")] == [None, None]
    rates = ("--price", "0.25", "--carbon", "400", "--pue", "1.5", "--gpu-price", "2")
    cost, co2 = 36 * 1.5 * 0.25 + 360 * 2, 36 * 1.5 * 400
    bill = report("kept", 30, 0, *rates)
    for one in (bill, bill["users"][0], report("kept", 15, 0, "--job", "1", *rates)):
        assert (one["cost"], one["co2"]) == pytest.approx((cost, co2))
    assert "used at least 36.0 kWh" in bill["statement"]
    (row,) = csv.DictReader(run("kept", 30, 0, "--csv", *rates).stdout.splitlines())
    assert (float(row["cost"]), float(row["co2"])) == (cost, co2)
    assert " 733.50  21.6 kg" in run("kept", 30, 0, *rates).stdout


@pytest.mark.parametrize("edge", [34.5, 30.01, 2.985])
def test_two_months_add_up_to_their_whole(report, edge):
    whole = report("months", 60.3, 0.2)
    assert hours(whole) == {"ada": 25.3 * 24, "bo": 31 * 24, "cy": 0.24}
    first, second = report("months", 60.3, edge), report("months", edge, 0.2)
    assert first["kwh"] + second["kwh"] == pytest.approx(whole["kwh"], abs=1e-6)
    in_second = max(min(edge, 34) - 3, 0) + min(edge, 2.99) - 2.98
    assert second["gpu_hours"] == pytest.approx(24 * in_second, abs=1e-3)
    assert [bill["partial"] for bill in (whole, first, second)] == [False] * 3


def test_a_window_between_two_scrapes(report):
    assert hours(report("months", 10.03, 9.99)) == {"bo": 0.96}


def test_a_job_number_in_two_clusters(report, run):
    jobs = report("two", 3, 0, "--by", "job")["jobs"]
    assert [(one["cluster"], one["job"], one["gpu_hours"]) for one in jobs] == [
        ("east", "4", 24),
        ("west", "4", 12),
    ]
    assert hours(report("two", 3, 0, "--by", "cluster"), "cluster") == {"east": 24, "west": 12}
    assert "west" in run("two", 3, 0, "--by", "job").stdout
    said = run("two", 3, 0, "--job", 4, status=2).stderr
    assert """--match 'cluster="east"'""" in said
    assert """--match 'cluster="west"'""" in said
    assert report("two", 3, 0, "--job", 4, "--match", "cluster=west")["energy"] == 100 * 12 * HOUR


def test_a_new_target_label_and_a_second_exporter_add_nothing(report):
    assert hours(report("label", 4, 0, "--by", "job"), "job") == {"6": 72}
    assert hours(report("label", 2.5, 1)) == {"ada": 36}
    twice = report("twice", 5, 0)
    assert hours(twice) == {"ada": 120}
    assert any("count once" in note for note in twice["notes"])
    assert report("twice", 5, 1, "--job", 7)["users"][0]["gpu_hours"] == 96
    assert hours(report("cover", 12, 0)) == {"bo": 48}


def test_scrapes_that_break_off_are_marked(report):
    lost = report("lost", 5.5, 0)
    assert (hours(lost), lost["users"][0]["partial"]) == ({"ada": 60}, True)
    first, second = report("outage", 11.5, 6), report("outage", 6, 0)
    assert [(bill["gpu_hours"], bill["partial"]) for bill in (first, second)] == [(120, True)] * 2
    assert report("outage", 8.5, 7)["gpu_hours"] == 36


def test_labels_that_begin_with_two_underscores(report):
    assert report("types", 3, 0, "--job", 8)["energy"] == 100 * DAY
    assert report("types", 1.5, 0)["kwh"] == 1.2


@pytest.mark.parametrize(("instance", "days", "expected"), [("a", 30, 360), ("e", 4, 72)])
def test_the_dashboard_has_the_same_hours(server, instance, days, expected):
    panels = json.loads((ROOT / "deploy/dashboard.json").read_text())["panels"]
    (table,) = (one for one in panels if one["title"] == "By user, in this range")
    query = table["targets"][0]["expr"].replace("$instance", instance).replace("$user", ".*")
    results = server.query(query.replace("$__range", f"{days}d"))
    assert sum(value for _, value in results) == expected
