"""Logs that scripts put together: several commands, several runs, and columns that mislead."""

import json

import pytest
from smi_tables import table

HEADER = "timestamp, index, power.draw [W]\n"
SECONDS = (0, 10, 20, 30)


def stamp(second):
    return f"2026/03/17 10:{second // 60:02.0f}:{second % 60:06.3f}"


def rows(*cells, seconds=SECONDS):
    return "".join(f"{stamp(second)}, {one}\n" for second in seconds for one in cells)


def run(gwatt, log, *more, status=0):
    return gwatt.run("report", "-", "--json", *more, stdin=log.encode(), status=status)


def energies(gwatt, log, *more):
    """A GPU that is in only a part of the log has a partial energy."""
    gpus = json.loads(run(gwatt, log, *more).stdout)["gpus"]
    return [one["energy"] or one["partial_energy"] for one in gpus]


QUERY = """
==============NVSMI LOG==============

Timestamp                           : Tue Mar 17 10:00:{:02} 2026
GPU 00000000:{}:00.0
    Power Readings
        Power Draw                  : {}.00 W

"""
CSV = HEADER + rows("0, 2.00 W")
SHORT_CSV = "index, utilization.gpu [%]\n0, 9 %\n1, 9 %\n"
TABLES = [table(second, (2,)) for second in SECONDS]
QUERIES = [QUERY.format(second, 11, 2) for second in SECONDS]
MIXTURES = {
    "two tables above a CSV": table() + table(1) + CSV,
    "a query above a CSV": QUERY.format(0, 11, 300) + CSV,
    "a query above tables": QUERY.format(0, 11, 300) + "".join(TABLES),
    "a table above queries": table() + "".join(QUERIES),
    "a CSV above tables": SHORT_CSV + "".join(TABLES),
    "a CSV between tables": SHORT_CSV.join(TABLES),
    "a job's settings above a CSV": '{"lr": 0.1, "name": "bert"}\n' + CSV,
    "a job's settings above tables": '{\n  "lr": 0.1\n}\n' + "".join(TABLES),
    "a job's objects between tables": ('{"temp": 0.7}\n' * 9).join(TABLES),
}


@pytest.mark.parametrize("name", MIXTURES)
def test_the_command_with_the_most_readings_is_read(gwatt, name):
    assert energies(gwatt, MIXTURES[name]) == [60]


def test_it_is_said_that_another_log_stands_above(gwatt):
    said = run(gwatt, MIXTURES["two tables above a CSV"]).stderr
    assert "not the shorter output of another command" in said


def test_two_queries_make_one_snapshot(gwatt):
    log = "".join(
        HEADER
        + rows("0, 2.00 W", "1, 1.00 W", seconds=[second])
        + "index, temperature.gpu\n0, 61\n1, 30\n"
        for second in SECONDS
    )
    gpus = json.loads(run(gwatt, log).stdout)["gpus"]
    assert [(one["energy"], one["peak_temp"]) for one in gpus] == [(60, 61), (30, 30)]


def test_rows_go_on_after_a_list_of_processes(gwatt):
    first, *others = rows("0, 2.00 W").splitlines(True)
    processes = "pid, process_name, used_gpu_memory [MiB]\n4242, python, 900 MiB\n"
    assert energies(gwatt, HEADER + first + processes + "".join(others)) == [60]


def test_runs_with_different_numbers_of_gpus(gwatt):
    header = "timestamp, power.draw [W]\n"
    log = header + rows("2.00 W", "1.00 W") + header
    log += rows("2.00 W", "1.00 W", "3.00 W", "4.00 W", seconds=(40, 50, 60))
    assert energies(gwatt, log) == [120, 60, 60, 80]


def test_the_count_column_is_the_machines_even_where_one_gpu_is_logged(gwatt):
    header = "timestamp, count, power.draw [W]\n"
    assert energies(gwatt, header + rows("4, 2.00 W")) == [60]
    untimed = "count, power.draw [W]\n" + "2, 2.00 W\n2, 1.00 W\n" * 4
    assert energies(gwatt, untimed, "--interval", 10) == [60, 30]


def test_slow_calls_for_several_gpus_need_the_option(gwatt):
    times = [second + 0.6 * gpu for second in SECONDS for gpu in range(3)]
    log = "timestamp, power.draw [W]\n" + rows("2.00 W", seconds=times)
    assert "--gpu-count" in run(gwatt, log, status=1).stderr
    assert energies(gwatt, log, "--gpu-count", 3) == [60] * 3


@pytest.mark.parametrize(
    ("heading", "cells"), [("index", (0, 1, 2, 3)), ("id", (1, 2, 3, 4)), ("gpu", (87, 93, 40, 93))]
)
def test_a_column_that_only_sounds_like_an_index(gwatt, heading, cells):
    log = f"timestamp,{heading},power\n"
    log += "".join(f"{stamp(second)},{cell},2\n" for second, cell in zip(SECONDS, cells))
    assert energies(gwatt, log) == [60]
    assert "are no indices" in run(gwatt, log).stderr


def test_row_numbers_beside_an_index(gwatt):
    lines = rows("0, 2", "1, 1").splitlines(True)
    log = "index,timestamp,gpu_id,power\n" + "".join(f"{n},{one}" for n, one in enumerate(lines))
    assert energies(gwatt, log) == [60, 30]


def test_own_headings_that_have_one_of_amds_names(gwatt):
    log = "timestamp,gpu,gfx_clock,power_w,temp_c\n" + rows("0, 900, 2, 50")
    assert energies(gwatt, log) == [60]


def test_a_table_that_numbers_its_gpus_anew_after_one_has_gone(gwatt):
    alone = [table(second, (1,)).replace("00000000:00:", "00000000:01:") for second in (20, 30)]
    assert energies(gwatt, table(0, (2, 1)) + table(10, (2, 1)) + "".join(alone)) == [20, 30]


def test_rows_behind_a_progress_bar(gwatt):
    bar = " 30%|###       | 3/10 [00:01<00:02,  3.10it/s, loss=0.3]"
    log = HEADER + "".join(f"\r{bar}{line}" for line in rows("0, 2.00 W").splitlines(True))
    assert energies(gwatt, log) == [60]


@pytest.mark.parametrize("words", ["epoch 1 done", "123 INFO saved", "loss=0.3"])
def test_a_jobs_line_that_has_a_time_and_as_many_cells(gwatt, words):
    lines = rows("2.00 W").splitlines(True)
    log = "timestamp, power.draw [W]\n" + f"2026-03-17 10:00:11,{words}\n".join(lines)
    assert energies(gwatt, log) == [60]


def test_a_time_before_the_first_gpu_only(gwatt):
    calls = [f"2026-03-17 10:00:{second:02},0, 2.00\n1, 1.00\n" for second in SECONDS]
    assert energies(gwatt, "timestamp,index,power\n" + "".join(calls)) == [60, 30]
    calls = [f"2026-03-17 10:00:0{second},20.00\n10.00\n" for second in range(4)]
    assert energies(gwatt, "timestamp,power\n" + "".join(calls)) == [60, 30]


def test_date_lines_time_dmon(gwatt):
    call = "# gpu pwr gtemp mtemp sm mem\n# Idx W C C % %\n 0 2 50 - 90 10\n"
    log = "".join(f"Tue Mar 17 10:00:{second:02} UTC 2026\n{call}" for second in SECONDS)
    assert energies(gwatt, log) == [60]


def test_minutes_and_kilowatts(gwatt):
    assert energies(gwatt, "elapsed_min,gpu,power_kw\n0,0,0.1\n0.5,0,0.1\n") == [3000]
    assert energies(gwatt, "time (min),gpu,power\n0,0,100\n0.5,0,100\n") == [3000]


@pytest.mark.parametrize("separator", [";", "\t", ", "])
def test_amds_csv_from_a_spreadsheet(gwatt, separator):
    log = "Socket_Power,GPU,Timestamp\n2,0,1773741600\n2,0,1773741630\n"
    assert energies(gwatt, log.replace(",", separator)) == [60]
