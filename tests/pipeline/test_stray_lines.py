"""The lines between a log's readings."""

import json

import pytest

HEADER = "timestamp, index, utilization.gpu [%], power.draw [W]\n"
TEGRA = "RAM 1400/3964MB (lfb 2x4MB) GR3D_FREQ 88%@921 POM_5V_IN 5000/5000 POM_5V_GPU 2000/2000\n"
SECONDS = (0, 10, 20, 30)
# Each has a start, and a line of 2 W for each time.
LOGS = {
    "csv": (HEADER, [f"2026/03/17 10:00:{s:02}.000, 0, 90 %, 2.00 W\n" for s in SECONDS]),
    "stat": ("", [f'{{"time": {1773741600 + s}, "gpu": 0, "power": 2}}\n' for s in SECONDS]),
    "stat-csv": ("time,gpu,power\n", [f"{1773741600 + s},0,2\n" for s in SECONDS]),
    "dmon": ("#Time gpu pwr\n", [f" 10:00:{s:02}  0  2\n" for s in SECONDS]),
    "tegrastats": ("", [f"03-17-2026 10:00:{s:02} {TEGRA}" for s in SECONDS]),
}
STRAYS = [
    "epoch 1 loss 0.31\n",
    "epoch 1, loss 0.31, acc 0.9, lr 0.1\n",
    "2026-03-17 10:00:11,123 INFO saved, step 5, loss 0.3\n",
    "{'loss': 0.31, 'epoch': 1.0}\n",
    '{"loss": 0.31}\n',
    "Failed to initialize NVML: Unknown Error\n",
    "lab@node:~$ ./log.sh\n",
    "\0" * 500,
    "2026/03/17 10:0" + "\0" * 500,
]


def report(gwatt, log, *more):
    done = gwatt.run("report", "-", "--json", *more, stdin=log.encode())
    return json.loads(done.stdout), done.stderr


@pytest.mark.parametrize("kind", LOGS)
def test_each_stray_line_is_counted_in_one_warning(gwatt, kind):
    start, lines = LOGS[kind]
    for stray in STRAYS:
        summary, said = report(gwatt, start + lines[0] + stray + stray.join(lines[1:]))
        assert summary["energy"] == 60, stray
        assert (said.count("\n"), "passed over 3 lines" in said) == (1, True), stray
        assert summary["notes"] == [
            f"Passed over 3 lines without readings, from line {2 + bool(start)} on"
        ]


@pytest.mark.parametrize("kind", LOGS)
def test_a_file_that_is_mostly_strange_is_refused(gwatt, kind):
    start, lines = LOGS[kind]
    log = start + lines[0] + "something else\n" * 20 + lines[1]
    said = gwatt.run("report", "-", stdin=log.encode(), status=1).stderr
    assert "most of the file's lines are not readings" in said


@pytest.mark.parametrize("kind", LOGS)
def test_the_labels_of_srun(gwatt, kind):
    start, lines = LOGS[kind]

    def of_task(task):
        return "".join(f"{task:2}: {line}" for line in [start, *lines] if line)

    assert report(gwatt, of_task(0) + " 1: loading\n")[0]["energy"] == 60
    said = gwatt.run("report", "-", stdin=(of_task(0) + of_task(10)).encode(), status=1).stderr
    assert "several tasks, 0 and 10" in said


def test_a_file_that_was_emptied_under_its_writer(gwatt):
    assert report(gwatt, "\0" * 5000 + "".join(LOGS["tegrastats"][1]))[0]["energy"] == 60


@pytest.mark.parametrize(
    "torn", ["2026/03/17 10:00:15.000, 0, 9\n", "2026/03/17 10:00:15.000, 0, 90 %, 2"]
)
def test_a_row_that_its_writer_left_unfinished(gwatt, torn):
    lines = LOGS["csv"][1]
    log = HEADER + lines[0] + lines[1] + torn + HEADER + lines[2] + lines[3]
    assert report(gwatt, log)[0]["energy"] == 60


@pytest.mark.parametrize(
    "date",
    [
        "Tue Mar 17 10:00:{:02} UTC 2026",
        "Tue 17 Mar 2026 10:00:{:02} AM CET",
        "=== 2026-03-17 10:00:{:02} ===",
        "Timestamp: 2026-03-17T10:00:{:02}+00:00",
        "17737416{:02}",
        "10:00:{:02}",
    ],
)
@pytest.mark.parametrize("call", ["power.draw [W]\n1.50 W\n0.50 W\n", "gpu,power\n0,2\n", TEGRA])
def test_a_date_line_gives_the_time_of_the_rows_after_it(gwatt, date, call):
    summary, said = report(gwatt, "".join(f"{date.format(s)}\n{call}" for s in SECONDS))
    assert (summary["duration"], summary["energy"], said) == (30, 60, "")
    assert summary["start"] == (None if date.startswith("10:") else 1773741600)


def test_one_date_above_all_rows_does_not_time_them(gwatt):
    log = "Tue Mar 17 10:00:00 UTC 2026\nindex, power.draw [W]\n" + "0, 2.00 W\n" * 4
    assert report(gwatt, log)[0]["energy"] is None
    assert report(gwatt, log, "--interval", 10)[0]["energy"] == 60


def lost_gpus(gwatt, log):
    summary, said = report(gwatt, log)
    return [one["gpu"] for one in summary["findings"] if one["id"] == "gpu_lost"], summary, said


@pytest.mark.parametrize("header", [HEADER, HEADER.replace("index", "serial")])
@pytest.mark.parametrize("is_first", [True, False])
def test_a_gpu_that_falls_off_the_bus(gwatt, header, is_first):
    message = "Unable to determine the device handle for GPU1: 0000:41:00.0: Unknown Error\n"
    log = header
    for second in range(40):
        rows = [f"2026/03/17 10:00:{second:02}.00{gpu}, {gpu}, 90 %, 2.00 W\n" for gpu in range(3)]
        if second >= 36:
            rows[1:2] = [] if is_first else [message]
            rows[:0] = [message] * is_first
        log += "".join(rows)
    lost, summary, _ = lost_gpus(gwatt, log)
    assert (lost, summary["gpus"][2]["energy"]) == ([1], pytest.approx(78))


def test_a_lost_gpu_that_the_log_does_not_name_is_no_clean_bill(gwatt):
    rows = "".join(line + line.replace(", 0, ", ", 1, ") for line in LOGS["csv"][1])
    message = "Unable to determine the device handle for GPU 0000:41:00.0: GPU is lost.\n"
    _, summary, _ = lost_gpus(gwatt, HEADER + rows + message * 99)
    assert (summary["judged"], summary["energy"]) == (False, 120)
    assert any("could not reach GPU 0000:41:00.0" in note for note in summary["notes"])
