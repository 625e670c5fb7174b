"""--from, on what `gwatt stat --csv` wrote."""

import json

import pytest

CSV = """time,gpu,name,state,mem_used,temp,power,throttle,cpu_util
1784016770.25,0,"'=A, B",ok,1754,47.625,217.243,sw_thermal+power_cap,3.5
1784016770.25,1,T4,ok,641,-5,,none,3.5
1784016771.25,0,"'=A, B",ok,1760,48,220,none,4
1784016771.25,1,T4,lost,,,,,4
"""
FIELDS = CSV.splitlines()[0]
LOST = dict.fromkeys(["mem_used", "temp", "power", "throttle"], "lost")
ROWS = [
    [1784016770.25, 0, "=A, B", "ok", 1754, 47.625, 217.243, ["sw_thermal", "power_cap"], 3.5, {}],
    [1784016770.25, 1, "T4", "ok", 641, -5, None, [], 3.5, {"power": "unsupported"}],
    [1784016771.25, 0, "=A, B", "ok", 1760, 48, 220, [], 4, {}],
    [1784016771.25, 1, "T4", "lost", None, None, None, None, 4, LOST],
]
GERMAN = CSV.replace(",", ";").replace("; ", ", ").replace(".", ",")
SAVINGS = {
    "as-written": CSV,
    "terminal": f"lab@node:~$ gwatt stat --csv\n{CSV}^C\nlab@node:~$ ",
    "decimal-commas": GERMAN,
    "decimal-commas-but-in-times": GERMAN.replace(",25;", ".25;").replace("1754", "1.754"),
    "from-a-chat": f"```\n{CSV}```\n",
    "grouped": CSV.replace("1754", '"1,754"'),
    "dates": CSV.replace("178401677", "2026-07-14 08:12:5"),
    "own-column": CSV.replace("\n", ",note\n").replace("mem_used", "Mem Used (MiB)"),
}


def read(gwatt, log, fields=FIELDS, **options):
    return gwatt.run("stat", "--from", "-", "--fields", fields, stdin=log.encode(), **options)


def rows(done):
    return [list(json.loads(line).values()) for line in done.stdout.splitlines()]


@pytest.mark.parametrize("saving", SAVINGS)
def test_rows_give_their_values(sanitized, saving):
    done = read(sanitized, SAVINGS[saving])
    assert rows(done) == ROWS
    assert "does not read: note" in done.stderr if saving == "own-column" else done.stderr == ""


def test_every_field_reads_back(gwatt):
    options = ("--csv", "--fields", "all")
    written = gwatt.run("stat", "0.1", "2", "--demo", *options, sim="at=5").stdout
    assert gwatt.run("stat", "--from", "-", *options, stdin=written.encode()).stdout == written


def test_a_report_adds_up_the_gpus(sanitized):
    log = "time,uuid,power\n" + "".join(f"{t},GPU-a,100\n{t},GPU-b,50\n" for t in range(100, 111))
    (summary,) = sanitized.lines("report", "-", "--json", stdin=log.encode())
    assert (summary["duration"], summary["energy"]) == (10, pytest.approx(1500))


def test_a_later_header_counts_from_there_on(sanitized):
    log = "gpu,power\n0,100\ntemp,gpu\n50,0\n"
    found = rows(read(sanitized, log, "power,temp"))
    assert [row[:2] for row in found] == [[100, None], [None, 50]]


@pytest.mark.parametrize(("length", "count"), [(-8, 2), (-1, 4)])
def test_a_last_row_without_an_ending_comes_with_a_warning(sanitized, length, count):
    done = read(sanitized, CSV[:length])
    assert (rows(done), done.stderr.count("cut off")) == (ROWS[:count], 1)


@pytest.mark.parametrize(
    ("log", "words"),
    [
        (CSV.replace("1760", "many"), "line 4: 'mem_used' column: 'many' is not a number"),
        (CSV.replace("1760,", ""), "line 4: the row has 8 cells, but the header has 9"),
        ("gpu;temp\n0;47,625\n", "line 2: 'temp' column: '47,625' could have decimals or"),
        ("time,power\n5,100\n5,50\n", "line 3: these may be several GPUs"),
        ("city,country,temp\nOslo,Norway,3\n", "line 1: this is no log"),
    ],
)
def test_a_bad_row_is_named(sanitized, log, words):
    assert words in read(sanitized, log, status=1).stderr
