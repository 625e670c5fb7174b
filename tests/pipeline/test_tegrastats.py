import calendar
import re
import time

import pytest
from support import captures, picked

NANO = (
    "RAM 1409/3964MB (lfb 28x4MB) SWAP 0/1982MB (cached 0MB) IRAM 0/252kB(lfb 252kB) "
    "CPU [10%@102,off,off,30%@204] EMC_FREQ 3%@1600 GR3D_FREQ 99%@921 APE 25 PMIC@100C GPU@39.5C "
    "POM_5V_IN 933/900 POM_5V_GPU 410/400 POM_5V_CPU 123/120\n"
)
AGX_ORIN = (
    "03-04-2026 10:00:00 RAM 2257/30536MB (lfb 5392x4MB) CPU [1%@729] GR3D_FREQ 14%@[0,407] "
    "NVDLA0_FREQ @1600 GPU@-256C VDD_GPU_SOC 3150mW/2971mW VDD_CPU_CV 400mW/1mW "
    "VIN_SYS_5V0 4000mW/1mW NC 0mW/0mW VDDQ_VDD2_1V8AO 700mW/1mW\n"
)
THOR = "RAM 1/2MB GR3D_FREQ @[314,315,314] gpu@47.6C/48C VDD_GPU 2751mW/1mW/9mW VIN 20000mW\n"


def read(gwatt, log):
    return gwatt.lines("stat", "--from", "-", "--fields", "all", stdin=log.encode())


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        (
            NANO,
            {
                "time": None,
                "gpu_util": 99,
                "gpu_clock": 921,
                "mem_clock": 1600,
                "temp": 39.5,
                "power": 0.41,
                "power_scope": "gpu",
                "board_power": 0.933,
                "cpu_util": 20,
                "mem_used": 1409,
            },
        ),
        (
            AGX_ORIN,
            {
                "time": 1772618400,
                "gpu_clock": 407,
                "temp": None,
                "power": 3.15,
                "power_scope": "shared",
                "board_power": 7.55,
            },
        ),
        (
            THOR,
            {"gpu_util": None, "gpu_clock": 315, "temp": 47.6, "power": 2.751, "board_power": 20},
        ),
    ],
    ids=["nano", "agx-orin", "thor"],
)
def test_each_generation(gwatt, log, expected):
    (line,) = read(gwatt, log)
    assert picked(line, expected) == expected


def test_pasted_from_a_web_page(gwatt):
    assert read(gwatt, NANO.replace(" ", "\u00a0")) == read(gwatt, NANO)


def test_as_a_terminal_saves_it(gwatt):
    saved = f"\ufefflab@nano:~$ sudo tegrastats\n{NANO}\n{NANO}^C\nlab@nano:~$ ".replace(
        "\n", "\r\n"
    )
    assert read(gwatt, saved) == read(gwatt, NANO + NANO.rstrip())


@pytest.mark.parametrize("length", [5, 150, -3])
def test_a_cut_off_line_is_skipped_with_a_warning(gwatt, length):
    done = gwatt.run("stat", "--from", "-", stdin=(AGX_ORIN + AGX_ORIN[:length]).encode())
    assert (len(done.stdout.splitlines()), "cut off" in done.stderr) == (1, True)


def test_a_bad_line_is_named(gwatt):
    log = NANO + NANO.replace("99%", "9x%") + NANO
    assert "line 2: '" in gwatt.run("--from", "-", stdin=log.encode(), status=1).stderr


def test_without_times_no_rail_has_joules(gwatt):
    def rails(*more):
        (summary,) = gwatt.lines("report", "-", "--json", *more, stdin=(NANO * 11).encode())
        return [(rail["energy"], rail["mean_power"]) for rail in summary["rails"]]

    assert rails() == [(None, 0.933), (None, 0.41), (None, 0.123)]
    assert rails("--interval", 0.1)[0] == (pytest.approx(0.933), 0.933)


@pytest.mark.parametrize(
    ("prefix", "start"),
    [
        ("[10:00:{0}] ", None),
        ("17737416{0}.250 03-17-2026 11:00:{0} ", 1773741610.25),
        ("2026-03-17T10:00:{0}Z, ", 1773741610),
        ("step 5: 03-17-2026 10:00:{0} ", 1773741610),
    ],
)
def test_a_time_that_a_script_has_put_in_front(gwatt, prefix, start):
    log = "".join(prefix.format(second) + NANO for second in (10, 20, 30))
    (summary,) = gwatt.lines("report", "-", "--json", stdin=log.encode())
    assert (summary["start"], summary["energy"]) == (start, pytest.approx(8.2))


@captures("tegrastats/*.log")
def test_captures_match_an_independent_reader(gwatt, path):
    def expected(line):
        def find(pattern, divisor=1):
            found = re.search(pattern, line)
            return found and float(found[1]) / divisor

        stamp = re.match(r"\d\d-\d\d-\d{4} \S+", line)
        six_rails = sum(map(int, re.findall(r" (\d+)/\d+(?= |$)", line))) / 1000
        return {
            "time": stamp and calendar.timegm(time.strptime(stamp[0], "%m-%d-%Y %H:%M:%S")),
            "mem_used": find(r"RAM (\d+)/"),
            "mem_total": find(r"RAM \d+/(\d+)"),
            "gpu_util": find(r"GR3D_FREQ (\d+)%"),
            "gpu_clock": find(r"GR3D_FREQ \d+%@\[(\d+)"),
            "mem_clock": find(r"EMC_FREQ \d+%@(\d+)"),
            "temp": find(r"(?i) gpu@([\d.]+)C"),
            "power": find(r" \w*GPU\w* (\d+)", 1000),
            "board_power": find(r" (?:VDD_IN|VIN) (\d+)", 1000) or six_rails,
        }

    theirs = [expected(line) for line in path.read_text().splitlines() if line]
    assert [picked(line, theirs[0]) for line in read(gwatt, path.read_text())] == theirs


def host_of(gwatt, line):
    return gwatt.snapshot("--from", "-", stdin=line.encode())["host"]


def readings_of(part):
    return tuple(part["missing"].get(field, part[field]) for field in ("state", "util", "clock"))


def test_swap_and_each_core(gwatt):
    host = host_of(gwatt, NANO)
    assert (host["swap_used"], host["swap_total"]) == (0, 1982)
    off = ("off", "asleep", "asleep")
    assert list(map(readings_of, host["cores"])) == [("on", 10, 102), off, off, ("on", 30, 204)]
    assert host_of(gwatt, AGX_ORIN)["missing"]["swap_used"] == "unsupported"
    cores = host_of(gwatt, "RAM 1/2MB CPU [5%,off]@102\n")["cores"]
    assert list(map(readings_of, cores)) == [("on", 5, 102), off]


@pytest.mark.parametrize(
    ("words", "name", "expected"),
    [
        ("NVDLA0_FREQ @1600", "dla0", ("on", "unsupported", 1600)),
        ("NVDLA1 off", "dla1", ("off", "asleep", "asleep")),
        ("VIC_FREQ 12%@115", "vic", ("on", 12, 115)),
        ("VIC_FREQ 0%", "vic", ("unsupported", 0, "unsupported")),
        ("PVA0_FREQ @[0,704]", "pva0", ("on", "unsupported", 704)),
        ("NVENC0_FREQ @0", "nvenc", ("off", "asleep", "asleep")),
        ("MSENC 716", "nvenc", ("on", "unsupported", 716)),
        ("OFA what", "ofa", ("error", "error", "error")),
    ],
)
def test_each_way_to_write_an_engine(gwatt, words, name, expected):
    host = host_of(gwatt, f"RAM 1/2MB {words} VDD_IN 5000mW/1mW\n")
    (engine,) = host["engines"]
    assert (engine["name"], readings_of(engine), host["board_power"]) == (name, expected, 5)


@captures("tegrastats/*")
def test_captured_cores_swap_engines_and_rails_match_a_second_reader(gwatt, path):
    lines = gwatt.lines("stat", "--from", path, "--fields", "swap_used,rails,cores,engines")
    logged = [line for line in path.read_text().splitlines() if "RAM " in line]
    for line, text in zip(lines, logged, strict=True):
        swap = re.search(r"SWAP (\d+)/", text)
        expected = {"swap_used": int(swap[1])} if swap else {}
        listed = re.search(r"CPU \[(.*?)\]", text)[1]
        for core, (load, clock) in enumerate(re.findall(r"(\d+)%@(\d+)", listed)):
            expected |= {f"core.{core}.util": int(load), f"core.{core}.clock": int(clock)}
        for name, milliwatts in re.findall(r"(\w+) (\d+)(?:mW)?/\d+(?:mW)?(?= |$)", text):
            expected[f"rail.{name}"] = int(milliwatts) / 1000
        for name, word in re.findall(r"\b(NV[A-Z]+\d?|VIC|OFA|APE) (off|\d+)", text):
            expected[f"engine.{name.lower()}.state"] = "off" if word == "off" else "on"
            if word != "off":
                expected[f"engine.{name.lower()}.clock"] = int(word)
        del line["missing"]
        assert {key: value for key, value in line.items() if value is not None} == expected
