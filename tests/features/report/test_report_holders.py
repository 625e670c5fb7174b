"""Who held the GPUs of a machine's recording, and the summary of one of its jobs."""

import pytest
from claims import Claims, watts
from recordings import START, as_run, event, report, text_of, tick, ticks

# START is 2023-11-14 22:13:20 in UTC.
UTC = {"TZ": "UTC"}


def process(pid, user, util, **more):
    return {"pid": pid, "user": user, "type": "compute", "gpu_util": util, **more}


def gpu_with(*processes, **more):
    util = sum(one["gpu_util"] for one in processes)
    readings = {"power": 100 + 3 * util, "gpu_util": util, "mem_total": 1000, "mem_used": 100}
    return readings | {"processes": list(processes), **more}


def night():
    """Job 41 has GPUs 0 and 1 from 100 s to 300 s, and bo joins it on GPU 1 after 200 s."""
    lines = []
    for second in range(501):
        runs = 100 <= second <= 300
        first = [process(7, "ada", 100, job="41", command="/bin/python x.py")] * runs
        other = [process(8, "ada", 60, job="41")] * runs
        other += [process(9, "bo", 20, job="42")] * (200 < second <= 400)
        lines += [event("xid", 300.5, gpu=0, xid=31), event("xid", 300.5, gpu=2, xid=48)] * (
            second == 301
        )
        full = 295 <= second <= 300
        gpus = [gpu_with(*first, mem_used=990 if full else 100), gpu_with(*other), gpu_with()]
        lines.append(tick(second, *gpus, ram_total=1000, ram_used=970 if full else 100))
    return lines


def text_report(gwatt, lines, *options):
    done = gwatt.run("report", "-", *options, stdin=text_of(lines), **UTC)
    return [" ".join(line.split()) for line in done.stdout.splitlines()]


def test_holders_and_events_have_their_times_of_day(gwatt):
    lines = text_report(gwatt, night())
    assert "0 22:15:00 22:18:20 ada 7 41 python" in lines
    assert "1 22:16:41 22:20:00 bo 9 42" in lines
    assert any(line.startswith("22:18:20 GPU 0: Xid 31, ") for line in lines)
    summary = report(gwatt, night(), "--gpu", "1")
    rows = [(one["pid"], one["begin"] - START, one["end"] - START) for one in summary["holders"]]
    assert (rows, summary["events"]) == ([(8, 100, 300), (9, 201, 400)], [])


def test_times_have_dates_once_the_report_spans_days(gwatt):
    held = gpu_with(process(7, "ada", 50))
    lines = text_report(gwatt, [tick(second, held) for second in [*range(10), 7209, 7210]])
    assert "0 2023-11-14 22:13:20* 2023-11-15 00:13:30* ada 7" in lines
    assert "2023-11-14 22:13:29 to 2023-11-15 00:13:29 No readings for 2 h 00 min" in lines


def test_the_text_stays_short_and_says_what_it_leaves_out(gwatt):
    lines = [
        tick(n, gpu_with(process(n + 1, "ada", 50)), gpu_with(process(n + 5000, f"u{n}", 50)))
        for n in range(600)
    ]
    shown = text_report(gwatt, lines)
    assert "0 22:13:20* 22:23:19* ada 600 processes" in shown
    # Each of two GPUs has 24 rows.
    assert "The shortest are left out: 576 more." in shown


def test_names_stay_text(gwatt):
    lines = ticks(5, gpu_with(process(7, "\x1b[2Jada", 50, job="\x1b]0;x\x07", command="\x1b[H")))
    for options, status in [((), 0), (("--pid", 7), 0), (("--pid", 8), 3)]:
        done = gwatt.run("report", "-", *options, stdin=text_of(lines), status=status)
        assert "ada" in done.stdout + done.stderr
        assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("choice", ["--job 41", "--user ada", "--job 41 --user ada"])
def test_a_job_gets_its_share_of_its_own_gpus(gwatt, choice):
    summary = report(gwatt, night(), *choice.split())
    # GPU 0 draws 400 W. GPU 1 draws 280 W, and then 340 W, of which 60 / 80 is the job's.
    assert summary["energy"] == pytest.approx(400 * 200 + 280 * 100 + 255 * 100, rel=0.001)
    assert summary["used_energy"] == pytest.approx(400 * 200 + 280 * 100 + 340 * 100, rel=0.001)
    assert (summary["start"] - START, summary["duration"]) == (100, 200)
    assert ([gpu["gpu"] for gpu in summary["gpus"]], summary["attribution"]) == ([0, 1], "shared")
    assert {"xid", "other_user"} <= {finding["id"] for finding in summary["findings"]}


def test_its_end_has_the_evidence_of_its_own_gpus(gwatt):
    ending = report(gwatt, night(), "--job", "41")["ending"]
    assert (ending["outcome"], ending["gone_at"] - START) == ("gone", 301)
    assert [(one["id"], one["gpu"], one["begin"] - START) for one in ending["evidence"]] == [
        ("memory_full", 0, 295),
        ("ram_full", None, 295),
        ("xid", 0, 300.5),
    ]
    assert report(gwatt, night(), "--user", "bo")["ending"]["evidence"] == []


@pytest.mark.parametrize(
    ("options", "joules"),
    [
        ("--job 41 --gpu 1", 280 * 100 + 255 * 100),
        ("--pid 7 --since 150 --until 250", 400 * 100),
        ("--pid 7 --last 250", 400 * 50),
        ("--pid 9 --since 22:19:00", 160 * 60),
    ],
)
def test_the_choice_combines_with_the_others(gwatt, options, joules):
    summary = report(gwatt, night(), *options.split(), **UTC)
    assert summary["energy"] == pytest.approx(joules, rel=0.002)


def test_an_array_is_chosen_by_its_number_and_a_task_by_its_index(gwatt):
    def task(index):
        grant = {"job": f"5{index}", "array_job": "5", "array_task": str(index)}
        return gpu_with(process(7 + index, "ada", 100, job=f"5{index}"), allocations=[grant])

    lines = ticks(10, task(0), task(1))
    assert [report(gwatt, lines, "--job", job)["energy"] for job in ("5", "5_1")] == [8000, 4000]


def test_a_runs_neighbour_can_be_chosen_and_the_run_has_no_holders(gwatt):
    lines = as_run(ticks(10, gpu_with(process(7, "ada", 75), process(9, "bo", 25))), pids=[7])
    assert "holders" not in report(gwatt, lines)
    assert report(gwatt, lines, "--user", "bo")["energy"] == 1000


@pytest.mark.parametrize("choice", ["--pid 5", "--user cy", "--job 4", "--job 41 --user bo"])
def test_an_unknown_job_gets_a_list_of_what_the_file_has(gwatt, choice):
    done = gwatt.run("report", "-", *choice.split(), stdin=text_of(night()), status=3)
    for words in ("--user: ada and bo", "--job: 41 and 42", "7 (ada), 8 (ada) and 9 (bo)"):
        assert words in done.stderr


def test_a_simulated_job_beside_a_neighbour_gets_its_true_share(gwatt, sleeper, tmp_path):
    claims, path = Claims(gwatt), tmp_path / "machine.jsonl"
    job, neighbour = sleeper().pid, sleeper().pid
    claims.add(1, job, percent=60)
    claims.add(1, neighbour, percent=20)
    claims.add(2, neighbour)
    gwatt.run("record", "-o", path, 0.2, 25, **claims.variables)
    (summary,) = gwatt.lines("report", path, "--json", "--pid", job, "--last", 3)
    assert summary["energy"] == pytest.approx(watts(80) * 60 / 80 * 3, rel=0.03)
    assert ([gpu["gpu"] for gpu in summary["gpus"]], summary["attribution"]) == ([1], "shared")
