"""CSV with people's own headings or none, and without a column that names the GPU."""

import re

import pytest

NAMES = "timestamp,index,utilization.gpu,memory.used,temperature.gpu,power.draw"


def stamp(second):
    return f"2026/03/17 10:00:{second:06.3f}"


def rows(cells, seconds=(0, 10, 20)):
    return "".join(f"{stamp(second)}, {one}\n" for second in seconds for one in cells)


ROWS = rows(["0, 95, 2048, 61, 250.00", "1, 0, 0, 30, 50.00"])


def report(gwatt, log, *more):
    (summary,) = gwatt.lines("report", "-", "--json", *more, stdin=log.encode())
    return summary


def refusal(gwatt, log, *more, status=1):
    return gwatt.run("report", "-", *more, stdin=log.encode(), status=status).stderr


def figures(summary):
    keys = ("energy", "mean_gpu_util", "peak_mem_used", "peak_temp")
    return [[gpu[key] for key in keys] for gpu in summary["gpus"]]


FIGURES = [[5000, 95, 2048, 61], [1000, 0, 0, 30]]


@pytest.mark.parametrize(
    "header",
    [
        "timestamp,index,gpu_util,mem_used,temp,power",
        "timestamp,gpu,gpu_util,memory.used,temperature,power_draw",
        "time,gpu_id,util_pct,memory_used_mb,temp_c,power_draw_W",
        "Timestamp, GPU Index, GPU Utilization (%), Memory (MiB), GPU Temp (C), Power (Watts)",
        "datetime,device,utilization_gpu,vram_used,temperature_gpu,gpu_power",
    ],
)
def test_the_obvious_spellings(gwatt, header):
    summary = report(gwatt, f"{header}\n{ROWS}")
    assert (figures(summary), summary["notes"]) == (FIGURES, [])


def test_a_headings_unit_counts(gwatt):
    log = "elapsed_ms,gpu,mem_gb,power_mw\n0,GPU0,2,100000\n10000,GPU0,1.5,100000\n"
    summary = report(gwatt, log)
    assert (summary["start"], figures(summary)) == (None, [[1000, None, 2048, None]])
    log = "Date,Time,Power (W)\n2026-03-17,23:59:55,100\n2026-03-18,00:00:05,100\n"
    assert report(gwatt, log)["start"] == 1773791995


def test_every_column_that_is_passed_over_is_named(gwatt):
    log = "timestamp,index,gpu_util,juice,\x1bheat,power\n" + ROWS
    done = gwatt.run("report", "-", stdin=log.encode())
    assert done.stderr.count("\n") == 1
    for text in (done.stderr, done.stdout):
        assert r"does not read: juice, \x1bheat" in " ".join(text.split())


@pytest.mark.parametrize("header", ["", "when,which,a,b,c,d\n", "timestamp,index,power,b,c,d\n"])
def test_columns_are_named_by_the_option(gwatt, header):
    summary = report(gwatt, header + ROWS, "--columns", NAMES)
    assert (figures(summary), summary["notes"]) == (FIGURES, [])
    skipping = report(gwatt, header + ROWS, "--columns", "time,gpu,-,-,-,power")
    assert (skipping["energy"], skipping["notes"]) == (6000, [])


def test_the_guess_for_a_missing_header_can_be_pasted(gwatt):
    log = rows(["0, 95 %, 2048 MiB, 61, 250.00 W", "1, 0 %, 0 MiB, 30, 50.00 W"])
    said = refusal(gwatt, log)
    assert "header line is missing" in said
    assert re.search(r"--columns (\S+)$", said)[1] == NAMES


@pytest.mark.parametrize(
    ("log", "columns", "status", "words"),
    [
        (ROWS, "timestamp,index,power", 1, "the rows have 6 cells, but --columns names 3"),
        (ROWS, "timestamp,a,b,c,d,e", 2, "names no reading"),
        (rows(["250.00 W"]), "timestamp,memory.used", 1, "is not in MiB"),
        ('{"gpu": 0, "power": 5}\n', "power.draw", 2, "Leave out --columns"),
    ],
)
def test_columns_that_do_not_fit(gwatt, log, columns, status, words):
    assert words in refusal(gwatt, log, "--columns", columns, status=status)


def test_the_options_need_a_file(gwatt):
    assert "Add --from" in gwatt.run("--demo", "--columns", "power", status=2).stderr


def test_bursts_of_rows_are_several_gpus(gwatt):
    times = [second + gpu / 500 for second in range(5) for gpu in range(4)]
    log = "timestamp, power.draw [W]\n" + rows(["100.00 W"], times)
    done = gwatt.run("report", "-", stdin=log.encode())
    assert (done.stderr, "1.60 kJ" in done.stdout, "GPUs 0-3" in done.stdout) == ("", True, True)
    torn = report(gwatt, log.replace(f"{stamp(2.002)}, 100.00 W\n", ""))
    assert (torn["energy"], len(torn["gpus"])) == (pytest.approx(1600), 4)
    assert "Left out 1 snapshot with fewer than 4 rows" in torn["notes"][0]


def test_rows_with_the_same_whole_second_need_the_option(gwatt):
    log = "timestamp,power.draw\n" + "".join(f"{1773741600 + n // 2},100.00\n" for n in range(10))
    assert "--gpu-count" in refusal(gwatt, log)
    for count in (1, 2):
        assert report(gwatt, log, "--gpu-count", count)["energy"] == pytest.approx(400 * count)


def test_an_index_that_never_changes_gives_way_to_the_users_own(gwatt):
    log = "timestamp,gpu,index,power.draw\n" + rows(["2, 0, 100.00", "5, 0, 50.00"])
    assert [(gpu["gpu"], gpu["energy"]) for gpu in report(gwatt, log)["gpus"]] == [
        (2, 2000),
        (5, 1000),
    ]


def test_impossible_power_is_an_error_that_the_summary_tells_of(gwatt):
    log = "timestamp, index, power.draw [W], power.limit [W]\n"
    log += rows(["0, 10.00 W, 60.00 W"], range(0, 35, 5)).replace("15.000, 0, 10", "15.000, 0, 751")
    summary = report(gwatt, log)
    assert (summary["energy"], summary["gpus"][0]["peak_power"]) == (300, 10)
    assert "1 impossible power reading: 751 W" in summary["notes"][0]
    lines = gwatt.lines("stat", "--from", "-", stdin=log.encode())
    assert lines[3]["missing"]["power"] == "error"
    assert report(gwatt, log.replace("751", "120"))["gpus"][0]["peak_power"] == 120


def test_a_missing_column_is_not_a_missing_sensor(gwatt):
    def said(header):
        return gwatt.run("report", "-", stdin=(header + rows(["0, [N/A]"])).encode()).stdout

    assert "no sensor" in said("timestamp, index, power.draw [W]\n")
    without = said("timestamp, index, utilization.gpu [%]\n")
    assert ("no sensor" in without, "add power.draw to --query-gpu" in without) == (False, True)


def test_a_summary_shows_what_the_gpu_stat_script_logs(gwatt):
    readings = '"pci_tx": 4000, "pci_rx": 900, "gpu_util": 9, "temp": 71, "fan_speed": 40'
    line = '{{"time": {}, ' + readings + "}}\n"
    log = line.format(1773741600) + line.format(1773741601)
    text = gwatt.run("report", "-", stdin=log.encode()).stdout
    assert re.search(r"0 +71°?C +40% +4000 KB/s +900 KB/s", text)
    assert report(gwatt, log)["gpus"][0]["mean_pci_tx"] == 4000
