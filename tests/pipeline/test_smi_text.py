"""The text of plain nvidia-smi, and of `nvidia-smi -q`."""

import os
import subprocess

import pytest
from smi_tables import LAYOUTS, table
from support import eventually, picked, write_tree

LOOP = "".join(table(second) for second in (0, 10, 20))
LOST = "Unable to determine the device handle for GPU 0000:01:00.0: GPU is lost.  Reboot.\n"
QUERY = """
==============NVSMI LOG==============

Timestamp                           : Tue Mar 17 10:00:{second} 2026
Driver Version                      : 390.87

Attached GPUs                       : 1
GPU 00000000:11:00.0
    Product Name                    : Tesla P100
    FB Memory Usage
        Used                        : 9000 MiB
    BAR1 Memory Usage
        Used                        : 2 MiB
    Clocks Throttle Reasons
        HW Slowdown                 : Not Active
            HW Thermal Slowdown     : Active
    Power Readings
        Power Draw                  : 200.00 W
    Power Samples
        Avg                         : 50.00 W
    Processes
        Process ID                  : 4242
            Type                    : C
            Name                    : python : train.py
            Used GPU Memory         : 8900 MiB
        Process ID                  : 4243
            Type                    : G

"""


def report(gwatt, log, *more):
    (summary,) = gwatt.lines("report", "-", "--json", *more, stdin=log.encode())
    return summary


def last(gwatt, log):
    return gwatt.snapshot("--from", "-", stdin=log.encode())["gpus"]


def watts(gwatt, log):
    return [line["power"] for line in gwatt.lines("stat", "--from", "-", stdin=log.encode())]


@pytest.mark.both_builds
@pytest.mark.parametrize("driver", LAYOUTS)
def test_each_layout_of_the_table(gwatt, driver):
    log = table(0, driver=driver) + table(10, driver=driver)
    first, second = last(gwatt, log)
    expected = {"name": "Tesla K40m", "temp": 61, "power": 200, "power_limit": 235}
    expected |= {"mem_used": 9000, "mem_total": 11519, "gpu_util": 95, "perf_state": "P0"}
    assert picked(first, expected) == expected
    assert (second["pci_address"], second["power"], second["processes"]) == ("0000:01:00.0", 30, [])
    assert [(one["pid"], one["command"], one["mem_used"]) for one in first["processes"]] == [
        (4242, "python a | b", 8900)
    ]
    assert report(gwatt, log)["energy"] == pytest.approx(2300)


def test_what_a_table_lacks_is_absent(gwatt):
    log = table(driver=340).replace("P0   200W / 235W", "N/A   N/A /  N/A").replace("95%", "N/A")
    log = log.replace("4242  python a | b", "      Not Supported").replace("8900MiB", "")
    gpu = last(gwatt, log)[0]
    assert {gpu["missing"][key] for key in ("power", "gpu_util", "processes")} == {"unsupported"}
    in_a_container = "".join(line for line in table().splitlines(True) if "4242" not in line)
    assert last(gwatt, in_a_container)[0]["processes"] is None


def test_a_table_that_is_cut_anywhere_gives_no_wrong_reading(release):
    for end in range(0, len(table()), 23):
        found = watts(release, table(0) + table(10)[:end])
        assert found in ([200, 30], [200, 30] * 2), end


def test_a_jobs_output_between_tables_is_passed_over(gwatt):
    output = "| epoch 001 | loss 3.2 |\n+-----+\n| 1 | 2 | 3 |\n" + "step done\n" * 200
    done = gwatt.run("report", "-", stdin=(table(0) + output + table(10)).encode())
    assert "2.30 kJ" in done.stdout
    assert "passed over 202 lines" in done.stderr


def test_one_table_above_a_log_introduces_it(gwatt):
    rows = "".join(f"2026/03/17 10:00:{second}.000, 0, 100.00 W\n" for second in (10, 20, 30))
    assert report(gwatt, table() + "timestamp, index, power.draw [W]\n" + rows)["energy"] == 2000
    assert report(gwatt, table() + rows, "--columns", "timestamp,index,power")["energy"] == 2000
    assert watts(gwatt, table() + "name, memory.total [MiB]\nTesla, 11519 MiB\n") == [200, 30]


def test_a_gpu_that_falls_off_the_bus_after_the_last_table(gwatt):
    summary = report(gwatt, LOOP + LOST * 50)
    assert [(one["id"], one["gpu"]) for one in summary["findings"]] == [("gpu_lost", 1)]
    assert summary["energy"] == pytest.approx(4600)


def test_a_loop_that_clears_the_terminal(gwatt):
    assert watts(gwatt, LOOP.replace("Tue", "\x1b[H\x1b[2J\x1b[3JTue")) == [200, 30] * 3


def test_the_output_of_the_real_watch(gwatt, tmp_path):
    frames = [(200, 30), (95, 30), (95, 130, 7), (200, 31, 7)]
    write_tree(tmp_path, {f"t{n}": table(n, frame) for n, frame in enumerate(frames)})
    script = 'f=$(ls t? | head -1); if [ -n "$f" ]; then cat $f; rm $f; else touch done; fi'
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120", "LINES": "40"}
    with open(tmp_path / "log", "wb") as log:
        watch = subprocess.Popen(
            ["watch", "-n", "0.1", script], stdout=log, cwd=tmp_path, env=environment
        )
        eventually((tmp_path / "done").exists)
        watch.terminate()
        watch.wait()
    lines = gwatt.lines("stat", "--from", tmp_path / "log")
    assert [(line["time"] % 60, line["power"]) for line in lines] == [
        (second, power) for second, frame in enumerate(frames) for power in frame
    ]


@pytest.mark.parametrize("log", [table(), QUERY.format(second=10)], ids=["table", "query"])
def test_a_pipe_is_followed_as_it_is_written(gwatt, log):
    stream = gwatt.stream("stat", "--from", "-", "--gpu", "0")
    stream.process.stdin.write(log.encode())
    stream.process.stdin.flush()
    assert stream.line()["power"] == 200


@pytest.mark.both_builds
def test_the_text_of_a_query(gwatt):
    log = QUERY.format(second=10) + "step done\n" + QUERY.format(second=20)
    (gpu,) = last(gwatt, log)
    assert (gpu["mem_used"], gpu["driver"], gpu["throttle"]) == (9000, "390.87", ["hw_thermal"])
    assert [(one["pid"], one["type"], one["command"]) for one in gpu["processes"]] == [
        (4242, "compute", "python : train.py"),
        (4243, "graphics", None),
    ]
    assert report(gwatt, log)["energy"] == 2000
    assert watts(gwatt, log[: log.rindex("0.00 W\n    Power Samples")]) == [200]
