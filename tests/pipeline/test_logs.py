"""--from, on logs written for these tests."""

import gzip
import os
import time

import pytest

DOCUMENT = """<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>
  <timestamp>Tue Jul 14 08:12:{second} 2026</timestamp>
  <driver_version>550.54</driver_version>
  <gpu id="00000000:3B:00.0">
    <product_name>Tésla 🚀</product_name>
    <temperature><gpu_temp>{second} C</gpu_temp></temperature>
    <processes>
      <process_info>
        <pid>{pid}</pid>
        <process_name>a<b & c</process_name>
        <used_memory>100 MiB</used_memory>
      </process_info>
    </processes>
  </gpu>
</nvidia_smi_log>
"""
XML = "".join(DOCUMENT.format(second=second, pid=os.getpid()) for second in (50, 51, 52))
CSV = """timestamp, index, name, memory.used [MiB], power.draw [W]
2026/07/14 08:12:50.100, 0, Tésla 🚀, 1754 MiB, 217.24 W
2026/07/14 08:12:50.102, 1, Tésla 🚀, 641 MiB, [N/A]
2026/07/14 08:12:51.100, 0, Tésla 🚀, 1760 MiB, 220.00 W
2026/07/14 08:12:51.102, 1, Tésla 🚀, 641 MiB, 30.10 W
"""
SAVINGS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf16-big-unmarked": lambda text: text.encode("utf-16-be"),
    "carriage-returns": lambda text: text.replace("\n", "\r").encode(),
    "blank-lines": lambda text: ("\n" + text.replace("\n", "\n \n")).encode(),
    "no-last-newline": lambda text: text.rstrip().encode(),
    "prompts": lambda text: f"lab@node:~$ nvidia-smi --query-gpu=a,name,uuid\n{text}$ \n".encode(),
}


def read(gwatt, content, *arguments, **options):
    data = content.encode() if isinstance(content, str) else content
    return gwatt.lines("stat", "100", "--from", "-", *arguments, stdin=data, **options)


@pytest.mark.both_builds
def test_looped_xml_keeps_the_files_times_and_does_not_wait(gwatt):
    found = [(line["time"], line["temp"], line["name"]) for line in read(gwatt, XML)]
    assert found == [(1784016720 + second, second, "Tésla 🚀") for second in (50, 51, 52)]


def test_times_without_a_zone_are_local(gwatt):
    assert read(gwatt, XML, TZ="JST-9")[0]["time"] == 1784016770 - 9 * 3600


def test_a_one_off_command_shows_the_last_snapshot_and_nothing_of_this_host(gwatt):
    snapshot = gwatt.snapshot("--from", "-", stdin=XML.encode())
    (gpu,) = snapshot["gpus"]
    assert (gpu["temp"], snapshot["hostname"], snapshot["host"]["ram_used"]) == (52, None, None)
    assert [(one["user"], one["command"]) for one in gpu["processes"]] == [(None, "a<b & c")]


@pytest.mark.both_builds
def test_csv_rows_gather_into_ticks(gwatt):
    assert [
        (line["time"], line["gpu"], line["mem_used"], line["power"]) for line in read(gwatt, CSV)
    ] == [
        (1784016770.1, 0, 1754, 217.24),
        (1784016770.1, 1, 641, None),
        (1784016771.1, 0, 1760, 220),
        (1784016771.1, 1, 641, 30.1),
    ]
    assert [line["gpu"] for line in read(gwatt, CSV, "1")] == [0, 1]
    assert [line["power"] for line in read(gwatt, CSV, "--gpu", "1")] == [None, 30.1]


def test_gpus_are_told_apart_by_uuid(gwatt):
    log = "uuid, temperature.gpu\nGPU-b, 1\nGPU-a, 2\nGPU-b, 3\nGPU-a, 4\n"
    assert [line["gpu"] for line in read(gwatt, log)] == [0, 1, 0, 1]


def test_a_lost_gpu_keeps_its_place_without_its_uuid(gwatt):
    tick = "GPU-a, 1\nGPU-b, 2\nGPU-c, 3\n"
    log = "uuid, fan.speed\n" + tick + tick.replace("GPU-b, 2", "[GPU is lost], [GPU is lost]")
    found = {line["gpu"]: line["state"] for line in read(gwatt, log)[3:]}
    assert found == {0: "ok", 1: "lost", 2: "ok"}


def test_a_row_that_looks_like_a_prompt_is_still_a_row(gwatt):
    assert read(gwatt, "temperature.gpu,note\n50,run # 3\n")[0]["temp"] == 50


def test_a_cut_off_cell_without_a_unit_is_no_reading(gwatt):
    assert [line["power"] for line in read(gwatt, "index, power.draw [W]\n0, 250.12\n0, 25")] == [
        250.12
    ]
    done = gwatt.run("--from", "-", stdin=b"index, temperature.gpu\n0, 71\n0, 7")
    assert "may be cut off" in done.stderr


def test_prompts_around_and_between_runs(gwatt):
    run = "lab@node:~$ ./log.sh\npower.draw [W]\n250.12 W\n"
    assert [line["power"] for line in read(gwatt, run * 2 + "$ exit\nexit\nScript done.\n")] == [
        250.12
    ] * 2


def test_columns_that_gwatt_has_no_field_for(gwatt):
    assert read(gwatt, "index, name, serial\n0, A, 4\n")[0]["name"] == "A"


def test_slow_rows_make_the_same_snapshots(gwatt):
    stream = gwatt.stream("top", "--json", "--from", "-")
    for line in CSV.splitlines(keepends=True):
        stream.process.stdin.write(line.encode())
        stream.process.stdin.flush()
        time.sleep(0.25)
    stream.process.stdin.close()
    assert [gpu["power"] for gpu in stream.line()["gpus"]] == [220, 30.1]


def test_rows_that_name_no_gpu_come_with_a_warning(gwatt):
    done = gwatt.run("stat", "--from", "-", stdin=b"temperature.gpu\n50\n51\n")
    assert "add `index`" in done.stderr
    assert done.stdout.count('"gpu": 0') == 2


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("log", [XML, CSV], ids=["xml", "csv"])
def test_a_file_as_people_save_it_reads_like_a_clean_one(gwatt, log, saving):
    assert read(gwatt, SAVINGS[saving](log)) == read(gwatt, log)


def test_csv_from_a_spreadsheet(gwatt):
    log = """Run 7;;;;
;;;;
"Timestamp";"Index";"Name";"memory.used [MiB]";"power.draw [W]";
14.07.2026 08:12:50,100;0;Tésla 🚀;1.754;217,24;
14.07.2026 08:12:50,102;1;Tésla 🚀;641;;
;;;;;
14.07.2026 08:12:51,100;0;Tésla 🚀;1.760;220;
14.07.2026 08:12:51,102;1;Tésla 🚀;641;30,1;
"""
    assert read(gwatt, log) == read(gwatt, CSV)


def test_headings_and_cells_that_a_person_has_tidied(gwatt):
    log = "Name,Memory.Used (Mi B),Clocks Event Reasons.Active\n\u00a0Tesla\u00a0T4,1754,0x4\n"
    (line,) = read(gwatt, log, "--fields", "name,mem_used,throttle")
    assert list(line.values())[:3] == ["Tesla T4", 1754, ["power_cap"]]


def test_joined_runs_read_as_one(gwatt):
    assert read(gwatt, CSV + CSV) == read(gwatt, CSV) * 2
    assert read(gwatt, XML.replace("\n", "").replace("a<b", "")) == read(gwatt, XML)


@pytest.mark.parametrize(
    ("log", "lines"),
    [(XML[:-30], 2), (XML[:-30] + XML, 5), (XML + "<?xml ver", 3), (CSV[:-5], 2), (CSV[:-30], 2)],
    ids=["xml", "xml-restarted", "xml-declaration", "csv-in-last-cell", "csv"],
)
def test_a_cut_off_file_gives_what_is_whole_and_a_warning(gwatt, log, lines):
    done = gwatt.run("stat", "--from", "-", stdin=log.encode())
    assert len(done.stdout.splitlines()) == lines
    assert "cut off" in done.stderr


@pytest.mark.parametrize(
    ("first", "lines"), [(XML[: len(XML) // 3 + 5], 1), (CSV, 4)], ids=["xml", "csv"]
)
def test_a_pipe_is_followed_as_it_is_written(gwatt, first, lines):
    stream = gwatt.stream("stat", "--from", "-")
    stream.process.stdin.write(first.encode())
    stream.process.stdin.flush()
    assert [line["name"] for line in stream.tick(lines)] == ["Tésla 🚀"] * lines


BAD = {
    "empty": (b"", "line 1: the file is empty"),
    "prose": (b"\nhello\n", "line 2: this is no log"),
    "other-csv": (b"name,age\nx,3\n", "line 1: this is no log"),
    "other-xml": (b"<html></html>\n", "line 1: the file has no <nvidia_smi_log>"),
    "binary": (b"\x7fELF\0\0\0\0", "line 1: the file is not text"),
    "gzip": (
        gzip.compress(XML.encode())[:12] + bytes(range(255, 0, -1)),
        "line 1: the compressed data is damaged",
    ),
    "header-only": (b"index, pstate\n", "line 1: the header has no rows"),
    "processes": (b"pid, used_gpu_memory [MiB]\n1, 2\n", "line 1: this is a list of processes"),
    "short-row": (CSV.replace(" 1760 MiB,", "").encode(), "line 4: the row has 4 cells"),
    "bad-number": (CSV.replace("217.24", "2x7").encode(), "line 2: 'power.draw' column: '2x7 W'"),
    "bad-xml-number": (XML.replace("51 C", "5.1.1 C").encode(), "line 25: <gpu_temp> '5.1.1 C'"),
    "bad-time": (XML.replace("Jul 14", "Jul 44").encode(), "line 4: 'Tue Jul 44"),
    "mismatched": (XML.replace("</temperature>", "</t>").encode(), "line 8: the XML is malformed"),
    "cut-in-first": (XML[:200].encode(), "line 6: the file is cut off"),
    "large-index": (b"index, pstate\n4294967295, P0\n", "line 2: the file has more GPUs"),
    "deep": (
        b"<nvidia_smi_log>" + b"<a>" * 10**5 + b"</a>" * 10**5 + b"</nvidia_smi_log>",
        "line 1: elements nest",
    ),
    "many-gpus": (
        b"timestamp,index,pstate\n" + b"".join(b"1773741600,%d,P0\n" % i for i in range(1100)),
        "line 1026: the file has more",
    ),
}


@pytest.mark.parametrize("case", BAD)
def test_a_bad_file_exits_1_with_file_line_and_cause(gwatt, tmp_path, case):
    content, words = BAD[case]
    (tmp_path / "log").write_bytes(content)
    assert f"{tmp_path}/log: {words}" in gwatt.run("--from", tmp_path / "log", status=1).stderr


@pytest.mark.parametrize("piece", [b"x", b"<a/>" * 250 + b"\n"], ids=["line", "document"])
def test_input_past_the_size_limit_is_refused(release, piece):
    endless = b"<nvidia_smi_log>" + piece * (17 * 2**20 // len(piece))
    assert "limit of 16 MiB" in release.run("--from", "-", stdin=endless, status=1).stderr


def test_a_line_of_stray_end_tags_does_not_hang(release):
    log = XML + "</nvidia_smi_log>" * 300_000
    assert len(read(release, log)) == 3


def test_entities_are_not_expanded(gwatt):
    log = '<!DOCTYPE nvidia_smi_log [<!ENTITY e "secret">]>\n<nvidia_smi_log><gpu>'
    log += "<product_name>&e;</product_name></gpu></nvidia_smi_log>"
    assert read(gwatt, log)[0]["name"] == "&e;"
